"""Notice a dialog that holds up a spawned CLI's start. No hook tells of one, so its screen must."""

import asyncio
import re
import time
from typing import NamedTuple

from hivewire import engines
from hivewire.core import approvals
from hivewire.core.agents import states
from hivewire.core.agents.agent import Agent
from hivewire.daemon.runtime import Runtime
from hivewire.engines.screens import plain_text
from hivewire.platform.tmux import Pane, Tmux
from hivewire.protocol.events import State

LOOK_SECONDS = 1.0
DIALOG_SECONDS = 2.0  # for which a screen that asks something must stand still
STUCK_SECONDS = 30.0  # and any other that is not the prompt
_ASKS = re.compile(
    r"(?im)\?\W*$|\(y(es)?[/)]|^\W*1\. |enter to (confirm|continue|select)|press \w+ to"
)


class _Sight(NamedTuple):
    words: str
    since: float
    prompt_seen: float = 0


class StartUps:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._tmux = runtime, Tmux(runtime.paths)
        self._sights: dict[str, _Sight] = {}  # by tmux session
        self._looking: asyncio.Task[None] | None = None

    def review(self) -> None:
        """A chore."""
        starting = [agent for agent in self._runtime.hive.present() if _is_starting(agent)]
        if starting and (not self._looking or self._looking.done()):
            self._looking = asyncio.create_task(self._look(starting))

    async def _look(self, agents: list[Agent]) -> None:
        sights = {}
        with self._runtime.failing_alone("looking for start-up dialogs"):
            for agent in agents:
                session = agent.launch.tmux_session or ""
                pane = await asyncio.to_thread(self._tmux.look, session, "-e")
                if pane and agent.launch.tmux_session == session and _is_starting(agent):
                    sights[session] = self._judge(agent, pane, self._sights.get(session))
            self._runtime.commit()
        self._sights = sights
        await asyncio.sleep(LOOK_SECONDS / 2)

    def _judge(self, agent: Agent, pane: Pane, last: _Sight | None) -> _Sight:
        hive, now, screen = self._runtime.hive, time.time(), plain_text(pane.screen)
        words = " ".join(re.findall(r"[^\W\d]{2,}", screen))  # so that no spinner or clock counts
        sight = (
            last
            if last and last.words == words
            else _Sight(words, now, last.prompt_seen if last else 0)
        )
        asks = _ASKS.search(screen)
        if engines.of(agent.engine).prompt.holds("", pane.screen, pane.column, pane.row):
            states.end_interlude(hive, agent, now)
            # Some draw their prompt first, and a dialog over it a moment later.
            agent.launch.is_ready = now - sight.since > 2 * DIALOG_SECONDS
            sight = sight._replace(prompt_seen=now)
        elif 0 < sight.prompt_seen < pane.last_key + 1 and pane.last_key > agent.launch.time + 1:
            states.end_interlude(hive, agent, now)
            agent.launch.is_ready = True  # someone is typing there
        elif words and now - sight.since > (DIALOG_SECONDS if asks else STUCK_SECONDS):
            if states.begin_interlude(hive, agent, State.WAITING, "a dialog at its start", now):
                approvals.show_prompt(hive, agent, now)
        elif not asks and sight is not last:
            states.end_interlude(hive, agent, now)
        return sight


def _is_starting(agent: Agent) -> bool:
    """Only a CLI whose prompt we know: any other could be at it."""
    launch = agent.launch
    is_known = engines.of(agent.engine).release
    return bool(launch.tmux_session and agent.process and is_known and not launch.is_ready)
