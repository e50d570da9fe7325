"""The database: one connection that writes, on the daemon's loop, and others that only read."""

import asyncio
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from hivewire.errors import HiveError
from hivewire.store.agents import Agents, Garbled
from hivewire.store.cursors import Cursors
from hivewire.store.history import History
from hivewire.store.journal import Journal
from hivewire.store.ledger import Ledger
from hivewire.store.mail import Mail
from hivewire.store.migrations import STEPS
from hivewire.store.outbox import Outbox
from hivewire.store.settings import Settings
from hivewire.store.tasks import Tasks
from hivewire.store.tokens import Tokens
from hivewire.store.totals import Totals

StoreError = sqlite3.Error
Answer = TypeVar("Answer")

# Without an adapter, binding either takes a slow search for one.
sqlite3.register_adapter(type(None), lambda none: None)
sqlite3.register_adapter(bool, int)

MAX_LOG_PAGES = 16_000
READERS = 2  # so that one long report does not hold up the next


class Tables:
    """A repository for each subject, all on one connection."""

    def __init__(self, database: sqlite3.Connection) -> None:
        database.row_factory = sqlite3.Row
        self._database = database
        self.journal = Journal(database)
        self.history = History(database)
        self.ledger = Ledger(database)
        self.totals = Totals(database)
        self.cursors = Cursors(database)
        self.mail = Mail(database)


class Store(Tables):
    def __init__(self, path: Path) -> None:
        super().__init__(database := open_database(path))
        self.agents = Agents(database, self.history)
        self.tasks = Tasks(database)
        self.settings = Settings(database)
        self.tokens = Tokens(database)
        self.outbox = Outbox(database)
        # Open throughout, because closing it would drop the locks that SQLite holds on it.
        self._file = path.open("r+b", buffering=0)
        self.log_is_long = False
        self._uri = path.as_uri()
        self._readers = ThreadPoolExecutor(READERS)
        self._checkpointing = threading.Lock()
        self._own_tables = threading.local()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits all that has been written since the last one, or else none of it."""
        with self._database:
            yield

    @property
    def is_closed(self) -> bool:
        return self._file.closed

    @property
    def has_uncommitted(self) -> bool:
        return self._database.in_transaction

    def roll_back(self) -> None:
        self._database.rollback()

    async def read(self, report: Callable[[Tables], Answer]) -> Answer:
        """Off the loop, for whatever takes longer as the data grows. It sees what is committed."""
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._read, report)

    def _read(self, report: Callable[[Tables], Answer]) -> Answer:
        if not hasattr(own := self._own_tables, "tables"):
            own.tables = Tables(sqlite3.connect(f"{self._uri}?mode=ro", uri=True))
        return report(own.tables)

    def checkpoint(self, erase: bool) -> bool:
        """For another thread, so that no hook waits for the disk. With `erase`, it then also
        empties the log of what has been deleted, and returns whether it could."""
        uri = f"{self._uri}?mode=rw"
        with (
            self._checkpointing,  # SQLite itself would return at once, with nothing flushed
            suppress(StoreError, OSError, ValueError),  # the last, once it is closed
            closing(sqlite3.connect(uri, uri=True, timeout=0)) as database,
        ):
            [[_, pages, _]] = database.execute("PRAGMA wal_checkpoint(PASSIVE)")
            self.log_is_long = pages > MAX_LOG_PAGES / 2
            os.fsync(self._file)  # which SQLite leaves to a later commit if the log grew meanwhile
            return erase and not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        return False

    def finish_checkpoint(self) -> None:
        """On the loop, where no commit comes between. The next one starts the log afresh."""
        self.log_is_long = False
        with suppress(StoreError):
            self._database.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        self._readers.shutdown(cancel_futures=True)
        self._database.close()
        self._file.close()


def open_database(path: Path, wanted_format: int | None = None) -> sqlite3.Connection:
    try:
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(sqlite3.connect(path, timeout=0.5)))
            _migrate(database, path, wanted_format)
            on_failure.pop_all()
    except sqlite3.Error as error:
        raise HiveError(f"cannot open {path}: {error}.") from error
    return database


def _migrate(database: sqlite3.Connection, path: Path, wanted_format: int | None) -> None:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(STEPS):
        raise HiveError(f"{path} was written by a newer hivewire. Upgrade this one.")
    # NORMAL loses nothing when the process dies; only a power cut can cost the last commits.
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    database.execute("PRAGMA secure_delete = ON")  # or delivered steers would stay in the file
    # Usually `checkpoint` has done the work by then, and this only starts the log afresh.
    database.execute(f"PRAGMA wal_autocheckpoint = {MAX_LOG_PAGES}")
    for number, step in enumerate(STEPS[version:wanted_format], start=version + 1):
        with database:
            database.execute("BEGIN")
            try:
                step(database)
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise Garbled from error
            database.execute(f"PRAGMA user_version = {number}")
