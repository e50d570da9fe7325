"""What is looked at before a run begins, so that it does not fail at night."""

from pathlib import Path

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.errors import HiveError
from hivewire.git import changes, worktrees
from hivewire.launch.prepare import Plan
from hivewire.platform.tmux import Tmux
from hivewire.protocol.rule import check_rule
from hivewire.tasks.job import Orders
from hivewire.text import some
from hivewire.work import commands, repository_file


def look_ahead(
    client: Client, project: str, orders: Orders, plans: list[Plan]
) -> tuple[str, list[str]]:
    """The target branch, and remarks. Raises HiveError if no task could succeed."""
    Tmux(client.paths).command()
    origin = worktrees.origin(Path.cwd(), None)
    if not (target := origin.branch):
        raise HiveError("no branch is checked out here, so the work would have nowhere to go.")
    file = repository_file.committed(origin.checkout, f"refs/heads/{target}")
    if commands.untrusted(client, project, file):
        raise HiveError(
            f"the commands in {repository_file.NAME} are new or have changed. "
            "To see and allow them: hivewire trust"
        )
    remarks = [f"{r}: {w}" for r in orders.worker.deny + orders.worker.ask for w in check_rule(r)]
    patience = f"{orders.settings.dialog_seconds:g} s"
    for title in dict.fromkeys(plan.engine.title for plan in plans if not plan.never_asks):
        remarks.append(
            f"{title} may ask for permission, and each prompt that nobody answers in {patience} "
            "blocks its task. To run without prompts, give --auto"
        )
    rules = client.call(api.rules, cwd=project)
    shared = [
        each for each in rules if not each["agent_id"] and each["project_root"] in (None, project)
    ]
    if asking := [each["rule"] for each in shared if each["action"] == "ask"] + orders.worker.ask:
        remarks.append(f"a call that is held for {patience} blocks its task: {some(asking)}")
    if "check" not in repository_file.commands(file):
        is_written = repository_file.in_checkout(origin.checkout).check.command
        way = "Commit it first" if is_written else "Add one as [check] command"
        remarks.append(f"{target} has no check in {repository_file.NAME}, so none is run. {way}")
    if edited := changes.differing(origin.checkout, "HEAD"):
        remarks.append(f"the tasks start from {target} as it is committed, without {some(edited)}")
    return target, remarks
