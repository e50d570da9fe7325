"""Operations on the daemon itself."""

import os

from hivewire import __version__
from hivewire.core.agent import Row
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol import offline
from hivewire.protocol.errors import HiveError


@operation()
async def status(context: Context) -> Row:
    return {"pid": os.getpid(), "url": context.hub.url, "version": __version__}


@operation()
async def reload(context: Context) -> None:
    context.hub.reload_config()


@operation()
async def make_way(context: Context) -> None:
    """Stop for a restart. Gates stay shut meanwhile, and a hook may start the successor."""
    context.hub.stop()


@operation(loosens=True, fresh=True)
async def down(context: Context, force: bool) -> list[str]:
    running = [agent.agent_id for agent in context.hive.present() if agent.launch]
    if running and not force:
        raise HiveError(
            f"still running: {', '.join(running)}. To let them go on ungated: hivewire down --force"
        )
    offline.stand_down(str(context.hub.paths.home))
    context.hub.stop()
    return [f"{name} goes on, unwatched and ungated" for name in running]
