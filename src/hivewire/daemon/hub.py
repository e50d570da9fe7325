"""What the daemon's parts share: the hive, its store and settings, and news of each change."""

import asyncio
import logging
import os
import secrets
import sqlite3
import time
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from hivewire.core import approvals, budgets
from hivewire.core.hive import EVERYONE, Changes, Hive
from hivewire.core.news import Notice
from hivewire.daemon.disk import RealDisk
from hivewire.daemon.price_list import PriceList
from hivewire.daemon.standing_gates import StandingGates
from hivewire.protocol.config import load_config
from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import HivePaths
from hivewire.store import journal, ledger, rescue, totals
from hivewire.store.database import read_setting, write_setting
from hivewire.store.prices import Prices
from hivewire.store.state import StateStore
from hivewire.store.tokens import Tokens

BLANK_SECONDS = 0.4
MAX_UNSTORED_ENTRIES = 50_000


class Hub:
    def __init__(self, paths: HivePaths, database: sqlite3.Connection) -> None:
        self.paths, self.database = paths, database
        self.state = StateStore(database)
        self.hive: Hive = self.state.load()
        self.hive.home_folder, self.hive.disk = os.path.expanduser("~"), RealDisk()
        self.url = ""
        self.tokens = Tokens(database)
        self.revision = time.time_ns() // 1000  # of the hive; never that of an earlier daemon
        self.secret = read_setting(database, "telemetry secret") or write_setting(
            database, "telemetry secret", secrets.token_urlsafe(24)
        )
        self.stopping = asyncio.Event()
        self.waiters: dict[str, asyncio.Future[bool]] = {}  # hooks that can wake their agents
        self.store_failure: str | None = None
        self._news = asyncio.Event()
        self._standing_gates = StandingGates(paths)
        self.prices = Prices(self.hive.config)
        self.price_list = PriceList()
        self._config_stamp: object = None
        self._blank_since: float | None = None
        self.claims: dict[str, tuple[int, int]] = {}  # names, by the process that is spawning each
        self.hive.changes.gates.add(EVERYONE)
        approvals.after_restart(self.hive, time.time())
        self.reload_config()
        self.keep_up(time.time())
        self.commit()

    def damaged_copy(self) -> str | None:
        """Where a damaged database was set aside, until the operator has removed it."""
        aside = read_setting(self.database, rescue.RESCUED)
        return aside if aside and os.path.exists(aside) else None

    def stop_if_damaged(self, error: Exception) -> bool:
        """The next hook or command starts a daemon that rescues what it can."""
        if damaged := rescue.is_damage(error):
            rescue.suspicion(self.paths.database).touch()
            self.stop()
        return damaged

    def reload_config(self) -> None:
        """A broken file raises, and leaves the last good settings in force."""
        self._config_stamp = _stamp(self.paths.config)
        config, hive = load_config(self.paths.config), self.hive
        if config == hive.config:
            return
        hive.configure(config)
        self.prices = Prices(config)
        additions = ledger.reprice(
            self.database, lambda model: bool(self.prices.configured(model)), self.prices.of
        )
        for name, added in additions:
            if (agent := hive.agents.get(name)) and agent.spend.unpriced:
                agent.spend += added
                hive.touch(agent)
        self._recount(time.time())
        self.commit()

    def keep_up(self, now: float) -> None:
        """With config.toml, the day, and quota windows that reset."""
        stamp = _stamp(self.paths.config)
        # Some editors remove or empty a file for a moment as they save it.
        self._blank_since = None if stamp and stamp[2] else self._blank_since or now
        if stamp != self._config_stamp and abs(now - (self._blank_since or 0)) > BLANK_SECONDS:
            try:
                self.reload_config()
            except HiveError as error:
                logging.error("%s", error)
                words = "keeps its old settings: config.toml cannot be used. See: hivewire config"
                self.hive.notices.append(Notice(None, "config", words))
        if self.hive.day[0] <= now < self.hive.day[1]:
            budgets.review_all(self.hive, now)
        else:
            self._recount(now)

    def _recount(self, now: float) -> None:
        hive, today = self.hive, date.fromtimestamp(now)
        hive.day = totals.midnight(today), totals.midnight(today + timedelta(days=1))
        starts = {hive.day[0], hive.gates.caps.since or hive.day[0]}
        hive.spent_since = {start: totals.spend_since(self.database, start) for start in starts}
        budgets.review_all(hive, now)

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
            self.note_failure(error)
            del hive.changes.entries[MAX_UNSTORED_ENTRIES:]
            return False
        self.state.committed(hive)
        hive.changes, self.store_failure = Changes(), None
        self._announce()
        return True

    def note_failure(self, error: Exception) -> None:
        if self.store_failure is None:
            logging.error("cannot store: %s", error)
        self.store_failure = str(error)
        self.stop_if_damaged(error)

    def commit_or_raise(self) -> None:
        if not self.commit():
            raise HiveError(f"in force, but not stored in {self.paths.home}: {self.store_failure}")

    async def open_mailbox(self, name: str) -> None:
        """Off the loop, or a crowd that joins at once would hold up every hook."""

        def make_folders() -> None:
            for folder in (self.paths.inbox(name), self.paths.outbox(name)):
                folder.mkdir(parents=True, exist_ok=True)

        with suppress(OSError):  # a full disk must not keep an agent from its answer
            await asyncio.to_thread(make_folders)

    def dismiss_waiter(self, name: str) -> None:
        if (waiter := self.waiters.pop(name, None)) and not waiter.done():
            waiter.set_result(False)

    def stop(self) -> None:
        self.stopping.set()
        for waiter in self.waiters.values():
            waiter.cancel()  # unanswered, it comes back to the next daemon
        self._announce()

    async def news(self, seconds: float) -> None:
        """Return at the next change, or after that long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._news.wait()

    def _announce(self) -> None:
        self.revision += 1
        self._news.set()
        self._news.clear()


def _stamp(path: Path) -> tuple[int, int, int] | None:
    for look in (path.stat, path.lstat):  # the second is for a link that leads nowhere
        with suppress(OSError):
            found = look()
            return found.st_ino, found.st_mtime_ns, found.st_size
    return None
