"""Operations on agents in the background."""

import asyncio
import os

from hivewire.background.tmux import Tmux
from hivewire.core import silence
from hivewire.core.agent import Agent, Row
from hivewire.core.news import Entry
from hivewire.daemon import ending
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol import processes
from hivewire.protocol.errors import HiveError
from hivewire.protocol.system import WINDOWS


def _session(agent: Agent) -> str:
    name = agent.agent_id
    if agent.tmux_session:
        return agent.tmux_session
    if not agent.launch:
        raise HiveError(f"{name} was not started by spawn, so hivewire has no terminal of it.")
    terminal = "of its own window" if WINDOWS else processes.terminal_of(agent.launch.pid)
    where = f"in the terminal {terminal}" if terminal else "with no terminal"
    raise HiveError(f"{name} was started by run, {where} (pid {agent.launch.pid}, in {agent.cwd}).")


@operation(fresh=True, loosens=True)
async def attach(context: Context, name: str) -> str:
    """The tmux session."""
    if not (agent := context.hive.find(name)).present:
        raise HiveError(f"{name} has exited. See: hivewire peek {name}, or restore {name}")
    return _session(agent)


@operation()
async def peek(context: Context, name: str) -> list[str]:
    agent = context.hive.find(name)
    # An exit scrolls the last screen up by a line, or more.
    flags = () if agent.present else ("-S", "-40")
    if pane := await asyncio.to_thread(Tmux(context.hub.paths).look, _session(agent), *flags):
        return pane.screen.strip("\n").split("\n")
    raise HiveError(f"{name}'s terminal is gone. Bring it back: hivewire restore {name}")


@operation(writes=True, fresh=True)
async def kill(context: Context, name: str) -> list[str]:
    agent, caller = context.hive.find(name), context.caller
    if caller and agent.launcher != caller.agent_id:
        raise HiveError(f"an agent may end only those that it started, and {name} is not one.")
    if agent.present and not agent.launch:
        raise HiveError(
            f"hivewire did not start {name}, so cannot end it. Try: hivewire halt {name}"
        )
    ran = await end(context, agent)
    return [f"ended {name}" if ran else f"{name} had exited already"]


async def end(context: Context, agent: Agent) -> bool:
    """On purpose, so that `restore --all` leaves it be. The agent goes before its bridge: left
    running, it would send its key to whoever took the port."""
    hive, launch = context.hive, agent.launch
    if launch:
        launch.doomed = True
    await ending.end_agent(agent)
    await ending.end_bridge(agent)
    await asyncio.to_thread(Tmux(context.hub.paths).close, agent.tmux_session)
    if launch:
        hive.log(Entry(context.now, agent.agent_id, "killed"))
        if agent.launch is launch:
            silence.process_ended(hive, agent, context.now)
    agent.lost = False
    hive.touch(agent)
    return launch is not None


@operation(fresh=True)
async def restorable(context: Context, who: str | None) -> list[Row]:
    agents = (
        [context.hive.find(who)] if who else [a for a in context.hive.agents.values() if a.lost]
    )
    if who and (agents[0].present or not agents[0].program):
        problem = "is still running" if agents[0].present else "was not started by hivewire"
        raise HiveError(f"{who} {problem}. See: hivewire ps -a")
    facts = ("agent_id", "engine", "program", "cwd", "options", "had_arguments")
    return [
        {
            **{key: getattr(a, key) for key in facts},
            # A CLI names its session before the first prompt, but has none to open until then.
            "has_session": bool(a.session_id)
            and (not a.transcripts or any(map(os.path.exists, a.transcripts))),
        }
        for a in agents
    ]


@operation()
async def await_wake(context: Context, name: str, launch: str) -> bool:
    """True when the caller should start a turn; False when it is no longer needed."""
    agent, waiters = context.hive.find(name), context.hub.waiters
    if not (agent.launch and agent.launch.id == launch):
        return False
    context.hub.dismiss_waiter(name)
    waiters[name] = asyncio.get_running_loop().create_future()
    return await waiters[name]
