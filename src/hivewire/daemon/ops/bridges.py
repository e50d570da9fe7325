"""The registry of bridges."""

import asyncio

from hivewire.core.agent import Agent, Row
from hivewire.daemon import ending
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol.errors import HiveError


def bridged(context: Context) -> list[Agent]:
    return [a for a in context.hive.present() if a.link == "bridge" and (a.bridge or a.launch)]


async def end_with_bridges(agents: list[Agent]) -> list[str]:
    """The agent goes first: left running, it would send its key to whoever took the port."""
    await asyncio.gather(*map(ending.end_agent, agents))
    await asyncio.gather(*map(ending.end_bridge, agents))
    return [f"ended {agent.agent_id}, with its bridge" for agent in agents]


@operation(fresh=True)
async def bridges(context: Context) -> list[Row]:
    return [
        {
            "agent_id": agent.agent_id,
            "bridge_pid": agent.bridge and agent.bridge[0],
            "pid": agent.launch and agent.launch.pid,
            "upstream": agent.upstream,
        }
        for agent in bridged(context)
    ]


@operation(fresh=True, loosens=True)
async def stop_bridges(context: Context, who: str | None) -> list[str]:
    agents = [context.hive.find(who)] if who else bridged(context)
    if who and agents[0] not in bridged(context):
        raise HiveError(f"{who} has no bridge. See: hivewire bridges")
    return await end_with_bridges(agents) or ["no bridge is running"]
