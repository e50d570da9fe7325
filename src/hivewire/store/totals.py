"""Sums over the ledger. Whole days come from the rollup that its triggers keep, so a query reads
single requests only for the odd hours at its two ends.

A row keeps the local day on which it was made. Which days lie within a period is decided by their
rows' times, and not by their dates, so a change of time zone loses nothing.
"""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from hivewire.api.results import PERIODS, CostKey, CostRow
from hivewire.core.spending.spend import Spend
from hivewire.protocol.usage import CAPPED_TOKENS
from hivewire.store.ledger import OUTSIDE, SUMS

_KEYS: dict[CostKey, str] = {
    "agent": "agent_id",
    "project": "project",
    "engine": "engine",
    "model": "model",
    "session": "session_id",
    "branch": "branch",
    "day": "day",
    "week": "date(day, '-6 days', 'weekday 1')",  # its Monday
    "month": "substr(day, 1, 7)",
}
_IS_OUTSIDE = f"(agent_id GLOB '*{OUTSIDE}')"
_OF_REQUESTS = (
    f"1 AS requests, {_IS_OUTSIDE} AS outside, usd, usd IS NULL AS unpriced, {', '.join(SUMS)}"
    " FROM ledger"
)
_OF_ROLLUP = (
    f"requests, requests * {_IS_OUTSIDE} AS outside, usd, unpriced, {', '.join(SUMS)} FROM rollup"
)
_ADDED_UP = (
    "sum(requests) AS requests, sum(unpriced) AS unpriced,"
    " iif(sum(unpriced) = sum(requests), NULL, round(sum(usd), 9)) AS usd, "
    + ", ".join(f"sum({column}) AS {column}" for column in (*SUMS, "outside"))
)
_NOTHING = {
    "key": None,
    "requests": 0,
    "unpriced": 0,
    "outside": 0,
    "usd": None,
    **dict.fromkeys(SUMS, 0),
}


class Selection(NamedTuple):
    """Which requests count."""

    since: float | None = None
    until: float | None = None
    agent_id: str | None = None
    project: str | None = None  # its name
    on_the_wire: bool = False

    @property
    def is_timed(self) -> bool:
        return (self.since, self.until) != (None, None)


class Totals:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def by(self, key: CostKey, selection: Selection) -> list[CostRow]:
        dated = key in PERIODS
        if dated and not (selection.agent_id or selection.project):
            level = "days"
        else:
            level = "detail" if dated or key == "session" or selection.is_timed else "ever"
        order = "key" if dated else "usd DESC, key"
        return self._add_up(f"nullif({_KEYS[key]}, '')", order, level, selection)

    def overall(self, selection: Selection) -> CostRow:
        level = "detail" if selection.agent_id or selection.project else "days"
        return (self._add_up("NULL", "key", level, selection) or [cast(CostRow, _NOTHING)])[0]

    def first_time(self) -> float | None:
        first: float | None = self._run("SELECT min(first) FROM days").fetchone()[0]
        return first

    def spend(self, selection: Selection) -> Spend:
        row = self.overall(selection)
        tokens = sum(cast(dict[str, int], row)[field] for field in CAPPED_TOKENS)
        return Spend(row["usd"], tokens, row["unpriced"])

    def _add_up(self, key: str, order: str, level: str, selection: Selection) -> list[CostRow]:
        selects, values = [], list[Any]()
        for source, conditions in self._parts(level, selection):
            # With `+`, the index of time is used, and not that of the agent's samples.
            conditions |= {"+agent_id = ?": selection.agent_id, "project = ?": selection.project}
            conditions[f"{_IS_OUTSIDE} = ?"] = 0 if selection.on_the_wire else None
            used = {test: value for test, value in conditions.items() if value is not None}
            selects.append(f"SELECT {key} AS key, {source} WHERE {' AND '.join(used)}")
            values += used.values()
        rows = " UNION ALL ".join(selects)
        groups = f"GROUP BY 1 HAVING sum(requests) ORDER BY {order}"
        query = f"SELECT key, {_ADDED_UP} FROM ({rows}) {groups}"
        return [cast(CostRow, dict(row)) for row in self._run(query, values)]

    def _parts(self, level: str, selection: Selection) -> Iterator[tuple[str, dict[str, Any]]]:
        if not selection.is_timed:
            yield _OF_ROLLUP, {"level = ?": level}
            return
        since, until, whole = selection.since or 0, selection.until, []
        until = float("inf") if until is None else until
        query = "SELECT day, first, last FROM days WHERE last >= ? AND first < ?"
        for day, first, last in self._run(query, [since, until]).fetchall():
            if since <= first and last < until:
                whole.append(day)
            else:
                end = min(until, last + 1)
                yield (
                    _OF_REQUESTS,
                    {"time >= ?": max(since, first), "time < ?": end, "day = ?": day},
                )
        among_them = "day IN (SELECT value FROM json_each(?))"
        yield _OF_ROLLUP, {"level = ?": level, among_them: json.dumps(whole)}
