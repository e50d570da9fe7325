"""The page's report on costs."""

from datetime import date
from typing import Literal

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.results import CostKey, CostReport, WordedCost
from hivewire.daemon.operations.registry import Context, handles
from hivewire.platform.clock import midnight
from hivewire.protocol.values import Count, FilePath, Label
from hivewire.store.database import Tables
from hivewire.store.totals import Selection
from hivewire.views import periods, spending
from hivewire.views.cost_csv import as_csv

HISTORY_SECONDS = 5  # the page asks at every change
BURN_SECONDS = 900
KEYS: tuple[CostKey, ...] = ("project", "agent", "model")


async def _select(
    context: Context, period: str, project: str | None
) -> tuple[date, date, Selection]:
    await context.watcher.history.catch_up(unless_within=HISTORY_SECONDS)
    first_ever = date.fromtimestamp(context.runtime.store.totals.first_time() or context.now)
    first, last = periods.days_of(period, date.fromtimestamp(context.now), first_ever)
    name = project and context.hive.projects.name_of(project)
    return first, last, Selection(midnight(first), midnight(last, 1), project=name)


@handles(api.costs)
async def costs(
    context: Context,
    *,
    period: Label,
    unit: Literal["hour", "day", "week", "month"] | None = None,
    project: FilePath | None = None,
    most: Count = 20,
) -> CostReport:
    first, last, chosen = await _select(context, period, project)
    plans, fitting = (
        spending.plans(context.hive, context.now),
        periods.fitting_unit(first, last, unit),
    )

    def read(tables: Tables) -> CostReport:
        def overall(label: str | None, since: float | None, until: float | None) -> WordedCost:
            row = tables.totals.overall(chosen._replace(since=since, until=until))
            return spending.worded_cost({**row, "key": label})

        total = overall(None, chosen.since, chosen.until)
        lately = overall(None, context.now - BURN_SECONDS, None)
        burn = lately["usd"] * 3600 / BURN_SECONDS if lately["usd"] else None
        taken_in = total["input"] + total["cache_read"] + total["cache_creation"]
        seconds = tables.history.seconds(midnight(first), min(midnight(last, 1), context.now))
        return {
            "first": first.isoformat(),
            "last": last.isoformat(),
            "total": total,
            "unit": fitting,
            "series": [overall(*bar) for bar in periods.bars(first, last, fitting)],
            "breakdowns": [
                spending.breakdown(by, tables.totals.by(by, chosen), most) for by in KEYS
            ],
            "cache_share": total["cache_read"] / taken_in if taken_in else None,
            "burn_text": "unknown"
            if burn is None and lately["unpriced"]
            else f"{text.dollars(burn or 0, lately['unpriced'])}/h",
            "output_text": text.tokens(total["output"]),
            "working_text": text.hours(seconds.get("working", 0)),
            "waiting_text": text.hours(seconds.get("waiting", 0)),
            "quotas": [{**plan, "age": 0} for plan in plans],  # or the page would always redraw
            "imports_history": context.watcher.history.is_on,
        }

    return await context.runtime.store.read(read)


@handles(api.costs_as_csv)
async def costs_as_csv(
    context: Context, *, period: Label, by: CostKey, project: FilePath | None = None
) -> str:
    *_, chosen = await _select(context, period, project)
    return await context.runtime.store.read(lambda tables: as_csv(tables.totals.by(by, chosen)))
