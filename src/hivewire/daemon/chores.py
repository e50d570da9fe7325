"""What the daemon does between events, round after round. Each chore fails alone."""

import asyncio
import inspect
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hivewire.daemon.runtime import Runtime
from hivewire.store.database import StoreError

Chore = Callable[[], Awaitable[None] | None]

TIDY_SECONDS = 60
CATCH_UP_ROUNDS = 3
MAX_LOG_BYTES = 5_000_000


async def run_until_stopped(
    runtime: Runtime, chores: list[Chore], pause: Callable[[], float]
) -> None:
    lock = runtime.paths.lock
    inode = lock.stat().st_ino
    while not runtime.stopping.is_set():
        if not lock.exists() or lock.stat().st_ino != inode:
            return  # the hive was deleted
        for chore in chores:
            with runtime.failing_alone(getattr(chore, "func", chore).__qualname__):
                if inspect.isawaitable(result := chore()):
                    await result
        with suppress(TimeoutError):
            await asyncio.wait_for(runtime.stopping.wait(), pause())


class Housekeeper:
    """Flushes the database, and prunes the journal and the log, without holding up a hook."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._due = runtime, 0.0
        self._flushed, self._erased = runtime.revision, 0
        self._flushing: asyncio.Task[None] | None = None

    def flush(self) -> None:
        revision, deleted = self._runtime.revision, self._runtime.store.agents.deleted_steers
        due = (revision, deleted) != (self._flushed, self._erased)
        if due and (not self._flushing or self._flushing.done()):
            self._flushed = revision
            self._flushing = asyncio.create_task(self._checkpoint(deleted))

    async def _checkpoint(self, deleted: int) -> None:
        store = self._runtime.store
        if await asyncio.to_thread(store.checkpoint, deleted != self._erased):
            self._erased = deleted
        if store.log_is_long:
            # Each round leaves less, so that hooks wait only for the last few pages.
            for _ in range(CATCH_UP_ROUNDS):
                await asyncio.to_thread(store.checkpoint, False)
            store.finish_checkpoint()

    def tidy(self) -> None:
        runtime = self._runtime
        if time.monotonic() < self._due or not runtime.commit():
            return
        self._due = time.monotonic() + TIDY_SECONDS
        with suppress(OSError):
            self._rotate_log()
        try:
            if runtime.store.journal.prune(runtime.hive.config.journal, time.time()):
                self._due = 0
        except StoreError as error:
            runtime.note_failure(error)

    def _rotate_log(self) -> None:
        """In place, because bridges hold it open."""
        log, days = self._runtime.paths.log, self._runtime.hive.config.journal.days
        earlier, found, oldest = log.with_suffix(".log.1"), log.stat(), time.time() - days * 86400
        if found.st_size > MAX_LOG_BYTES:
            shutil.copy2(log, earlier)
        if found.st_size > MAX_LOG_BYTES or (found.st_size and found.st_mtime < oldest):
            os.truncate(log, 0)
        if earlier.stat().st_mtime < oldest:
            earlier.unlink()
