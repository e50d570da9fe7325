"""Look at what hooks do not report: processes, the engines' second signals, transcripts."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from hivewire import engines
from hivewire.core import approvals
from hivewire.core.agents import inference, links
from hivewire.core.agents.agent import Agent, Process
from hivewire.core.journal import Entry, EntryKind
from hivewire.core.spending import budgets
from hivewire.daemon.agents import ending, suspending
from hivewire.daemon.agents.link_monitor import LinkMonitor
from hivewire.daemon.agents.outsiders import Outsiders
from hivewire.daemon.agents.start_ups import StartUps
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.team.syncing import TeamLink
from hivewire.daemon.usage.importing import Importer
from hivewire.daemon.usage.reading import LogReader
from hivewire.daemon.usage.recording import Usage
from hivewire.daemon.usage.repricing import Repricer
from hivewire.daemon.work.answers import Answers
from hivewire.daemon.work.repository_rules import RepositoryRules
from hivewire.daemon.work.surveys import Surveys
from hivewire.errors import HiveError
from hivewire.git.projects import branch_name
from hivewire.history.running import Scanner
from hivewire.platform.paths import write_private
from hivewire.platform.processes import lives, started_a_tool
from hivewire.platform.tmux import Tmux
from hivewire.protocol.events import State
from hivewire.shim import residents

BUSY_INTERVAL = 0.5
IDLE_INTERVAL = 1.0
TRANSCRIPT_LAG = 5.0  # a CLI writes its transcript a little after its hooks
READING_SECONDS = 10  # for which the operator's command waits for transcripts to be read
AGENTS_AT_ONCE = 25  # after which hooks get their turn
REPRICING_SECONDS = 1
ANSWER_SECONDS = 0.3


class Watcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._tmux = runtime, Tmux(runtime.paths)
        self.usage, self.links = Usage(runtime), LinkMonitor(runtime)
        self.logs, self.history = LogReader(runtime, self.usage), Importer(runtime)
        self.repricer, self._scanner = Repricer(runtime), Scanner()
        self._rounds = 0
        self._without_resident: set[str] = set()  # launches, at the last look
        self.team = TeamLink(runtime)
        self.outsiders = Outsiders(self._scanner)
        self.answers, self.surveys = Answers(runtime), Surveys(runtime)
        self.repository_rules, self.start_ups = RepositoryRules(runtime), StartUps(runtime)
        self.logs.read_soon(runtime.hive.present())

    def interval(self) -> float:
        busy = any(agent.state is not State.IDLE for agent in self._runtime.hive.present())
        return BUSY_INTERVAL if busy else IDLE_INTERVAL

    async def look_around(self, waiting: bool = False) -> None:
        """The operator's commands wait for all of it, so that a finished run is already counted."""
        runtime = self._runtime
        with runtime.failing_alone("looking for agents that have exited"):
            await self.notice_exits()
        with runtime.failing_alone("keeping up with the settings and the day"):
            runtime.keep_up(time.time())
        with runtime.failing_alone("keeping up with the repositories' rules"):
            await self.repository_rules.review()
        branch_of = cache(branch_name)
        for number, agent in enumerate(runtime.hive.present(), start=1):
            if not (waiting or number % AGENTS_AT_ONCE):
                await asyncio.sleep(0)
            with runtime.failing_alone(f"looking at {agent.agent_id}"):
                if agent.present and runtime.hive.agents.get(agent.agent_id) is agent:
                    budgets.review(
                        runtime.hive, agent, time.time()
                    )  # a quota's window may have reset
                    self._look_at(agent, branch_of, time.time())
        with runtime.failing_alone("suspending agents"):
            suspending.review(runtime)
        runtime.commit()
        with runtime.failing_alone("taking in costs that waited"):
            await self.usage.catch_up()
        await self.repricer.finish(REPRICING_SECONDS * waiting)
        if waiting:
            await self.logs.all_read(READING_SECONDS)
        self.surveys.review()
        await self.answers.all_known(ANSWER_SECONDS * waiting)

    async def outcome_known(self, agent: Agent, seconds: float) -> None:
        """Its last answer, and the size of its change."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await asyncio.gather(
                    self.answers.known(agent), self.surveys.measure_if_stale(agent)
                )

    def look_for_unreported_tools(self) -> None:
        """Of one silent agent at a time, since that takes a look at every process. What a CLI
        starts in its first moments is its own machinery."""
        now, agents = time.time(), self._runtime.hive.present()
        silent = [(a, a.process) for a in agents if a.process and not a.process.has_reported]
        self._rounds += 1
        for agent, process in silent[self._rounds % (len(silent) or 1) :][:1]:
            late = agent.launch.time + inference.SILENT_START
            if now > late and started_a_tool(process.pid, late, recursive=True):
                links.saw_work(agent, now)

    async def look_for_nested_clis(self) -> None:
        launched = [agent for agent in self._runtime.hive.present() if agent.process]
        if self.logs.nested.runs or any(agent.in_turn for agent in launched):
            clis = await asyncio.to_thread(self._scanner.scan)
            self.logs.nested.note_processes(launched, clis, time.time())

    async def mend_tmux_socket(self) -> None:
        """It may lie in /tmp, which systems clean."""
        if not self._tmux.has_socket():
            spawned = (a.process for a in self._runtime.hive.present() if a.launch.tmux_session)
            if process := next((p for p in spawned if p and lives(*p.identity)), None):
                self._runtime.paths.create()
                await asyncio.to_thread(self._tmux.remake_socket, process.pid)

    async def notice_exits(self) -> None:
        await self.mend_tmux_socket()
        present = self._runtime.hive.present()
        ended = [(a, a.process) for a in present if a.process and not lives(*a.process.identity)]
        await asyncio.gather(*(ending.end_bridge(a) for a, _ in ended if a.launch.bridge))
        for agent, process in ended:
            lost = await asyncio.to_thread(self._was_lost, agent)
            if agent.process is process:  # or someone else has seen to it meanwhile
                agent.launch.lost = lost and not process.being_killed
                self.note_exit(agent)

    def note_exit(self, agent: Agent) -> None:
        runtime = self._runtime
        runtime.dismiss_waiter(agent.agent_id)
        inference.process_ended(runtime.hive, agent, time.time())
        self.logs.read_soon([agent])
        self.logs.nested.end(agent)
        for name in engines.of(agent.engine).files_named_at_exit:
            if (path := runtime.paths.agent(agent.agent_id) / name).exists():
                with suppress(OSError):
                    write_private(path, b"{}")

    def _was_lost(self, agent: Agent) -> bool:
        """As opposed to having quit. A shutdown sends signals, and takes tmux with it."""
        if not (session := agent.launch.tmux_session):
            return agent.launch.time < psutil.boot_time()
        status, tmux = None, self._tmux
        with suppress(HiveError):
            for _ in range(20):  # it has no status while its last threads are ending
                if (status := tmux.reap(session)) is not None:
                    break
                if not ((pane := tmux.look(session)) and psutil.pid_exists(pane.pid)):
                    status = tmux.reap(session)
                    break
        return status is None or status > 128

    def _look_at(self, agent: Agent, branch_of: Callable[[str], str | None], now: float) -> None:
        hive, engine, launch = self._runtime.hive, engines.of(agent.engine), agent.launch
        process, seen = agent.process, None
        has_more = launch.meter.owed_since or agent.agent_id in self.logs.nested.runs
        if agent.state is not State.IDLE or now - agent.since < TRANSCRIPT_LAG or has_more:
            self.logs.read_soon([agent])
        if agent.cwd and agent.branch != (branch := branch_of(agent.cwd)):
            agent.branch = branch
            hive.touch(agent)
        if launch.bridge and not lives(*launch.bridge):
            launch.bridge = None
            hive.touch(agent)
        if process and (agent.state is not State.IDLE or not process.has_reported):
            cli = process.cli_pid or process.pid
            if engine.second_signal and process.engine_home:
                seen = engine.second_signal(Path(process.engine_home), cli)
            elif agent.state is State.WAITING and started_a_tool(cli, agent.since):
                seen = State.WORKING  # no hook says that a dialog has been answered
            if not process.has_reported and seen is State.WORKING:
                links.saw_work(agent, now)
        if process and engine.has_a_resident and (agent.in_turn or process.has_reported):
            self._keep_resident_up(agent, process, now)
        if agent.state is not State.IDLE and not (process and process.suspended):
            inference.observe(hive, agent, seen, now)
        inference.review_interruption(hive, agent, now)
        links.review(hive, agent, now)
        approvals.expire(hive, agent, now)

    def _keep_resident_up(self, agent: Agent, process: Process, now: float) -> None:
        """Also while it is idle, or the first calls of its next turn would be blocked."""
        paths, launch_id = self._runtime.paths, process.launch_id
        with suppress(OSError):
            if process.being_killed or not residents.keep_up(
                paths, agent.agent_id, launch_id, process.pid
            ):
                self._without_resident.discard(launch_id)
            elif launch_id not in self._without_resident and lives(*process.identity):
                self._without_resident.add(launch_id)
                words = "it had been killed, so calls may have been blocked"
                self._runtime.hive.log(
                    Entry(now, agent.agent_id, EntryKind.RESIDENT_RESTARTED, summary=words)
                )
