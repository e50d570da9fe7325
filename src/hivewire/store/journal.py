"""The journal: what happened, in order."""

import sqlite3
from collections.abc import Iterable

from msgspec.structs import astuple

from hivewire.config import settings
from hivewire.core.journal import Entry, EntryKind, TurnSpan
from hivewire.protocol.events import Kind

PRUNED_AT_ONCE = 2000  # rows of a table, so that no hook waits long

_COLUMNS = ", ".join(Entry.__struct_fields__)
_APPEND = (
    f"INSERT INTO journal ({_COLUMNS}) VALUES ({', '.join('?' * len(Entry.__struct_fields__))})"
)
_IS_A_CALL = f"event IN ('{Kind.PRE_TOOL}', '{Kind.TOOL_USE}')"
_IS_ROUTINE = f"event IN ('{Kind.POST_TOOL}', '{Kind.COST}')"
_TURNS = f"""
    SELECT coalesce(turn, 0), min(seq), max(seq), coalesce(
        max(iif(event IN ('{Kind.STOP}', '{Kind.STOP_FAILED}') OR decision = 'stop', seq, NULL)),
        min(iif(event IN ('{EntryKind.IDLE}', '{EntryKind.EXITED}'), seq, NULL))
    ), min(time), sum({_IS_A_CALL}), sum(decision IS 'deny')
    FROM journal WHERE agent_id = ?1 AND seq <= ?2 AND seq > (
        SELECT coalesce(max(seq), 0) FROM journal
        WHERE agent_id = ?1 AND event = '{EntryKind.REMOVED}'
    ) GROUP BY 1 ORDER BY 1 DESC
"""


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def append(self, entries: Iterable[Entry]) -> None:
        self._database.executemany(_APPEND, map(astuple, entries))

    def start_of_last(self, agent_id: str | None, count: int) -> int:
        """The `seq` after which the last `count` entries come."""
        query = (
            f"SELECT seq FROM journal WHERE {_whose(agent_id)} ORDER BY seq DESC LIMIT 1 OFFSET ?2"
        )
        row = self._database.execute(query, [agent_id, count]).fetchone()
        return int(row[0]) if row else 0

    def read(self, agent_id: str | None, after: int, most: int) -> dict[int, Entry]:
        """By `seq`, in order."""
        where = f"{_whose(agent_id)} AND seq > ?2 ORDER BY seq LIMIT ?3"
        query = f"SELECT seq, {_COLUMNS} FROM journal WHERE {where}"
        rows = self._database.execute(query, [agent_id, after, most])
        return {seq: Entry(*fields) for seq, *fields in rows}

    def latest(self, agent_id: str) -> int:
        return self.start_of_last(agent_id, 0)

    def turns(self, agent_id: str, until: int) -> list[TurnSpan]:
        """The latest first, without those of an earlier agent of that name."""
        return [TurnSpan(*row) for row in self._database.execute(_TURNS, [agent_id, until])]

    def of_turn(
        self, agent_id: str, turn: TurnSpan, steps: int, only_denials: bool
    ) -> tuple[dict[int, Entry], bool]:
        """The entries of about that many of its last steps, and whether those are all."""
        within = "FROM journal WHERE agent_id = ? AND seq BETWEEN ? AND ?"
        within += " AND decision = 'deny'" * only_denials
        query = f"SELECT seq {within} AND NOT {_IS_ROUTINE} ORDER BY seq DESC LIMIT 2 OFFSET ?"
        edge = self._database.execute(
            query, [agent_id, turn.first, turn.last, steps - 1]
        ).fetchall()
        first = edge[0][0] if len(edge) == 2 else turn.first
        query = f"SELECT seq, {_COLUMNS} {within} ORDER BY seq"
        rows = self._database.execute(query, [agent_id, first, turn.last]) if steps else ()
        return {seq: Entry(*fields) for seq, *fields in rows}, len(edge) < 2

    def prune(self, limits: settings.Journal, now: float) -> bool:
        """Also the histories of states and contexts. Returns whether there may be more to prune.
        Rows are in order of time, so only the first need a look."""
        most = 0
        with self._database as database:
            for table in ("journal", "states", "contexts"):
                gone = database.execute(
                    f"DELETE FROM {table} WHERE rowid < (SELECT min(rowid) FROM {table}) + ?"
                    f" AND (time < ? OR rowid <= (SELECT max(rowid) FROM {table}) - ?)",
                    [PRUNED_AT_ONCE, now - limits.days * 86400, limits.rows],
                )
                most = max(most, gone.rowcount)
        return most > 0


def _whose(agent_id: str | None) -> str:
    return "agent_id = ?1" if agent_id else "?1 IS NULL"
