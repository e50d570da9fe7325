"""Look at what hooks do not report: processes, the engines' second signals, transcripts."""

import time
from pathlib import Path

from hivewire import engines
from hivewire.core import silence
from hivewire.core.agent import Agent
from hivewire.daemon import processes
from hivewire.daemon.hub import Hub
from hivewire.daemon.usage import Usage
from hivewire.protocol.events import State

BUSY_INTERVAL = 0.5
IDLE_INTERVAL = 1.0
TRANSCRIPT_LAG = 5.0  # a CLI writes its transcript a little after its hooks


class Watcher:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.usage = Usage(hub)
        self._behind = {agent.agent_id for agent in hub.hive.present()}

    def interval(self) -> float:
        busy = any(agent.state is not State.IDLE for agent in self._hub.hive.present())
        return BUSY_INTERVAL if busy else IDLE_INTERVAL

    async def look_around(self) -> None:
        """Also called before answering the operator, so that a finished run is already counted."""
        hive = self._hub.hive
        for agent in hive.present():
            self._look_at(agent, time.time())
        self._hub.commit()
        for name in list(self._behind):
            if name in hive.agents:
                await self.usage.read_transcripts(hive.agents[name])
            self._behind.discard(name)

    def _look_at(self, agent: Agent, now: float) -> None:
        launch, seen = agent.launch, None
        active = agent.state is not State.IDLE or now - agent.since < TRANSCRIPT_LAG
        if launch and processes.birth(launch.pid) != launch.birth:
            silence.process_ended(self._hub.hive, agent, now)
            active = True
        elif agent.state in (State.WORKING, State.WAITING):
            signal = engines.get(agent.engine or engines.GENERIC).second_signal
            if signal and launch and launch.engine_home:
                seen = signal(Path(launch.engine_home), launch.cli_pid or launch.pid)
            silence.observe(self._hub.hive, agent, seen, now)
        if active and agent.transcripts:
            self._behind.add(agent.agent_id)
