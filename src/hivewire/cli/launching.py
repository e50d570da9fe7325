"""Commands by which agents join and leave."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.errors import HiveError

if TYPE_CHECKING:
    from hivewire.launch.options import Options
    from hivewire.launch.prepare import Plan

REMOVAL_SECONDS = 3600  # worktrees can be large
_SURELY_OURS = "--worktree --from --wait --usd --tokens --deny --ask --goal --god".split()

_OPTIONS = [
    click.option(
        "--name",
        metavar="NAME",
        shell_complete=arguments.agent_names,
        help="Default: PROJECT-ENGINE. An exited agent's name takes over its history and gates.",
    ),
    click.option("--engine", metavar="ENGINE", help="Which CLI this is. Default: from CMD."),
    click.option(
        "--resume", is_flag=True, help="Continue NAME's session, or this folder's latest."
    ),
    click.option("--prompt", metavar="TEXT", help="The opening prompt. - reads standard input."),
    click.option("--worktree", is_flag=True, help="Give it its own git worktree and branch."),
    click.option(
        "--from", "start", metavar="REF", help="A worktree from there, and not from HEAD."
    ),
    click.option("--goal", metavar="TEXT", help="Given at each session start and prompt."),
    click.option(
        "--god", is_flag=True, help="Make it the leader, with the live roster of the others."
    ),
    click.option("--auto", is_flag=True, help="Add the CLI's flag that skips permission prompts."),
    click.option("--deny", metavar="RULE", multiple=True, help="Refuse such calls. Repeatable."),
    click.option(
        "--ask", metavar="RULE", multiple=True, help="Hold such calls for you. Repeatable."
    ),
    click.option("--usd", type=arguments.DOLLARS, help="Stop it when it has cost this much."),
    click.option("--tokens", type=arguments.TOKENS, help="Stop it at this many tokens."),
    click.option(
        "--bridge",
        type=click.Choice(["openai", "anthropic", "gemini"], case_sensitive=False),
        help="Put any CLI that speaks this API behind a bridge, without hooks.",
    ),
    click.option(
        "--base-url-env", metavar="VAR", help="Default: the one that the API's SDK reads."
    ),
    click.option("--upstream", metavar="URL", help="The real API. Default: the CLI's own setting."),
    click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[--] CMD..."),
]


def launch_options(command: arguments.Command) -> arguments.Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command(context_settings={"allow_interspersed_args": False})
@launch_options
def run(**options: Any) -> None:
    """Run a CLI in this terminal, on the wire.

    Options for hivewire go before CMD; all that follows CMD is the CLI's own.

    \b
    Example:
      hivewire run --name bob --deny 'Bash(git push*)' claude --model opus
    """
    asked, plan = planned(client := Client(), **options)
    if asked.worktree:
        from hivewire.launch import prepare, worktree

        with worktree.placed(client, asked, plan, output.remark) as (asked, cwd):
            os.chdir(cwd)
            os.environ["PWD"] = str(cwd)
            prepared = prepare.Plan(client, asked).join()
    else:
        prepared = plan.join()
    for line in [f"{prepared.agent_id} is on the wire", *prepared.remarks]:
        output.remark(f"hivewire: {line}")
    prepared.become()


def planned(
    client: Client,
    command: Sequence[str],
    deny: Sequence[str] = (),
    ask: Sequence[str] = (),
    **more: Any,
) -> "tuple[Options, Plan]":
    from hivewire.launch.options import Options
    from hivewire.launch.prepare import Plan

    if more.get("start"):
        more["worktree"] = True
    if more.get("worktree") and more.get("resume"):
        raise click.UsageError(
            "--resume continues in the agent's own folder: leave out --worktree."
        )
    if more.get("prompt") == "-":
        more["prompt"] = _read_prompt()
    options = Options(command=list(command), deny=list(deny), ask=list(ask), **more)
    plan = Plan(client, options)
    if stray := [word for word in command if word.partition("=")[0] in _SURELY_OURS]:
        output.remark(f"hivewire: {stray[0]} comes after the CLI's name, so it goes to the CLI")
    if plan.lacks_global_hooks():
        _ask_to_install(plan.engine, client)
    return options, plan


def _read_prompt() -> str:
    """A CLI that is to run in this terminal then needs the keyboard back."""
    prompt = sys.stdin.buffer.read(1 << 20).decode("utf-8-sig", errors="replace")
    if os.isatty(1) and not os.isatty(0):
        with suppress(OSError, AttributeError):
            os.dup2(os.open(os.ttyname(1), os.O_RDWR), 0)
    return prompt.replace("\r\n", "\n").strip()


def _ask_to_install(engine: Any, client: Client) -> None:
    from hivewire.launch import installing

    need = f"{engine.title} takes hooks only from its own configuration"
    where = installing.where(engine, client.paths)
    question = f"{need}. Add ours, which do nothing outside hivewire, at {where}?"
    if not (sys.stdin.isatty() and click.confirm(question, err=True)):
        raise HiveError(f"{need}. To add ours, run: hivewire engines install {engine.name}")


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--exited", is_flag=True, help="Every agent that has exited.")
@click.option("--force", is_flag=True, help="End it and discard its work, leaving a git ref to it.")
def rm(name: str | None, exited: bool, force: bool) -> None:
    """Forget agents, and remove their worktrees. Their costs stay in the ledger.

    One with uncommitted or unmerged work is kept. So is one that is still running, unless it is
    idle in the background, in a worktree.

    \b
    Example:
      hivewire rm --exited
    """
    if bool(name) == exited:
        raise click.UsageError("give NAME or --exited.")
    client = Client().within(REMOVAL_SECONDS)
    output.say(client.call(api.rm, name=name, force=force, cwd=arguments.folder_if_any()))
