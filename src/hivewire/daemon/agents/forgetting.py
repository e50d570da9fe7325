"""Forget agents: on the operator's word, or when very many have exited. Their costs stay."""

import asyncio
import shutil
import time

from hivewire.core.agents.agent import Agent
from hivewire.core.journal import Entry, EntryKind
from hivewire.daemon.runtime import Runtime
from hivewire.platform.tmux import Tmux

MAX_EXITED = 10_000
FORGOTTEN_AT_ONCE = 50


async def forget(runtime: Runtime, agent: Agent) -> bool:
    """False if it was launched again, or forgotten, while we closed its terminal."""
    hive, name = runtime.hive, agent.agent_id
    if agent.launch.tmux_session:
        await asyncio.to_thread(Tmux(runtime.paths).close, agent.launch.tmux_session)
    if hive.agents.get(name) is not agent or agent.process:
        return False
    hive.remove(agent)
    runtime.errands.pop(name, None)
    hive.log(Entry(time.time(), name, EntryKind.REMOVED))
    shutil.rmtree(runtime.paths.agent(name), ignore_errors=True)
    return True


async def forget_the_oldest(runtime: Runtime) -> None:
    """Never one with a worktree, which may hold its work."""
    hive = runtime.hive
    if (excess := len(hive.agents) - len(hive.present()) - MAX_EXITED) <= 0:
        return
    exited = sorted((a for a in hive.agents.values() if not a.present), key=lambda a: a.since)
    unattached = (a for a in exited if not runtime.paths.worktree(a.agent_id).exists())
    for _, agent in zip(range(min(excess, FORGOTTEN_AT_ONCE)), unattached, strict=False):
        await forget(runtime, agent)
