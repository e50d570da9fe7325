"""Collect the files that agents drop into their outboxes."""

import asyncio
import logging
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from hivewire.daemon import post
from hivewire.daemon.hub import Hub
from hivewire.protocol import letters
from hivewire.protocol.errors import HiveError

HALF_WRITTEN_SECONDS = 10  # since the last write
BATCH = 20  # letters, after which hooks get their turn
_CHANGES = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent]


class Outboxes(events.FileSystemEventHandler):
    def __init__(self, hub: Hub) -> None:
        self._hub, self._loop = hub, asyncio.get_running_loop()
        self._due = set(hub.hive.agents)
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
        self._stir(*(agent.agent_id for agent in self._hub.hive.present()))

    def _stir(self, *names: str) -> None:
        self._due.update(names)
        self._stirred.set()

    async def _collect_for_ever(self) -> None:
        while True:
            while self._due:
                try:
                    await collect(self._hub, self._due.pop())
                except Exception:
                    logging.exception("collecting mail failed")
            self._stirred.clear()
            await self._stirred.wait()


async def collect(hub: Hub, owner: str) -> None:
    """Oldest first. What cannot be dealt with now stays for the next time."""
    if owner not in hub.hive.agents or owner.lower() in (letters.HUMAN, letters.POSTMASTER):
        return
    with suppress(OSError, post.NotStored):
        outbox = os.open(hub.paths.outbox(owner), os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            for number, name in enumerate(_waiting(outbox), start=1):
                with suppress(FileNotFoundError):
                    _take(hub, owner, outbox, name)
                if number % BATCH == 0:
                    await asyncio.sleep(0)
        finally:
            os.close(outbox)


def _waiting(outbox: int) -> list[str]:
    """A listing can miss a file that appears during it and yet show a later one, so only those
    count that are no newer than what an earlier listing showed."""
    if not (newest := max(_ages(outbox), default=None)):
        return []
    return [name for written, name in sorted(_ages(outbox)) if (written, name) <= newest]


def _ages(outbox: int) -> Iterator[tuple[int, str]]:
    for name in os.listdir(outbox):
        if not (name.startswith(".") or name.endswith((".tmp", ".part", "~"))):
            with suppress(FileNotFoundError):
                yield os.lstat(name, dir_fd=outbox).st_mtime_ns, name


def _take(hub: Hub, owner: str, outbox: int, name: str) -> None:
    found = os.lstat(name, dir_fd=outbox)
    version = _version(found)
    source = f"{owner}/{name!a}" + ("" if letters.is_unique_name(name) else version)
    try:
        post.send(hub, owner, letters.parse_letter(_read(outbox, name, found)), source)
    except post.NotStored:
        raise
    except (ValueError, HiveError, PermissionError) as error:
        quiet = abs(time.time() - found.st_mtime)
        if isinstance(error, letters.HalfWritten) and quiet < HALF_WRITTEN_SECONDS:
            return
        why = str(error) if isinstance(error, HiveError) else f"it cannot be read: {error}."
        tail = os.fsencode(name)[-100:].decode(errors="ignore")
        kept = hub.paths.agent(owner) / "bounced" / f"{found.st_ctime_ns}-{tail}"
        post.bounce(hub, owner, why, kept, f"{source} bounced")
        kept.parent.mkdir(exist_ok=True)
        os.rename(name, kept, src_dir_fd=outbox)
    else:
        if _version(os.lstat(name, dir_fd=outbox)) == version:  # or it is already the next letter
            os.unlink(name, dir_fd=outbox)


def _version(found: os.stat_result) -> str:
    return f"/{found.st_ino}/{found.st_mtime_ns}/{found.st_size}"


def _read(outbox: int, name: str, found: os.stat_result) -> bytes:
    if not stat.S_ISREG(found.st_mode):
        raise ValueError("it is a symlink" if stat.S_ISLNK(found.st_mode) else "it is not a file")
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(name, flags, dir_fd=outbox), "rb") as file:
        data = file.read(min(found.st_size, letters.MAX_LETTER_BYTES + 1))
        if _version(os.fstat(file.fileno())) != _version(found):
            raise FileNotFoundError  # it has changed, and its event will bring us back
    return data
