"""The exchange with the team's database. It waits in a thread, so no hook waits for the network."""

import asyncio
import json
import logging
import random
import secrets
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec.structs import replace

from hivewire import team as remote
from hivewire.core.gates.scopes import TEAM
from hivewire.core.journal import Notice
from hivewire.core.spending import budgets, limits
from hivewire.core.spending.spend import Spend
from hivewire.core.team import policy
from hivewire.core.team.membership import Membership
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.team import sharing
from hivewire.errors import HiveError
from hivewire.platform.loops import aside
from hivewire.platform.paths import write_private
from hivewire.protocol.team import Hello, Policy

if TYPE_CHECKING:
    from hivewire.team.address import Address
    from hivewire.team.database import Connection

ROWS_AT_ONCE = 500
HURRIED_SECONDS = 3  # between exchanges, while agents are at work close to a cap
TELL_SECONDS = 300  # of being offline, after which the operator is notified
OWN_ID = "team hive"  # a setting

Answer = TypeVar("Answer")


def check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise HiveError(f'"{zone}" is not a known time zone, such as Europe/Berlin.') from None


class TeamLink:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._hive = runtime, runtime.hive
        self._turn = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._last = float("-inf")  # when the last exchange began
        self._has_told = False
        if self._hive.team:
            runtime.store.outbox.fill_from(self._hive.team.joined)

    @property
    def team(self) -> Membership:
        if not self._hive.team:
            raise HiveError("this hive is in no team. See: hivewire team --help")
        return self._hive.team

    def address(self) -> "Address":
        try:
            return dict(json.loads((path := self._runtime.paths.team_login).read_bytes()))
        except (OSError, ValueError):
            raise HiveError(f"{path} is lost. Join again, with the same URL.") from None

    async def visit(self, errand: Callable[["Connection", Hello], Answer]) -> Answer:
        team, address = self.team, self.address()

        def run() -> Answer:
            with remote.database.connected(address) as connection:
                return errand(connection, remote.database.greet(connection, team.team))

        try:
            return await aside(run)
        finally:
            if self._runtime.store.is_closed:  # it has outlasted the daemon
                raise asyncio.CancelledError

    # Joining and leaving

    async def join(self, address: "Address", hello: Hello) -> None:
        """With a new login for the same team, what has not been sent yet is kept."""
        check_zone(hello.zone)
        async with self._turn:
            runtime, now, team = self._runtime, time.time(), self._hive.team
            if team and (team.team, team.member) != (hello.team, hello.member):
                raise HiveError(
                    f"this hive is in a team as {team.member}. First: hivewire team leave"
                )
            write_private(runtime.paths.team_login, json.dumps(address).encode())
            if not team:
                hive_id = self._own_id(f"{hello.team} {hello.member}")
                runtime.store.outbox.fill_from(now)
                sharing.keep_back_the_past(self._hive)
                self._become(Membership(hello.team, hello.member, hello.zone, hive_id, now, now))
                runtime.commit_or_raise()

    def _own_id(self, membership: str) -> str:
        """Back in the same team, it is the same hive, and sends what it still owes."""
        store = self._runtime.store
        hive_id, _, earlier = (store.settings.get(OWN_ID) or "").partition(" ")
        if earlier != membership:
            store.outbox.empty()
            store.settings.set(OWN_ID, f"{(hive_id := secrets.token_hex(8))} {membership}")
        return hive_id

    async def leave(self) -> str | None:
        """Returns why the team could not be told, if so."""
        async with self._turn:
            trouble, outbox = None, self._runtime.store.outbox
            try:
                while not await self._exchange(is_leaving=True):
                    pass
            except HiveError as error:
                if not self._hive.team:
                    raise
                trouble = str(error)
            self._become(None)
            self._runtime.commit_or_raise()
            outbox.fill_from(None)
            self._runtime.paths.team_login.unlink(missing_ok=True)
            return trouble

    # Exchanging

    def review(self) -> None:
        if self._hive.team and not self._turn.locked() and (not self._task or self._task.done()):
            seconds = self._hive.config.team.sync_seconds
            seconds = min(seconds, HURRIED_SECONDS) if self._is_close_to_a_cap() else seconds
            # By the wall clock, so that a laptop that wakes asks at once.
            if abs(time.time() - self._last) >= seconds * random.uniform(0.9, 1):
                self._task = asyncio.create_task(self._sync_quietly())

    def _is_close_to_a_cap(self) -> bool:
        hive = self._hive
        caps = (each for scope in hive.team_scopes for each in limits.shared_limits(hive, scope))
        is_close = not self.team.trouble and any(each.is_at(budgets.WARN_AT) for each in caps)
        return is_close and any(a.in_turn and not a.spending.over_budget for a in hive.present())

    async def _sync_quietly(self) -> None:
        with self._runtime.failing_alone("the exchange with the team"):
            try:
                await self.sync()
            except HiveError:
                team = self._hive.team
                if team and not self._has_told and time.time() - team.heard > TELL_SECONDS:
                    self._has_told, words = True, "cannot reach its team. See: hivewire team status"
                    self._hive.notices.append(Notice(None, "config", words))

    async def sync(self) -> int:
        """Sends all that waits, and takes up the policy. Returns how many rows that were."""
        async with self._turn:
            sent = self._runtime.store.outbox.count()
            try:
                while not await self._exchange():
                    pass
            except HiveError as error:
                if self.team.trouble != str(error):
                    logging.warning("team: %s", error)
                    self._become(replace(self.team, trouble=str(error)))
                    self._runtime.commit()
                raise
            self._has_told = False
            return sent

    async def _exchange(self, is_leaving: bool = False) -> bool:
        """Returns whether nothing was left to send."""
        runtime, hive, private = self._runtime, self._hive, sharing.private_projects(self._runtime)
        self._last = now = time.time()
        runtime.keep_up(now)
        runtime.commit()  # on a full disk, the policy must still get here
        team, rows, day = self.team, runtime.store.outbox.first(ROWS_AT_ONCE), hive.team_day[0]
        own = hive.spent_since.get((TEAM, day), Spend())
        shown = None if is_leaving else sharing.floor(hive, private, now)

        def errand(connection: "Connection", hello: Hello) -> tuple[Hello, Policy]:
            report = sharing.report(team, shown, rows, private, now)
            return hello, remote.database.exchange(connection, report)

        hello, news = await self.visit(errand)
        team = replace(policy.under(team, news), is_admin=hello.is_admin)
        if is_whole := len(rows) < ROWS_AT_ONCE:  # or the totals still lack some of our own
            team = replace(policy.with_totals(team, news, day, own), heard=now, trouble=None)
        self._become(team)
        if rows:
            runtime.store.outbox.strike(rows[-1]["seq"])
        return not runtime.commit() or is_whole

    def _become(self, team: Membership | None) -> None:
        hive, now, before = self._hive, time.time(), self._hive.team
        stopped = {agent.agent_id for agent in hive.present() if agent.spending.over_budget}
        hive.set_team(team, now)
        policy.announce(hive, before, now)
        if limits.counted_periods(hive) != hive.spent_since.keys():
            self._runtime.recount(now)
        else:
            budgets.review_all(hive, now)
        policy.wake_the_freed(hive, before, stopped, now)
