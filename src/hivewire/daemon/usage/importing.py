"""Store the CLIs' own history, and keep up with it once `import` has been run.

Nothing watches the files. They are looked at before each report, and every hour, which is in
good time before a CLI deletes them.
"""

import asyncio
import json
import logging
import time
from functools import cache

from hivewire import engines
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.git.projects import project_root
from hivewire.history import batches
from hivewire.history.batches import Part, Places
from hivewire.protocol.usage import Cursor
from hivewire.store.database import StoreError, Tables
from hivewire.store.ledger import OUTSIDE, Payer

SETTING = "history"
FLUSH_ROWS = 1000
SWEEP_SECONDS = 3600
FIRST_SWEEP_SECONDS = 10  # after the daemon's start
REPORT_SECONDS = 8  # for which a report waits


class Importer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        stored = runtime.store.settings.get(SETTING)
        self._places: Places | None = json.loads(stored) if stored else None
        self._task: asyncio.Task[None] | None = None
        self._began = time.time() - SWEEP_SECONDS + FIRST_SWEEP_SECONDS
        self._rows = 0  # since the last flush
        self._unreadable: dict[str, str] = {}  # stamps, by path

    @property
    def is_on(self) -> bool:
        return self._places is not None

    def keep_up_with(self, places: Places | None) -> None:
        settings, earlier = self._runtime.store.settings, self._places or {}
        if places is None:
            settings.remove(SETTING)
        else:
            places = {
                engine: list(dict.fromkeys([*earlier.get(engine, ()), *places.get(engine, ())]))
                for engine in engines.BUILT_IN
                if engine in earlier or engine in places
            }
            settings.set(SETTING, json.dumps(places))
        self._places = places

    async def cursors(self) -> dict[str, Cursor]:
        def read(tables: Tables) -> dict[str, Cursor]:
            each = (tables.cursors.of(f"{engine}{OUTSIDE}") for engine in engines.BUILT_IN)
            return {path: cursor for cursors in each for path, cursor in cursors.items()}

        return await self._runtime.store.read(read)

    async def store(self, batch: list[Part]) -> int:
        """All of it or none. Returns how many requests were new."""
        runtime, prices = self._runtime, self._runtime.prices
        await prices.prepare(sample for part in batch for sample in part.samples)

        @cache
        def payer(engine: str, folder: str | None, subscription: bool) -> Payer:
            root = folder and runtime.add_project(project_root(folder))
            project = root and runtime.hive.projects.name_of(root)
            return Payer(f"{engine}{OUTSIDE}", project, engine, subscription)

        requests = (
            (payer(part.engine, sample.folder, part.cursor.facts.subscription), each)
            for part in batch
            for sample in part.samples
            for each in prices.with_advisors(sample)
        )
        try:
            added = runtime.store.ledger.record_outside(requests, prices.of)
            for part in batch:
                runtime.store.cursors.move(f"{part.engine}{OUTSIDE}", part.path, part.cursor)
        except StoreError:
            runtime.store.roll_back()
            raise
        if not runtime.commit():
            raise HiveError(f"the history cannot be stored: {runtime.store_failure}")
        self._rows += added
        if self._rows >= FLUSH_ROWS:
            self._rows = 0
            await runtime.give_way()
        return added

    def sweep(self) -> None:
        """A chore."""
        if self.is_on and time.time() - self._began > SWEEP_SECONDS:
            self._start()

    async def catch_up(self, unless_within: float = 0) -> None:
        """Before a report. One that would lack part of the history is refused."""
        asked = time.time()
        while self.is_on and (self._task or self._began < asked - unless_within):
            await asyncio.wait([self._start()], timeout=asked + REPORT_SECONDS - time.time())
            if time.time() - asked >= REPORT_SECONDS:
                raise HiveError("much history is still being read. To watch: hivewire import")

    def _start(self) -> asyncio.Task[None]:
        if not self._task:
            self._began, self._task = time.time(), asyncio.create_task(self._read_what_is_new())
        return self._task

    async def _read_what_is_new(self) -> None:
        runtime = self._runtime
        with runtime.failing_alone("reading the CLIs' history"):
            unread, gone = await runtime.store.read(self._compare)
            for owner, path in gone[: batches.BATCH_SAMPLES]:
                runtime.store.cursors.forget(owner, path)
            runtime.commit()
            stamps = {log.path: log.stamp for log in unread}

            def on_problem(path: str, why: str) -> None:
                logging.warning("%s cannot be read: %s", path, why)
                self._unreadable[path] = stamps[path]

            reading = batches.read(unread, await self.cursors() if unread else {}, on_problem)
            while unread and (batch := await asyncio.to_thread(next, reading, None)):
                if runtime.stopping.is_set() or not self.is_on:
                    break
                await self.store(batch)
        self._task = None

    def _compare(self, tables: Tables) -> tuple[list[batches.Log], list[tuple[str, str]]]:
        """The logs that have changed, and the cursors of those that have been deleted."""
        logs, places = batches.find(self._places or {}), self._places or {}
        stamps = {engine: tables.cursors.stamps(f"{engine}{OUTSIDE}") for engine in places}
        unread = [
            log
            for log in logs
            if log.stamp
            not in (stamps[log.engine].pop(log.path, None), self._unreadable.get(log.path))
        ]
        return unread, [(f"{e}{OUTSIDE}", path) for e, paths in stamps.items() for path in paths]
