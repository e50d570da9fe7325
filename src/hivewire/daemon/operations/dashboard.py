"""What the dashboard and `top` show of the whole hive."""

import time
from collections import Counter
from typing import Annotated

from msgspec import Meta

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.results import Exited, Floor, Lanes, Switched
from hivewire.core.gates.scopes import HIVE
from hivewire.core.spending.spend import Spend
from hivewire.daemon.operations.registry import Context, Seconds, handles
from hivewire.protocol.values import Count, FilePath, Label
from hivewire.store.database import Tables
from hivewire.views import agents, approvals, journal, lanes, letters

FLOOR_ENTRIES = 200
FLOOR_LETTERS = 20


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
    unread = store.mail.count_for_the_operator()
    needing = {agent["agent_id"] for agent in shown if agent["needs_you"]}
    needing |= {hold["agent_id"] for hold in held} | unread.keys()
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
        "exited": len(hive.agents) - len(shown),
        "projects": [{"root": root, "name": name} for root, name in hive.projects.names.items()],
        "switched": [
            Switched(
                project_root=scope.project_root,
                who=hive.title(scope),
                switch=switch,
                team=scope.is_the_teams,
            )
            for scope in [*hive.team_scopes, *hive.shared_gates]
            for switch in sorted(hive.gates_of(scope).switches)
        ],
        "approvals": [{**hold, "tool_input": None} for hold in held],  # `fields` has it
        "mail": [letters.shown(each, True) for each in store.mail.for_the_operator(FLOOR_LETTERS)],
        "unread": sum(unread.values()),
        "needing": len(needing),
        "today_text": text.dollars(today.usd if today.unpriced else today.usd or 0, today.unpriced),
        "tasks_text": text.task_counts(
            Counter(t.state for t in hive.tasks.values() if not t.is_over)
        ),
    }


@handles(api.exited)
async def exited(
    context: Context, *, search: Label = "", project: FilePath | None = None, most: Count = 50
) -> Exited:
    hive, words = context.hive, search.lower().split()
    found = [
        agent
        for agent in hive.agents.values()
        if not agents.is_on_the_floor(agent, context.now) and project in (None, agent.project)
    ]
    if words:
        found = [a for a in found if all(map(agents.searchable(hive, a).__contains__, words))]
    found.sort(key=lambda agent: -agent.since)
    return {"agents": [agents.card(hive, agent) for agent in found[:most]], "total": len(found)}


@handles(api.seen, writes=True)
async def seen(context: Context, *, name: str) -> None:
    agent = context.hive.find(name)
    agent.seen = True
    context.hive.touch(agent)


@handles(api.lanes)
async def list_lanes(
    context: Context, *, seconds: Annotated[float, Meta(gt=0, le=31 * 86400)]
) -> Lanes:
    start, end = context.now - seconds, context.now
    present = [agent.agent_id for agent in context.hive.present()]

    def read(tables: Tables) -> Lanes:
        names = sorted({*present, *tables.history.names_since(start)})
        spans = {name: tables.history.spans(name, start, end) for name in names}
        first = min((each[0]["start"] for each in spans.values() if each), default=start)
        together = [span for each in spans.values() for span in each]
        return {
            "start": first,
            "end": end,
            "lanes": [lanes.lane(name, each, first, end) for name, each in spans.items()],
            "working_text": lanes.time_in("working", together),
            "waiting_text": lanes.time_in("waiting", together),
        }

    return await context.runtime.store.read(read)
