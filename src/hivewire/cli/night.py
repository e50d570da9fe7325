"""The `work` command."""

import os
import shlex
import signal
import sys
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, launching, output
from hivewire.errors import HiveError
from hivewire.views import task_wording as wording

if TYPE_CHECKING:
    from hivewire.api.results import RunPlan
    from hivewire.tasks.job import Orders

STOPPING_SECONDS = 60
_SURELY_OURS = "--parallel --usd --usd-each --review --merge --squash --deny --detach".split()


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--parallel",
    type=click.IntRange(1, 64),
    default=1,
    metavar="N",
    help="Tasks at a time. Default: 1.",
)
@click.option("--usd", type=arguments.DOLLARS, help="For the whole run. It is never refilled.")
@click.option("--usd-each", type=arguments.DOLLARS, help="For each task, with its reviews.")
@click.option("--auto", is_flag=True, help="Add the CLI's flag that skips permission prompts.")
@click.option("--review", metavar="CMD", help="A second agent, which reads each change.")
@click.option("--merge", is_flag=True, help="Land what passes. Otherwise it waits in review.")
@click.option("--squash", is_flag=True, help="Land each task as one commit.")
@click.option("--deny", metavar="RULE", multiple=True, help="Refuse such calls. Repeatable.")
@click.option("--engine", metavar="ENGINE", help="Which CLI this is. Default: from CMD.")
@click.option("--detach", is_flag=True, help="Go on in the background.")
@click.option("--stop", is_flag=True, help="Stop this repository's runs. Their work is kept.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[--] CMD...")
def work(stop: bool, detach: bool, **asked: Any) -> None:
    """Work through this repository's tasks with that CLI.

    Each task gets an agent and a worktree, and is checked. It returns when nothing more can move.
    The status is 1 if a task is blocked, or if the run has ended early.

    \b
    Example:
      hivewire work --parallel 3 --usd 20 --auto --merge claude
    """
    from hivewire.git.projects import checkout_root, project_root

    if not (checkout := checkout_root(Path.cwd())):
        raise HiveError("tasks need a git repository, and this folder is in none.")
    client, project = Client(), project_root(checkout)
    if stop:
        if asked["command"]:
            raise click.UsageError("--stop takes no CMD.")
        return _stop(client, project)
    from hivewire.tasks import progress, run

    orders, plan, remarks = _prepare(client, project, **asked)
    counts = client.call(api.tasks, project=project, since=time.time(), most={"ready": 0})["counts"]
    if not (counts["ready"] or counts["working"] or counts["checking"]):
        way = "See: hivewire report" if any(counts.values()) else "Add one: hivewire task add TEXT"
        output.remark(f"No task is ready. {way}")
        sys.exit(counts["blocked"] > 0)
    os.chdir(checkout)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    with run.detached() if detach else nullcontext():
        id, own = client.call(api.begin_run, project=project, pid=os.getpid(), plan=plan)
        if time.time() - own["started"] > 1:
            remarks.append(f"it goes on with a run that was killed, at {wording.spent_by(own)}")
        remarks += ["it runs in the background. See: hivewire report, or work --stop"] * detach
        for line in [f"for {plan['target']}: {text.task_counts(counts)}", *remarks]:
            output.remark(f"hivewire: {line}")
    with progress.showing(client, project) as show:
        ending = run.work_through(client, id, orders, show)
    found = client.call(api.tasks, project=project, since=own["started"], most=wording.REPORTED)
    with suppress(OSError):
        output.remark("")
        output.say(wording.report(found))
    sys.exit(bool(ending or found["counts"]["blocked"]))


def _prepare(
    client: Client, project: str, command: tuple[str, ...], review: str | None, **asked: Any
) -> "tuple[Orders, RunPlan, list[str]]":
    from hivewire.config.loading import load_config
    from hivewire.tasks import preflight
    from hivewire.tasks.job import Orders

    if not command:
        raise click.UsageError("which CLI? Name it after the options.")
    if None not in (asked["usd"], asked["usd_each"]) and asked["usd_each"] > asked["usd"]:
        raise click.UsageError("--usd-each is more than --usd, so no task could start.")
    if 0 in (asked["usd"], asked["usd_each"]):
        raise click.UsageError("with a cap of $0, no task could start.")
    if asked["squash"] and not asked["merge"]:
        raise click.UsageError("--squash needs --merge.")
    if stray := [word for word in command if word.partition("=")[0] in _SURELY_OURS]:
        raise click.UsageError(f"{stray[0]} comes after the CLI's name. Put it before that.")
    try:
        reviewing = None if review is None else shlex.split(review)
    except ValueError as error:
        raise click.UsageError(f"--review: {error}.") from None
    common = {"auto": asked["auto"], "deny": asked["deny"], "in_background": True, "prompt": "?"}
    planned = [launching.planned(client, command, engine=asked["engine"], **common)]
    if reviewing is not None:
        engine = asked["engine"] if reviewing[:1] == [command[0]] else None
        planned.append(launching.planned(client, reviewing, engine=engine, **common))
    worker, *reviewers = (
        replace(options, command=[plan.program, *plan.command[1:]])
        if os.sep in plan.command[0]
        else options
        for options, plan in planned
    )
    settings = load_config(client.paths.config, with_rules=False).tasks
    orders = Orders(worker, next(iter(reviewers), None), asked["merge"], asked["squash"], settings)
    target, remarks = preflight.look_ahead(client, project, orders, [plan for _, plan in planned])
    plan: RunPlan = {
        "target": target,
        "parallel": asked["parallel"],
        "is_unattended": planned[0][1].never_asks,
        "usd": asked["usd"],
        "usd_each": asked["usd_each"],
    }
    return orders, plan, remarks


def _stop(client: Client, project: str) -> None:
    def going() -> list[int]:
        runs = client.call(api.tasks, project=project, since=time.time(), most={"ready": 0})["runs"]
        return [run["pid"] for run in runs if not run["ended"]]

    if not (pids := going()):
        output.remark("No run is going on in this repository.")
        return
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    deadline = time.monotonic() + STOPPING_SECONDS
    while left := set(pids) & set(going()):
        if time.monotonic() > deadline:
            raise HiveError(f"the run with pid {min(left)} has not stopped.")
        time.sleep(0.1)
    client.call(api.await_tidying)
    output.say(["stopped. Its tasks are ready again, with their work kept"])
