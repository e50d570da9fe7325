"""Single values that the daemon keeps for itself, such as its port."""

import sqlite3


class Settings:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, name: str) -> str | None:
        row = self._database.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def remove(self, name: str) -> None:
        with self._database:
            self._database.execute("DELETE FROM settings WHERE name = ?", [name])

    def set(self, name: str, value: str) -> str:
        with self._database:
            self._database.execute("REPLACE INTO settings VALUES (?, ?)", [name, value])
        return value
