"""End agents and bridges, and nothing else: a pid counts only with its start time."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

from hivewire.core.agent import Agent
from hivewire.protocol import processes
from hivewire.protocol.system import WINDOWS

AGENT_GRACE = 3.0
BRIDGE_GRACE = 1.4


async def end_agent(agent: Agent) -> None:
    if agent.launch and (root := _find(*agent.launch.process)):
        await end_processes([root], AGENT_GRACE)


async def end_bridge(agent: Agent) -> None:
    """It hands in its last samples and its Stop as it goes."""
    if agent.bridge and (bridge := _find(*agent.bridge)):
        if WINDOWS and agent.launch:  # any signal kills there, and it follows its agent anyway
            await _outwait([bridge], BRIDGE_GRACE)
        await end_processes([bridge], BRIDGE_GRACE, with_children=False)


def _find(pid: int, birth: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        return psutil.Process(pid) if processes.lives(pid, birth) else None
    return None


async def end_processes(
    doomed: list[psutil.Process], grace: float, with_children: bool = True
) -> None:
    for send in (psutil.Process.terminate, psutil.Process.kill):
        for process in list(doomed) if with_children else []:
            with suppress(psutil.Error):  # found first: an orphan can no longer be traced
                doomed += set(process.children(recursive=True)) - set(doomed)
        for process in doomed:
            with suppress(psutil.Error):
                send(process)
                process.resume()  # a suspended one would not get the signal
        doomed = await _outwait(doomed, grace)


async def _outwait(doomed: list[psutil.Process], seconds: float) -> list[psutil.Process]:
    """Returns the survivors."""
    deadline = time.monotonic() + seconds
    while (doomed := list(_living(doomed))) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
    return doomed


def _living(candidates: Iterable[psutil.Process]) -> Iterable[psutil.Process]:
    return (each for each in candidates if processes.lives(each.pid, hash(each)))
