"""The operations behind every command. Front ends add wording and layout, never logic."""

import re
import sqlite3
import time
from typing import Any

import msgspec

from hivewire import __version__
from hivewire.daemon.hub import Hub
from hivewire.daemon.ops import (
    access,
    agents,
    background,
    bridges,
    controls,
    guards,
    mail,
    queries,
    service,
    views,
)
from hivewire.daemon.ops.registry import OPERATIONS, Context
from hivewire.daemon.watcher import Watcher
from hivewire.protocol.errors import HiveError
from hivewire.protocol.frames import Request

__all__ = [
    "access",
    "agents",
    "background",
    "bridges",
    "controls",
    "guards",
    "mail",
    "perform",
    "queries",
    "service",
    "views",
]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]


async def perform(hub: Hub, watcher: Watcher, request: Request) -> dict[str, Any]:
    name = request.hivewire_op
    if request.version and _numbers(request.version) > _numbers(__version__):
        return {"outdated": True}
    if name not in OPERATIONS:
        return {"error": f'this daemon does not know "{name}". Run: hivewire restart'}
    operation = OPERATIONS[name]
    caller = hub.hive.agents.get(request.caller or "")
    if caller and operation.loosens:
        return {"error": f"only the operator may do that, and this is agent {caller.agent_id}."}
    try:
        args = msgspec.structs.asdict(msgspec.convert(request.args, operation.arguments))
        if operation.fresh:
            await watcher.look_around()
        result = await operation.run(Context(hub, watcher, caller, time.time()), **args)
        if operation.writes:
            hub.commit_or_raise()
    except (HiveError, msgspec.ValidationError) as error:
        return {"error": str(error)}
    except sqlite3.DatabaseError as error:
        advice = "Try again: it is being rescued." if hub.stop_if_damaged(error) else ""
        return {"error": f"{hub.paths.database}: {error}. {advice}".strip()}
    return {"result": result}
