"""Data goes to stdout and remarks to stderr. Text for a terminal passes `printable` here."""

import json
import os
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

import click

from hivewire.text import printable

NARROWEST = 12

Row = TypeVar("Row")


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def say_whole(text: str) -> None:
    """An agent's text of many lines. A pipe or a file gets it exactly."""
    if sys.stdout.isatty():
        say(line.expandtabs() for line in text.splitlines())
    else:
        sys.stdout.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")
        sys.stdout.flush()


def remark(line: str) -> None:
    click.echo(printable(line), err=True)


def print_listing(
    rows: Sequence[Row],
    header: Sequence[str],
    cells_of: Callable[[Row], Sequence[object]],
    as_json: bool,
    if_empty: str,
    fit: bool = True,
) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        cells = [[str(cell or "-") for cell in cells_of(row)] for row in rows]
        print_table(header, cells, elastic=header[-1:] if fit else ())
    else:
        remark(if_empty)


def print_table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    *,
    right: Collection[str] = (),
    elastic: Sequence[str] = (),
    colours: Sequence[str | None] = (),
    notes: Sequence[str] = (),
) -> None:
    """`elastic` columns are cut, in that order, to fit a terminal. `colours` and `notes` have one
    for each row. A note goes below its row on a terminal, and else at the row's end."""
    lines = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(_width(line[column]) for line in lines) for column in range(len(header))]
    terminal = sys.stdout.isatty()
    if room := terminal and os.get_terminal_size().columns:
        for column in map(header.index, elastic):
            excess = max(sum(widths) + 2 * (len(widths) - 1) - room, 0)
            widths[column] = max(widths[column] - excess, min(widths[column], NARROWEST))
    laid_out = [
        "  ".join(
            _fit(cell, width, title in right)
            for cell, width, title in zip(line, widths, header, strict=True)
        ).rstrip()
        for line in lines
    ]
    if terminal and not os.environ.get("NO_COLOR"):
        laid_out[0] = click.style(laid_out[0], bold=True)
        for number, colour in enumerate(colours, start=1):
            laid_out[number] = click.style(laid_out[number], fg=colour)
    for number, note in enumerate(notes, start=1):
        if note and room:
            laid_out[number] += f"\n  {_fit(printable(note), room - 2, False).rstrip()}"
        elif note:
            laid_out[number] += f"  {printable(note)}"
    click.echo("\n".join(laid_out))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _fit(cell: str, width: int, right: bool) -> str:
    while (spare := width - _width(cell)) < 0:
        cell = cell[: min(len(cell) - 2, width - 1)] + "…"
    return " " * spare + cell if right else cell + " " * spare
