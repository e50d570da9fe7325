"""The `cost` command."""

import csv
import re
import sys
from datetime import date, datetime, time, timedelta
from typing import Any

import click

from hivewire.cli import arguments, output
from hivewire.protocol import text
from hivewire.protocol.client import Client

KEYS = ("agent", "project", "engine", "model", "session", "day", "week")
COUNTS = ("requests", "input", "output", "cache_read", "cache_creation")
FIELDS = ("key", *COUNTS, "usd", "unpriced", "estimated")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _moment(ctx: click.Context, option: click.Parameter, typed: str | None) -> float | None:
    if typed is None:
        return None
    word = typed.strip().lower()
    days = {"today": date.today(), "yesterday": date.today() - timedelta(days=1)}
    try:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", word):
            return (
                datetime.now().timestamp()
                - timedelta(**{_UNITS[ago[2]]: float(ago[1])}).total_seconds()
            )
        if len(word) > len("2027-01-02"):
            return datetime.fromisoformat(word.upper()).timestamp()
        day = days.get(word) or date.fromisoformat(word)
        # A day that is named is included whole, at either end.
        return datetime.combine(day + timedelta(days=option.name == "until"), time()).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(f'"{typed}" is not like 7d, 12h, today or 2027-01-31.') from None


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--by", type=click.Choice(KEYS, case_sensitive=False), default="agent")
@click.option("--since", metavar="WHEN", callback=_moment, help="Like 7d, today or 2027-01-31.")
@click.option("--until", metavar="WHEN", callback=_moment, help="A named day is included.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@arguments.as_json
def cost(as_csv: bool, as_json: bool, **query: Any) -> None:
    """Add up tokens and dollars.

    \b
    Example:
      hivewire cost --by model --since 7d
    """
    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both.")
    for end in ("since", "until"):
        query[end] = query[end] and min(max(query[end], 0), 10**10)
    rows = Client().call("cost", **query)
    if as_json:
        output.print_json(rows)
    elif as_csv:
        writer = csv.DictWriter(sys.stdout, FIELDS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row | {"key": _not_a_formula(row["key"] or "")} for row in rows)
    elif rows:
        _print_table(query["by"], rows)
    else:
        output.remark("No usage recorded.")


def _not_a_formula(cell: str) -> str:
    guard = "'" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else ""
    return guard + text.printable(cell)


def _print_table(by: str, rows: list[dict[str, Any]]) -> None:
    total: dict[str, Any] = {"key": "total"}
    for field in (*FIELDS[1:], "subscription"):
        known = [row[field] for row in rows if row[field] is not None]
        total[field] = sum(known) if known else None
    header = [by.upper(), "REQUESTS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"]
    cells = [
        [
            row["key"] or "(unknown)",
            *(f"{row[field]:,}" for field in COUNTS),
            "~" * bool(row["estimated"]) + text.dollars(row["usd"], row["unpriced"]),
        ]
        for row in rows + [total] * (len(rows) > 1)
    ]
    output.print_table(header, cells, right=header[1:], elastic=header[:1])
    notes = {
        "unpriced": "? Requests with no price: {}. Add [prices.MODEL] to config.toml.",
        "estimated": "~ Requests with estimated tokens: {}.",
        "subscription": "Requests under a subscription, in API-equivalent dollars: {}.",
    }
    for field, note in notes.items():
        if total[field]:
            output.remark(note.format(total[field]))
