"""Compare the tool calls in each gated CLI's own records with those that were reported to us."""

import asyncio
import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from pathlib import Path

from hivewire import engines
from hivewire.core.agents import links
from hivewire.core.agents.agent import Agent, Process
from hivewire.daemon.agents import suspending
from hivewire.daemon.runtime import Runtime
from hivewire.engines.descriptor import Engine
from hivewire.engines.records import Asked, Ran, Records
from hivewire.protocol.effects import Call

LOOK_SECONDS = 0.9
GRACE_SECONDS = 0.8  # for a report that lies in the socket, as after the daemon was frozen
MAX_ASKED = 256


@dataclass
class _Watch:
    records: Records
    asked: dict[str, Asked] = field(default_factory=dict)
    suspects: list[tuple[float, Asked]] = field(default_factory=list)  # and when each was found


class LinkMonitor:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._started, self._looked = runtime, time.time(), 0.0
        self._watches: dict[str, _Watch] = {}  # by launch
        self._looking: asyncio.Task[None] | None = None
        self.reports: defaultdict[str, deque[links.Reported]] = defaultdict(links.new_reports)

    def listening(self) -> None:
        """Calls from before now may have been reported to another daemon, or to none."""
        self._started = time.time()

    def note_call(self, agent: Agent, call_id: str | None, call: Call, now: float) -> None:
        if process := agent.process:
            words = re.findall(r"[A-Za-z][\w.-]+", " ".join(call.lines)[:400])
            self.reports[process.launch_id].append(links.Reported(now, call_id, frozenset(words)))
            process.excused = False

    def review(self) -> None:
        if time.monotonic() - self._looked > LOOK_SECONDS and (
            not self._looking or self._looking.done()
        ):
            self._looked = time.monotonic()
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        hive, now = self._runtime.hive, time.time()
        launched = [(agent, agent.process) for agent in hive.present() if agent.process]
        for by_launch in (self._watches, self.reports):
            for gone in by_launch.keys() - {process.launch_id for _, process in launched}:
                del by_launch[gone]
        for agent, process in launched:
            engine = engines.of(agent.engine)
            if (
                engine.recorded_calls
                and process.engine_home
                and links.needs_proof(hive, agent, now)
            ):
                watch = self._watch(agent, process, engine, process.engine_home)
                steps = await asyncio.to_thread(_read, engine, watch.records)
                if agent.process is process and self._is_proven(agent, process, watch, steps):
                    suspending.suspend(self._runtime, agent, links.OFF_THE_WIRE)

    def _watch(self, agent: Agent, process: Process, engine: Engine, home: str) -> _Watch:
        if process.launch_id not in self._watches:
            where = Records(
                Path(home), Path(agent.cwd or "/"), agent.launch.time, process.pid, engine.programs
            )
            self._watches[process.launch_id] = _Watch(where)
        records = self._watches[process.launch_id].records
        records.cli_pid, records.session_id = process.cli_pid, agent.session.id
        records.transcripts = list(agent.launch.transcripts)
        if not process.cli_pid:
            others = [each for each in self._runtime.hive.agents.values() if each is not agent]
            records.others_sessions |= {each.session.id for each in others if each.session.id}
            records.accounted_for = {
                each.process.pid for each in others if each.process and each.process.cli_pid
            }
        return self._watches[process.launch_id]

    def _is_proven(
        self, agent: Agent, process: Process, watch: _Watch, steps: list[Asked | Ran]
    ) -> bool:
        now, since = time.monotonic(), max(self._started, agent.launch.time)
        for step in steps:
            if isinstance(step, Ran):
                watch.suspects += [
                    (now, asked) for asked in [watch.asked.pop(step.id, None)] if asked
                ]
            elif step.time > since:
                watch.asked.setdefault(step.id, step)
                # A hook comes before any prompt. If none ever has, the call need not end first.
                watch.suspects += [(now, step)] * (not process.has_reported and not process.cli_pid)
        watch.asked = dict(list(watch.asked.items())[-MAX_ASKED:])
        reports = self.reports[process.launch_id]
        watch.suspects = [
            (found, asked)
            for found, asked in watch.suspects[-MAX_ASKED:]
            if links.is_unreported(reports, asked.id, asked.tool, asked.time)
        ]
        proven = any(now - found > GRACE_SECONDS for found, _ in watch.suspects)
        if proven:
            watch.suspects = []
        return proven and links.needs_proof(self._runtime.hive, agent, time.time())


def _read(engine: Engine, records: Records) -> list[Asked | Ran]:
    """A record of a shape that we do not know proves nothing."""
    steps: list[Asked | Ran] = []
    try:
        steps.extend(engine.recorded_calls(records) if engine.recorded_calls else ())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return steps
    return steps
