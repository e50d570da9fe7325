"""Usage from every source, into the one ledger."""

import asyncio
import os
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from weakref import WeakValueDictionary

from hivewire import engines, text
from hivewire.core.agents import inference, links
from hivewire.core.agents.agent import Agent
from hivewire.core.journal import Entry, EventName
from hivewire.core.spending import budgets, quotas
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.usage import transcripts
from hivewire.daemon.usage.spool import Spool
from hivewire.protocol.events import Kind
from hivewire.protocol.usage import (
    Answered,
    Finding,
    Gauge,
    OnSubscription,
    QuotaReading,
    Sample,
    TurnEnded,
)
from hivewire.store.database import StoreError

USAGE_SECONDS = 2  # for which a capped agent's hook waits for its CLI to write its usage
MAX_UNSTORED = 50_000
BACKGROUND_READERS = 2  # the other threads stay free for hooks


class Usage:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._spool = runtime, Spool(runtime.paths)
        self._unstored: deque[tuple[str, Sample]] = deque(maxlen=MAX_UNSTORED)
        self._locks = WeakValueDictionary[str, asyncio.Lock]()  # by agent
        self._in_background = asyncio.Semaphore(BACKGROUND_READERS)
        self._readers: dict[str, asyncio.Task[None]] = {}
        self._behind: set[str] = set()
        self._emptying_spool = asyncio.Lock()

    async def record(
        self, agent: Agent, findings: list[Finding], also: Callable[[], None] = lambda: None
    ) -> bool:
        """Store all of the findings or none, with `also` in the same transaction."""
        runtime, prices = self._runtime, self._runtime.prices
        if any(isinstance(each, Sample) and prices.needs_list(each) for each in findings):
            await prices.load_list()
        gauged = next((f for f in findings if isinstance(f, Sample) and f.moves_gauge), None)
        if gauged and gauged.model and not (agent.session.context_size or gauged.context_size):
            gauged.context_size = await prices.window_of(gauged.model, None)
        hive, spent = runtime.hive, dict(runtime.hive.spent_since)
        total, entries = agent.spending.total, len(hive.changes.entries)
        levels = budgets.shared_levels(hive, agent)
        try:
            for finding in findings:
                self._apply(agent, finding)
            if budgets.shared_levels(hive, agent) != levels or hive.changes.quotas:
                budgets.review_all(hive, time.time())
            budgets.review(hive, agent, time.time())
            also()
            if runtime.commit():
                return True
        except StoreError as error:
            runtime.store.roll_back()
            runtime.note_failure(error)
        agent.spending.total, hive.spent_since = total, spent  # its sender will offer it again
        del hive.changes.entries[entries:]
        return False

    def _apply(self, agent: Agent, finding: Finding) -> None:
        hive = self._runtime.hive
        hive.touch(agent)
        match finding:
            case OnSubscription() if not agent.launch.subscription:
                agent.launch.subscription = True
                self._runtime.store.ledger.mark_subscription(agent)
            case QuotaReading():
                quotas.take_reading(hive, agent, finding.limits, finding.time)
                self._apply(agent, OnSubscription())
            case TurnEnded():
                inference.turn_ended(hive, agent, finding, time.time())
            case Answered():
                inference.prompt_answered(hive, agent, finding.time, time.time())
            case Gauge():
                agent.session.move_gauge(finding.used, finding.size, finding.time)
            case Sample():
                self._add_to_ledger(agent, finding)

    def _add_to_ledger(self, agent: Agent, sample: Sample) -> None:
        hive, prices = self._runtime.hive, self._runtime.prices
        sample.session_id = sample.session_id or agent.session.id
        if prices.list_is_gone and prices.needs_list(sample):
            sample.sample_id = sample.sample_id or secrets.token_hex(8)
            self._spool.keep_for_the_next_daemon(agent.agent_id, sample)
        project = agent.project and hive.projects.name_of(agent.project)
        added, is_new = self._runtime.store.ledger.record(agent, project, sample, prices.of)
        budgets.count(hive, agent, added, sample.time)
        if added.unpriced > 0:
            agent.spending.last_unpriced = (sample.model, sample.time)
        if sample.moves_gauge:
            agent.session.move_gauge(sample.context_used, sample.context_size, sample.time)
            agent.session.model = sample.model or agent.session.model
            if is_new:
                links.saw_request(agent, sample.time, time.time())
        if is_new:
            summary = _describe(sample, added.usd)
            hive.log(Entry(sample.time, agent.agent_id, EventName(Kind.COST), summary=summary))

    async def record_or_keep(self, agent: Agent, sample: Sample) -> bool:
        """On a full disk its sender cannot keep it either. Its id makes a second copy harmless."""
        if not (stored := await self.record(agent, [sample])) and sample.sample_id:
            self._unstored.append((agent.agent_id, sample))
        return stored

    async def catch_up(self) -> None:
        """Take in the samples that waited: for the price list, for room, or for a daemon."""
        hive = self._runtime.hive
        await self._runtime.prices.settle()
        async with self._emptying_spool:
            while self._unstored:
                name, sample = self._unstored.popleft()
                if not await self.record_or_keep(hive.join(name, time.time()), sample):
                    return
            for path, event, sample in self._spool.waiting():
                sample.moves_gauge = False
                if not await self.record_or_keep(hive.join(event.agent_id, time.time()), sample):
                    return
                path.unlink(missing_ok=True)
                await asyncio.sleep(0)

    # Transcripts

    async def await_usage(self, agent: Agent) -> None:
        """Read what there is. A CLI that writes its usage late may be one request behind."""
        deadline, turn = time.monotonic() + USAGE_SECONDS, agent.turn
        while (
            engines.of(agent.engine).writes_usage_late
            and len(turn.call_times) > 1
            and not _has_caught_up(agent, turn.call_times[0])
            and time.monotonic() < deadline
        ):
            await asyncio.sleep(0.02)
        await self._read_transcripts(agent)

    def read_soon(self, agents: Iterable[Agent]) -> None:
        """Each in a task of its own, so that one agent's files hold up no other's."""
        for agent in agents:
            if agent.launch.transcripts or agent.launch.subagent_transcripts:
                self._behind.add(name := agent.agent_id)
                if name not in self._readers:
                    self._readers[name] = asyncio.create_task(self._read_until_done(agent))

    async def all_read(self, seconds: float) -> None:
        if self._readers:
            await asyncio.wait(self._readers.values(), timeout=seconds)

    async def _read_until_done(self, agent: Agent) -> None:
        with self._runtime.failing_alone(f"reading the transcripts of {agent.agent_id}"):
            while agent.agent_id in self._behind:
                async with self._in_background:
                    self._behind.discard(agent.agent_id)
                    await self._read_transcripts(agent)
        del self._readers[agent.agent_id]

    async def _read_transcripts(self, agent: Agent) -> None:
        runtime, name, launch = self._runtime, agent.agent_id, agent.launch
        if not (source := engines.of(agent.engine).transcripts):
            return
        async with self._locks.setdefault(name, asyncio.Lock()):
            cursors, rows = runtime.store.agents.cursors(name), 0
            unread = transcripts.unread(
                source, launch.transcripts, launch.subagent_transcripts, cursors
            )
            while read := await asyncio.to_thread(next, unread, None):
                if runtime.stopping.is_set() or runtime.hive.agents.get(name) is not agent:
                    return
                # A resumed or forked session starts with history that was paid for before.
                fresh = [
                    finding
                    for finding in read.findings
                    if isinstance(finding, OnSubscription) or finding.time >= launch.time
                ]
                if launch.link == "bridge":
                    fresh = [finding for finding in fresh if _is_news_beside_bridge(agent, finding)]
                move = partial(
                    runtime.store.agents.move_cursor, name, read.path, read.checksum, read.position
                )
                if not await self.record(agent, fresh, also=move):
                    return
                if (rows := rows + len(fresh)) > transcripts.MAX_FINDINGS:
                    await runtime.give_way()


def _has_caught_up(agent: Agent, with_time: float) -> bool:
    try:
        return os.path.getmtime(agent.launch.transcripts[-1]) >= with_time
    except (OSError, IndexError):  # it has yet to write one, or never will
        return time.time() - agent.turn.started > USAGE_SECONDS


def _is_news_beside_bridge(agent: Agent, finding: Finding) -> bool:
    """The bridge counts each request, unless a turn has begun that it has seen nothing of."""
    if isinstance(finding, Sample):
        since = agent.launch.unreported_since
        return since is not None and finding.time > since
    return isinstance(finding, TurnEnded)


def _describe(sample: Sample, usd: float | None) -> str:
    counts = f"{text.tokens(sample.context_used)} in, {text.tokens(sample.output)} out"
    model = text.shorten(text.printable(sample.model or "unknown model"), 80)
    return f"{model}: {counts}, {'no price' if usd is None else text.dollars(usd)}"
