"""Operations on the daemon itself."""

import asyncio
import os

from hivewire import __version__
from hivewire.background.tmux import Tmux
from hivewire.core.agent import Row
from hivewire.daemon import suspending
from hivewire.daemon.ops import bridges
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol import offline
from hivewire.protocol.errors import HiveError


@operation()
async def status(context: Context) -> Row:
    hub = context.hub
    return {
        "pid": os.getpid(),
        "url": hub.url,
        "version": __version__,
        "store_failure": hub.store_failure,
        "damaged": hub.damaged_copy(),
    }


@operation()
async def reload(context: Context) -> None:
    context.hub.reload_config()


@operation()
async def make_way(context: Context) -> None:
    """Stop for a restart. Gates stay shut meanwhile, and a hook may start the successor."""
    context.hub.stop()


@operation(loosens=True, fresh=True)
async def down(context: Context, force: bool) -> list[str]:
    running = [agent for agent in context.hive.present() if agent.launch]
    if running and not force:
        names = ", ".join(agent.agent_id for agent in running)
        raise HiveError(f"still running: {names}. To stop all the same: hivewire down --force")
    ended = bridges.bridged(context) if force else []
    ended += [agent for agent in running if agent.tmux_session and agent not in ended]
    lines = await bridges.end_all(context, ended)
    await asyncio.to_thread(Tmux(context.hub.paths).close_all)
    offline.stand_down(str(context.hub.paths.home))
    context.hub.stop()
    freed = [agent for agent in running if agent not in ended]
    for agent in freed:
        if agent.launch:
            agent.launch.suspended = None
    suspending.review(context.hub)
    return lines + [f"{agent.agent_id} goes on, unwatched and ungated" for agent in freed]
