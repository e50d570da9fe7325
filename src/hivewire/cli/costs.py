"""The `cost` command."""

import math
import os
import sys
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, cast, get_args

import click

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.results import PERIODS, CostKey, CostRow, TeamKey, TokenCounts
from hivewire.cli import arguments, output, remote
from hivewire.views import cost_csv

KEYS, TEAM_KEYS = get_args(CostKey), get_args(TeamKey)
COUNTS = ("requests", *TokenCounts.__annotations__)
SUMMED = (*COUNTS, "usd", "unpriced", "estimated", "subscription", "outside")
_TITLES = {"cache_creation": "cache write"}
CHART_LINES = 4
_BLOCKS = " ▁▂▃▄▅▆▇█"


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--by", type=click.Choice([*KEYS, "user"], case_sensitive=False))
@click.option("--since", metavar="WHEN", help="Like 7d, today or 2027-01-31.")
@click.option("--until", metavar="WHEN", help="A named day is included.")
@arguments.project("Only what was spent in that repository.")
@arguments.team("The whole team's, by user and in whole days. NAME is a member.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@remote.only_here
@arguments.as_json
def cost(local: bool, team: bool, as_csv: bool, as_json: bool, **query: Any) -> None:
    """Add up tokens and dollars.

    \b
    Example:
      hivewire cost --by model --since 7d
      hivewire cost --team --by project --since today
    """
    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both.")
    zone = _zone_of_the_team() if team else None
    for end in ("since", "until"):
        at = arguments.moment(query[end], end, zone)
        query[end] = at and min(max(at, 0), 10**10)
    if None not in (query["since"], query["until"]) and query["since"] > query["until"]:
        raise click.UsageError("--since is later than --until.")
    query["by"] = query["by"] or ("user" if team else "agent")
    if query["by"] not in (TEAM_KEYS if team else KEYS):
        known = f"with --team, --by is one of: {', '.join(TEAM_KEYS)}."
        raise click.UsageError(known if team else "--by user needs --team.")
    rows = _of_the_team(query, zone) if team else Client().call(api.cost, **query)
    if hosts := [] if local or team or query["name"] or query["project"] else remote.hosts():
        by = query["by"]
        for host, theirs in remote.gather(hosts, _as_arguments(query), _checked):
            # Agents of one name on two hosts are two agents; a model or a day is the same anywhere.
            rows += [
                {**row, "key": f"{row['key']}@{host}"} if by == "agent" else row for row in theirs
            ]
        rows = _merged(by, rows)
    if as_json:
        output.print_json(rows)
    elif as_csv:
        sys.stdout.write(cost_csv.as_csv(rows))
    elif rows:
        _print_table(query["by"], rows)
    else:
        offer = " To add your CLIs' own history: hivewire import"
        output.remark(
            "No usage recorded."
            + offer * (not (team or Client().call(api.status)["imports_history"]))
        )


def _zone_of_the_team() -> tzinfo | None:
    from zoneinfo import ZoneInfo

    standing = Client().call(api.team_standing)
    return ZoneInfo(standing["zone"]) if standing else None


def _of_the_team(query: dict[str, Any], zone: tzinfo | None) -> list[CostRow]:
    if zone and (query["since"] or query["until"] or query["by"] in PERIODS):
        output.remark(f"The team's days are those of {zone}.")
    for end in ("since", "until"):
        if query[end] and (moment := datetime.fromtimestamp(query[end], zone)).time() != time():
            output.remark(f"Only whole days are kept, so all of {moment.date()} counts.")
    return arguments.patient_client().call(api.team_cost, **query)


def _as_arguments(query: dict[str, Any]) -> list[str]:
    """With exact moments, so that all hosts mean the same "today"."""
    ends = {end: query[end] for end in ("since", "until") if query[end] is not None}
    moments = (f"--{end}={datetime.fromtimestamp(at, UTC).isoformat()}" for end, at in ends.items())
    return ["cost", f"--by={query['by']}", *moments]


def _checked(row: Any) -> CostRow:
    return _sum(row["key"], [row | {"outside": row.get("outside", 0)}])


def _merged(by: str, rows: list[CostRow]) -> list[CostRow]:
    groups: dict[str | None, list[CostRow]] = {}
    for row in rows:
        groups.setdefault(row["key"], []).append(row)
    sums = [_sum(key, group) for key, group in groups.items()]
    if by in PERIODS:
        return sorted(sums, key=lambda row: row["key"] or "")
    return sorted(sums, key=lambda row: -(row["usd"] or 0))


def _sum(key: str | None, rows: list[CostRow]) -> CostRow:
    total: dict[str, Any] = {"key": key}
    for field in SUMMED:
        known = [amount for row in rows if (amount := cast(dict[str, Any], row)[field]) is not None]
        total[field] = sum(known) if known else None
    return cast(CostRow, total)


def _print_table(by: str, rows: list[CostRow]) -> None:
    total = _sum("total", rows)
    titles = (by, *(_TITLES.get(field, field.replace("_", " ")) for field in COUNTS), "cost")
    header = [title.upper() for title in titles]
    cells = [
        [
            row["key"] or "(unknown)",
            *(f"{row.get(field):,}" for field in COUNTS),
            text.dollars(row["usd"], row["unpriced"], row["estimated"]),
        ]
        for row in rows + [total] * (len(rows) > 1)
    ]
    output.print_table(header, cells, right=header[1:], elastic=header[:1])
    if by == "day" and sys.stdout.isatty():
        output.say(_chart(rows, os.get_terminal_size().columns or 80))
    notes = {
        "? Requests with no price: {}. See: hivewire prices": total["unpriced"],
        "~ Requests with estimated tokens: {}.": total["estimated"],
        "Requests under a subscription, in API-equivalent dollars: {}.": total["subscription"],
        "Requests that were not on the wire, and count against no cap: {}.": total["outside"],
    }
    for note, count in notes.items():
        if count:
            output.remark(note.format(f"{count:,}"))


def _chart(rows: list[CostRow], columns: int) -> list[str]:
    """A bar for each of the latest days that fit, with gaps for days without usage."""
    spent = {date.fromisoformat(row["key"] or ""): row["usd"] or 0 for row in rows}
    last = min(max(spent), date.today())
    span, room = (last - min(spent)).days + 1, max(columns - 14, 24)
    days = [last - timedelta(days=ago) for ago in reversed(range(min(span, room)))]
    if len(days) < 2 or not (top := max(spent.get(day, 0) for day in days)):
        return []
    step, eighths = min(room // len(days), 4), 8 * CHART_LINES
    heights = [math.ceil(eighths * spent.get(day, 0) / top) for day in days]
    lines = [""]
    for level in reversed(range(CHART_LINES)):
        blocks = (_BLOCKS[min(max(height - 8 * level, 0), 8)] for height in heights)
        bars = "".join((block * max(step - 1, 1)).ljust(step) for block in blocks)
        label = {CHART_LINES - 1: text.dollars(top), 0: "$0"}.get(level, "")
        lines.append(f"{label:>11} │{bars}".rstrip())
    gap = " " * max(step * len(days) - 21, 0) if step * len(days) > 24 else " to "
    lines.append(f"{'':13}{days[0]}{gap}{days[-1]}")
    return lines + [f"{'':13}Only the last {room} days fit."] * (span > room)
