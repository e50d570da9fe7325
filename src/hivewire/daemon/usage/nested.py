"""Find the usage of a CLI that an agent runs from its shell, such as `claude -p`.

Such a CLI has none of our hooks. It is noticed in the agent's command or among its processes, and
its requests are then taken from its own logs, by their time and their folder.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import psutil
from msgspec.structs import replace

from hivewire.core.agents.agent import Agent
from hivewire.core.shell.script import Command, Script
from hivewire.core.shell.syntax import Parse, TooComplex
from hivewire.engines.descriptor import Engine
from hivewire.git.projects import project_root
from hivewire.history import batches, running
from hivewire.protocol.effects import Call
from hivewire.protocol.usage import FROM_LOG, Cursor, LogFacts, Sample

LAG_SECONDS = 2  # for which its logs are still read after it was last seen
LOOKED_AT = 3000  # characters of a command


@dataclass
class Run:
    """The time in which one agent has had a CLI of one engine running."""

    engine: str
    since: float
    last_seen: float
    folders: set[str]
    env: dict[str, str] | None = None
    pids: set[int] = field(default_factory=set)
    has_rival: bool = False  # another copy, whose sessions no hook names, has run meanwhile
    cursors: dict[str, Cursor] = field(default_factory=dict)
    began: dict[str | None, float] = field(default_factory=dict)  # by session


@cache
def _a_program() -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(map(re.escape, running.by_program()))})\b")


def _clis_in(call: Call) -> Iterator[tuple[Engine, Command]]:
    for line in call.lines:
        if _a_program().search(line, 0, LOOKED_AT):
            script = Script(Parse())
            with suppress(TooComplex):
                script.add_line(line[:LOOKED_AT], call.folder)
            for command in script.commands:
                if command.given and (engine := running.by_program().get(command.given.program)):
                    yield engine, command


def keeps_no_log(call: Call) -> bool:
    """Whether the call runs a CLI in a mode that leaves no trace of its usage."""
    return any(
        engine.history and engine.history.off_flag in command.simple.words and not command.guessed
        for engine, command in _clis_in(call)
    )


class Nested:
    def __init__(self, socket: str) -> None:
        self._socket = socket
        self.runs: dict[str, dict[str, Run]] = {}  # by agent and engine
        self._rival_seen: dict[str, float] = {}  # by engine

    def note_call(self, agent: Agent, call: Call, folder: str | None, now: float) -> None:
        for engine, command in _clis_in(call) if agent.process else ():
            place = os.path.join(
                folder or agent.cwd or "/", os.path.expanduser(command.simple.folder)
            )
            self._run_of(agent, engine.name, now).folders.add(os.path.normpath(place))

    def note_processes(self, agents: list[Agent], clis: list[running.Cli], now: float) -> None:
        by_name = {agent.agent_id: agent for agent in agents}
        by_pid = {agent.process.pid: agent for agent in agents if agent.process}
        for cli in clis:
            # Its variables still tell whose it is once it has left the agent's tree of processes.
            named = cli.env.get("AGENT_ID", "") if cli.env.get("HIVE_SOCK") == self._socket else ""
            owners = (by_pid[pid] for pid in (cli.pid, *cli.ancestors) if pid in by_pid)
            if not (agent := next(owners, None) or by_name.get(named)):
                if cli.shares_our_home:
                    self._rival_seen[cli.engine] = now
                continue
            known = self.runs.get(agent.agent_id, {}).get(cli.engine)
            if (known and cli.pid in known.pids) or 0 < agent.turn.started < cli.started:
                run = self._run_of(agent, cli.engine, cli.started)
                run.env, run.last_seen = cli.env, now
                run.pids.add(cli.pid)
                run.folders.add(cli.folder)

    def _run_of(self, agent: Agent, engine: str, since: float) -> Run:
        runs = self.runs.setdefault(agent.agent_id, {})
        run = runs.setdefault(engine, Run(engine, since, since, set(), _places_of(agent)))
        run.last_seen = max(run.last_seen, since)
        return run

    def end(self, agent: Agent) -> None:
        """The agent has exited, so its logs are read once more."""
        for run in self.runs.get(agent.agent_id, {}).values():
            run.last_seen = 0

    def take_runs(self, agent: Agent, now: float) -> list[Run]:
        """Those whose logs are to be read now, which may be for the last time."""
        runs = self.runs.pop(agent.agent_id, {})
        for run in runs.values():
            run.has_rival = self._rival_seen.get(run.engine, 0) > run.since - LAG_SECONDS
            if agent.in_turn and agent.turn.open_calls and not run.pids:
                run.last_seen = now  # the command may not have come to it yet
            if now - run.last_seen < LAG_SECONDS:
                self.runs.setdefault(agent.agent_id, {})[run.engine] = run
        return list(runs.values())


def _places_of(agent: Agent) -> dict[str, str] | None:
    with suppress(psutil.Error, OSError):
        if agent.process:
            return running.places_in(psutil.Process(agent.process.pid).environ())
    return None


def unread(run: Run, project: str | None, taken: set[str]) -> Iterator[list[Sample]]:
    """It blocks. `taken` has the sessions of all agents."""

    @cache
    def is_its_place(folder: str | None) -> bool:
        return folder is not None and (folder in run.folders or project_root(folder) == project)

    def is_its(sample: Sample) -> bool:
        began = run.began.setdefault(sample.session_id, sample.time)
        # Beside a rival, a session that was begun earlier is more likely the rival's.
        is_new = (began if run.has_rival else sample.time) >= run.since
        return is_new and sample.session_id not in taken and is_its_place(sample.folder)

    for log in running.logs_changed_since(run.engine, run.env or {}, project or "/", run.since):
        if any(session in log.path for session in taken):
            continue
        with suppress(OSError):
            cursor = run.cursors.get(log.path) or Cursor(facts=LogFacts(read_until=run.since))
            for part in batches.parts_of(log, cursor):
                run.cursors[log.path] = part.cursor
                own = filter(is_its, part.samples)
                if samples := [replace(s, moves_gauge=False, source=FROM_LOG) for s in own]:
                    yield samples
