"""Every message that was delivered."""

import sqlite3
from itertools import chain

from msgspec.structs import astuple

from hivewire.core.mail import Message

_THREAD = "coalesce(thread, id)"
_ENDS = ("sender", "recipient")
_COLUMNS = ", ".join(Message.__struct_fields__)


class Mail:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, message: Message, source: str | None) -> int:
        """`source` names the outbox file, so that a crash cannot make it count twice."""
        values = [None, *astuple(message)[1:], source]
        marks = ", ".join("?" * len(values))
        added = self._database.execute(
            f"INSERT INTO mail ({_COLUMNS}, source) VALUES ({marks})", values
        )
        return added.lastrowid or 0

    def _select(self, where: str, *values: object) -> list[Message]:
        rows = self._database.execute(f"SELECT {_COLUMNS} FROM mail WHERE {where}", values)
        return [Message(**dict(row)) for row in rows]

    def get(self, id: object) -> Message | None:
        return next(iter(self._select("id = ?", str(id))), None)

    def has_source(self, source: str) -> bool:
        return bool(self._select("source = ?", source))

    def between(self, sender: str, to: str, most: int = 1) -> list[Message]:
        """The latest first."""
        return self._select(
            "sender = ? AND recipient = ? ORDER BY id DESC LIMIT ?", sender, to, most
        )

    def latest(self, name: str | None, most: int) -> list[Message]:
        newest = "ORDER BY id DESC LIMIT ?"
        if name is None:
            return self._select(f"1 {newest}", most)[::-1]
        ends = (f"SELECT * FROM (SELECT id FROM mail WHERE {end} = ? {newest})" for end in _ENDS)
        whose = f"id IN ({' UNION '.join(ends)})"
        return self._select(f"{whose} {newest}", name, most, name, most, most)[::-1]

    def for_the_operator(self, most: int = -1) -> list[Message]:
        return self._select("recipient = 'human' AND NOT seen ORDER BY id LIMIT ?", most)

    def count_for_the_operator(self) -> dict[str, int]:
        """By sender."""
        query = (
            "SELECT sender, count(*) FROM mail WHERE recipient = 'human' AND NOT seen GROUP BY 1"
        )
        return dict(map(tuple, self._database.execute(query)))

    def threads(self, most: int) -> tuple[list[list[Message]], int]:
        """Whole ones, those that the operator has not read first. And how many there are."""
        run = self._database.execute
        unread = (
            f"SELECT {_THREAD} FROM mail WHERE recipient = 'human' AND NOT seen ORDER BY id DESC"
        )
        found: dict[int, list[Message]] = {}
        for [thread] in chain(run(unread), run(f"SELECT {_THREAD} FROM mail ORDER BY id DESC")):
            if len(found) == most:
                break
            found.setdefault(thread, [])
        among = f"id >= ? AND {_THREAD} IN (SELECT value FROM json_each(?)) ORDER BY id"
        for message in self._select(among, min(found, default=0), str(list(found))):
            found[message.thread or message.id].append(message)
        [[total]] = run(  # neither count has to read a message
            "SELECT (SELECT count(*) FROM mail) - (SELECT count(*) FROM mail WHERE thread NOTNULL)"
        )
        return list(found.values()), total

    def mark_seen(self, ids: list[int]) -> None:
        self._database.executemany("UPDATE mail SET seen = 1 WHERE id = ?", zip(ids))
