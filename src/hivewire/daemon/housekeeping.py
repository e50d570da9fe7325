"""Flush the database, and prune the journal and the log, without holding up a hook."""

import asyncio
import os
import shutil
import sqlite3
import time
from contextlib import suppress

from hivewire.daemon.hub import Hub
from hivewire.store import pruning
from hivewire.store.database import checkpoint

REST_SECONDS = 60
MAX_LOG_BYTES = 5_000_000


class Housekeeper:
    def __init__(self, hub: Hub) -> None:
        self._hub, self._due = hub, 0.0
        self._flushed, self._erased = hub.revision, 0
        self._flushing: asyncio.Task[None] | None = None

    def flush(self) -> None:
        hub = self._hub
        due = hub.revision != self._flushed or hub.state.deleted_steers != self._erased
        if due and (not self._flushing or self._flushing.done()):
            self._flushed = hub.revision
            self._flushing = asyncio.create_task(self._checkpoint(hub.state.deleted_steers))

    async def _checkpoint(self, deleted: int) -> None:
        if await asyncio.to_thread(checkpoint, self._hub.paths.database, deleted != self._erased):
            self._erased = deleted

    def tidy(self) -> None:
        hub = self._hub
        if time.monotonic() < self._due or not hub.commit():
            return
        self._due = time.monotonic() + REST_SECONDS
        with suppress(OSError):
            self._rotate_log()
        with suppress(sqlite3.OperationalError):  # a full disk is reported elsewhere
            if pruning.prune(hub.database, hub.hive.config.journal, time.time()):
                self._due = 0

    def _rotate_log(self) -> None:
        """In place, because bridges hold it open."""
        log, oldest = self._hub.paths.log, time.time() - self._hub.hive.config.journal.days * 86400
        earlier, found = log.with_suffix(".log.1"), log.stat()
        if found.st_size > MAX_LOG_BYTES:
            shutil.copy2(log, earlier)
        if found.st_size > MAX_LOG_BYTES or (found.st_size and found.st_mtime < oldest):
            os.truncate(log, 0)
        if earlier.stat().st_mtime < oldest:
            earlier.unlink()
