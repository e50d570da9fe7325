"""Usage from every source, into the one ledger."""

import asyncio
import logging
import os
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from hivewire import engines
from hivewire.core import budgets, links, quotas, silence
from hivewire.core.agent import Agent
from hivewire.core.news import Entry
from hivewire.daemon import transcripts
from hivewire.daemon.hub import Hub
from hivewire.protocol import frames, offline, text
from hivewire.protocol.events import Event, Kind
from hivewire.protocol.findings import (
    Answered,
    Finding,
    Gauge,
    OnSubscription,
    QuotaReading,
    Sample,
    TurnEnded,
)
from hivewire.store import ledger

USAGE_SECONDS = 2
MAX_UNSTORED = 50_000
_SAMPLE_FIELDS = set(Sample.__struct_fields__) & set(Event.__struct_fields__)


class Usage:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._reading = asyncio.Lock()
        self._unstored: deque[tuple[str, Sample]] = deque(maxlen=MAX_UNSTORED)

    async def record(
        self, agent: Agent, findings: list[Finding], also: Callable[[], None] = lambda: None
    ) -> bool:
        """Store all of the findings or none, with `also` in the same transaction."""
        hub = self._hub
        if any(isinstance(each, Sample) and hub.prices.needs_catalogue(each) for each in findings):
            await hub.price_list.load()
        gauged = next((f for f in findings if isinstance(f, Sample) and f.moves_gauge), None)
        if gauged and gauged.model and not (agent.context_size or gauged.context_size):
            gauged.context_size = await hub.price_list.window_of(hub.prices, gauged.model, None)
        hive, spent = hub.hive, dict(hub.hive.spent_since)
        spend, entries = agent.spend, len(hive.changes.entries)
        shared = budgets.hive_wide_levels(hive)
        try:
            for finding in findings:
                self._apply(agent, finding)
            if budgets.hive_wide_levels(hive) != shared or hive.changes.quotas:
                budgets.review_all(hive, time.time())
            budgets.review(hive, agent, time.time())
            also()
            if hub.commit():
                return True
        except sqlite3.Error as error:
            hub.database.rollback()
            hub.note_failure(error)
        agent.spend, hive.spent_since = spend, spent  # its sender will offer it again
        del hub.hive.changes.entries[entries:]
        return False

    def _apply(self, agent: Agent, finding: Finding) -> None:
        hive = self._hub.hive
        hive.touch(agent)
        match finding:
            case OnSubscription() if not agent.subscription:
                agent.subscription = True
                ledger.mark_subscription(self._hub.database, agent)
            case QuotaReading():
                quotas.take_reading(hive, agent, finding.limits, finding.time)
                self._apply(agent, OnSubscription())
            case TurnEnded():
                silence.turn_ended(hive, agent, finding, time.time())
            case Answered():
                silence.prompt_answered(hive, agent, finding.time, time.time())
            case Gauge():
                agent.move_gauge(finding.used, finding.size, finding.time)
            case Sample():
                finding.session_id = finding.session_id or agent.session_id
                added, new = ledger.record(self._hub.database, agent, finding, self._hub.prices.of)
                agent.spend += added
                budgets.count(hive, added, finding.time)
                if added.unpriced > 0:
                    agent.unpriced = (finding.model, finding.time)
                if finding.moves_gauge:
                    agent.move_gauge(finding.context_used, finding.context_size, finding.time)
                    agent.model = finding.model or agent.model
                    if new:
                        links.saw_request(agent, finding.time, time.time())
                if new:
                    summary = _describe(finding, added.usd)
                    hive.log(Entry(finding.time, agent.agent_id, Kind.COST, summary=summary))

    async def catch_up(self) -> None:
        """Take in the samples that waited: for the price list, for room, or for a daemon."""
        await self._hub.price_list.settle()
        while self._unstored:
            name, sample = self._unstored.popleft()
            if not await self._record_or_keep(self._hub.hive.join(name, time.time()), sample):
                return
        for path in sorted(Path(offline.spool_path(str(self._hub.paths.home))).glob("*.json")):
            try:
                event = frames.parse(path.read_bytes())
            except FileNotFoundError:
                continue
            except frames.FrameError as error:
                logging.error("%s is set aside: %s", path, error)
                path.rename(path.with_suffix(".unreadable"))
                continue
            if isinstance(event, frames.Envelope):
                name, event = (
                    event.agent_id,
                    engines.of(event.engine).translate(event.event, event.payload),
                )
                event.agent_id = name
            if isinstance(event, Event):
                agent = self._hub.hive.join(event.agent_id, time.time())
                if not await self.record_frame(agent, event):
                    return
            path.unlink(missing_ok=True)

    async def record_frame(self, agent: Agent, event: Event, on_main_thread: bool = False) -> bool:
        fields = {name: getattr(event, name) for name in _SAMPLE_FIELDS}
        known = {name: value for name, value in fields.items() if value is not None}
        sample = msgspec.convert({"time": time.time()} | known, Sample)
        sample.moves_gauge &= on_main_thread
        return await self._record_or_keep(agent, sample)

    async def _record_or_keep(self, agent: Agent, sample: Sample) -> bool:
        """On a full disk its sender cannot keep it either. Its id makes a second copy harmless."""
        if not (stored := await self.record(agent, [sample])) and sample.sample_id:
            self._unstored.append((agent.agent_id, sample))
        return stored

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
        await self.read_transcripts(agent)

    async def read_transcripts(self, agent: Agent) -> None:
        source, state = engines.of(agent.engine).transcripts, self._hub.state
        async with self._reading:
            while source and not self._hub.stopping.is_set():
                cursors = state.cursors(agent.agent_id)
                read = await asyncio.to_thread(
                    transcripts.read_next,
                    source,
                    agent.transcripts,
                    agent.subagent_transcripts,
                    cursors,
                )
                if read is None:
                    return
                # A resumed or forked session starts with history that was paid for before.
                fresh = [
                    finding
                    for finding in read.findings
                    if isinstance(finding, OnSubscription) or finding.time >= agent.launched
                ]
                if agent.link == "bridge":
                    fresh = [finding for finding in fresh if _is_news_beside_bridge(agent, finding)]
                move = partial(
                    state.move_cursor, agent.agent_id, read.path, read.checksum, read.position
                )
                if not await self.record(agent, fresh, also=move):
                    return


def _has_caught_up(agent: Agent, with_time: float) -> bool:
    try:
        return os.path.getmtime(agent.transcripts[-1]) >= with_time
    except (OSError, IndexError):  # it has yet to write one, or never will
        return time.time() - agent.turn.started > USAGE_SECONDS


def _is_news_beside_bridge(agent: Agent, finding: Finding) -> bool:
    """The bridge counts each request, unless a turn has begun that it has seen nothing of."""
    if isinstance(finding, Sample):
        return agent.owed_since is not None and finding.time > agent.owed_since
    return isinstance(finding, TurnEnded)


def _describe(sample: Sample, usd: float | None) -> str:
    counts = f"{text.tokens(sample.context_used)} in, {text.tokens(sample.output)} out"
    model = text.shorten(text.printable(sample.model or "unknown model"), 80)
    return f"{model}: {counts}, {'no price' if usd is None else text.dollars(usd)}"
