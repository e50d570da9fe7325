"""Collect the files that agents drop into their outboxes."""

import asyncio
import logging
import os
import time
from contextlib import suppress

from hivewire.daemon.mail import delivery
from hivewire.daemon.mail.mailboxes import OutboxWatch
from hivewire.daemon.mail.outbox_files import Outbox, open_outbox, version
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.protocol import letters

HALF_WRITTEN_SECONDS = 10  # since the last write
SWEEP_SECONDS = 15  # the system may drop events
BATCH = 20  # letters, after which hooks get their turn


class Outboxes:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._swept = runtime, time.monotonic()
        self._due = set(runtime.hive.agents)
        self._unfinished: set[str] = set()
        self._stirred = asyncio.Event()
        delivery.finish_interrupted(runtime)
        runtime.paths.agents.mkdir(exist_ok=True)
        self._watch: OutboxWatch | None = None
        try:
            self._watch = OutboxWatch(runtime.paths, self._stir)
        except OSError as error:  # the user's inotify instances are used up
            logging.warning("outboxes are only swept, once a second: %s", error)
        self._collector = asyncio.create_task(self._collect_for_ever())

    def close(self) -> None:
        self._collector.cancel()
        if self._watch:
            self._watch.close()

    def sweep(self) -> None:
        """For what makes no event: a half-written file whose time is up, or a full disk's end."""
        present = {agent.agent_id for agent in self._runtime.hive.present()}
        self._unfinished |= self._watch.follow(present) if self._watch else present
        if time.monotonic() - self._swept >= SWEEP_SECONDS:
            self._unfinished |= present
            self._swept = time.monotonic()
        while self._unfinished:
            self._stir(self._unfinished.pop())

    def _stir(self, owner: str) -> None:
        self._due.add(owner)
        self._stirred.set()

    async def _collect_for_ever(self) -> None:
        while True:
            while self._due:
                with self._runtime.failing_alone("collecting mail"):
                    if await collect(self._runtime, owner := self._due.pop()):
                        self._unfinished.add(owner)
                await asyncio.sleep(0)
            self._stirred.clear()
            await self._stirred.wait()


async def collect(runtime: Runtime, owner: str) -> bool:
    """Oldest first. Returns whether any must stay for the next time."""
    if owner not in runtime.hive.agents or owner.lower() in (letters.HUMAN, letters.POSTMASTER):
        return False
    with suppress(OSError, delivery.NotStored), open_outbox(runtime.paths.outbox(owner)) as outbox:
        for number, name in enumerate(waiting := outbox.waiting(), start=1):
            with suppress(FileNotFoundError):
                _take(runtime, owner, outbox, name)
            if number % BATCH == 0:
                await asyncio.sleep(0)
        return bool(waiting and outbox.waiting())
    return runtime.store_failure is not None


def _take(runtime: Runtime, owner: str, outbox: Outbox, name: str) -> None:
    found = outbox.look_at(name)
    source = f"{owner}/{name!a}" + ("" if letters.is_unique_name(name) else version(found))
    try:
        data = outbox.read(name, found, letters.MAX_LETTER_BYTES + 1)
        delivery.send(runtime, owner, letters.parse_letter(data), source)
    except delivery.NotStored:
        raise
    except (ValueError, HiveError, PermissionError) as error:
        quiet = abs(time.time() - found.st_mtime)
        # On Windows, a file that is still open may be closed to readers.
        if (
            isinstance(error, letters.HalfWritten | PermissionError)
            and quiet < HALF_WRITTEN_SECONDS
        ):
            return
        why = str(error) if isinstance(error, HiveError) else f"it cannot be read: {error}."
        tail = os.fsencode(name)[-100:].decode(errors="ignore")
        kept = runtime.paths.agent(owner) / "bounced" / f"{found.st_ctime_ns}-{tail}"
        delivery.bounce(runtime, owner, why, kept, f"{source} bounced")
        outbox.move(name, kept)
    else:
        outbox.remove(name, found)
