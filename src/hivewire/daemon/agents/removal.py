"""Ending an agent on purpose, and removing it with its worktree."""

import asyncio
import time
from pathlib import Path

from hivewire.core.agents import overlaps
from hivewire.core.agents.agent import Agent
from hivewire.core.journal import Entry, EntryKind
from hivewire.daemon.agents import ending, forgetting
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.git import removing
from hivewire.git.projects import repository_root
from hivewire.platform.tmux import Tmux
from hivewire.protocol.workspace import Workspace


async def end(runtime: Runtime, watcher: Watcher, agent: Agent) -> str:
    """On purpose, so that `restore --all` leaves it be. The agent goes before its bridge: left
    running, it would send its key to whoever took the port."""
    hive, process = runtime.hive, agent.process
    if process:
        process.being_killed = True
    strays = await ending.end_agent(agent, str(runtime.paths.socket))
    await ending.end_bridge(agent)
    await asyncio.to_thread(Tmux(runtime.paths).close, agent.launch.tmux_session)
    if process:
        hive.log(Entry(time.time(), agent.agent_id, EntryKind.KILLED))
        if agent.process is process:
            watcher.note_exit(agent)
    agent.launch.lost = False
    hive.touch(agent)
    left = f", but had left processes running: ended {strays}" * bool(strays)
    return f"ended {agent.agent_id}" if process else f"{agent.agent_id} had exited already{left}"


def worktree_of(runtime: Runtime, agent: Agent) -> Workspace | None:
    """Its folder alone is enough to go by."""
    tree = runtime.paths.worktree(agent.agent_id)
    return agent.worktree or (Workspace(folder=str(tree), is_own=True) if tree.exists() else None)


async def remove(runtime: Runtime, watcher: Watcher, agent: Agent, force: bool) -> list[str]:
    name, lines = agent.agent_id, []
    if agent.present and not agent.process and agent.has_gates:
        raise HiveError(
            f"{name} has not exited, and forgetting it would lift its gates. "
            "Lift them first: hivewire resume, unrule or budget --off"
        )
    if agent.process and not (force or _is_done(agent)):
        raise HiveError(f"{name} is still running. End it first: hivewire kill {name}")
    worktree, tree = worktree_of(runtime, agent), runtime.paths.worktree(name)
    project = repository_root(tree) if (tree / ".git").exists() else tree
    project = Path(agent.project) if project == tree and agent.project else project
    for other in runtime.hive.present() if worktree else ():
        if other is not agent and Path(other.cwd or "/").is_relative_to(tree.resolve()):
            raise HiveError(f"{other.agent_id} is at work in {tree}.")
    if worktree and not force and agent.process:
        await asyncio.to_thread(removing.check_removable, tree, project, worktree.target)
    if agent.process or force:
        was_running = agent.process is not None
        lines += [await end(runtime, watcher, agent)][:was_running]
    if worktree:
        where = (tree, project, worktree.target, runtime.paths)
        lines += await asyncio.to_thread(removing.remove, *where, force)
        overlaps.withdraw(runtime.hive, agent)
    return lines + [f"forgot {name}"] * await forgetting.forget(runtime, agent)


def _is_done(agent: Agent) -> bool:
    """At rest in the background after a turn, so its worktree tells if anything is at stake."""
    has_more = agent.in_turn or agent.awaited_steers or not agent.turn.started
    return bool(agent.worktree and agent.launch.tmux_session and not has_more)
