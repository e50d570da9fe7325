"""Commands for what an agent has answered and changed."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.errors import HiveError

if TYPE_CHECKING:
    from hivewire.api.results import Result

_name = click.argument("name", shell_complete=arguments.agent_names)
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@_name
@arguments.as_json
def result(name: str, as_json: bool) -> None:
    """Print an agent's last answer, whole.

    \b
    Example:
      hivewire result bob
    """
    found = Client().call(api.result, name=name)
    print_result(found, as_json)
    if found["text"] is None and not as_json:
        sys.exit(1)


def print_result(found: "Result", as_json: bool) -> None:
    """Only the answer goes to stdout."""
    name, reason, answer = found["agent_id"], found["stop_reason"], found["text"]
    if as_json:
        output.print_json(found)
        return
    if answer is not None:
        output.say_whole(answer)
    if found["state"] in ("working", "waiting"):
        earlier = ", so that is its earlier answer" * (answer is not None)
        output.remark(f"{name} is {found['state']}{earlier}. See: hivewire wait {name}")
    elif found["error"]:
        output.remark(f"{name}: {found['error']}")
    elif reason not in (None, "done"):
        output.remark(f"{name} did not finish its turn ({reason}).")
    elif answer is None:
        why = "its CLI has kept no record of one" if reason else "it has not had a turn"
        output.remark(f"{name} has no answer: {why}.")
    elif found["question"]:
        output.remark(f"That ends with a question. To answer: hivewire steer {name} TEXT")
    if found["files"]:
        size = text.change(found["files"], found["added"] or 0, found["removed"] or 0)
        output.remark(f"{size}{', merged' * found['merged']}. See: hivewire diff {name}")


@click.command()
@_name
@click.option("--stat", is_flag=True, help="Only the files, and how many lines have changed.")
def diff(name: str, stat: bool) -> None:
    """Show all that an agent has changed, committed or not.

    \b
    Example:
      hivewire diff bob --stat
    """
    import msgspec

    from hivewire.git import changes, worktrees
    from hivewire.protocol.workspace import Workspace

    place = Client().call(api.workplace, name=name, cwd=os.getcwd())
    if not place["workspace"]:
        raise HiveError(f"{name} was not started by hivewire in a git repository.")
    workspace, project = msgspec.convert(place["workspace"], Workspace), Path(place["project"])
    if workspace.is_own and not worktrees.is_linked(tree := Path(workspace.folder), project):
        branch = worktrees.branch_of(tree)
        raise HiveError(f"{tree} or its repository is gone. Its commits are on {branch}.")
    found = changes.survey(workspace, project)
    size = text.change(found.size.files, found.size.added, found.size.removed)
    if stat and found.files:
        rows = [
            [" → ".join(filter(None, [each.old_path, each.path]))]
            + (["binary", ""] if each.is_binary else [f"+{each.added}", f"-{each.removed}"])
            for each in found.files
        ]
        output.print_table(["FILE", "ADDED", "REMOVED"], rows, right=["ADDED", "REMOVED"])
        output.say([size])
    elif found.files:
        _print_patch(changes.patch(workspace, found))
    if not found.files:
        output.remark(f"{name} has changed nothing.")
    elif found.merged:
        output.remark("All of that is merged.")
    elif not workspace.is_own:
        output.remark(f"{name} has no worktree, so this has any edits by others since it began.")


def _print_patch(parts: Iterable[str]) -> None:
    def for_a_terminal() -> Iterator[str]:
        for line in (line for part in parts for line in part.removesuffix("\n").split("\n")):
            shown = text.printable(line.removesuffix("\r").expandtabs())
            colour = None if os.environ.get("NO_COLOR") else _COLOURS.get(line[:1])
            yield (click.style(shown, fg=colour) if colour else shown) + "\n"

    if sys.stdout.isatty():
        os.environ.setdefault("LESS", "-FRX")
        click.echo_via_pager(for_a_terminal())
    else:
        sys.stdout.buffer.writelines(map(os.fsencode, parts))


@click.command(context_settings={"allow_interspersed_args": False})
@_name
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="[--] CMD...")
def exec(name: str, command: tuple[str, ...]) -> None:
    """Run a command in an agent's folder, with its HIVE_PORT.

    \b
    Example:
      hivewire exec bob -- npm test
    """
    from hivewire.launch.prepare import become

    place = Client().call(api.begin_exec, name=name)
    if not (words := list(command[command[0] == "--" :])):
        raise click.UsageError("give a command.")
    if not ((cwd := place["cwd"]) and os.path.isdir(cwd)):
        raise HiveError(f"{name}'s folder, {cwd}, is gone." if cwd else f"{name} has no folder.")
    os.chdir(cwd)
    if not (program := shutil.which(words[0])):
        hint = " For a shell line, use: sh -c LINE" * (" " in words[0])
        raise HiveError(f'there is no program "{words[0]}".{hint}')
    port = place["workspace"].get("port")
    own = {"HIVE_PORT": str(port), "HIVE_PROJECT": place["project"]} if port else {}
    become(program, words, {**os.environ, "PWD": cwd, **own})


@click.command()
@_name
@click.option("--squash", is_flag=True, help="Land it as one commit.")
@click.option("--pr", is_flag=True, help="Push it and open a pull request with gh instead.")
@click.option("--into", metavar="BRANCH", help="Default: the branch that it came from.")
@click.option("-m", "--message", metavar="TEXT", help="Default: what the agent was asked.")
@click.option("--send", is_flag=True, help="Send a conflict or a failure to the agent, unasked.")
@click.option("--dry-run", is_flag=True, help="Commit and check it, but land nothing.")
@click.option("--no-check", "check", flag_value=False, default=True, help="Skip the check.")
@click.option("--no-verify", "hooks", flag_value=False, default=True, help="Skip git's hooks.")
def merge(name: str, send: bool, dry_run: bool, **options: Any) -> None:
    """Check an agent's work, and land it on the branch that it came from.

    What is uncommitted is committed first. The project's check runs on the merged result, in a
    scratch worktree. On a conflict or a failure the branch stays as it was.

    \b
    Example:
      hivewire merge bob --squash && hivewire rm bob
    """
    from hivewire.git.merging import Rejected
    from hivewire.work.merge import Merge, Options

    if options["squash"] and options["pr"]:
        raise click.UsageError("a pull request is squashed where it is merged: leave out --squash.")
    job = Merge(Client(), name, Options(**options), output.remark)
    try:
        said = job.run((lambda verdict: False) if dry_run else None)
        would = dry_run and job.outcome == "held"
        output.say([f"{name} can be merged into {job.target} ({said})" if would else said])
    except Rejected as rejection:
        for line in [] if rejection.checked else rejection.output.splitlines():  # that was live
            output.remark(line)
        output.remark(f"Error: nothing was merged: {rejection}")
        can_ask = sys.stdin.isatty() and sys.stderr.isatty()
        if send or (can_ask and click.confirm(f"Send that to {name}?", err=True)):
            output.say(job.send_back(rejection))
        elif not can_ask:
            output.remark(f"To send that to {name}: hivewire merge {name} --send")
        sys.exit(1)


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
def trust(yes: bool) -> None:
    """Show the commands in this repository's .hivewire.toml, and allow them.

    They are allowed until they change. They run as you, outside any sandbox.

    \b
    Example:
      hivewire trust
    """
    from hivewire.git.projects import checkout_root, project_root
    from hivewire.work import repository_file

    client, project = Client(), project_root(cwd := Path.cwd())
    checkout = checkout_root(cwd) or cwd
    if checkout.is_relative_to(client.paths.worktrees.resolve()):
        checkout = Path(project)  # a worker's copy never counts
    files = {"in the checkout": repository_file.in_checkout(checkout)}
    for revision in ("HEAD", *client.call(api.targets, project=project)):
        with suppress(HiveError):  # it runs nothing, and says so where it is needed
            files[f"on {revision}"] = repository_file.committed(checkout, revision)
    found: dict[tuple[str, str], list[str]] = {}
    for place, file in files.items():
        for pair in repository_file.commands(file).items():
            found.setdefault(pair, []).append(place)
    digests = [repository_file.digest(*pair) for pair in found]
    for (kind, command), places in found.items():
        title = kind if len(places) == len(files) else f"{kind} ({' and '.join(places)} only)"
        first, *rest = command.strip().split("\n")
        output.say([f"{title}: {first}", *(f"  | {line}" for line in rest)])
    if not (yes or set(digests) <= set(client.call(api.trusted, project=project))):
        if not sys.stdin.isatty():
            raise HiveError("there is no terminal to ask in. To allow them: hivewire trust --yes")
        click.confirm("Allow these to run as you?", abort=True, err=True)
    client.call(api.trust, project=project, digests=digests)
    none = f"There is no command in {checkout / repository_file.NAME}."
    output.remark("They are allowed until they change." if found else none)
