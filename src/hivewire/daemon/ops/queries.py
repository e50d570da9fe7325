"""Operations that only look."""

import time
from typing import Annotated

from msgspec import Meta

from hivewire.core import silence, view
from hivewire.core.agent import Row
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol.client import LONG_POLL
from hivewire.protocol.events import Count, State, Time
from hivewire.store import journal, ledger, totals

PAGE = 1000
Seconds = Annotated[float, Meta(ge=0, le=LONG_POLL)]


@operation(fresh=True)
async def ps(context: Context) -> list[Row]:
    return [view.describe(context.hive, agent) for agent in view.by_urgency(context.hive)]


@operation()
async def names(context: Context) -> list[str]:
    return sorted(context.hive.agents)


@operation()
async def events(
    context: Context,
    name: str | None = None,
    last: Count = 100,
    after: Count | None = None,
    seconds: Seconds = 0,
) -> Row:
    """A page of entries after a `seq`, or from the start of the last few; `seconds` waits."""
    database = context.hub.database
    if after is None:
        if name and not journal.read(database, name, 0, 1):
            context.hive.find(name)
        after = journal.start_of_last(database, name, last)
    entries = journal.read(database, name, after, PAGE)
    if not entries and seconds:
        await context.hub.news(seconds)
        entries = journal.read(database, name, after, PAGE)
    after = entries[-1]["seq"] if entries else after
    return {"entries": entries, "after": after, "more": len(entries) == PAGE}


@operation(fresh=True)
async def cost(
    context: Context,
    name: str | None = None,
    by: totals.Key = "agent",
    since: Time | None = None,
    until: Time | None = None,
) -> list[Row]:
    if name and not ledger.knows(context.hub.database, name):
        context.hive.find(name)
    return totals.totals(context.hub.database, by, name, since, until)


@operation(fresh=True)
async def wait(context: Context, name: str, state: State | None, seconds: Seconds) -> Row:
    deadline = time.monotonic() + seconds
    while True:
        agent = context.hive.find(name)
        reached = agent.state is state if state else silence.has_stopped(agent, time.time())
        left = deadline - time.monotonic()
        if reached or left <= 0 or not agent.present or context.hub.stopping.is_set():
            return {"reached": reached, "agent": view.describe(context.hive, agent)}
        await context.hub.news(min(left, silence.QUIET / 4))
