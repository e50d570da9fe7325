"""Which caps on dollars, tokens and quota apply to an agent, and how much of each is used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hivewire.core import quotas
from hivewire.core.agent import Agent, Caps, Row, Spend
from hivewire.core.hive import EVERYONE, Hive
from hivewire.protocol import text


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


def hive_limits(hive: Hive, agent: Agent | None) -> Iterator[Limit]:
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
    return [*_own_limits(hive, agent), *hive_limits(hive, agent), *_quota_limits(hive, agent, now)]


def own_usd_cap(hive: Hive, agent: Agent) -> float | None:
    """As a figure to set beside its total spend."""
    cap = _first(agent.gates.caps.usd, hive.config.budget.agent_usd)
    return None if cap is None else cap + (agent.gates.caps.before.usd or 0)


def listing(hive: Hive, who: str | None, now: float) -> list[Row]:
    """With a name, all the caps on that agent."""
    agents = [hive.find(who)] if who else list(hive.agents.values())
    limits = list(hive_limits(hive, None))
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
