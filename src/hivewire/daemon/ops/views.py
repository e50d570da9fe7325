"""Operations behind the dashboard and `top`."""

import time
from datetime import date, timedelta
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from hivewire.core import approvals, quotas, view
from hivewire.core import timeline as folding
from hivewire.core.agent import Row, Spend
from hivewire.daemon.ops.queries import Seconds
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol.events import Count
from hivewire.store import history, journal, mail, totals

FLOOR_ENTRIES = 200
FLOOR_LETTERS = 20
TIMELINE_ENTRIES = 900
TOP_ROWS = 12
BURN_SECONDS = 900


@operation()
async def floor(
    context: Context, after: Count | None = None, revision: int | None = None, seconds: Seconds = 0
) -> Row:
    """All that a live view shows. Given the last `revision`, it first waits for a change."""
    hub, hive = context.hub, context.hive
    if revision == hub.revision:
        await hub.news(seconds)
    now = time.time()
    after = max(after or 0, journal.start_of_last(hub.database, None, FLOOR_ENTRIES))
    entries = journal.read(hub.database, None, after, FLOOR_ENTRIES)
    agents, waiting = view.floor(hive, now), approvals.listing(hive)
    needing = {row["agent_id"] for row in waiting} | {
        a["agent_id"] for a in agents if a["needs_you"]
    }
    letters = mail.for_the_operator(hub.database, FLOOR_LETTERS)
    needing |= {letter.sender for letter in letters}
    today = hive.spent_since.get(hive.day[0], Spend())
    return {
        "now": now,
        "revision": hub.revision,
        "after": entries[-1]["seq"] if entries else after,
        "entries": [entry | {"notable": folding.is_notable(entry)} for entry in entries],
        "agents": agents,
        "approvals": [hold | {"tool_input": None} for hold in waiting],  # `fields` has it
        "mail": [letter.public() for letter in letters],
        "needing": len(needing),
        "today": {"usd": today.usd, "unpriced": today.unpriced},
    }


@operation(writes=True)
async def seen(context: Context, name: str) -> None:
    agent = context.hive.find(name)
    agent.seen = True
    context.hive.touch(agent)


@operation()
async def timeline(context: Context, name: str) -> Row:
    agent, database = context.hive.find(name), context.hub.database
    after = journal.start_of_last(database, name, TIMELINE_ENTRIES)
    entries = journal.read(database, name, after, TIMELINE_ENTRIES, iso_times=False)
    return {
        "turns": folding.turns(entries)[-30:],
        "context": history.contexts(database, name),
        "size": agent.context_size,
    }


@operation()
async def lanes(context: Context, seconds: Annotated[float, Meta(gt=0, le=31 * 86400)]) -> Row:
    start, database = context.now - seconds, context.hub.database
    names = sorted(a.agent_id for a in context.hive.agents.values() if a.present or a.since > start)
    spans = {name: history.spans(database, name, start, context.now) for name in names}
    start = min((each[0]["start"] for each in spans.values() if each), default=start)
    rows = [{"agent_id": name, "spans": each} for name, each in spans.items()]
    return {"start": start, "end": context.now, "lanes": rows}


@operation()
async def costs(context: Context, days: Annotated[int, Meta(ge=1, le=366)]) -> Row:
    database, today = context.hub.database, date.fromtimestamp(context.now)
    starts = [totals.midnight(today - timedelta(days=back)) for back in range(days - 1, -2, -1)]
    if days == 1:
        starts = [starts[0] + 3600 * hour for hour in range(25)]
    total = totals.overall(database, starts[0])
    read = total["input"] + total["cache_read"] + total["cache_creation"]
    lately = totals.overall(database, context.now - BURN_SECONDS)["usd"]
    keys: tuple[totals.Key, ...] = ("project", "agent", "model")
    return {
        "total": total,
        "hourly": days == 1,
        "series": [
            totals.overall(database, *span) | {"time": span[0]} for span in pairwise(starts)
        ],
        "burn_rate": lately and lately * 3600 / BURN_SECONDS,
        "cache_share": total["cache_read"] / read if read else None,
        "by": {key: totals.totals(database, key, since=starts[0])[:TOP_ROWS] for key in keys},
        "quotas": [plan | {"age": None} for plan in quotas.listing(context.hive, context.now)],
    }
