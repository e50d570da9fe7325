"""Commands for the task queue, and the report."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.results import TaskList
from hivewire.cli import arguments, output
from hivewire.errors import HiveError
from hivewire.views import task_wording as wording

MAX_FILE_BYTES = 10_000_000
BATCH_BYTES = 200_000
LISTED = 100  # tasks that are ready, merged or dropped, of each kind
NAMED = 50  # of those that a file adds
_COLOURS = {"blocked": "red", "review": "yellow", "working": "green", "checking": "green"}

_id = click.argument("id")
_ids = click.argument("ids", nargs=-1, required=True, metavar="ID...")
_project = arguments.project("Default: this one, or all of them outside a repository.")


def _here() -> str | None:
    from hivewire.git.projects import checkout_root

    folder = arguments.folder_if_any()
    return folder if folder and checkout_root(Path(folder)) else None


def _mention_others(found: TaskList, project: str | None) -> None:
    if not (project or any(found["counts"].values())) and _here():
        most = dict.fromkeys(found["counts"], 1)
        everywhere = Client().call(api.tasks, project=None, since=found["since"], most=most)
        if others := sorted({each["project"] for each in everywhere["tasks"]}):
            way = "Give --project, or run this outside any repository."
            output.remark(f"Other projects have tasks, such as {text.some(others)}. {way}")


@click.group()
def task() -> None:
    """Queue tasks, and deal with those that wait for you.

    \b
    Example:
      hivewire task add "fix the flaky checkout test" && hivewire work --auto claude
    """


@task.command()
@click.argument("words", nargs=-1, metavar="TEXT")
@click.option("--file", type=click.File("rb"), help="Markdown: a list, or headed sections.")
@click.option("--after", metavar="ID", multiple=True, help="Not until that is merged. Repeatable.")
@click.option("--dry-run", is_flag=True, help="Only show the tasks that would be added.")
def add(
    words: tuple[str, ...], file: BinaryIO | None, after: tuple[str, ...], dry_run: bool
) -> None:
    """Queue tasks for this repository, and print their ids. - as TEXT reads standard input.

    \b
    Example:
      hivewire task add --file tonight.md
    """
    from hivewire.protocol.tasks import check_task_text

    if bool(words) == bool(file):
        raise click.UsageError("give TEXT or --file.")
    if len(words) > 1:
        raise click.UsageError("too many arguments: put TEXT in quotes.")
    if words and words[0].lower().endswith((".md", ".txt")) and os.path.isfile(words[0]):
        raise click.UsageError("that is a file. To add the tasks in it, give --file.")
    if not (project := _here()):
        raise HiveError("tasks need a git repository, and this folder is in none.")
    texts = _from_file(file) if file else [_read(sys.stdin.buffer) if words[0] == "-" else words[0]]
    for number, each in enumerate(texts):
        try:
            texts[number] = check_task_text(each)
        except HiveError as error:
            raise (
                HiveError(f"nothing was added: task {number + 1} of the file: {error}")
                if file
                else error
            ) from None
    client, earlier, count = Client(), [id for each in after for id in each.split(",")], 0
    if dry_run:
        if earlier:
            client.call(api.add_tasks, project=project, texts=[], after=earlier)
        output.say(
            f"{'  | ' * bool(n)}{line}" for t in texts for n, line in enumerate(t.split("\n"))
        )
        return
    for batch in _batches(texts):
        added = client.call(api.add_tasks, project=project, texts=batch, after=earlier)
        output.say(each["id"] for each in added)
        for new in added[: max(NAMED - count, 0)] if file else ():
            output.remark(f"hivewire: task {new['id']}: {new['title']}")
        count += len(added)
    if count > NAMED:
        output.remark(f"hivewire: … and {count - NAMED:,} more")


def _read(file: BinaryIO) -> str:
    if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise HiveError(f"{file.name} is larger than 10 MB.")
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise HiveError(f"{file.name} is not UTF-8 text. Save it as that.")


def _from_file(file: BinaryIO) -> list[str]:
    from hivewire.tasks.files import read_tasks

    content = _read(file)
    try:
        found = read_tasks(content)
    except HiveError as error:
        raise HiveError(f"{file.name}: {error}") from None
    if found.done:
        output.remark(f"hivewire: left out as done: {found.done:,}")
    if not found.texts:
        raise HiveError(f"{file.name} has no task that is still to be done.")
    return found.texts


def _batches(texts: list[str]) -> Iterator[list[str]]:
    """Each fits in one command, and keeps no hook waiting."""
    batch: list[str] = []
    size = 0
    for each in texts:
        if (size := size + (own := len(json.dumps(each)) + 500)) > BATCH_BYTES and batch:
            yield batch
            batch, size = [], own
        batch.append(each)
    yield batch


@task.command("list")
@click.option("-a", "--all", "everything", is_flag=True, help=f"Not only {LISTED} of each kind.")
@_project
@arguments.as_json
def list_(everything: bool, project: str | None, as_json: bool) -> None:
    """List the tasks that are open, and the latest that are over.

    \b
    Example:
      hivewire task list
    """
    kinds = () if everything else ("merged", "dropped", *["ready"] * (not as_json))
    most = dict.fromkeys(kinds, LISTED)
    found = Client().call(api.tasks, project=project or _here(), most=most, in_brief=not as_json)
    tasks = found["tasks"]
    if as_json:
        output.print_json(tasks)
    elif tasks:
        has_several = len({each["project"] for each in tasks}) > 1
        rows = [
            [
                each["id"],
                *[each["project"]] * has_several,
                each["state"],
                text.dollars(each["usd"], each["unpriced"]),
                wording.size_of(each) if each["files"] else "-",
                each["title"],
            ]
            for each in tasks
        ]
        output.print_table(
            ["ID", *["PROJECT"] * has_several, "STATE", "COST", "CHANGE", "TITLE"],
            rows,
            right=["ID", "COST"],
            elastic=["TITLE"],
            colours=[_COLOURS.get(each["state"]) for each in tasks],
            notes=[each["reason"] or each["doing"] or "" for each in tasks],
        )
    else:
        output.remark("There is no task. Add one: hivewire task add TEXT")
        _mention_others(found, project)
    if more := sum(found["counts"].values()) - len(tasks):
        output.remark(f"… and {more:,} more. See: hivewire task list --all")


@task.command()
@_id
@arguments.as_json
def show(id: str, as_json: bool) -> None:
    """Show one task in full, with its answer and the output of its check.

    \b
    Example:
      hivewire task show 3
    """
    found = Client().call(api.task, id=id)
    output.print_json(found) if as_json else output.say(wording.in_full(found))


@task.command()
@click.argument("words", nargs=-1, required=True, metavar="ID... [TEXT]")
def retry(words: tuple[str, ...]) -> None:
    """Send tasks back to their agents, with an answer or a remark.

    \b
    Example:
      hivewire task retry 3 "use PostgreSQL"
    """
    client, ids, remark = Client(), list(words), None
    # A number is an answer only to a question.
    if len(ids) > 1 and (
        not ids[-1].isdecimal() or (len(ids) == 2 and client.call(api.task, id=ids[0])["question"])
    ):
        remark = ids.pop()
    if not all(each.isdecimal() for each in ids[1:]):
        raise click.UsageError("too many arguments: put TEXT in quotes.")
    for id in [client.call(api.task, id=each)["id"] for each in ids]:
        output.say(client.call(api.retry_task, id=id, text=remark))


@task.command()
@_ids
@click.option("--squash", is_flag=True, help="Land each as one commit.")
@click.option("--into", metavar="BRANCH", help="Default: the branch that each is for.")
def merge(ids: tuple[str, ...], squash: bool, into: str | None) -> None:
    """Land tasks one at a time, each checked on top of the last.

    \b
    Example:
      hivewire task merge 1 2 5
    """
    from hivewire.config.loading import load_config
    from hivewire.tasks.job import merge_by_hand

    client, failed = Client(), False
    settings = load_config(client.paths.config, with_rules=False).tasks
    for id in dict.fromkeys([client.call(api.task, id=each)["id"] for each in ids]):
        try:
            output.say([merge_by_hand(client, id, squash, into, settings, output.remark)])
        except HiveError as error:
            failed = True
            cause = str(error).removeprefix("nothing was merged: ")
            output.remark(f"Error: task {id} was not merged: {cause}")
    client.call(api.await_tidying)
    sys.exit(failed)


@task.command()
@_ids
def drop(ids: tuple[str, ...]) -> None:
    """Give tasks up. Their agents are removed, and a git ref keeps their work.

    \b
    Example:
      hivewire task drop 4
    """
    output.say(Client().call(api.drop_tasks, ids=list(ids)))


@click.command()
@click.option(
    "--since",
    metavar="WHEN",
    callback=lambda ctx, option, typed: arguments.moment(typed, "since"),
    help="Default: a day, or the last run.",
)
@_project
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@arguments.as_json
def report(since: float | None, project: str | None, markdown: bool, as_json: bool) -> None:
    """Tell what got done, what it cost, and what is stuck and why.

    \b
    Example:
      hivewire report --since 12h
    """
    if markdown and as_json:
        raise click.UsageError("give --markdown or --json, not both.")
    since = since and min(max(since, 0), 10**10)
    found = Client().call(api.tasks, project=project or _here(), since=since, most=wording.REPORTED)
    if as_json:
        output.print_json(found)
    else:
        output.say((wording.report_as_markdown if markdown else wording.report)(found))
        _mention_others(found, project)
