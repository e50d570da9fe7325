"""Every message that was delivered."""

import sqlite3

from msgspec.structs import astuple

from hivewire.core.mail import Message

_ENDS = ("sender", "recipient")
_COLUMNS = ", ".join(Message.__struct_fields__)


def add(database: sqlite3.Connection, message: Message, source: str | None) -> int:
    """`source` names the outbox file, so that a crash cannot make it count twice."""
    values = [None, *astuple(message)[1:], source]
    marks = ", ".join("?" * len(values))
    added = database.execute(f"INSERT INTO mail ({_COLUMNS}, source) VALUES ({marks})", values)
    return added.lastrowid or 0


def _select(database: sqlite3.Connection, where: str, *values: object) -> list[Message]:
    rows = database.execute(f"SELECT {_COLUMNS} FROM mail WHERE {where}", values)
    return [Message(**dict(row)) for row in rows]


def get(database: sqlite3.Connection, id: object) -> Message | None:
    return next(iter(_select(database, "id = ?", str(id))), None)


def has_source(database: sqlite3.Connection, source: str) -> bool:
    return bool(_select(database, "source = ?", source))


def between(database: sqlite3.Connection, sender: str, to: str, most: int = 1) -> list[Message]:
    """The latest first."""
    return _select(
        database, "sender = ? AND recipient = ? ORDER BY id DESC LIMIT ?", sender, to, most
    )


def latest(database: sqlite3.Connection, name: str | None, most: int) -> list[Message]:
    newest = "ORDER BY id DESC LIMIT ?"
    if name is None:
        return _select(database, f"1 {newest}", most)[::-1]
    ends = (f"SELECT * FROM (SELECT id FROM mail WHERE {end} = ? {newest})" for end in _ENDS)
    whose = f"id IN ({' UNION '.join(ends)})"
    return _select(database, f"{whose} {newest}", name, most, name, most, most)[::-1]


def for_the_operator(database: sqlite3.Connection, most: int = -1) -> list[Message]:
    return _select(database, "recipient = 'human' AND NOT seen ORDER BY id LIMIT ?", most)


def mark_seen(database: sqlite3.Connection, ids: list[int]) -> None:
    database.executemany("UPDATE mail SET seen = 1 WHERE id = ?", zip(ids))
