"""Caps on dollars, tokens and a plan's quota."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hivewire.core import quotas, steering
from hivewire.core.agent import FROM_HIVE, Agent, Caps, Entry, Notice, Row, Spend, StopReason
from hivewire.core.hive import EVERYONE, Hive
from hivewire.protocol import text
from hivewire.protocol.events import Count, Dollars, Percent

WARN_AT = 0.8


class Change(Struct):
    usd: Dollars | None = None
    tokens: Count | None = None
    more: Dollars | None = None
    quota: Percent | None = None
    off: bool = False


@dataclass(frozen=True, slots=True)
class Limit:
    """One cap, and how much of it is used."""

    scope: str
    unit: Literal["usd", "tokens", "quota"]
    cap: float
    used: float
    period: str  # total, day, allowance, or a plan's window
    start: float = 0
    resets_at: float | None = None
    unpriced: bool = False  # an agent's request that this cap should count has no price

    @property
    def key(self) -> str:
        return f"{self.scope} {self.unit} {self.cap} {self.period} {self.start}"

    def is_at(self, share: float) -> bool:
        return self.used >= share * self.cap - 1e-9  # sums of prices are not exact

    def __str__(self) -> str:
        if self.unit == "quota":
            return f"{self.used:.0f}% of the plan's {self.period} quota, capped at {self.cap:g}%"
        whose = {"day": "the hive's daily", "allowance": "an allowed"}.get(self.period, "its")
        if self.unit == "usd":
            return f"{text.dollars(self.used)} of {whose} {text.dollars(self.cap)}"
        return f"{self.used:,.0f} of {whose} {self.cap:,.0f} tokens"


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _hive_limits(hive: Hive, agent: Agent | None) -> Iterator[Limit]:
    caps, standing, (midnight, tomorrow) = hive.gates.caps, hive.config.budget, hive.day
    if (usd := _first(caps.usd, standing.daily_usd)) is not None:
        start = caps.since or midnight
        spent = hive.spent_since.get(start, Spend()).usd or 0
        unpriced = bool(
            agent and agent.spend.unpriced and agent.unpriced and agent.unpriced[1] >= start
        )
        period, resets = ("allowance", None) if caps.since else ("day", tomorrow)
        yield Limit(EVERYONE, "usd", usd, spent, period, start, resets, unpriced)
    if (tokens := _first(caps.tokens, standing.daily_tokens)) is not None:
        spent = hive.spent_since.get(midnight, Spend()).tokens
        yield Limit(EVERYONE, "tokens", tokens, spent, "day", midnight, tomorrow)


def _own_limits(hive: Hive, agent: Agent) -> Iterator[Limit]:
    name, caps, spend, standing = agent.agent_id, agent.gates.caps, agent.spend, hive.config.budget
    if (usd := _first(caps.usd, standing.agent_usd)) is not None:
        spent = (spend.usd or 0) - (caps.before.usd or 0)
        period, unpriced = (
            "allowance" if caps.since else "total",
            spend.unpriced > caps.before.unpriced,
        )
        yield Limit(name, "usd", usd, spent, period, caps.since or 0, None, unpriced)
    if (tokens := _first(caps.tokens, standing.agent_tokens)) is not None:
        yield Limit(name, "tokens", tokens, spend.tokens, "total")


def _quota_limits(hive: Hive, agent: Agent, now: float) -> Iterator[Limit]:
    own = agent.gates.caps.quota
    cap = _first(own, hive.gates.caps.quota, hive.config.budget.quota)
    if cap is not None and agent.subscription:
        for window, quota in quotas.current(hive, quotas.account_of(agent), now).items():
            scope = EVERYONE if own is None else agent.agent_id
            used, resets = quota.used_percentage, quota.resets_at
            yield Limit(scope, "quota", cap, used, quotas.TITLES[window], resets or 0, resets)


def limits_on(hive: Hive, agent: Agent, now: float) -> list[Limit]:
    return [*_own_limits(hive, agent), *_hive_limits(hive, agent), *_quota_limits(hive, agent, now)]


def own_usd_cap(hive: Hive, agent: Agent) -> float | None:
    """As a figure to set beside its total spend."""
    cap = _first(agent.gates.caps.usd, hive.config.budget.agent_usd)
    return None if cap is None else cap + (agent.gates.caps.before.usd or 0)


def price_advice(model: str | None) -> str:
    if model is None:
        return "its requests name no model, so they have no price"
    name = text.printable(model).replace("\\", "\\\\").replace('"', '\\"')
    return (
        f"{name} has no price. Add to config.toml, in dollars per million tokens: "
        f'prices."{name}" = {{input = 1.0, output = 4.0}}'
    )


def _stop_for(agent: Agent, limit: Limit, now: float) -> tuple[StopReason, str] | None:
    who = "--all" if limit.scope == EVERYONE else agent.agent_id
    if limit.is_at(1):
        raise_it = f"To go on: hivewire budget {who} --{limit.unit} N"
        if limit.unit == "quota":
            return "quota", f"Stopped at {limit}, until that window resets. {raise_it}"
        return "budget", f"Over budget: {limit} spent. {raise_it}"
    if limit.unpriced:
        advice = price_advice(agent.unpriced and agent.unpriced[0])
        return "budget", f"Stopped, since a dollar cap cannot be kept: {advice}"
    return None


def review(hive: Hive, agent: Agent, now: float) -> None:
    """Stop or free the agent, and warn once of each cap. Gates only read the result."""
    limits = limits_on(hive, agent, now)
    stops = [(stop, limit) for limit in limits if (stop := _stop_for(agent, limit, now))]
    was, agent.over_budget = agent.over_budget, stops[0][0] if stops else None
    if was != agent.over_budget:
        hive.touch(agent)
    if (was is None) != (not stops):
        hive.changes.gates.add(agent.agent_id)
        why = agent.over_budget and text.shorten(agent.over_budget[1], 200)
        hive.log(Entry(now, agent.agent_id, "over-budget" if stops else "in-budget", summary=why))
    if not agent.present:
        return
    if stops:
        limit = stops[0][1]
        words = "is stopped: a model has no price" if limit.unpriced else f"is stopped at {limit}"
        if was is None:
            _tell_operator(hive, agent, limit, "reached", words)
        return
    for limit in limits:
        if limit.is_at(WARN_AT) and f"near {limit.key}" not in agent.warned_of:
            _tell_operator(hive, agent, limit, "near", f"has used {limit}")
            warning = f"You have used {limit}, and will be stopped at the cap. Wrap up."
            steering.queue_steer(hive, agent, warning, FROM_HIVE, now)


def _tell_operator(hive: Hive, agent: Agent, limit: Limit, level: str, words: str) -> None:
    """Of a hive-wide cap once, and not once for each agent."""
    key, shared = f"{level} {limit.key}", limit.scope == EVERYONE and not limit.unpriced
    if not (shared and any(key in each.warned_of for each in hive.agents.values())):
        hive.notices.append(Notice(None if shared else agent.agent_id, "budget", words))
    agent.warned_of = [*agent.warned_of[-15:], key]


def review_all(hive: Hive, now: float) -> None:
    for agent in hive.agents.values():
        if agent.present or agent.over_budget:
            review(hive, agent, now)


def count(hive: Hive, added: Spend, time: float) -> None:
    for start, spent in hive.spent_since.items():
        if time >= start:
            hive.spent_since[start] = spent + added


def hive_wide_levels(hive: Hive) -> list[tuple[bool, bool]]:
    """When these change, every agent must be reviewed."""
    return [(limit.is_at(WARN_AT), limit.is_at(1)) for limit in _hive_limits(hive, None)]


def set_caps(hive: Hive, who: str | None, change: Change, now: float) -> None:
    agent = hive.find(who) if who else None
    gates = hive.edit_gates(who or EVERYONE)
    caps = Caps() if change.off else gates.caps
    if change.usd is not None:
        caps = replace(caps, usd=change.usd, since=None, before=Spend())
    if change.more is not None:
        caps = replace(caps, usd=change.more, since=now, before=agent.spend if agent else Spend())
        hive.spent_since |= {} if agent else {now: Spend()}
    if change.tokens is not None:
        caps = replace(caps, tokens=change.tokens)
    if change.quota is not None:
        caps = replace(caps, quota=change.quota)
    gates.caps = caps
    hive.log(Entry(now, who, "budget"))
    for each in [agent] if agent else hive.agents.values():
        review(hive, each, now)


def listing(hive: Hive, who: str | None, now: float) -> list[Row]:
    """With a name, all the caps on that agent."""
    agents = [hive.find(who)] if who else list(hive.agents.values())
    limits = list(_hive_limits(hive, None))
    for agent in agents:
        if who or agent.present or agent.gates.caps != Caps():
            limits += [*_own_limits(hive, agent), *_quota_limits(hive, agent, now)]
    set_quotas = [(a.agent_id, a.gates.caps.quota) for a in agents]
    set_quotas.append((EVERYONE, _first(hive.gates.caps.quota, hive.config.budget.quota)))
    read = {limit.scope for limit in limits if limit.unit == "quota"}
    rows = [_row(limit) for limit in dict.fromkeys(limits)]
    return rows + [
        _row(Limit(scope, "quota", cap, 0, "plan")) | {"used": None}
        for scope, cap in set_quotas
        if cap is not None and scope not in read
    ]


def _row(limit: Limit) -> Row:
    fields = {name: getattr(limit, name) for name in ("unit", "cap", "period", "resets_at")}
    who = None if limit.scope == EVERYONE else limit.scope
    return {"agent_id": who, **fields, "used": round(limit.used, 9)}
