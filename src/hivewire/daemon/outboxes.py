"""Collect the files that agents drop into their outboxes."""

import asyncio
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from hivewire.daemon import post
from hivewire.daemon.hub import Hub
from hivewire.daemon.outbox_files import Outbox, open_outbox, version
from hivewire.protocol import letters
from hivewire.protocol.errors import HiveError

HALF_WRITTEN_SECONDS = 10  # since the last write
SWEEP_SECONDS = 15  # the system may drop events
BATCH = 20  # letters, after which hooks get their turn
_CHANGES = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent]


class Outboxes(events.FileSystemEventHandler):
    def __init__(self, hub: Hub) -> None:
        self._hub, self._loop = hub, asyncio.get_running_loop()
        self._due = set(hub.hive.agents)
        self._unfinished: set[str] = set()
        self._between_sweeps, self._swept = SWEEP_SECONDS, time.monotonic()
        self._stirred = asyncio.Event()

    @contextmanager
    def watching(self) -> Iterator[None]:
        post.finish_interrupted(self._hub)
        self._hub.paths.agents.mkdir(exist_ok=True)
        observer, collector = Observer(), self._loop.create_task(self._collect_for_ever())
        observer.schedule(self, str(self._hub.paths.agents), recursive=True, event_filter=_CHANGES)
        try:
            observer.start()
        except OSError as error:  # the user's inotify watches are used up
            logging.warning("outboxes are only swept, once a second: %s", error)
            self._between_sweeps = 0
        try:
            yield
        finally:
            collector.cancel()
            observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """On the observer's thread."""
        folder = Path(os.fsdecode(event.dest_path or event.src_path)).parent
        if folder.name == "outbox":
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._stir, folder.parent.name)

    def sweep(self) -> None:
        """For what makes no event: a half-written file whose time is up, or a full disk's end."""
        if time.monotonic() - self._swept >= self._between_sweeps:
            self._unfinished.update(agent.agent_id for agent in self._hub.hive.present())
            self._swept = time.monotonic()
        while self._unfinished:
            self._stir(self._unfinished.pop())

    def _stir(self, owner: str) -> None:
        self._due.add(owner)
        self._stirred.set()

    async def _collect_for_ever(self) -> None:
        while True:
            while self._due:
                try:
                    if await collect(self._hub, owner := self._due.pop()):
                        self._unfinished.add(owner)
                except Exception:
                    logging.exception("collecting mail failed")
                await asyncio.sleep(0)
            self._stirred.clear()
            await self._stirred.wait()


async def collect(hub: Hub, owner: str) -> bool:
    """Oldest first. Returns whether any must stay for the next time."""
    if owner not in hub.hive.agents or owner.lower() in (letters.HUMAN, letters.POSTMASTER):
        return False
    with suppress(OSError, post.NotStored), open_outbox(hub.paths.outbox(owner)) as outbox:
        for number, name in enumerate(waiting := outbox.waiting(), start=1):
            with suppress(FileNotFoundError):
                _take(hub, owner, outbox, name)
            if number % BATCH == 0:
                await asyncio.sleep(0)
        return bool(waiting and outbox.waiting())
    return hub.store_failure is not None


def _take(hub: Hub, owner: str, outbox: Outbox, name: str) -> None:
    found = outbox.look_at(name)
    source = f"{owner}/{name!a}" + ("" if letters.is_unique_name(name) else version(found))
    try:
        data = outbox.read(name, found, letters.MAX_LETTER_BYTES + 1)
        post.send(hub, owner, letters.parse_letter(data), source)
    except post.NotStored:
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
        kept = hub.paths.agent(owner) / "bounced" / f"{found.st_ctime_ns}-{tail}"
        post.bounce(hub, owner, why, kept, f"{source} bounced")
        outbox.move(name, kept)
    else:
        outbox.remove(name, found)
