"""Forgetting agents, and removing their worktrees."""

import asyncio
from pathlib import Path

from hivewire.api import operations as api
from hivewire.core.agents.agent import Agent
from hivewire.daemon.agents import forgetting
from hivewire.daemon.operations import processes
from hivewire.daemon.operations.registry import Context, handles
from hivewire.daemon.operations.work import worktree_of
from hivewire.errors import HiveError
from hivewire.git import removing
from hivewire.git.projects import project_root, repository_root
from hivewire.protocol.values import FilePath


@handles(api.rm, writes=True, fresh=True)
async def rm(
    context: Context, *, name: str | None, force: bool = False, cwd: FilePath | None = None
) -> list[str]:
    hive, lines = context.hive, []
    if cwd:
        context.runtime.find_project(project_root(cwd))
    for agent in [hive.find(name)] if name else [a for a in hive.agents.values() if not a.present]:
        try:
            lines += await _remove(context, agent, force)
        except HiveError as error:
            if name:
                raise
            lines.append(f"kept {agent.agent_id}: {error}")
    return lines or ["no agent has exited"]


async def _remove(context: Context, agent: Agent, force: bool) -> list[str]:
    name, paths, lines = agent.agent_id, context.runtime.paths, []
    if agent.present and not agent.process and agent.has_gates:
        raise HiveError(
            f"{name} has not exited, and forgetting it would lift its gates. "
            "Lift them first: hivewire resume, unrule or budget --off"
        )
    if agent.process and not (force or _is_done(agent)):
        raise HiveError(f"{name} is still running. End it first: hivewire kill {name}")
    worktree, tree = worktree_of(context, agent), paths.worktree(name)
    project = repository_root(tree) if (tree / ".git").exists() else tree
    project = Path(agent.project) if project == tree and agent.project else project
    for other in context.hive.present() if worktree else ():
        if other is not agent and Path(other.cwd or "/").is_relative_to(tree.resolve()):
            raise HiveError(f"{other.agent_id} is at work in {tree}.")
    if worktree and not force and agent.process:
        await asyncio.to_thread(removing.check_removable, tree, project, worktree.target)
    if agent.process or force:
        was_running = agent.process is not None
        lines += [await processes.end(context, agent)][:was_running]
    if worktree:
        target = worktree.target
        lines += await asyncio.to_thread(removing.remove, tree, project, target, paths, force)
    return lines + [f"forgot {name}"] * await forgetting.forget(context.runtime, agent)


def _is_done(agent: Agent) -> bool:
    """At rest in the background after a turn, so its worktree tells if anything is at stake."""
    has_more = agent.in_turn or agent.awaited_steers or not agent.turn.started
    return bool(agent.worktree and agent.launch.tmux_session and not has_more)
