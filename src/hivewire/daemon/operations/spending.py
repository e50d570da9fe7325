"""Operations on costs, caps and plans."""

import msgspec

from hivewire.api import operations as api
from hivewire.api.results import CapChange, CapView, CostKey, CostRow, PlanView, PriceView
from hivewire.core.spending import budgets
from hivewire.daemon.operations.registry import Context, handles
from hivewire.errors import HiveError
from hivewire.protocol.usage import NO_USAGE
from hivewire.protocol.values import FilePath, Label, Time
from hivewire.store.totals import Selection
from hivewire.views import spending

REPRICING_SECONDS = 15  # for which a report waits for new prices to reach earlier requests


@handles(api.cost, fresh=True)
async def cost(
    context: Context,
    *,
    name: str | None = None,
    project: FilePath | None = None,
    by: CostKey = "agent",
    since: Time | None = None,
    until: Time | None = None,
) -> list[CostRow]:
    store = context.runtime.store
    await context.watcher.history.catch_up()
    if name and not store.ledger.knows(name):
        context.hive.find(name)
    label = project and context.hive.projects.name_of(context.project(project))
    await context.watcher.repricer.finish(REPRICING_SECONDS)
    return await store.read(
        lambda tables: tables.totals.by(by, Selection(since, until, name, label))
    )


@handles(api.caps, fresh=True)
async def caps(
    context: Context, *, who: str | None = None, project: FilePath | None = None
) -> list[CapView]:
    return spending.caps(context.hive, context.scope(who, project), context.now)


@handles(api.budget, writes=True, fresh=True)
async def budget(
    context: Context, *, change: CapChange, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    hive, scope = context.hive, context.scope(who, project)
    agents = hive.members(scope)
    if scope.agent_id:  # its caps cover its workers
        agents += hive.workers_of(agents[0])
    stopped = {agent.agent_id for agent in agents if agent.spending.over_budget}
    budgets.set_caps(hive, scope, msgspec.convert(change, budgets.Change), context.now)
    for agent in agents if scope.agent_id else ():
        budgets.review(hive, agent, context.now)
    if not scope.agent_id:
        context.runtime.recount(context.now)
    return [
        f"{agent.agent_id}: {stop[1] if stop else budgets.go_on(hive, agent, context.now)}"
        for agent in agents
        if (stop := agent.spending.over_budget) or agent.agent_id in stopped
    ]


@handles(api.quota, fresh=True)
async def quota(context: Context) -> list[PlanView]:
    return spending.plans(context.hive, context.now)


@handles(api.prices)
async def prices(context: Context, *, model: Label | None) -> list[PriceView]:
    runtime = context.runtime
    runtime.reload_config()
    if model:
        if not (found := await runtime.prices.describe(model))["source"]:
            raise HiveError(budgets.price_advice(model))
        return [found]
    used = await runtime.store.read(lambda tables: tables.totals.by("model", Selection()))
    models = {row["key"] for row in used if row["key"]} - {NO_USAGE} | set(
        context.hive.config.prices
    )
    return [await runtime.prices.describe(each) for each in sorted(models)]


@handles(api.reload_prices)
async def reload_prices(context: Context) -> list[str]:
    repricer = context.watcher.repricer
    await context.runtime.prices.load_list(afresh=True)
    await repricer.finish(1)
    before = repricer.priced
    repricer.note_new_list()
    if not await repricer.finish(REPRICING_SECONDS):
        return ["Earlier requests that had no price are being priced."]
    priced = repricer.priced - before
    return [f"Earlier requests that now have a price: {priced:,}."] * bool(priced)
