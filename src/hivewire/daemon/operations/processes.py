"""Operations on agents' processes, terminals and bridges."""

import asyncio

from hivewire.api import operations as api
from hivewire.api.results import BridgeView
from hivewire.core.agents.agent import Agent
from hivewire.core.tasks import moves
from hivewire.daemon.agents import removal
from hivewire.daemon.operations.registry import Context, handles
from hivewire.errors import HiveError
from hivewire.git.projects import project_root
from hivewire.platform import processes
from hivewire.platform.system import WINDOWS
from hivewire.platform.tmux import Tmux
from hivewire.protocol.values import FilePath


def _tmux_session(agent: Agent) -> str:
    name = agent.agent_id
    if agent.launch.tmux_session:
        return agent.launch.tmux_session
    if not agent.process:
        raise HiveError(f"{name} was not started by spawn, so hivewire has no terminal of it.")
    terminal = "of its own window" if WINDOWS else processes.terminal_of(agent.process.pid)
    where = f"in the terminal {terminal}" if terminal else "with no terminal"
    raise HiveError(
        f"{name} was started by run, {where} (pid {agent.process.pid}, in {agent.cwd})."
    )


@handles(api.attach, fresh=True)
async def attach(context: Context, *, name: str) -> str:
    if not (agent := context.hive.find(name)).present:
        raise HiveError(f"{name} has exited. See: hivewire result {name}, or restore {name}")
    return _tmux_session(agent)


@handles(api.peek)
async def peek(context: Context, *, name: str) -> list[str]:
    agent, tmux = context.hive.find(name), Tmux(context.runtime.paths)
    await context.watcher.mend_tmux_socket()
    # An exit scrolls the last screen up by a line, or more.
    flags = () if agent.present else ("-S", "-40")
    if pane := await asyncio.to_thread(tmux.look, _tmux_session(agent), *flags):
        return pane.screen.strip("\n").split("\n")
    raise HiveError(f"{name}'s terminal is gone. Bring it back: hivewire restore {name}")


@handles(api.kill, writes=True, fresh=True)
async def kill(
    context: Context, *, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    agents, caller = context.hive.members(context.scope(who, project)), context.caller
    obstacles = {a.agent_id: why for a in agents if (why := _obstacle(a, caller))}
    if who and obstacles:
        raise HiveError(obstacles[who])
    ended = await asyncio.gather(*(_end(context, a) for a in agents if a.agent_id not in obstacles))
    return [*ended, *obstacles.values()] or ["no agent is running"]


def _obstacle(agent: Agent, caller: Agent | None) -> str | None:
    name = agent.agent_id
    if caller and agent.launcher != caller.agent_id:
        return f"an agent may end only those that it started, and {name} is not one."
    if agent.present and not agent.process:
        return f"hivewire did not start {name}, so cannot end it. Try: hivewire halt {name}"
    return None


async def _end(context: Context, agent: Agent) -> str:
    return await removal.end(context.runtime, context.watcher, agent)


async def end_all(context: Context, agents: list[Agent]) -> list[str]:
    await asyncio.gather(*(_end(context, agent) for agent in agents))
    return [
        f"ended {a.agent_id}" + ", with its bridge" * (a.launch.link == "bridge") for a in agents
    ]


def bridged(context: Context) -> list[Agent]:
    present = context.hive.present()
    return [a for a in present if a.launch.link == "bridge" and (a.launch.bridge or a.process)]


@handles(api.bridges, fresh=True)
async def bridges(context: Context) -> list[BridgeView]:
    return [
        {
            "agent_id": agent.agent_id,
            "bridge_pid": agent.launch.bridge[0] if agent.launch.bridge else None,
            "pid": agent.process.pid if agent.process else None,
            "upstream": agent.launch.upstream,
        }
        for agent in bridged(context)
    ]


@handles(api.stop_bridges, fresh=True)
async def stop_bridges(context: Context, *, who: str | None) -> list[str]:
    agents = [context.hive.find(who)] if who else bridged(context)
    if who and agents[0] not in bridged(context):
        raise HiveError(f"{who} has no bridge. See: hivewire bridges")
    return await end_all(context, agents) or ["no bridge is running"]


@handles(api.await_wake)
async def await_wake(context: Context, *, name: str, launch: str) -> bool:
    agent, waiters = context.hive.find(name), context.runtime.waiters
    if not (agent.process and agent.process.launch_id == launch):
        return False
    context.runtime.dismiss_waiter(name)
    waiters[name] = asyncio.get_running_loop().create_future()
    return await waiters[name]


@handles(api.rm, writes=True, fresh=True)
async def rm(
    context: Context, *, name: str | None, force: bool = False, cwd: FilePath | None = None
) -> list[str]:
    hive, lines = context.hive, []
    if cwd:
        context.runtime.find_project(project_root(cwd))
    for agent in [hive.find(name)] if name else [a for a in hive.agents.values() if not a.present]:
        try:
            await _release_from_its_task(context, agent, force and name is not None)
            lines += await removal.remove(context.runtime, context.watcher, agent, force)
        except HiveError as error:
            if name:
                raise
            lines.append(f"kept {agent.agent_id}: {error}")
    return lines or ["no agent has exited"]


async def _release_from_its_task(context: Context, agent: Agent, force: bool) -> None:
    if task := context.hive.tasks.get(agent.task or 0):
        await context.watcher.surveys.measure(agent)
        moves.follow_agent(context.hive, task, context.now)
        if task.is_active or not (task.is_over or force):
            way = f"hivewire task drop {task.id}"
            raise HiveError(f"it has task {task.id}, which is not over. To give that up: {way}")
