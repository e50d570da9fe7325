"""Operations on what CLIs have done, or are doing, outside the hive."""

import asyncio
from typing import Any

import msgspec

from hivewire.api import operations as api
from hivewire.api.results import Outsider
from hivewire.daemon.operations.registry import Context, handles
from hivewire.errors import HiveError
from hivewire.history.batches import Part


@handles(api.begin_import)
async def begin_import(context: Context) -> dict[str, Any]:
    context.runtime.prices.warm_up()  # while the first logs are being read
    return await context.watcher.history.cursors()


@handles(api.import_batch)
async def import_batch(context: Context, *, parts: bytes) -> int:
    try:
        batch = msgspec.msgpack.decode(parts, type=list[Part])
    except msgspec.DecodeError as error:
        raise HiveError(f"the history was not understood: {error}") from None
    return await context.watcher.history.store(batch)


@handles(api.keep_importing)
async def keep_importing(context: Context, *, places: dict[str, list[str]] | None) -> None:
    context.watcher.history.keep_up_with(places)


@handles(api.outsiders)
async def outsiders(context: Context) -> list[Outsider]:
    agents = context.hive.present()
    sessions = {agent.session.id for agent in agents if agent.session.id}
    pids = {agent.process.pid for agent in agents if agent.process}
    return await asyncio.to_thread(context.watcher.outsiders.listing, sessions, pids)
