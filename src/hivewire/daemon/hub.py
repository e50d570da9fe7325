"""What the daemon's parts share: the hive, its store and settings, and news of each change."""

import asyncio
import logging
import os
import secrets
import sqlite3
from contextlib import suppress

from hivewire.core.hive import EVERYONE, Changes, Hive
from hivewire.daemon.standing_gates import StandingGates
from hivewire.protocol.config import Config, load_config
from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import HivePaths
from hivewire.store import journal, ledger
from hivewire.store.database import read_setting, write_setting
from hivewire.store.prices import Prices
from hivewire.store.state import StateStore

MAX_UNSTORED_ENTRIES = 50_000


class Hub:
    def __init__(self, paths: HivePaths, database: sqlite3.Connection) -> None:
        self.paths, self.database = paths, database
        self.state = StateStore(database)
        self.hive: Hive = self.state.load()
        self.hive.home_folder = os.path.expanduser("~")
        self.url = ""
        self.secret = read_setting(database, "telemetry secret") or write_setting(
            database, "telemetry secret", secrets.token_urlsafe(24)
        )
        self.stopping = asyncio.Event()
        self.store_failure: str | None = None
        self._news = asyncio.Event()
        self._standing_gates = StandingGates(paths)
        self.config, self.prices = Config(), Prices(Config())
        self.hive.changes.gates.add(EVERYONE)
        self.reload_config()
        self.commit()

    def reload_config(self) -> None:
        """A broken file raises, and leaves the last good settings in force."""
        config = load_config(self.paths.config)
        if config == self.config:
            return
        self.config, self.prices = config, Prices(config)
        additions = ledger.reprice(
            self.database, lambda model: bool(self.prices.configured(model)), self.prices.of
        )
        for name, added in additions:
            if (agent := self.hive.agents.get(name)) and agent.spend.unpriced:
                agent.spend += added
                self.hive.touch(agent)
        self.commit()

    def commit(self) -> bool:
        """Store all that has changed. After a failure it stays pending, for the next commit."""
        hive = self.hive
        if not (hive.changes or self.database.in_transaction):
            return True
        try:
            with self.database:
                self.state.write(hive)
                journal.append(self.database, hive.changes.entries)
                self._standing_gates.write(hive)
        except (sqlite3.Error, OSError) as error:
            if self.store_failure is None:
                logging.error("cannot store: %s", error)
            self.store_failure = str(error)
            del hive.changes.entries[MAX_UNSTORED_ENTRIES:]
            return False
        self.state.committed(hive)
        hive.changes, self.store_failure = Changes(), None
        self._announce()
        return True

    def commit_or_raise(self) -> None:
        if not self.commit():
            raise HiveError(f"in force, but not stored in {self.paths.home}: {self.store_failure}")

    def stop(self) -> None:
        self.stopping.set()
        self._announce()

    async def news(self, seconds: float) -> None:
        """Return at the next change, or after that long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._news.wait()

    def _announce(self) -> None:
        self._news.set()
        self._news.clear()
