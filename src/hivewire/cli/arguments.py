"""Arguments that several commands share."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from hivewire.protocol.client import Client
from hivewire.protocol.errors import HiveError

Command = TypeVar("Command", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def agent_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    """Shell completion. It never starts the daemon."""
    if ctx.params.get("everyone") or ctx.params.get("words"):
        return []
    try:
        names: list[str] = Client().call_running("names", patience=1)
    except HiveError:
        return []
    return [name for name in names if name.startswith(typed)]


def who_and(*further: str) -> Callable[[Command], Command]:
    """NAME or --all, then the further arguments. `split_who` takes them apart."""
    usage = " ".join(["(NAME | --all)", *further])
    words = click.argument("words", nargs=-1, metavar=usage, shell_complete=agent_names)
    everyone = click.option("--all", "everyone", is_flag=True, help="Every agent.")
    return lambda command: words(everyone(command))


def split_who(
    words: tuple[str, ...], everyone: bool, *further: str
) -> tuple[str | None, list[str]]:
    expected = ([] if everyone else ["NAME"]) + list(further)
    if len(words) < len(expected) or not (everyone or words[0]):
        raise click.UsageError(f"give {' and '.join(['NAME or --all', *further])}.")
    if len(words) > len(expected):
        hint = f"put {further[-1]} in quotes" if further else "give one NAME, or --all"
        raise click.UsageError(f"too many arguments: {hint}.")
    return (None, list(words)) if everyone else (words[0], list(words[1:]))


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
