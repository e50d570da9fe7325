"""End agents and bridges, and nothing else: a pid counts only with its start time."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

from hivewire.core.agents.agent import Agent
from hivewire.platform import processes
from hivewire.platform.system import WINDOWS
from hivewire.protocol.bridging import SETTINGS_VARIABLE

AGENT_GRACE = 3.0
BRIDGE_GRACE = 1.4


async def end_agent(agent: Agent, socket: str) -> int:
    """With all that it has left running. Returns how many such processes there were."""
    root = _find(*agent.process.identity) if agent.process else None
    strays = await asyncio.to_thread(_left_by, agent.agent_id, socket)
    await end_processes(list({*strays, *filter(None, [root])}), AGENT_GRACE)
    return len(strays)


def _left_by(name: str, socket: str) -> list[psutil.Process]:
    """A process that has left its agent's tree still has the agent's variables."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            env = process.environ()
            is_its = (env.get("AGENT_ID"), env.get("HIVE_SOCK")) == (name, socket)
            if is_its and "HIVE_LAUNCH" in env and SETTINGS_VARIABLE not in env:  # not its bridge
                found.append(process)
    return found


async def end_bridge(agent: Agent) -> None:
    """It hands in its last samples and its Stop as it goes."""
    if agent.launch.bridge and (bridge := _find(*agent.launch.bridge)):
        if WINDOWS and agent.process:  # any signal kills there, and it follows its agent anyway
            await _outwait([bridge], BRIDGE_GRACE)
        await end_processes([bridge], BRIDGE_GRACE, with_children=False)


def _find(pid: int, birth: str) -> psutil.Process | None:
    with suppress(psutil.Error):
        return psutil.Process(pid) if processes.lives(pid, birth) else None
    return None


async def end_processes(
    targets: list[psutil.Process], grace: float, with_children: bool = True
) -> None:
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in list(targets) if with_children else []:
            with suppress(psutil.Error):  # found first: an orphan can no longer be traced
                targets += set(process.children(recursive=True)) - set(targets)
        for process in targets:
            with suppress(psutil.Error):
                send(process)
                process.resume()  # a suspended one would not get the signal
        targets = await _outwait(targets, grace)


async def _outwait(targets: list[psutil.Process], seconds: float) -> list[psutil.Process]:
    """Returns the survivors."""
    deadline = time.monotonic() + seconds
    while (targets := list(_living(targets))) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    return targets


def _living(candidates: Iterable[psutil.Process]) -> Iterable[psutil.Process]:
    return (each for each in candidates if each.is_running() and processes.birth(each.pid))
