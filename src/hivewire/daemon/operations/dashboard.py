"""Operations behind the dashboard and `top`."""

import time
from collections import Counter
from datetime import date
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.results import CostKey, CostReport, Floor, Lanes, Timeline, WordedCost
from hivewire.core.gates.scopes import HIVE
from hivewire.core.spending.spend import Spend
from hivewire.daemon.operations.registry import Context, Seconds, handles
from hivewire.platform.clock import midnight
from hivewire.protocol.values import Count
from hivewire.store.database import Tables
from hivewire.store.totals import Selection
from hivewire.views import agents, approvals, journal, spending

FLOOR_ENTRIES = 200
FLOOR_LETTERS = 20
TIMELINE_ENTRIES = 900
TIMELINE_TURNS = 30
HISTORY_SECONDS = 5  # the page asks at every change
TOP_ROWS = 12
BURN_SECONDS = 900


@handles(api.floor)
async def floor(
    context: Context,
    *,
    after: Count | None = None,
    revision: int | None = None,
    seconds: Seconds = 0,
) -> Floor:
    runtime, hive, store = context.runtime, context.hive, context.runtime.store
    if revision == runtime.revision:
        await runtime.next_change(seconds)
    now = time.time()
    after = max(after or 0, store.journal.start_of_last(None, FLOOR_ENTRIES))
    entries = store.journal.read(None, after, FLOOR_ENTRIES)
    shown, held = agents.floor(hive, now), approvals.listing(hive)
    letters = store.mail.for_the_operator(FLOOR_LETTERS)
    needing = {agent["agent_id"] for agent in shown if agent["needs_you"]}
    needing |= {hold["agent_id"] for hold in held} | {letter.sender for letter in letters}
    today = hive.spent_since.get((HIVE, hive.day[0]), Spend())
    return {
        "now": now,
        "revision": runtime.revision,
        "after": max(entries, default=after),
        "entries": [
            {**journal.describe(seq, entry), "notable": journal.is_notable(entry)}
            for seq, entry in entries.items()
        ],
        "agents": shown,
        "approvals": [{**hold, "tool_input": None} for hold in held],  # `fields` has it
        "mail": [letter.public() for letter in letters],
        "needing": len(needing),
        "today_text": text.dollars(today.usd if today.unpriced else today.usd or 0, today.unpriced),
        "tasks_text": text.task_counts(
            Counter(t.state for t in hive.tasks.values() if not t.is_over)
        ),
    }


@handles(api.seen, writes=True)
async def seen(context: Context, *, name: str) -> None:
    agent = context.hive.find(name)
    agent.seen = True
    context.hive.touch(agent)


@handles(api.timeline)
async def timeline(context: Context, *, name: str) -> Timeline:
    size, store = context.hive.find(name).session.context_size, context.runtime.store
    after = store.journal.start_of_last(name, TIMELINE_ENTRIES)
    turns = journal.turns(store.journal.read(name, after, TIMELINE_ENTRIES).values())
    readings = store.history.contexts(name)
    top = size or max((used for _, used in readings), default=0) or 1
    return {
        "turns": turns[-TIMELINE_TURNS:],
        "context": readings,
        "top": top,
        "top_text": text.tokens(top),
    }


@handles(api.lanes)
async def lanes(context: Context, *, seconds: Annotated[float, Meta(gt=0, le=31 * 86400)]) -> Lanes:
    start, end = context.now - seconds, context.now
    names = sorted(a.agent_id for a in context.hive.agents.values() if a.present or a.since > start)

    def read(tables: Tables) -> Lanes:
        spans = {name: tables.history.spans(name, start, end) for name in names}
        first = min((each[0]["start"] for each in spans.values() if each), default=start)
        return {
            "start": first,
            "end": end,
            "lanes": [{"agent_id": name, "spans": each} for name, each in spans.items()],
        }

    return await context.runtime.store.read(read)


@handles(api.costs)
async def costs(context: Context, *, days: Annotated[int, Meta(ge=1, le=366)]) -> CostReport:
    today, plans = date.fromtimestamp(context.now), spending.plans(context.hive, context.now)
    starts = [midnight(today, days_later) for days_later in range(1 - days, 2)]
    if days == 1:
        starts = [starts[0] + 3600 * hour for hour in range(25)]
    start = starts[0]
    await context.watcher.history.catch_up(unless_within=HISTORY_SECONDS)

    def read(tables: Tables) -> CostReport:
        def overall(since: float, until: float | None = None) -> WordedCost:
            return spending.worded_cost(tables.totals.overall(Selection(since, until)), since)

        def top(key: CostKey) -> list[WordedCost]:
            rows = tables.totals.by(key, Selection(start))[:TOP_ROWS]
            return [spending.worded_cost(row, start) for row in rows]

        total, lately = overall(start), overall(context.now - BURN_SECONDS)["usd"] or 0
        taken_in = total["input"] + total["cache_read"] + total["cache_creation"]
        return {
            "total": total,
            "hourly": days == 1,
            "series": [overall(*span) for span in pairwise(starts)],
            "by_project": top("project"),
            "by_agent": top("agent"),
            "by_model": top("model"),
            "cache_share": total["cache_read"] / taken_in if taken_in else None,
            "burn_text": text.dollars(lately * 3600 / BURN_SECONDS),
            "output_text": text.tokens(total["output"]),
            "quotas": [{**plan, "age": 0} for plan in plans],  # or the page would always redraw
            "imports_history": context.watcher.history.is_on,
        }

    return await context.runtime.store.read(read)
