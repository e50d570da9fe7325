"""Keep the journal and the histories within bounds. The ledger is never pruned."""

import sqlite3

from hivewire.protocol.config import Journal

BATCH = 2000  # rows of a table at a time, so that no hook waits long


def prune(database: sqlite3.Connection, limits: Journal, now: float) -> bool:
    """Whether there may be more. Rows are in order of time, so only the first need a look."""
    most = 0
    with database:
        for table in ("journal", "states", "contexts"):
            gone = database.execute(
                f"DELETE FROM {table} WHERE rowid < (SELECT min(rowid) FROM {table}) + ?"
                f" AND (time < ? OR rowid <= (SELECT max(rowid) FROM {table}) - ?)",
                [BATCH, now - limits.days * 86400, limits.rows],
            )
            most = max(most, gone.rowcount)
    return most > 0
