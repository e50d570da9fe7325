"""The journal: what happened, in order."""

import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import astuple

from hivewire.core.agent import Row
from hivewire.core.news import Entry


def append(database: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    database.executemany(
        "INSERT INTO journal (time, agent_id, event, tool_name, summary, decision)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        map(astuple, entries),
    )


def start_of_last(database: sqlite3.Connection, agent_id: str | None, count: int) -> int:
    """The `seq` after which the last `count` entries come."""
    row = database.execute(
        f"SELECT seq FROM journal WHERE {_whose(agent_id)} ORDER BY seq DESC LIMIT 1 OFFSET :count",
        {"agent_id": agent_id, "count": count},
    ).fetchone()
    return int(row[0]) if row else 0


def read(
    database: sqlite3.Connection,
    agent_id: str | None,
    after: int,
    most: int,
    iso_times: bool = True,
) -> list[Row]:
    rows = database.execute(
        f"SELECT * FROM journal WHERE {_whose(agent_id)} AND seq > :after ORDER BY seq LIMIT :most",
        {"agent_id": agent_id, "after": after, "most": most},
    )
    return [_entry(dict(row), iso_times) for row in rows]


def _whose(agent_id: str | None) -> str:
    return "agent_id = :agent_id" if agent_id else "1"


def _entry(row: Row, iso_time: bool) -> Row:
    if iso_time:
        row["time"] = datetime.fromtimestamp(row["time"], UTC).isoformat(timespec="milliseconds")
    return {name: value for name, value in row.items() if value is not None or name == "agent_id"}
