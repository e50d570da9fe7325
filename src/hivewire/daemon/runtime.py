"""What the daemon's parts share: the hive, its store and settings, and word of each change."""

import asyncio
import logging
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date

from hivewire.config.watching import ConfigFile
from hivewire.core import approvals
from hivewire.core.gates.scopes import HIVE
from hivewire.core.hive import Changes, Hive
from hivewire.core.journal import Notice
from hivewire.core.spending import budgets, limits
from hivewire.daemon.commits import SharedCommits, Undo, Write
from hivewire.daemon.gates.disk import RealDisk
from hivewire.daemon.gates.standing import StandingGates
from hivewire.daemon.usage.prices import Prices
from hivewire.daemon.work.errands import Errand
from hivewire.errors import HiveError
from hivewire.git.projects import lasting_mark
from hivewire.platform.clock import midnight
from hivewire.platform.paths import HivePaths
from hivewire.protocol import offline
from hivewire.store import rescue
from hivewire.store.database import Store, StoreError
from hivewire.store.totals import Selection

MAX_UNSTORED_ENTRIES = 50_000
FLUSH_SECONDS = 0.02


class Runtime:
    def __init__(self, paths: HivePaths, store: Store) -> None:
        self.paths, self.store = paths, store
        self.hive: Hive = store.agents.load()
        store.tasks.load_into(self.hive)
        self.hive.home_folder, self.hive.disk = os.path.expanduser("~"), RealDisk()
        self.url = ""
        self.revision = time.time_ns() // 1000  # of the hive; never that of an earlier daemon
        self.secret = store.settings.get("telemetry secret") or store.settings.set(
            "telemetry secret", secrets.token_urlsafe(24)
        )
        self.port_is_needed = asyncio.Event()
        self.tools_are_needed = asyncio.Event()
        self.stopping = asyncio.Event()
        self.waiters: dict[str, asyncio.Future[bool]] = {}  # hooks that can wake their agents
        self.claims: dict[str, tuple[int, str]] = {}  # names, by the process that is spawning each
        self.port_claims: dict[int, tuple[int, str]] = {}  # and ranges of ports, by their first
        self.tidying: dict[int, asyncio.Task[None]] = {}  # by task
        self.errands: dict[str, Errand] = {}  # by agent
        self.store_failure: str | None = None
        self.otlp_failure: str | None = None
        self.prices = Prices(paths)
        self.shared_commits = SharedCommits(self.commit_with)
        self._changed = asyncio.Event()
        self._standing_gates = StandingGates(paths)
        self._config_file = ConfigFile(paths)
        self._flush_due = 0.0
        self._flushing: asyncio.Task[bool] | None = None
        self._failed: set[str] = set()
        self.hive.edit_gates(HIVE)
        approvals.after_restart(self.hive, time.time())
        try:
            self.reload_config()
        except HiveError as error:
            # After `down`, nothing depends on us, and the operator is there to be told.
            was_running = offline.should_be_running(str(paths.home))
            if not (last_good := was_running and self._config_file.last_good()):
                raise
            self.hive.configure(last_good)
            self.prices.configure(last_good)
            self._tell_of_bad_config(error)
        self.recount(time.time())
        self.commit()

    # Settings and the day

    def reload_config(self) -> None:
        """A broken file raises, and leaves the last good settings in force."""
        if (config := self._config_file.read()) != self.hive.config:
            self.hive.configure(config)
            self.prices.configure(config)
            stopped = [agent for agent in self.hive.present() if agent.spending.over_budget]
            self.recount(time.time())
            for agent in stopped:
                budgets.go_on(self.hive, agent, time.time())
            self.commit()

    def keep_up(self, now: float) -> None:
        """With config.toml, the day and the time zone."""
        if self._config_file.has_changed(now):
            try:
                self.reload_config()
            except HiveError as error:
                self._tell_of_bad_config(error)
        team = self.hive.team
        if self.hive.day != _day_of(now) or (team and self.hive.team_day != team.day(now)):
            self.recount(now)

    def _tell_of_bad_config(self, error: HiveError) -> None:
        logging.error("%s", error)
        words = "keeps its old settings: config.toml cannot be used. See: hivewire config"
        self.hive.notices.append(Notice(None, "config", words))

    def recount(self, now: float) -> None:
        """Take from the ledger what the shared caps have used, and review every agent."""
        hive = self.hive
        hive.day, hive.spent_since = _day_of(now), {}
        hive.team_day = hive.team.day(now) if hive.team else (0, 0)
        for scope, start in limits.counted_periods(hive):
            project = scope.project_root and hive.projects.name_of(scope.project_root)
            hive.spent_since[scope, start] = self.store.totals.spend(
                Selection(start, project=project, on_the_wire=True)
            )
        budgets.review_all(hive, now)

    def find_project(self, root: str) -> str:
        """A repository that has been moved here is the project that it was. Returns the root."""
        projects = self.hive.projects
        if root not in projects.names and (mark := lasting_mark(root)):
            for old in [old for old, known in projects.marks.items() if known == mark]:
                if lasting_mark(old) != mark:
                    self.hive.move_project(old, root)
                    self.recount(time.time())
                    break
        return root

    def add_project(self, root: str) -> str:
        self.hive.projects.add(self.find_project(root))
        if mark := lasting_mark(root):
            self.hive.projects.mark(root, mark)
        return root

    # Storing

    def commit(self) -> bool:
        """Store all that has changed. After a failure it stays pending, for the next commit."""
        hive, store = self.hive, self.store
        if store.is_closed:  # a chore has outlasted the daemon
            return False
        if not (hive.changes or store.has_uncommitted):
            return True
        try:
            with store.transaction():
                store.agents.write(hive)
                store.tasks.write(hive)
                store.journal.append(hive.changes.entries)
                self._standing_gates.write(hive)
        except (StoreError, OSError) as error:
            self.note_failure(error)
            del hive.changes.entries[MAX_UNSTORED_ENTRIES:]
            return False
        store.agents.committed(hive)
        hive.let_go_of_stored_tasks()
        hive.changes, self.store_failure = Changes(), None
        self._announce()
        return True

    def commit_with(self, writes: list[Write]) -> bool:
        """All of them or none. What they have done in memory is taken back if that fails."""
        undos: list[Undo] = []
        try:
            for write in writes:
                write(undos)
            if self.commit():
                return True
        except StoreError as error:
            self.store.roll_back()
            self.note_failure(error)
        for undo in reversed(undos):
            undo()
        return False

    async def give_way(self) -> None:
        """Call this between the batches of a long write. It flushes them off the loop as they
        come, or SQLite would in the end flush a large log in the middle of some hook's commit."""
        await asyncio.sleep(0)
        if time.monotonic() >= self._flush_due:
            if self._flushing:
                await asyncio.wait([self._flushing])
            self._flushing = asyncio.create_task(asyncio.to_thread(self.store.checkpoint, False))
            if self.store.log_is_long:
                await asyncio.wait([self._flushing])
                self.store.finish_checkpoint()
            self._flush_due = time.monotonic() + FLUSH_SECONDS

    def commit_or_raise(self) -> None:
        if not self.commit():
            raise HiveError(f"in force, but not stored in {self.paths.home}: {self.store_failure}")

    def note_failure(self, error: Exception) -> None:
        if self.store_failure is None:
            logging.error("cannot store: %s", error)
        self.store_failure = str(error)
        self.stop_if_damaged(error)

    def stop_if_damaged(self, error: Exception) -> bool:
        """The next hook or command starts a daemon that rescues what it can."""
        if damaged := rescue.is_damage(error):
            rescue.suspicion(self.paths.database).touch()
            self.stop()
        return damaged

    def damaged_copy(self) -> str | None:
        """Where a damaged database was set aside, until the operator has removed it."""
        aside = self.store.settings.get(rescue.RESCUED)
        return aside if aside and os.path.exists(aside) else None

    @contextmanager
    def failing_alone(self, chore: str) -> Iterator[None]:
        """A chore that fails stops no other. It is logged once, until it has worked again."""
        try:
            yield
            self._failed.discard(chore)
        except Exception as error:
            if not self.stop_if_damaged(error) and chore not in self._failed:
                logging.exception("%s failed", chore)
            self._failed.add(chore)

    # Waiting for each other

    def dismiss_waiter(self, name: str) -> None:
        if (waiter := self.waiters.pop(name, None)) and not waiter.done():
            waiter.set_result(False)

    def stop(self) -> None:
        self.stopping.set()
        for waiter in self.waiters.values():
            waiter.cancel()  # unanswered, it comes back to the next daemon
        self._announce()

    async def next_change(self, seconds: float) -> None:
        """Return at the next change, or after that long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()

    def _announce(self) -> None:
        self.revision += 1
        self._changed.set()
        self._changed.clear()


def _day_of(now: float) -> tuple[float, float]:
    if hasattr(time, "tzset"):
        time.tzset()  # a laptop's zone changes under a running daemon
    today = date.fromtimestamp(now)
    return midnight(today), midnight(today, days_later=1)
