"""Start a turn for an idle agent that has mail or a steer. Only one fixed line is ever sent."""

import asyncio
import logging
import os
import shutil
import subprocess
import time
from contextlib import suppress

import psutil

from hivewire import engines
from hivewire.core.agents.agent import Agent, Process, Steer
from hivewire.core.gates import decisions
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.platform import processes
from hivewire.platform.tmux import Tmux
from hivewire.protocol.events import WAKE_LINE

LOOK_SECONDS = 0.4
SETTLE_SECONDS = 0.5  # of idleness; a CLI is still drawing its prompt just after its Stop hook
OPENING_SECONDS = 30
HANDS_OFF_SECONDS = 2  # since someone pressed a key
BACKOFF = (1, 2, 4)  # the wait after each try, in units of `office.wake_seconds`


class Waker:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._tmux = runtime, Tmux(runtime.paths)
        self._rousing: dict[str, asyncio.Task[None]] = {}

    def review(self) -> None:
        hive = self._runtime.hive
        for agent in hive.present():
            name, wanted = agent.agent_id, decisions.wants_waking(hive, agent)
            if over := (name in self._rousing and self._rousing[name].done()):
                del self._rousing[name]
            if agent.launch.waking_failed and (over or not wanted):
                agent.launch.waking_failed = False
                hive.touch(agent)
            if wanted and agent.process and name not in self._rousing:
                rousing = self._rouse(agent, agent.process, agent.awaited_steers[0])
                self._rousing[name] = asyncio.create_task(rousing)

    async def _rouse(self, agent: Agent, process: Process, oldest: Steer) -> None:
        """Until that message is read, or a turn has come between."""
        runtime, turn = self._runtime, agent.turn
        # Or its opening prompt, which carries the message anyway, would come as a second turn.
        while agent.launch.opening == "given" and time.time() - agent.since < OPENING_SECONDS:
            await asyncio.sleep(LOOK_SECONDS)
        unit, waits = runtime.hive.config.office.wake_seconds, list(BACKOFF)
        next_try = time.monotonic()
        overdue = next_try + unit * sum(BACKOFF)
        await asyncio.sleep(min(agent.since + SETTLE_SECONDS - time.time(), SETTLE_SECONDS))
        while (
            agent.process is process
            and agent.turn is turn
            and oldest in agent.steers
            and decisions.wants_waking(runtime.hive, agent)
        ):
            if waits and time.monotonic() >= next_try:
                try:
                    way = await self._try(agent, process, first=len(waits) == len(BACKOFF))
                except (HiveError, OSError, psutil.Error, subprocess.SubprocessError) as error:
                    logging.warning("waking %s: %s", agent.agent_id, type(error).__name__)
                    way = "failed"
                if way:
                    next_try = time.monotonic() + unit * waits.pop(0)
                    runtime.hive.log(
                        Entry(time.time(), agent.agent_id, EntryKind.WAKE_UP, summary=way)
                    )
            if time.monotonic() > overdue and not agent.launch.waking_failed:
                agent.launch.waking_failed = True
                runtime.hive.touch(agent)
                runtime.hive.log(Entry(time.time(), agent.agent_id, EntryKind.NOT_WOKEN))
                words = "has unread messages and could not be woken"
                runtime.hive.notices.append(Notice(agent.agent_id, "mail", words))
            runtime.commit()
            await asyncio.sleep(LOOK_SECONDS)

    async def _try(self, agent: Agent, process: Process, first: bool) -> str | None:
        """How the line was sent, if it could be."""
        if (waiter := self._runtime.waiters.get(agent.agent_id)) and not waiter.done():
            waiter.set_result(True)
            return "by its hook"
        # A queue keeps the line, so a second one would only cost another turn.
        # After Esc it rests until the next prompt, so typing comes first where we can.
        rests = agent.launch.tmux_session and agent.stop_reason not in (None, "done", "error")
        if first and not rests and await asyncio.to_thread(_run_own_command, agent, process):
            return "by its queue"
        return "typed" if await self._type(agent, process) else None

    async def _type(self, agent: Agent, process: Process) -> bool:
        async def prompt_holds(draft: str) -> bool:
            pane = await asyncio.to_thread(self._tmux.look, agent.launch.tmux_session, "-e")
            return bool(
                pane
                and not (pane.dead or pane.scrolled)
                and (pane.pid == process.pid or processes.descends_from(process.pid, pane.pid))
                and abs(time.time() - pane.last_key) > HANDS_OFF_SECONDS
                and not pane.has_unread_keys()
                and engines.of(agent.engine).prompt.holds(draft, pane.screen, pane.column, pane.row)
                and decisions.wants_waking(self._runtime.hive, agent)
            )

        if not agent.launch.tmux_session:
            return False
        if pasted := await prompt_holds(""):
            await asyncio.to_thread(self._tmux.paste, agent.launch.tmux_session, WAKE_LINE)
        entered = False
        for _ in range(10 if pasted else 1):
            await asyncio.sleep(0.2)  # an Enter too soon after a paste can count as a line break
            if await prompt_holds(WAKE_LINE):
                await asyncio.to_thread(self._tmux.press_enter, agent.launch.tmux_session)
                entered = True
            elif entered:
                break
        return pasted or entered


def _run_own_command(agent: Agent, process: Process) -> bool:
    engine, program = engines.of(agent.engine), agent.launch.program or ""
    if not (engine.wake_command and process.interactive and agent.session.id):
        return False
    with suppress(OSError, psutil.Error, subprocess.SubprocessError):
        env = psutil.Process(process.pid).environ()
        found = shutil.which(program, path=env.get("PATH"))
        if found and os.path.basename(program) in engine.programs:
            command = [found, *engine.wake_command(agent.session.id, WAKE_LINE)]
            subprocess.run(
                command, env=env, cwd=agent.cwd, input=b"", capture_output=True, timeout=20
            ).check_returncode()
            return True
    return False
