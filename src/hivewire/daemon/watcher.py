"""Look at what hooks do not report: processes, the engines' second signals, transcripts."""

import asyncio
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from hivewire import engines
from hivewire.background.tmux import Tmux
from hivewire.core import approvals, links, silence
from hivewire.core.agent import Agent
from hivewire.daemon import ending, suspending
from hivewire.daemon.hub import Hub
from hivewire.daemon.link_monitor import LinkMonitor
from hivewire.daemon.usage import Usage
from hivewire.protocol.errors import HiveError
from hivewire.protocol.events import State
from hivewire.protocol.processes import lives, started_a_tool
from hivewire.protocol.project import branch_name

BUSY_INTERVAL = 0.5
IDLE_INTERVAL = 1.0
TRANSCRIPT_LAG = 5.0  # a CLI writes its transcript a little after its hooks


class Watcher:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.usage, self.links = Usage(hub), LinkMonitor(hub)
        self._behind = {agent.agent_id for agent in hub.hive.present()}

    def interval(self) -> float:
        busy = any(agent.state is not State.IDLE for agent in self._hub.hive.present())
        return BUSY_INTERVAL if busy else IDLE_INTERVAL

    async def look_around(self) -> None:
        """Also called before answering the operator, so that a finished run is already counted."""
        hive = self._hub.hive
        ended = [(a, a.launch) for a in hive.present() if a.launch and not lives(*a.launch.process)]
        await asyncio.gather(*(ending.end_bridge(agent) for agent, _ in ended if agent.bridge))
        for agent, launch in ended:
            lost = await asyncio.to_thread(self._was_lost, agent)
            if agent.launch is launch:  # or someone else has seen to it meanwhile
                agent.lost = lost and not launch.doomed
                self._hub.dismiss_waiter(agent.agent_id)
                silence.process_ended(hive, agent, time.time())
                self._behind.add(agent.agent_id)
        self._hub.keep_up(time.time())
        branch_of = cache(lambda cwd: branch_name(Path(cwd)))
        for agent in hive.present():
            if agent.cwd and agent.branch != (branch := branch_of(agent.cwd)):
                agent.branch = branch
                hive.touch(agent)
            self._look_at(agent, time.time())
        suspending.review(self._hub)
        self._hub.commit()
        await self.usage.catch_up()
        for name in list(self._behind):
            if name in hive.agents:
                await self.usage.read_transcripts(hive.agents[name])
            self._behind.discard(name)

    def _was_lost(self, agent: Agent) -> bool:
        """As opposed to having quit. A shutdown sends signals, and takes tmux with it."""
        if not agent.tmux_session:
            return agent.launched < psutil.boot_time()
        status = None
        with suppress(HiveError):
            tmux = Tmux(self._hub.paths)
            for _ in range(20):  # it has no status while its last threads are ending
                if (status := tmux.reap(agent.tmux_session)) is not None:
                    break
                if not ((pane := tmux.look(agent.tmux_session)) and psutil.pid_exists(pane.pid)):
                    status = tmux.reap(agent.tmux_session)
                    break
        return status is None or status > 128

    def _look_at(self, agent: Agent, now: float) -> None:
        launch, seen = agent.launch, None
        active = agent.state is not State.IDLE or now - agent.since < TRANSCRIPT_LAG
        if agent.bridge and not lives(*agent.bridge):
            agent.bridge = None
            self._hub.hive.touch(agent)
        hive, engine = self._hub.hive, engines.of(agent.engine)
        if launch and (agent.state is not State.IDLE or not launch.spoke):
            cli = launch.cli_pid or launch.pid
            if engine.second_signal and launch.engine_home:
                seen = engine.second_signal(Path(launch.engine_home), cli)
            elif agent.state is State.WAITING and started_a_tool(cli, agent.since):
                seen = State.WORKING  # no hook says that a dialog has been answered
            if not launch.spoke and (seen is State.WORKING or _runs_tools(agent, launch.pid, now)):
                links.saw_work(agent, now)
        if agent.state is not State.IDLE and not (launch and launch.suspended):
            silence.observe(hive, agent, seen, now)
        silence.review_interruption(hive, agent, now)
        links.review(hive, agent, now)
        approvals.expire(hive, agent, now)
        if active and agent.transcripts:
            self._behind.add(agent.agent_id)


def _runs_tools(agent: Agent, pid: int, now: float) -> bool:
    """What a CLI starts in its first moments is its own machinery."""
    late = agent.launched + silence.SILENT_START
    return now > late and started_a_tool(pid, late, recursive=True)
