"""The ledger: one row per model request, however many times and ways it is reported.

Reports of one request are matched by its id. Where a source has no id that the others know, they
are matched by the size of their context and their time, and the row keeps the other's id as its
`twin_id`. A request that was made outside the hive has a row under a name that no agent can have.
"""

import sqlite3
from collections.abc import Callable, Iterable
from datetime import date
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from hivewire.core.agents.agent import Agent
from hivewire.core.spending.spend import Spend
from hivewire.protocol.usage import (
    CAPPED_TOKENS,
    FROM_EXACT_TELEMETRY,
    FROM_LOG,
    TERMS,
    TOKEN_FIELDS,
    Sample,
)

OUTSIDE = " (outside)"  # follows an engine's name
TWIN_SECONDS = 600  # by which two sources' times for one request can differ

Pricing = Callable[[Sample], float | None]


class Payer(NamedTuple):
    agent_id: str
    project: str | None
    engine: str | None
    subscription: bool


_OF_SAMPLE = ("time", "session_id", "branch", "model", "estimated", "sample_id", "source")
_COLUMNS = (*Payer._fields, *_OF_SAMPLE, *TOKEN_FIELDS, "reported_usd", "usd", "terms", "day")
_INSERT = f"INSERT INTO ledger ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_REVISED = ", ".join(f"{column} = ?" for column in (*TOKEN_FIELDS, "reported_usd", "usd", "terms"))
_GROUPS = "day, agent_id, project, engine, model, branch, session_id"
SUMS = (*TOKEN_FIELDS, "estimated", "subscription")
_ADD_UP = f"""
    INSERT INTO additions ({_GROUPS}, {", ".join(SUMS)}, requests, unpriced, usd, first, last)
    SELECT {_GROUPS}, {", ".join(f"sum({each})" for each in SUMS)},
        count(*), count(*) - count(usd), total(usd), min(time), max(time)
    FROM ledger WHERE id > ? GROUP BY {_GROUPS}
"""
_SAME_SIZE = (
    "input + cache_read + cache_creation = :context"
    " AND time BETWEEN :time - :seconds AND :time + :seconds"
    f" AND (output = :output OR source IS NOT '{FROM_EXACT_TELEMETRY}'"
    f" AND :source IS NOT '{FROM_EXACT_TELEMETRY}')"
)
_UNPAIRED = f"source IS NOT NULL AND twin_id IS NULL AND {_SAME_SIZE}"
_SAME_REQUEST = "(output = :output OR session_id = :session)"
_LIKELIEST = "ORDER BY output != :output, abs(time - :time) LIMIT 1"
_own_columns, _terms_in = attrgetter(*_OF_SAMPLE, *TOKEN_FIELDS, "usd"), attrgetter(*TERMS)


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._run = database, database.execute

    # Requests on the wire

    def record(self, payer: Payer, sample: Sample, price: Pricing) -> tuple[Spend, bool]:
        """What the sample adds to the agent's spend, and whether its request is a new one."""
        rows = self._run("SELECT * FROM ledger WHERE sample_id = ?", [sample.sample_id]).fetchall()
        own = next((row for row in rows if row["agent_id"] == payer.agent_id), None)
        if earlier := own or self._twin_on_the_wire(payer.agent_id, sample):
            return self._revise(earlier, _merged(earlier, sample), price), False
        added = self._run(_INSERT, _row(payer, sample, usd := price(sample))).lastrowid
        # The history may have been read before this report came.
        outside = next((row for row in rows if row["agent_id"].endswith(OUTSIDE)), None)
        if outside := outside or self._twin_outside(f"{payer.engine}{OUTSIDE}", sample):
            self._run("DELETE FROM ledger WHERE id = ?", [outside["id"]])
            if outside["sample_id"] != sample.sample_id:
                self._pair(added, outside["sample_id"])
        return _spend(sample, usd), True

    def _twin_on_the_wire(self, agent_id: str, sample: Sample) -> sqlite3.Row | None:
        if not (sample.source and sample.sample_id):
            return None
        values = _likeness(sample) | {"agent": agent_id}
        paired = "source IS NOT NULL AND twin_id = :id AND +agent_id = :agent"
        if known := self._first(paired, values):
            return known
        unpaired = f"{_UNPAIRED} AND source != :source AND +agent_id = :agent {_LIKELIEST}"
        if twin := self._first(unpaired, values):
            self._pair(twin["id"], sample.sample_id)
        return twin

    def _twin_outside(self, owner: str, sample: Sample) -> sqlite3.Row | None:
        if sample.source in (None, FROM_LOG) or not self.knows(owner):
            return None
        condition = f"{_SAME_SIZE} AND +agent_id = :agent AND {_SAME_REQUEST} {_LIKELIEST}"
        return self._first(condition, _likeness(sample) | {"agent": owner})

    def _first(self, condition: str, values: dict[str, Any]) -> sqlite3.Row | None:
        return next(self._run(f"SELECT * FROM ledger WHERE {condition}", values), None)

    def _pair(self, row_id: int | None, twin_id: str | None) -> None:
        self._run("UPDATE ledger SET twin_id = ? WHERE id = ?", [twin_id, row_id])

    def is_anothers(self, agent_id: str, sample: Sample) -> bool:
        query = (
            "SELECT agent_id FROM ledger WHERE sample_id = ?1 OR source NOTNULL AND twin_id = ?1"
        )
        owners = [owner for [owner] in self._run(query, [sample.sample_id])]
        return any(owner != agent_id and not owner.endswith(OUTSIDE) for owner in owners)

    def remove(self, agent_id: str, sample_id: str) -> Spend:
        """Returns what that adds to the agent's spend."""
        condition, values = "sample_id = ? AND agent_id = ?", [sample_id, agent_id]
        query = f"SELECT count(*) FROM ledger WHERE {condition} AND usd IS NULL"
        [[unpriced]] = self._run(query, values)
        self._run(f"DELETE FROM ledger WHERE {condition}", values)
        return Spend(unpriced=-unpriced)

    def mark_subscription(self, agent: Agent) -> None:
        """A launch's first requests may be in before it is known how they are paid for."""
        query = "UPDATE ledger SET subscription = 1 WHERE time >= ? AND +agent_id = ?"
        self._run(query, [agent.launch.time, agent.agent_id])

    # Requests from the history

    def record_outside(self, requests: Iterable[tuple[Payer, Sample]], price: Pricing) -> int:
        """Adds those that have no row yet, and returns how many that were."""
        fresh: dict[str | None, tuple[Payer, Sample]] = {}
        for payer, sample in requests:
            if (first := fresh.setdefault(sample.sample_id, (payer, sample))[1]) is not sample:
                first.output = max(first.output, sample.output)
        ids, among = (
            [msgspec.json.encode(list(fresh)).decode()],
            "IN (SELECT value FROM json_each(?))",
        )
        for row in self._run(f"SELECT * FROM ledger WHERE sample_id {among}", ids).fetchall():
            again = fresh.pop(row["sample_id"], None)
            if again and again[1].output > row["output"] and row["agent_id"].endswith(OUTSIDE):
                self._revise(row, _merged(row, again[1]), price)
        query = f"SELECT twin_id FROM ledger WHERE source IS NOT NULL AND twin_id {among}"
        for [paired] in self._run(query, ids):
            fresh.pop(paired, None)
        may_pair = self._first("source IS NOT NULL AND twin_id IS NULL", {})
        rows = [
            _row(payer, sample, price(sample))
            for payer, sample in fresh.values()
            if not (may_pair and self._pair_with_the_wire(payer, sample))
        ]
        last = self.last_id()
        self._run("INSERT INTO batching VALUES (1)")
        self._database.executemany(_INSERT, rows)
        self._run(_ADD_UP, [last])
        self._run("DELETE FROM batching")
        return len(rows)

    def _pair_with_the_wire(self, payer: Payer, sample: Sample) -> bool:
        condition = f"{_UNPAIRED} AND source != :log AND engine = :engine AND {_SAME_REQUEST}"
        values = _likeness(sample) | {"log": FROM_LOG, "engine": payer.engine}
        if twin := self._first(f"{condition} {_LIKELIEST}", values):
            self._pair(twin["id"], sample.sample_id)
        return twin is not None

    # Prices

    def unpriced_models(self) -> list[str]:
        query = "SELECT DISTINCT model FROM ledger WHERE usd IS NULL AND model IS NOT NULL"
        return [model for [model] in self._run(query)]

    def reprice(
        self, model: str, price: Pricing, after: int, most: int
    ) -> tuple[int | None, list[tuple[str, Spend]]]:
        """Try that many of the model's unpriced rows after an id. Returns the last id, and what
        each row that now has a price adds, and to whom."""
        query = (
            "SELECT * FROM ledger WHERE usd IS NULL AND model = ? AND id > ? ORDER BY id LIMIT ?"
        )
        rows = self._run(query, [model, after, most]).fetchall()
        additions = [
            (row["agent_id"], self._revise(row, sample, price))
            for row in rows
            if price(sample := _sample(row)) is not None
        ]
        return rows[-1]["id"] if rows else None, additions

    def _revise(self, row: sqlite3.Row, sample: Sample, price: Pricing) -> Spend:
        usd, counts = price(sample), [getattr(sample, kind) for kind in TOKEN_FIELDS]
        values = [*counts, sample.usd, usd, _terms(sample), row["id"]]
        self._run(f"UPDATE ledger SET {_REVISED} WHERE id = ?", values)
        before, after = _spend(_sample(row), row["usd"]), _spend(sample, usd)
        return Spend(
            None if usd is None else usd - (before.usd or 0),
            after.tokens - before.tokens,
            after.unpriced - before.unpriced,
        )

    def last_id(self) -> int:
        return int(self._run("SELECT coalesce(max(id), 0) FROM ledger").fetchone()[0])

    def on_the_wire(self, after: int, until: int) -> list[tuple[Payer, Sample]]:
        """The requests between two ids, each with its price."""
        query = f"SELECT * FROM ledger WHERE id > ? AND id <= ? AND agent_id NOT GLOB '*{OUTSIDE}'"
        return [
            (
                Payer(*(row[name] for name in Payer._fields)),
                replace(_sample(row), usd=row["usd"], session_id=row["session_id"]),
            )
            for row in self._run(query, [after, until])
        ]

    def knows(self, agent_id: str) -> bool:
        query = "SELECT 1 FROM rollup WHERE level = 'ever' AND day = '' AND agent_id = ? LIMIT 1"
        return self._run(query, [agent_id]).fetchone() is not None


def _row(payer: Payer, sample: Sample, usd: float | None) -> tuple[Any, ...]:
    day = date.fromtimestamp(sample.time).isoformat()
    return *payer, *_own_columns(sample), usd, _terms(sample), day


def _terms(sample: Sample) -> str | None:
    if not any(values := _terms_in(sample)):
        return None
    return msgspec.json.encode({k: v for k, v in zip(TERMS, values, strict=True) if v}).decode()


def _likeness(sample: Sample) -> dict[str, Any]:
    return {
        "id": sample.sample_id,
        "source": sample.source,
        "session": sample.session_id,
        "context": sample.context_used,
        "output": sample.output,
        "time": sample.time,
        "seconds": TWIN_SECONDS,
    }


def _sample(row: sqlite3.Row) -> Sample:
    fields = {kind: row[kind] for kind in TOKEN_FIELDS} | msgspec.json.decode(row["terms"] or "{}")
    about = {"time": row["time"], "model": row["model"], "usd": row["reported_usd"]}
    return msgspec.convert(fields | about, Sample)


def _merged(row: sqlite3.Row, sample: Sample) -> Sample:
    """A reply is logged while it is still being written, so the highest counts are the last."""
    earlier = _sample(row)
    highest = {kind: max(row[kind], getattr(sample, kind)) for kind in TOKEN_FIELDS}
    known = {name: getattr(sample, name) or getattr(earlier, name) for name in (*TERMS, "usd")}
    return replace(sample, **highest, **known)


def _spend(sample: Sample, usd: float | None) -> Spend:
    return Spend(usd, sum(getattr(sample, kind) for kind in CAPPED_TOKENS), int(usd is None))
