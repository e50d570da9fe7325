"""Arguments that several commands share."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import output
from hivewire.errors import HiveError

if TYPE_CHECKING:
    from datetime import tzinfo

Command = TypeVar("Command", bound=Callable[..., Any])

Words = tuple[str, ...]

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def team(help: str) -> Callable[[Command], Command]:
    return click.option("--team", is_flag=True, help=help)


def patient_client() -> Client:
    """For the team. Each visit to its database has its own time limit, but a backlog takes many."""
    return Client().within(600)


def agent_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    """Shell completion. It never starts the daemon."""
    if ctx.params.get("everyone") or ctx.params.get("project") or ctx.params.get("words"):
        return []
    try:
        names = Client().within(1).call_running(api.names)
    except HiveError:
        return []
    return [name for name in names if name.startswith(typed)]


def folder_if_any() -> str | None:
    """The current one, for a command that also works if that has been deleted."""
    with suppress(OSError):
        return os.getcwd()
    return None


def _absolute(ctx: click.Context, param: click.Parameter, typed: str | None) -> str | None:
    if typed == "":
        raise click.BadParameter("give a folder, such as . for this one.")
    if typed is None or ctx.resilient_parsing:
        return typed
    from hivewire.git.projects import checkout_root

    folder = Path(os.path.abspath(os.path.expanduser(typed)))
    if not (root := checkout_root(folder.resolve())) and folder.is_dir():
        output.remark(f"{folder} is in no git repository, so the folders inside it are left out.")
    elif root and (root / ".gitmodules").exists():
        output.remark("An agent that is started inside a submodule is in that submodule's project.")
    return str(folder)


def project(help: str) -> Callable[[Command], Command]:
    path = click.Path(readable=False)  # for completion; the daemon knows projects that are gone
    return click.option("--project", metavar="PATH", type=path, callback=_absolute, help=help)


def moment(typed: str | None, end: str, zone: "tzinfo | None" = None) -> float | None:
    """`end` is since or until. Without a zone, days are this machine's."""
    from datetime import date, datetime, time, timedelta

    if typed is None:
        return None
    word, now = typed.strip().lower(), datetime.now(zone)
    days = {"today": now.date(), "yesterday": now.date() - timedelta(days=1)}
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", word):
            return now.timestamp() - timedelta(**{_UNITS[ago[2]]: float(ago[1])}).total_seconds()
        if len(word) > len("2027-01-02"):
            exact = datetime.fromisoformat(word.upper())
            return exact.replace(tzinfo=exact.tzinfo or zone).timestamp()
        day = days.get(word) or date.fromisoformat(word)
        # A day that is named is included whole, at either end.
        return datetime.combine(day + timedelta(days=end == "until"), time(), zone).timestamp()
    except (ValueError, OverflowError):
        why = f'"{typed}" is not like 7d, 12h, today or 2027-01-31.'
        raise click.BadParameter(
            why, click.get_current_context(), param_hint=f"'--{end}'"
        ) from None


class Who(TypedDict):
    """With neither, all agents."""

    who: str | None
    project: str | None


def who_and(
    *further: str, projects: bool = True, teams: bool = False
) -> Callable[[Command], Command]:
    """NAME, --project or --all, then the further arguments. `split_who` takes them apart."""
    usage = " ".join(
        [f"(NAME |{' --project PATH |' * projects} --all{' | --team' * teams})", *further]
    )

    def decorate(command: Command) -> Command:
        command = team("As its admin, every agent of the team.")(command) if teams else command
        command = click.option("--all", "everyone", is_flag=True, help="Every agent.")(command)
        command = project("Every agent in that repository.")(command) if projects else command
        return click.argument("words", nargs=-1, metavar=usage, shell_complete=agent_names)(command)

    return decorate


def split_who(
    words: Words, project: str | None, everyone: bool, *further: str
) -> tuple[Who, list[str]]:
    if project and everyone:
        raise click.UsageError("give --project or --all, not both.")
    named = not (project or everyone)
    if len(words) < named + len(further) or (named and not words[0]):
        raise click.UsageError(f"give {' and '.join(['NAME, --project or --all', *further])}.")
    if len(words) > named + len(further):
        hint = f"put {further[-1]} in quotes" if further else "give one NAME, --project or --all"
        raise click.UsageError(f"too many arguments: {hint}.")
    return Who(who=words[0] if named else None, project=project), list(words[named:])


def for_the_team(words: Words, project: str | None, everyone: bool, *further: str) -> list[str]:
    """The further arguments of a command that was given --team."""
    if project or everyone or len(words) != len(further):
        raise click.UsageError(f"give {' and '.join(['only --team', *further])}.")
    return list(words)


class _Amount(click.ParamType):  # type: ignore[type-arg]
    """A number as people type it."""

    def __init__(self, name: str, pattern: str, most: float, example: str) -> None:
        self.name, self._pattern, self._most, self._example = name, pattern, most, example

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        if found := re.fullmatch(self._pattern.format(_NUMBER), str(value).strip().lower()):
            scale = {"k": 1e3, "m": 1e6}.get(found[0][-1], 1)
            if (number := float(re.sub("[,_]", "", found[1])) * scale) <= self._most:
                return round(number) if self.name == "n" else number
        raise click.BadParameter(f'"{value}" is not like {self._example}.', ctx, param)


_NUMBER = r"((?:\d{1,3}(?:[,_]\d{3})+|\d+)(?:\.\d+)?|\.\d+)"
DOLLARS = _Amount("x", r"\$?{}", 1e9, "5 or 2.50")
TOKENS = _Amount("n", r"{}[km]?", 1e12, "500000, 500k or 2M")
PERCENT = _Amount("percent", r"{}%?", 100, "85")
