"""Sums over the ledger. Whole days come from the rollup that its triggers keep, so a query reads
single requests only for the odd hours at its two ends."""

import sqlite3
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any, Literal

from hivewire.core.agent import Row, Spend

Key = Literal["agent", "project", "engine", "model", "session", "day", "week"]

SUMS = ("input", "output", "cache_read", "cache_creation", "estimated", "subscription")
_KEYS: dict[Key, str] = {
    "agent": "agent_id",
    "project": "project",
    "engine": "engine",
    "model": "model",
    "session": "session_id",
    "day": "day",
    "week": "date(day, '-6 days', 'weekday 1')",  # its Monday
}
_OF_REQUESTS = f"1 AS requests, usd, usd IS NULL AS unpriced, {', '.join(SUMS)} FROM ledger"
_OF_ROLLUP = f"requests, usd, unpriced, {', '.join(SUMS)} FROM rollup"
_ADDED_UP = (
    "sum(requests) AS requests, sum(unpriced) AS unpriced,"
    " iif(sum(unpriced) = sum(requests), NULL, round(sum(usd), 9)) AS usd, "
    + ", ".join(f"sum({column}) AS {column}" for column in SUMS)
)


def midnight(day: date) -> float:
    return datetime.combine(day, datetime.min.time()).timestamp()


def totals(
    database: sqlite3.Connection,
    by: Key,
    agent_id: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> list[Row]:
    dated = by in ("day", "week")
    if dated and not agent_id:
        level = "days"
    else:
        level = "detail" if dated or by == "session" or (since, until) != (None, None) else "ever"
    order = "key" if dated else "usd DESC, key"
    return _add_up(database, f"nullif({_KEYS[by]}, '')", order, level, agent_id, since, until)


def overall(database: sqlite3.Connection, since: float | None, until: float | None = None) -> Row:
    nothing = {"requests": 0, "unpriced": 0, "usd": None, **dict.fromkeys(SUMS, 0)}
    return next(iter(_add_up(database, "NULL", "key", "days", None, since, until)), nothing)


def spend_since(database: sqlite3.Connection, start: float) -> Spend:
    row = overall(database, start)
    return Spend(row["usd"], row["input"] + row["output"] + row["cache_creation"], row["unpriced"])


def _add_up(
    database: sqlite3.Connection,
    key: str,
    order: str,
    level: str,
    agent_id: str | None,
    since: float | None,
    until: float | None,
) -> list[Row]:
    selects, values = [], list[Any]()
    for source, conditions in _parts(level, since, until):
        conditions["agent_id = ?"] = agent_id
        used = {condition: value for condition, value in conditions.items() if value is not None}
        selects.append(f"SELECT {key} AS key, {source} WHERE {' AND '.join(used)}")
        values += used.values()
    query = (
        f"SELECT key, {_ADDED_UP} FROM ({' UNION ALL '.join(selects)}) GROUP BY 1 ORDER BY {order}"
    )
    return [dict(row) for row in database.execute(query, values)]


def _parts(
    level: str, since: float | None, until: float | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    first = last = None  # the first whole day, and the day after the last
    if since is not None:
        first = date.fromtimestamp(since)
        first += timedelta(days=midnight(first) < since)
    if until is not None:
        last = date.fromtimestamp(until)
    if first and last and first > last:
        yield _OF_REQUESTS, {"time >= ?": since, "time < ?": until}
        return
    days = {"day >= ?": first and str(first), "day < ?": last and str(last)}
    yield _OF_ROLLUP, {"level = ?": level, **days}
    if first:
        yield _OF_REQUESTS, {"time >= ?": since, "time < ?": midnight(first)}
    if last:
        yield _OF_REQUESTS, {"time >= ?": midnight(last), "time < ?": until}
