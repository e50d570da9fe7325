"""The ledger: one row per model request, however many times and ways it is reported."""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import date

from msgspec.structs import asdict, replace

from hivewire.core.agent import Agent, Spend
from hivewire.protocol.findings import Sample

BUCKETS = ("input", "output", "cache_read", "cache_creation")

Pricing = Callable[[Sample], float | None]


def record(
    database: sqlite3.Connection, agent: Agent, sample: Sample, price: Pricing
) -> tuple[Spend, bool]:
    """What the sample adds to the agent's spend, and whether its request is a new one."""
    if earlier := _earlier_report(database, agent.agent_id, sample):
        # A reply is logged while it is still being written, so the highest counts are the last.
        highest = {bucket: max(earlier[bucket], getattr(sample, bucket)) for bucket in BUCKETS}
        figure = sample.usd or earlier["reported_usd"]
        return _revise(database, earlier, replace(sample, **highest, usd=figure), price), False
    usd = price(sample)
    database.execute(
        "INSERT INTO ledger VALUES (NULL, :time, :agent_id, :project, :engine, :subscription,"
        " :session_id, :model, :input, :output, :cache_read, :cache_creation, :estimated,"
        " :price, :usd, :sample_id, :source, NULL, :day)",
        asdict(sample)
        | {"agent_id": agent.agent_id, "project": agent.project, "engine": agent.engine}
        | {"subscription": agent.subscription, "price": usd}
        | {"day": str(date.fromtimestamp(sample.time))},
    )
    return _spend(sample, usd), True


def reprice(
    database: sqlite3.Connection, has_price: Callable[[str], bool], price: Pricing
) -> Iterator[tuple[str, Spend]]:
    """Price the requests that had no price and now do; yield what that adds to each agent."""
    unpriced = "FROM ledger WHERE usd IS NULL AND model IS NOT NULL"
    for [model] in database.execute(f"SELECT DISTINCT model {unpriced}").fetchall():
        if has_price(model):
            for row in database.execute(f"SELECT * {unpriced} AND model = ?", [model]).fetchall():
                yield row["agent_id"], _revise(database, row, _sample(row), price)


def _earlier_report(
    database: sqlite3.Connection, agent_id: str, sample: Sample
) -> sqlite3.Row | None:
    def first(condition: str) -> sqlite3.Row | None:
        query = f"SELECT * FROM ledger WHERE agent_id = :agent_id AND {condition} LIMIT 1"
        return next(database.execute(query, asdict(sample) | {"agent_id": agent_id}), None)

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
        database.execute("UPDATE ledger SET twin_id = ? WHERE id = ?", [sample.sample_id, twin[0]])
    return twin


def _revise(
    database: sqlite3.Connection, row: sqlite3.Row, sample: Sample, price: Pricing
) -> Spend:
    usd = price(sample)
    database.execute(
        "UPDATE ledger SET input = :input, output = :output, cache_read = :cache_read,"
        " cache_creation = :cache_creation, reported_usd = :usd, usd = :price WHERE id = :id",
        asdict(sample) | {"price": usd, "id": row["id"]},
    )
    before, after = _spend(_sample(row), row["usd"]), _spend(sample, usd)
    return Spend(
        None if usd is None else usd - (before.usd or 0),
        after.tokens - before.tokens,
        after.unpriced - before.unpriced,
    )


def _sample(row: sqlite3.Row) -> Sample:
    counts = {bucket: row[bucket] for bucket in BUCKETS}
    return Sample(time=row["time"], model=row["model"], usd=row["reported_usd"], **counts)


def _spend(sample: Sample, usd: float | None) -> Spend:
    return Spend(usd, sample.input + sample.output + sample.cache_creation, int(usd is None))


def mark_subscription(database: sqlite3.Connection, agent: Agent) -> None:
    """A launch's first requests may be in before it is known how they are paid for."""
    query = "UPDATE ledger SET subscription = 1 WHERE time >= ? AND +agent_id = ?"
    database.execute(query, [agent.launched, agent.agent_id])


def knows(database: sqlite3.Connection, agent_id: str) -> bool:
    query = "SELECT 1 FROM ledger WHERE agent_id = ? LIMIT 1"
    return database.execute(query, [agent_id]).fetchone() is not None
