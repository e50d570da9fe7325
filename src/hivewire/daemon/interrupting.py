"""End an agent's running tool and its turn now, by whatever means its engine and terminal allow.

From the start, its hooks are answered with the end of the turn. The rest makes that come sooner:
our plugin, or the CLI's own key where we can press it; else ending the tool's processes; else
Ctrl-C's signal.
"""

import asyncio
import os
import re
import signal
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from hivewire import engines
from hivewire.background.tmux import Tmux, press_in_own_tmux
from hivewire.core import links
from hivewire.core.agent import Agent, Launch
from hivewire.daemon import ending, suspending
from hivewire.daemon.hub import Hub
from hivewire.engines.descriptor import INTERRUPT_FILE
from hivewire.protocol import processes
from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import write_private
from hivewire.protocol.system import WINDOWS

TOOL_GRACE = 1.0
HOOK_SECONDS = 1.5  # for the end of a tool to reach a hook, which then ends the turn
CLI_SECONDS = 4.0  # for a key or a signal to take effect
INTERRUPT_AT = 2  # refusals of a stopped agent's calls
SUSPEND_AT = 10


async def interrupt(hub: Hub, agent: Agent, reports: Sequence[links.Reported]) -> bool:
    """Returns whether a tool's process was ended. The agent's state tells of the turn."""
    if not (launch := agent.launch):
        return False
    open_calls = list(reports)[-len(agent.turn.open_calls) :] if agent.turn.open_calls else []
    tools = await asyncio.to_thread(_tool_processes, launch, open_calls)
    asked = await _ask_cli(hub, agent, launch)
    if asked:
        await _outwait_turn(hub, agent, launch, HOOK_SECONDS)
    await ending.end_processes(tools, TOOL_GRACE)
    if (tools or agent.is_held) and agent.can.end_turn:
        await _outwait_turn(hub, agent, launch, HOOK_SECONDS)
    if asked or (agent.in_turn and _send_ctrl_c(agent, launch)):
        await _outwait_turn(hub, agent, launch, CLI_SECONDS)
    return bool(tools)


async def after_refusal(hub: Hub, agent: Agent) -> None:
    """For a stopped agent that keeps asking. The refusal waits, so that no request follows."""
    refusals, launch = agent.turn.stop_refusals, agent.launch
    if not launch or refusals < INTERRUPT_AT or launch.suspended:
        return
    if refusals >= SUSPEND_AT:
        suspending.suspend(hub, agent, links.KEPT_ASKING)
    elif refusals % (2 * INTERRUPT_AT) == INTERRUPT_AT and (  # parallel calls must not press twice
        await _ask_cli(hub, agent, launch) or _send_ctrl_c(agent, launch)
    ):
        await _outwait_turn(hub, agent, launch, HOOK_SECONDS)


async def _outwait_turn(hub: Hub, agent: Agent, launch: Launch, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while agent.in_turn and processes.lives(*launch.process) and time.monotonic() < deadline:
        await hub.news(0.1)


async def _ask_cli(hub: Hub, agent: Agent, launch: Launch) -> bool:
    engine = engines.of(agent.engine)
    if engine.plugin_interrupts and agent.link == "hooks":
        write_private(hub.paths.agent(agent.agent_id) / INTERRUPT_FILE, b"")
        return True
    if not ((keys := engine.interrupt_keys) and processes.reads_keys(launch.pid)):
        return False
    with suppress(HiveError, psutil.Error):
        if agent.tmux_session:
            return await asyncio.to_thread(Tmux(hub.paths).press, agent.tmux_session, keys)
        return await asyncio.to_thread(press_in_own_tmux, launch.pid, keys)
    return False


def _send_ctrl_c(agent: Agent, launch: Launch) -> bool:
    """Not to a full-screen CLI, or to a program that we do not know: they would quit."""
    if WINDOWS or not engines.of(agent.engine).release or processes.reads_keys(launch.pid):
        return False
    with suppress(psutil.Error):
        cli = launch.cli_pid or launch.pid
        if processes.lives(*launch.process) and (
            cli == launch.pid or processes.descends_from(cli, launch.pid)
        ):
            psutil.Process(cli).send_signal(signal.SIGINT)
            return True
    return False


def _tool_processes(launch: Launch, calls: list[links.Reported]) -> list[psutil.Process]:
    """A CLI gives each command a session of its own, as some do each hook. Ending a hook would
    let its call run, so a process must also bear a word of the command."""
    found, words = [], {word for call in calls for word in call.words}
    with suppress(psutil.Error):
        for process in psutil.Process(launch.pid).children(recursive=True) if words else ():
            with suppress(psutil.Error, OSError):
                line = " ".join(process.cmdline())
                if (
                    (WINDOWS or os.getsid(process.pid) == process.pid)
                    and processes.start_time(process) > calls[0].time - 0.05
                    and not re.search(r"shim.hook\.py|waiter\.py", line)
                    and any(word in line for word in words)
                ):
                    found.append(process)
    return found
