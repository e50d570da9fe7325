"""Give a launch a worktree that is ready to work in."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.errors import HiveError
from hivewire.git import changes, worktrees
from hivewire.git.projects import checkout_root, project_root
from hivewire.git.running import Git
from hivewire.launch.options import Options
from hivewire.launch.prepare import Plan
from hivewire.protocol.workspace import Workspace
from hivewire.text import some
from hivewire.work import commands, repository_file


@contextmanager
def placed(
    client: Client, options: Options, plan: Plan, say: commands.Say
) -> Iterator[tuple[Options, Path]]:
    """The options to launch with, and the folder. If that fails, a new worktree is removed."""
    cwd = plan.invocation.cwd
    if os.sep in plan.command[0]:  # a relative path would not hold in another folder
        options = replace(options, command=[plan.program, *plan.command[1:]])
    if not options.worktree:
        yield options, cwd
        return
    origin, project = worktrees.origin(cwd, options.start), project_root(cwd)
    pid, engine = os.getpid(), plan.engine.name
    name = client.call(api.claim_name, name=options.name, cwd=str(cwd), engine=engine, pid=pid)
    tree, port = client.paths.worktree(name), client.call(api.claim_ports, pid=pid)
    workspace = Workspace(folder=str(tree), is_own=True, port=port)
    with ExitStack() as on_failure:
        if tree.exists():
            if not worktrees.is_linked(tree, Path(project)) or project_root(tree) != project:
                raise HiveError(f"{name} has a worktree of another project. Choose another --name.")
            if options.start:
                raise HiveError(f"{name} has a worktree already. Leave out --from, or remove it.")
            say(
                f"hivewire: {name} goes on in the worktree that it has, with its earlier work and "
                f"without any newer commits. For a fresh one, first: hivewire rm {name}"
            )
        else:
            workspace.target, workspace.base = origin.branch, origin.commit
            remarks = worktrees.create(tree, origin, worktrees.branch_of(tree), client.paths)
            on_failure.callback(
                Git(origin.checkout).maybe, "branch", "-D", worktrees.branch_of(tree)
            )
            on_failure.callback(worktrees.delete, tree, origin.checkout, client.paths)
            for remark in remarks + worktrees.copy_included(origin.checkout, tree):
                say(f"hivewire: {remark}")
            was_set_up = _set_up(client, origin, commands.Place(tree, project, port), say)
            if left := changes.mark_ready(tree, was_set_up):
                say(
                    f"hivewire: git does not ignore what the set-up has written: {some(left)}. "
                    "That is merged only if the agent changes or commits it"
                )
        inside = tree / cwd.relative_to(checkout_root(cwd) or cwd)
        options = replace(options, name=name, workspace=msgspec.to_builtins(workspace))
        yield options, inside if inside.is_dir() else tree
        on_failure.pop_all()


def _set_up(
    client: Client, origin: worktrees.Origin, place: commands.Place, say: commands.Say
) -> bool:
    revision = f"refs/heads/{origin.branch}" if origin.branch else origin.commit
    file = repository_file.committed(origin.checkout, revision)
    if not (command := repository_file.commands(file).get("setup")):
        if repository_file.in_checkout(origin.checkout).worktree.setup:
            say(f"hivewire: the set-up was not run: commit {repository_file.NAME} first")
    elif "setup" in commands.untrusted(client, place.project, file):
        say("hivewire: the set-up was not run, since it is new or has changed. See: hivewire trust")
    else:
        try:
            place.run("setup", command, say)
        except commands.Failed as failure:
            raise HiveError(f"no agent was started: {failure}") from None
        return True
    return False
