"""How far each log has been read, for an agent or for the history of a CLI."""

import os
import sqlite3

import msgspec

from hivewire.protocol.usage import Cursor


class Cursors:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def of(self, owner: str) -> dict[str, Cursor]:
        """By path. A log whose cursor is not understood is read again, which adds nothing twice."""
        rows = self._run("SELECT path, record FROM cursors WHERE agent_id = ?", [owner])
        try:
            return {os.fsdecode(p): msgspec.json.decode(record, type=Cursor) for p, record in rows}
        except msgspec.DecodeError:
            return {}

    def stamps(self, owner: str) -> dict[str, str | None]:
        rows = self._run("SELECT path, stamp FROM cursors WHERE agent_id = ?", [owner])
        return {os.fsdecode(path): stamp for path, stamp in rows}

    def move(self, owner: str, path: str | bytes, cursor: Cursor) -> None:
        row = [owner, os.fsencode(path), cursor.stamp, msgspec.json.encode(cursor).decode()]
        self._run("REPLACE INTO cursors VALUES (?, ?, ?, ?)", row)

    def forget(self, owner: str, path: str) -> None:
        self._run("DELETE FROM cursors WHERE agent_id = ? AND path = ?", [owner, os.fsencode(path)])
