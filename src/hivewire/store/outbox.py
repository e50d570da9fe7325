"""The ledger's rows that the team has yet to get.

Triggers note each change in the transaction that makes it, so a crash can lose none. They are
temporary, so that a hive without a team pays nothing for them.
"""

import sqlite3

from hivewire.protocol.usage import TOKEN_FIELDS
from hivewire.store.ledger import OUTSIDE

_CHANGES = {
    "INSERT": "new",
    f"UPDATE OF usd, subscription, {', '.join(TOKEN_FIELDS)}": "new",
    "DELETE": "old",
}
_COUNTS = ", ".join(f"coalesce({kind}, 0) AS {kind}" for kind in TOKEN_FIELDS)


class Outbox:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def fill_from(self, since: float | None) -> None:
        """From now on, note the requests made since then. None ends that."""
        with self._database as database:
            for change, row in _CHANGES.items():
                database.execute(f"DROP TRIGGER IF EXISTS temp.note_{change[:6]}")
                if since is not None:
                    database.execute(
                        f"CREATE TEMP TRIGGER note_{change[:6]} AFTER {change} ON main.ledger"
                        f" WHEN {row}.time >= {since!r} AND {row}.agent_id NOT GLOB '*{OUTSIDE}'"
                        f" BEGIN REPLACE INTO outbox (id, time) VALUES ({row}.id, {row}.time); END"
                    )

    def empty(self) -> None:
        with self._database:
            self._database.execute("DELETE FROM outbox")

    def first(self, most: int) -> list[sqlite3.Row]:
        """`requests` is 0 for a row that has been deleted."""
        return self._database.execute(
            "SELECT seq, outbox.time, outbox.id, ledger.id NOTNULL AS requests, project, engine,"
            f" model, {_COUNTS}, usd, estimated, subscription FROM outbox"
            " LEFT JOIN ledger ON ledger.id = outbox.id AND ledger.time = outbox.time"
            " ORDER BY seq LIMIT ?",
            [most],
        ).fetchall()

    def strike(self, last: int) -> None:
        """A row that has changed again meanwhile has a later `seq`, and stays."""
        self._database.execute("DELETE FROM outbox WHERE seq <= ?", [last])

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM outbox").fetchone()[0])
