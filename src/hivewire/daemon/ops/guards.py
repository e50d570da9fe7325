"""Operations on budgets, approvals and notifications."""

import asyncio

from hivewire.core import approvals as holds
from hivewire.core import budgets, limits, quotas
from hivewire.core.agent import Row
from hivewire.daemon.ops.registry import Context, operation
from hivewire.notify import sending


@operation(fresh=True)
async def caps(context: Context, who: str | None = None) -> list[Row]:
    return limits.listing(context.hive, who, context.now)


@operation(writes=True, loosens=True, fresh=True)
async def budget(context: Context, who: str | None, change: budgets.Change) -> list[str]:
    """Says whom the change leaves stopped, and whom it frees."""
    hive = context.hive
    agents = [hive.find(who)] if who else hive.present()
    stopped = {agent.agent_id for agent in agents if agent.over_budget}
    budgets.set_caps(hive, who, change, context.now)
    return [
        f"{agent.agent_id}: {agent.over_budget[1] if agent.over_budget else 'may go on'}"
        for agent in agents
        if agent.over_budget or agent.agent_id in stopped
    ]


@operation(fresh=True)
async def quota(context: Context) -> list[Row]:
    return quotas.listing(context.hive, context.now)


@operation()
async def approvals(context: Context) -> list[Row]:
    return holds.listing(context.hive)


@operation(writes=True, loosens=True)
async def approve(context: Context, id: str) -> list[str]:
    return holds.answer(context.hive, id, True, None, None, context.now)


@operation(writes=True)
async def reject(context: Context, id: str, reason: str | None = None) -> list[str]:
    return holds.answer(context.hive, id, False, reason, context.sender, context.now)


@operation()
async def notifiers(context: Context, test: bool) -> list[Row]:
    context.hub.reload_config()
    channels = sending.channels(context.hive.config.notify)
    message = ("hivewire", "This is a test. Notifications work.")
    failures = await asyncio.gather(*(sending.send(each, [message]) for each in channels if test))
    rows: list[Row] = [{"channel": sending.name_of(channel)} for channel in channels]
    for row, failure in zip(rows, failures, strict=False):
        row |= {"ok": failure is None, "result": failure or "sent"}
    return rows
