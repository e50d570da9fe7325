"""The registry of bridges."""

import asyncio

from hivewire.core.agent import Agent, Row
from hivewire.daemon.ops import background
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol.errors import HiveError


def bridged(context: Context) -> list[Agent]:
    return [a for a in context.hive.present() if a.link == "bridge" and (a.bridge or a.launch)]


async def end_all(context: Context, agents: list[Agent]) -> list[str]:
    await asyncio.gather(*(background.end(context, agent) for agent in agents))
    return [f"ended {a.agent_id}" + ", with its bridge" * (a.link == "bridge") for a in agents]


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
    return await end_all(context, agents) or ["no bridge is running"]
