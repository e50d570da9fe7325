"""Caps, plans and costs as they are shown."""

from hivewire import text
from hivewire.api.results import (
    Breakdown,
    CapView,
    CostKey,
    CostRow,
    PlanView,
    TeamKey,
    WindowView,
    WordedCost,
)
from hivewire.core.gates.scopes import HIVE, Scope
from hivewire.core.hive import Hive
from hivewire.core.spending import limits, quotas
from hivewire.core.spending.limits import Limit
from hivewire.core.spending.spend import Caps


def caps(hive: Hive, scope: Scope, now: float) -> list[CapView]:
    """All the caps on an agent or a project, or else every cap in the hive."""
    if scope.agent_id:
        agents = hive.members(scope)
        scopes = list(hive.scopes_of(agents[0]))[::-1]
    else:
        agents = [
            agent
            for agent in hive.agents.values()
            if (agent.present or agent.gates.caps != Caps()) and scope in hive.scopes_of(agent)
        ]
        shared = hive.shared_gates if scope == HIVE else [scope]
        scopes = list(
            dict.fromkeys(
                [*hive.team_scopes[::-1], HIVE, *shared, *(agent.scope for agent in agents)]
            )
        )
    found = [
        limit for each in scopes if not each.agent_id for limit in limits.shared_limits(hive, each)
    ]
    for agent in agents:
        found += [*limits.own_limits(hive, agent), *limits.quota_limits(hive, agent, now)]
    measured = {limit.scope for limit in found if limit.unit == "quota"}
    return [_cap(hive, limit, round(limit.used, 9)) for limit in dict.fromkeys(found)] + [
        _cap(hive, Limit(each, "quota", cap, 0, "plan"), None)
        for each in scopes
        if each not in measured and (cap := limits.quota_cap(hive, each)) is not None
    ]


def amount_text(unit: str, amount: float) -> str:
    words = {"usd": text.dollars(amount), "tokens": f"{amount:,.0f} tokens"}
    return words.get(unit, f"{amount:g}%")


def _cap(hive: Hive, limit: Limit, used: float | None) -> CapView:
    set_by_command = getattr(hive.gates_of(limit.scope).caps, limit.unit)
    return {
        "agent_id": limit.scope.agent_id,
        "project_root": limit.scope.project_root,
        "who": "each hive" if limit.period == "offline" else hive.title(limit.scope),
        "unit": limit.unit,
        "cap": limit.cap,
        "used": used,
        "period": limit.period,
        "resets_at": limit.resets_at,
        "cap_text": amount_text(limit.unit, limit.cap),
        "used_text": None if used is None else amount_text(limit.unit, used),
        "source": "team"
        if limit.scope.is_the_teams
        else "config"
        if set_by_command is None
        else "command",
    }


def plans(hive: Hive, now: float) -> list[PlanView]:
    def window(account: str, name: str) -> WindowView | None:
        if not (quota := quotas.current(hive, account, now).get(name)):
            return None
        return {"used_percentage": quota.used_percentage, "resets_at": quota.resets_at}

    return [
        {
            "account": account,
            "five_hour": window(account, "five_hour"),
            "seven_day": window(account, "seven_day"),
            "age": max(now - max(quota.time for quota in windows.values()), 0),
        }
        for account, windows in sorted(hive.quotas.items())
        if windows
    ]


def breakdown(key: CostKey | TeamKey, rows: list[CostRow], most: int) -> Breakdown:
    return {"by": key, "rows": list(map(worded_cost, rows[:most])), "total": len(rows)}


def worded_cost(row: CostRow) -> WordedCost:
    cost_text = text.dollars(row["usd"], row["unpriced"], row["estimated"])
    return {**row, "cost_text": cost_text, "requests_text": text.tokens(row["requests"])}
