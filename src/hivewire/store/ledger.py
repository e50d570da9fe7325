"""The ledger: one row per model request, however many times and ways it is reported."""

import sqlite3
from collections.abc import Callable
from datetime import date

from msgspec.structs import asdict, replace

from hivewire.core.agents.agent import Agent
from hivewire.core.spending.spend import Spend
from hivewire.protocol.usage import CAPPED_TOKENS, TOKEN_FIELDS, Sample

_INSERTED = (
    *("time", "agent_id", "project", "engine", "subscription", "session_id", "model", "estimated"),
    *("usd", "reported_usd", "sample_id", "source", "day", *TOKEN_FIELDS),
)
_INSERT = f"INSERT INTO ledger ({', '.join(_INSERTED)}) VALUES (:{', :'.join(_INSERTED)})"
_REVISED = ", ".join(f"{column} = :{column}" for column in ("usd", "reported_usd", *TOKEN_FIELDS))

Pricing = Callable[[Sample], float | None]


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def record(
        self, agent: Agent, project: str | None, sample: Sample, price: Pricing
    ) -> tuple[Spend, bool]:
        """What the sample adds to the agent's spend, and whether its request is a new one."""
        if earlier := self._earlier_report(agent.agent_id, sample):
            # A reply is logged while it is still being written, so the highest counts are the last.
            highest = {field: max(earlier[field], getattr(sample, field)) for field in TOKEN_FIELDS}
            figure = sample.usd or earlier["reported_usd"]
            return self._revise(earlier, replace(sample, **highest, usd=figure), price), False
        usd = price(sample)
        self._database.execute(
            _INSERT,
            asdict(sample)
            | {"agent_id": agent.agent_id, "project": project, "engine": agent.engine}
            | {"subscription": agent.launch.subscription, "usd": usd, "reported_usd": sample.usd}
            | {"day": str(date.fromtimestamp(sample.time))},
        )
        return _spend(sample, usd), True

    def unpriced_models(self) -> list[str]:
        query = "SELECT DISTINCT model FROM ledger WHERE usd IS NULL AND model IS NOT NULL"
        return [model for [model] in self._database.execute(query)]

    def reprice(self, model: str, price: Pricing, most: int) -> list[tuple[str, Spend]]:
        """Price that many of the model's unpriced requests. Returns what each adds, and to whom."""
        query = "SELECT * FROM ledger WHERE usd IS NULL AND model = ? LIMIT ?"
        rows = self._database.execute(query, [model, most]).fetchall()
        return [(row["agent_id"], self._revise(row, _sample(row), price)) for row in rows]

    def _earlier_report(self, agent_id: str, sample: Sample) -> sqlite3.Row | None:
        def first(condition: str) -> sqlite3.Row | None:
            query = f"SELECT * FROM ledger WHERE agent_id = :agent_id AND {condition} LIMIT 1"
            return next(
                self._database.execute(query, asdict(sample) | {"agent_id": agent_id}), None
            )

        if sample.sample_id is None:
            return None
        known = first("sample_id = :sample_id")
        if known or not sample.source:
            return known
        if known := first("source IS NOT NULL AND twin_id = :sample_id"):
            return known
        # Behind a gateway that drops request ids, two sources' reports pair up by their counts.
        twin = first(
            "source IS NOT NULL AND source != :source AND twin_id IS NULL AND input = :input"
            " AND cache_read = :cache_read AND cache_creation = :cache_creation"
            " AND session_id IS :session_id AND abs(time - :time) < 600"
        )
        if twin:
            self._database.execute(
                "UPDATE ledger SET twin_id = ? WHERE id = ?", [sample.sample_id, twin[0]]
            )
        return twin

    def _revise(self, row: sqlite3.Row, sample: Sample, price: Pricing) -> Spend:
        usd = price(sample)
        self._database.execute(
            f"UPDATE ledger SET {_REVISED} WHERE id = :id",
            asdict(sample) | {"usd": usd, "reported_usd": sample.usd, "id": row["id"]},
        )
        before, after = _spend(_sample(row), row["usd"]), _spend(sample, usd)
        return Spend(
            None if usd is None else usd - (before.usd or 0),
            after.tokens - before.tokens,
            after.unpriced - before.unpriced,
        )

    def mark_subscription(self, agent: Agent) -> None:
        """A launch's first requests may be in before it is known how they are paid for."""
        query = "UPDATE ledger SET subscription = 1 WHERE time >= ? AND +agent_id = ?"
        self._database.execute(query, [agent.launch.time, agent.agent_id])

    def knows(self, agent_id: str) -> bool:
        query = "SELECT 1 FROM ledger WHERE agent_id = ? LIMIT 1"
        return self._database.execute(query, [agent_id]).fetchone() is not None


def _sample(row: sqlite3.Row) -> Sample:
    counts = {field: row[field] for field in TOKEN_FIELDS}
    return Sample(time=row["time"], model=row["model"], usd=row["reported_usd"], **counts)


def _spend(sample: Sample, usd: float | None) -> Spend:
    return Spend(usd, sum(getattr(sample, field) for field in CAPPED_TOKENS), int(usd is None))
