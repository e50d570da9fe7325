"""Make agents' mailboxes, and learn at once of a new file in the outbox of any that is running."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hivewire.platform.paths import HivePaths


async def make(paths: HivePaths, name: str) -> None:
    """Off the loop, or a crowd that joins at once would hold up every hook."""

    def make_folders() -> None:
        for folder in (paths.inbox(name), paths.outbox(name)):
            folder.mkdir(parents=True, exist_ok=True)

    with suppress(OSError):  # a full disk must not keep an agent from its answer
        await asyncio.to_thread(make_folders)


if sys.platform == "linux":
    from asyncinotify import Inotify, Mask, Watch

    class OutboxWatch:
        """Linux needs a watch for each folder, and a user has only so many."""

        def __init__(self, paths: HivePaths, on_file: Callable[[str], None]) -> None:
            self._paths, self._inotify = paths, Inotify()
            self._watches: dict[str, Watch] = {}
            self._reader = asyncio.create_task(self._read(on_file))

        async def _read(self, on_file: Callable[[str], None]) -> None:
            async for event in self._inotify:
                if event.watch:
                    on_file(owner := event.watch.path.parent.name)
                    if Mask.IGNORED in event.mask and self._watches.get(owner) is event.watch:
                        del self._watches[owner]  # the folder was deleted

        def follow(self, names: set[str]) -> set[str]:
            """Returns those whose outboxes may hold a file that no event will tell of."""
            unwatched = names ^ self._watches.keys()
            for name in unwatched:
                with suppress(OSError):
                    if name in names:
                        changes = Mask.CREATE | Mask.MODIFY | Mask.MOVED_TO | Mask.DONT_FOLLOW
                        self._watches[name] = self._inotify.add_watch(
                            self._paths.outbox(name), changes
                        )
                    else:
                        self._inotify.rm_watch(self._watches.pop(name))
            return unwatched

        def close(self) -> None:
            self._reader.cancel()

else:
    from watchdog import events
    from watchdog.observers import Observer

    class OutboxWatch(events.FileSystemEventHandler):
        """Other systems watch a whole tree for the price of one folder."""

        def __init__(self, paths: HivePaths, on_file: Callable[[str], None]) -> None:
            self._on_file, self._loop = on_file, asyncio.get_running_loop()
            self._observer = Observer()
            changes = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent]
            self._observer.schedule(self, str(paths.agents), recursive=True, event_filter=changes)
            self._observer.start()

        def on_any_event(self, event: events.FileSystemEvent) -> None:
            """On the observer's thread."""
            folder = Path(os.fsdecode(event.dest_path or event.src_path)).parent
            if folder.name == "outbox":
                with suppress(RuntimeError):  # the loop has closed
                    self._loop.call_soon_threadsafe(self._on_file, folder.parent.name)

        def follow(self, names: set[str]) -> set[str]:
            return set()

        def close(self) -> None:
            self._observer.stop()
