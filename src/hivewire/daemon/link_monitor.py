"""Compare the tool calls in each gated CLI's own records with those that were reported to us."""

import asyncio
import re
import sqlite3
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from pathlib import Path

from hivewire import engines
from hivewire.core import links
from hivewire.core.agent import Agent, Launch
from hivewire.daemon import suspending
from hivewire.daemon.hub import Hub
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
    def __init__(self, hub: Hub) -> None:
        self._hub, self._started, self._looked = hub, time.time(), 0.0
        self._watches: dict[str, _Watch] = {}  # by launch
        self._looking: asyncio.Task[None] | None = None
        self.reports: defaultdict[str, deque[links.Reported]] = defaultdict(links.new_reports)

    def listening(self) -> None:
        """Calls from before now may have been reported to another daemon, or to none."""
        self._started = time.time()

    def note_call(self, agent: Agent, call_id: str | None, call: Call, now: float) -> None:
        if launch := agent.launch:
            words = re.findall(r"[A-Za-z][\w.-]+", " ".join(call.lines)[:400])
            self.reports[launch.id].append(links.Reported(now, call_id, frozenset(words)))
            launch.excused = False

    def review(self) -> None:
        if time.monotonic() - self._looked > LOOK_SECONDS and (
            not self._looking or self._looking.done()
        ):
            self._looked = time.monotonic()
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        hive, now = self._hub.hive, time.time()
        launched = [(agent, agent.launch) for agent in hive.present() if agent.launch]
        for by_launch in (self._watches, self.reports):
            for gone in by_launch.keys() - {launch.id for _, launch in launched}:
                del by_launch[gone]
        for agent, launch in launched:
            engine = engines.of(agent.engine)
            if engine.recorded_calls and launch.engine_home and links.needs_proof(hive, agent, now):
                watch = self._watch(agent, launch, engine, launch.engine_home)
                steps = await asyncio.to_thread(_read, engine, watch.records)
                if agent.launch is launch and self._is_proven(agent, launch, watch, steps):
                    suspending.suspend(self._hub, agent, links.OFF_THE_WIRE)

    def _watch(self, agent: Agent, launch: Launch, engine: Engine, home: str) -> _Watch:
        if launch.id not in self._watches:
            where = Records(
                Path(home), Path(agent.cwd or "/"), agent.launched, launch.pid, engine.programs
            )
            self._watches[launch.id] = _Watch(where)
        records = self._watches[launch.id].records
        records.cli_pid, records.session_id = launch.cli_pid, agent.session_id
        records.transcripts = list(agent.transcripts)
        if not launch.cli_pid:
            others = [each for each in self._hub.hive.agents.values() if each is not agent]
            records.others_sessions |= {each.session_id for each in others if each.session_id}
            records.accounted_for = {
                each.launch.pid for each in others if each.launch and each.launch.cli_pid
            }
        return self._watches[launch.id]

    def _is_proven(
        self, agent: Agent, launch: Launch, watch: _Watch, steps: list[Asked | Ran]
    ) -> bool:
        now, since = time.monotonic(), max(self._started, agent.launched)
        for step in steps:
            if isinstance(step, Ran):
                watch.suspects += [
                    (now, asked) for asked in [watch.asked.pop(step.id, None)] if asked
                ]
            elif step.time > since:
                watch.asked.setdefault(step.id, step)
                # A hook comes before any prompt. If none ever has, the call need not end first.
                watch.suspects += [(now, step)] * (not launch.spoke and not launch.cli_pid)
        watch.asked = dict(list(watch.asked.items())[-MAX_ASKED:])
        reports = self.reports[launch.id]
        watch.suspects = [
            (found, asked)
            for found, asked in watch.suspects[-MAX_ASKED:]
            if links.is_unreported(reports, asked.id, asked.tool, asked.time)
        ]
        proven = any(now - found > GRACE_SECONDS for found, _ in watch.suspects)
        if proven:
            watch.suspects = []
        return proven and links.needs_proof(self._hub.hive, agent, time.time())


def _read(engine: Engine, records: Records) -> list[Asked | Ran]:
    """A record of a shape that we do not know proves nothing."""
    steps: list[Asked | Ran] = []
    try:
        steps.extend(engine.recorded_calls(records) if engine.recorded_calls else ())
    except (OSError, sqlite3.Error, ValueError, LookupError, TypeError, AttributeError):
        return steps
    return steps
