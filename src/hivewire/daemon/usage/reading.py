"""Take in the usage that no event brings: that in an agent's logs, and in those of CLIs it runs."""

import asyncio
import os
import time
from collections.abc import Iterable
from functools import partial
from weakref import WeakValueDictionary

from hivewire import engines
from hivewire.core.agents.agent import Agent
from hivewire.core.spending import metering
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.usage import nested, transcripts
from hivewire.daemon.usage.recording import Usage
from hivewire.protocol.usage import Finding, OnSubscription, Sample, TurnEnded

USAGE_SECONDS = 2  # for which a capped agent's hook waits for its CLI to write its usage
SURE_USAGE_SECONDS = 30  # and where it is certain that some is on its way
BACKGROUND_READERS = 2  # the other threads stay free for hooks


class LogReader:
    def __init__(self, runtime: Runtime, usage: Usage) -> None:
        self._runtime, self._usage = runtime, usage
        self.nested = nested.Nested(str(runtime.paths.socket))
        self._locks = WeakValueDictionary[str, asyncio.Lock]()  # by agent
        self._in_background = asyncio.Semaphore(BACKGROUND_READERS)
        self._readers: dict[str, asyncio.Task[None]] = {}
        self._behind: set[str] = set()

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
        await self.read(agent)
        meter = agent.launch.meter
        while meter.newest_request < meter.earlier_go_ahead and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
            await self.read(agent)

    async def await_last_request(self, agent: Agent) -> None:
        """For a CLI that `announces_requests`. Its log can trail by seconds on a busy disk."""
        deadline, meter = time.monotonic() + SURE_USAGE_SECONDS, agent.launch.meter
        while meter.newest_request < meter.last_go_ahead and time.monotonic() < deadline:
            has_log = any(map(os.path.exists, agent.launch.transcripts))
            if not (self._is_current(agent) and (has_log or _may_yet_write(agent))):
                return
            await asyncio.sleep(0.02)
            await self.read(agent)

    async def await_what_is_owed(self, agent: Agent) -> None:
        """Until its usage has come, or has been given up on."""
        deadline = time.monotonic() + metering.GRACE_SECONDS + 0.5
        await self.read(agent)
        while agent.launch.meter.owed_since and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
            await self.read(agent)

    def read_soon(self, agents: Iterable[Agent]) -> None:
        """Each in a task of its own, so that one agent's files hold up no other's."""
        for agent in agents:
            launch, name = agent.launch, agent.agent_id
            has_logs = launch.transcripts or launch.subagent_transcripts or name in self.nested.runs
            if has_logs or launch.meter.owed_since:
                self._behind.add(name)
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
                    await self.read(agent)
        del self._readers[agent.agent_id]

    async def read(self, agent: Agent) -> None:
        async with self._locks.setdefault(agent.agent_id, asyncio.Lock()):
            was_overdue = metering.is_overdue(agent, time.time())
            await self._read_own(agent)
            await self._read_nested(agent)
            if was_overdue and agent.launch.meter.owed_since and self._is_current(agent):
                await self._usage.record_unknown_turn(agent)

    def _is_current(self, agent: Agent) -> bool:
        runtime = self._runtime
        return not runtime.stopping.is_set() and runtime.hive.agents.get(agent.agent_id) is agent

    async def _read_own(self, agent: Agent) -> None:
        runtime, name, launch = self._runtime, agent.agent_id, agent.launch
        if not (source := engines.of(agent.engine).transcripts):
            return
        cursors, rows = runtime.store.cursors.of(name), 0
        unread = transcripts.unread(
            source, launch.transcripts, launch.subagent_transcripts, cursors
        )
        while (read := await asyncio.to_thread(next, unread, None)) and self._is_current(agent):
            path, cursor, findings = read
            # A resumed or forked session starts with history that was paid for before.
            fresh = [f for f in findings if isinstance(f, OnSubscription) or f.time >= launch.time]
            if launch.link == "bridge":
                fresh = [finding for finding in fresh if _is_news_beside_bridge(agent, finding)]
            move = partial(runtime.store.cursors.move, name, path, cursor)
            if not await self._usage.record(agent, fresh, also=move):
                return
            if (rows := rows + len(fresh)) > transcripts.MAX_FINDINGS:
                await runtime.give_way()

    async def _read_nested(self, agent: Agent) -> None:
        runtime, name = self._runtime, agent.agent_id
        for run in self.nested.take_runs(agent, time.time()):
            taken = {
                each.session.id for each in (agent, *runtime.hive.present()) if each.session.id
            }
            unread = nested.unread(run, agent.project, taken)
            while (samples := await asyncio.to_thread(next, unread, None)) and self._is_current(
                agent
            ):
                own = [each for each in samples if not runtime.store.ledger.is_anothers(name, each)]
                if not await self._usage.record(agent, list(own)):
                    run.cursors.clear()
                    return


def _has_caught_up(agent: Agent, with_time: float) -> bool:
    try:
        return os.path.getmtime(agent.launch.transcripts[-1]) >= with_time
    except (OSError, IndexError):  # it has yet to write one, or never will
        return not _may_yet_write(agent)


def _may_yet_write(agent: Agent) -> bool:
    return time.time() - agent.turn.started <= USAGE_SECONDS


def _is_news_beside_bridge(agent: Agent, finding: Finding) -> bool:
    """The bridge counts each request, unless a turn has begun that it has seen nothing of."""
    if isinstance(finding, Sample):
        since = agent.launch.unreported_since
        return since is not None and finding.time > since
    return isinstance(finding, TurnEnded)
