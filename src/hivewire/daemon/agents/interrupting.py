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
from hivewire.core.agents import links
from hivewire.core.agents.agent import Agent, Process
from hivewire.daemon.agents import ending, suspending
from hivewire.daemon.runtime import Runtime
from hivewire.engines.descriptor import INTERRUPT_FILE
from hivewire.errors import HiveError
from hivewire.platform import processes
from hivewire.platform.paths import write_private
from hivewire.platform.system import WINDOWS
from hivewire.platform.tmux import Tmux, press_in_own_tmux

TOOL_GRACE = 1.0
HOOK_SECONDS = 1.5  # for the end of a tool to reach a hook, which then ends the turn
CLI_SECONDS = 4.0  # for a key or a signal to take effect
INTERRUPT_AT = 2  # refusals of a stopped agent's calls
SUSPEND_AT = 10


async def interrupt(runtime: Runtime, agent: Agent, reports: Sequence[links.Reported]) -> bool:
    """Returns whether a tool's process was ended. The agent's state tells of the turn."""
    if not (process := agent.process):
        return False
    open_calls = list(reports)[-len(agent.turn.open_calls) :] if agent.turn.open_calls else []
    tools = await asyncio.to_thread(_tool_processes, process, open_calls)
    asked = await _ask_cli(runtime, agent, process)
    if asked:
        await _outwait_turn(runtime, agent, process, HOOK_SECONDS)
    await ending.end_processes(tools, TOOL_GRACE)
    if (tools or agent.is_held) and agent.launch.can.end_turn:
        await _outwait_turn(runtime, agent, process, HOOK_SECONDS)
    if asked or (agent.in_turn and _send_ctrl_c(agent, process)):
        await _outwait_turn(runtime, agent, process, CLI_SECONDS)
    return bool(tools)


async def after_refusal(runtime: Runtime, agent: Agent) -> None:
    """For a stopped agent that keeps asking. The refusal waits, so that no request follows."""
    refusals, process = agent.turn.stop_refusals, agent.process
    if not process or refusals < INTERRUPT_AT or process.suspended:
        return
    if refusals >= SUSPEND_AT:
        suspending.suspend(runtime, agent, links.KEPT_ASKING)
    elif refusals % (2 * INTERRUPT_AT) == INTERRUPT_AT and (  # parallel calls must not press twice
        await _ask_cli(runtime, agent, process) or _send_ctrl_c(agent, process)
    ):
        await _outwait_turn(runtime, agent, process, HOOK_SECONDS)


async def _outwait_turn(runtime: Runtime, agent: Agent, process: Process, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while agent.in_turn and processes.lives(*process.identity) and time.monotonic() < deadline:
        await runtime.next_change(0.1)


async def _ask_cli(runtime: Runtime, agent: Agent, process: Process) -> bool:
    engine = engines.of(agent.engine)
    if engine.plugin_interrupts and agent.launch.link == "hooks":
        write_private(runtime.paths.agent(agent.agent_id) / INTERRUPT_FILE, b"")
        return True
    if not ((keys := engine.interrupt_keys) and processes.reads_keys(process.pid)):
        return False
    with suppress(HiveError, psutil.Error):
        if agent.launch.tmux_session:
            return await asyncio.to_thread(
                Tmux(runtime.paths).press, agent.launch.tmux_session, keys
            )
        return await asyncio.to_thread(press_in_own_tmux, process.pid, keys)
    return False


def _send_ctrl_c(agent: Agent, process: Process) -> bool:
    """Not to a full-screen CLI, or to a program that we do not know: they would quit."""
    if WINDOWS or not engines.of(agent.engine).release or processes.reads_keys(process.pid):
        return False
    with suppress(psutil.Error):
        cli = process.cli_pid or process.pid
        if processes.lives(*process.identity) and (
            cli == process.pid or processes.descends_from(cli, process.pid)
        ):
            psutil.Process(cli).send_signal(signal.SIGINT)
            return True
    return False


def _tool_processes(process: Process, calls: list[links.Reported]) -> list[psutil.Process]:
    """A CLI gives each command a session of its own, as some do each hook. Ending a hook would
    let its call run, so a process must also bear a word of the command."""
    found, words = [], {word for call in calls for word in call.words}
    with suppress(psutil.Error):
        for member in psutil.Process(process.pid).children(recursive=True) if words else ():
            with suppress(psutil.Error, OSError):
                line = " ".join(member.cmdline())
                if (
                    (WINDOWS or os.getsid(member.pid) == member.pid)
                    and processes.start_time(member) > calls[0].time - 0.05
                    and not re.search(r"shim.hook\.py|waiter\.py", line)
                    and any(word in line for word in words)
                ):
                    found.append(member)
    return found
