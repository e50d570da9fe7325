"""The handlers of the operations that `api.operations` declares. Front ends add only layout."""

import os
import re
import sys
import time
from importlib import import_module
from typing import Any

import msgspec

import hivewire
from hivewire.api.operations import BY_NAME
from hivewire.core.agents.agent import Agent
from hivewire.core.hive import Hive
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.operations.registry import HANDLERS, Context
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.platform.paths import HivePaths
from hivewire.platform.processes import lineage, lives
from hivewire.platform.system import WINDOWS
from hivewire.protocol.frames import Request
from hivewire.store.database import StoreError

_SUBJECTS = """
    agent_page agents controls cost_report dashboard history mail processes rules runs service
    spending tasks team work workers
"""
for _subject in _SUBJECTS.split():
    import_module(f"{__name__}.{_subject}")


async def perform(
    runtime: Runtime,
    watcher: Watcher,
    name: str,
    args: dict[str, Any],
    caller: Agent | None = None,
    claimed_name: str | None = None,
) -> Any:
    """Raises HiveError."""
    if name not in HANDLERS:
        raise HiveError(f'this daemon does not know "{name}". Run: hivewire restart')
    if caller and not BY_NAME[name].for_agents:
        raise HiveError(f"only the operator may do that, and this is agent {caller.agent_id}.")
    handler = HANDLERS[name]
    try:
        checked = msgspec.structs.asdict(msgspec.convert(args, handler.arguments))
        if handler.fresh:
            await watcher.look_around(waiting=True)
        elif handler.writes:
            await watcher.notice_exits()  # or its words would be of an agent that has just ended
        context = Context(runtime, watcher, caller, claimed_name, time.time())
        result = await handler.run(context, **checked)
        if handler.writes:
            runtime.commit_or_raise()
    except msgspec.ValidationError as error:
        raise HiveError(_in_plain_words(str(error))) from None
    except StoreError as error:
        advice = "Try again: it is being rescued." if runtime.stop_if_damaged(error) else ""
        raise HiveError(f"{runtime.paths.database}: {error}. {advice}".strip()) from None
    return result


def _in_plain_words(complaint: str) -> str:
    """For a figure or a text that is out of bounds, which is what a person can get wrong."""
    pattern = r"Expected `\w+`( of length)? ([<>]=?) (\S+) - at `\$.*?(\w+)`"
    if not (found := re.fullmatch(pattern, complaint)):
        return complaint
    bound = {"<=": "at most", "<": "less than", ">=": "at least", ">": "more than"}[found[2]]
    what = f"the length of the {found[4]}" if found[1] else "the amount"
    return f"{what} must be {bound} {float(found[3]):,.0f}."


async def answer(
    runtime: Runtime, watcher: Watcher, request: Request, peer: int | None
) -> dict[str, Any]:
    """`peer` is the process at the other end of the socket, where the system tells."""
    if request.version and _is_outdated(runtime.paths, request.version):
        return {"outdated": True}
    name, args = request.hivewire_op, request.args
    only_looks = name in HANDLERS and BY_NAME[name].for_agents and not HANDLERS[name].writes
    caller = None if only_looks else _caller(runtime.hive, request, peer)
    try:
        return {"result": await perform(runtime, watcher, name, args, caller, request.caller)}
    except HiveError as error:
        return {"error": str(error)}


def _caller(hive: Hive, request: Request, peer: int | None) -> Agent | None:
    """The agent under which the calling process runs, whatever it says of itself. One that has
    left its agent's tree of processes is still known by its AGENT_ID."""
    launched = {agent.process.pid: agent for agent in hive.present() if agent.process}
    for pid in lineage(peer) if peer and launched else ():
        if (agent := launched.get(pid)) and agent.process and lives(*agent.process.identity):
            return agent
    return hive.agents.get(request.caller or "")


def _is_outdated(paths: HivePaths, callers_version: str) -> bool:
    """Also if our own files are gone, after which any late import would fail."""

    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d{1,9}", version)]

    python = [] if WINDOWS else [str(paths.shim_python)]  # the link that hooks use
    is_installed = all(map(os.path.exists, [sys.executable, hivewire.__file__, *python]))
    return not is_installed or numbers(callers_version) > numbers(hivewire.__version__)
