"""Which caps on dollars, tokens and quota apply to an agent, and how much of each is used."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from hivewire import text
from hivewire.config.settings import Budget
from hivewire.core.agents.agent import Agent
from hivewire.core.gates.scopes import HIVE, TEAM, Scope
from hivewire.core.hive import Hive
from hivewire.core.spending import quotas
from hivewire.core.spending.spend import Spend
from hivewire.protocol.usage import NO_USAGE


@dataclass(frozen=True, slots=True)
class Limit:
    """One cap, and how much of it is used."""

    scope: Scope
    unit: Literal["usd", "tokens", "quota"]
    cap: float
    used: float
    period: str  # total, day, allowance, offline, task, run, or a plan's window
    start: float = 0
    resets_at: float | None = None
    unpriced: bool = False  # an agent's request that this cap should count has no price or no usage
    whose: str | None = None  # if that is not the agent itself or its shared scope

    @property
    def key(self) -> str:
        whose = self.scope.kind if self.scope.is_the_teams else self.scope.name or "*"
        return f"{whose} {self.unit} {self.cap} {self.period} {self.start}"

    def is_at(self, share: float) -> bool:
        return self.used >= share * self.cap - 1e-9  # sums of prices are not exact

    def __str__(self) -> str:
        if self.unit == "quota":
            return f"{self.used:.0f}% of the plan's {self.period} quota, capped at {self.cap:g}%"
        wordings = {"day": f"the {self.scope.kind}'s daily", "allowance": "an allowed"}
        wordings["offline"] = "the team's offline allowance of"
        whose = self.whose or wordings.get(self.period, "its")
        if self.unit == "usd":
            return f"{text.dollars(self.used)} of {whose} {text.dollars(self.cap)}"
        return f"{self.used:,.0f} of {whose} {self.cap:,.0f} tokens"


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _lacks_usage(agent: Agent | None, since: float) -> bool:
    last = agent.spending.last_unpriced if agent and agent.spending.total.unpriced else None
    return bool(last and last[0] == NO_USAGE and last[1] >= since)


def shared_limits(hive: Hive, scope: Scope, agent: Agent | None = None) -> Iterator[Limit]:
    """The caps of a project, the hive or the team, on all its agents together and per day."""
    caps, team = hive.gates_of(scope).caps, hive.team if scope.is_the_teams else None
    midnight, tomorrow = hive.team_day if team else hive.day
    configured = hive.config.budget if scope == HIVE else Budget()
    last = agent.spending.last_unpriced if agent and agent.spending.total.unpriced else None

    def spent(start: float) -> Spend:
        here = hive.spent_since.get((TEAM if team else scope, start), Spend())
        is_known = team and team.elsewhere_on == start
        return here + team.elsewhere.get(scope.kind, Spend()) if team and is_known else here

    def in_dollars(cap: float, period: str, start: float, resets: float | None = None) -> Limit:
        unpriced = bool(last and last[1] >= start)
        return Limit(scope, "usd", cap, spent(start).usd or 0, period, start, resets, unpriced)

    if (usd := _first(caps.usd, configured.daily_usd)) is not None and caps.since:
        yield in_dollars(usd, "allowance", caps.since)
    elif usd is not None:
        yield in_dollars(usd, "day", midnight, tomorrow)
    if (tokens := _first(caps.tokens, configured.daily_tokens)) is not None:
        used, unknown = spent(midnight).tokens, _lacks_usage(agent, midnight)
        yield Limit(scope, "tokens", tokens, used, "day", midnight, tomorrow, unknown)
    if team and scope == TEAM and team.trouble and team.allowance is not None:
        yield in_dollars(team.allowance, "offline", team.heard)


def counted_periods(hive: Hive) -> set[tuple[Scope, float]]:
    """The keys that `Hive.spent_since` needs. The hive's day is also shown on the dashboard, and
    the team's is needed for each exchange."""
    scopes = [*hive.shared_gates, TEAM]
    periods = {(each.scope, each.start) for scope in scopes for each in shared_limits(hive, scope)}
    return {(HIVE, hive.day[0]), *periods, *[(TEAM, hive.team_day[0])] * bool(hive.team)}


def own_limits(hive: Hive, agent: Agent) -> Iterator[Limit]:
    """A cap that was set for this agent covers its workers too. The default is for each alone."""
    caps, spending, configured = agent.gates.caps, agent.spending, hive.config.budget
    if (usd := _first(caps.usd, configured.agent_usd)) is not None:
        spend = spending.total if caps.usd is None else spending.with_workers
        spent = (spend.usd or 0) - (caps.before.usd or 0)
        period = "allowance" if caps.since else "total"
        unpriced = spend.unpriced > caps.before.unpriced
        yield Limit(agent.scope, "usd", usd, spent, period, caps.since or 0, None, unpriced)
    if (tokens := _first(caps.tokens, configured.agent_tokens)) is not None:
        spend = spending.total if caps.tokens is None else spending.with_workers
        yield Limit(
            agent.scope, "tokens", tokens, spend.tokens, "total", unpriced=_lacks_usage(agent, 0)
        )


def _has_unpriced(agent: Agent, unit: str) -> bool:
    """In this launch."""
    last = agent.spending.last_unpriced if agent.spending.total.unpriced else None
    return bool(last and last[1] >= agent.launch.time and (unit == "usd" or last[0] == NO_USAGE))


def launchers_limits(hive: Hive, agent: Agent) -> Iterator[Limit]:
    for launcher in hive.launchers_of(agent):
        for limit in own_limits(hive, launcher):
            if getattr(launcher.gates.caps, limit.unit) is not None:
                unpriced = _has_unpriced(agent, limit.unit)
                yield replace(limit, whose=f"{launcher.agent_id}'s", unpriced=unpriced)


def task_limits(hive: Hive, agent: Agent) -> Iterator[Limit]:
    """The caps of `work`, which hold whether or not that is still running."""
    task = hive.task_of(agent)
    if task and (run := hive.runs.get(task.run or 0)):
        unpriced = _has_unpriced(agent, "usd")
        for whole, cap, used in (
            ("task", run.usd_each, task.usd_in_run),
            ("run", run.usd, run.spent),
        ):
            if cap is not None:
                whose = f"the {whole}'s"
                yield Limit(
                    agent.scope, "usd", cap, used, whole, run.started, None, unpriced, whose
                )


def quota_cap(hive: Hive, scope: Scope) -> float | None:
    configured = hive.config.budget.quota if scope == HIVE else None
    return _first(hive.gates_of(scope).caps.quota, configured)


def quota_limits(hive: Hive, agent: Agent, now: float) -> Iterator[Limit]:
    """Only the cap of the narrowest scope counts."""
    for scope in hive.scopes_of(agent) if agent.launch.subscription else ():
        if (cap := quota_cap(hive, scope)) is not None:
            for window, quota in quotas.current(hive, quotas.account_of(agent), now).items():
                used, resets = quota.used_percentage, quota.resets_at
                yield Limit(scope, "quota", cap, used, quotas.TITLES[window], resets or 0, resets)
            return


def limits_on(hive: Hive, agent: Agent, now: float) -> list[Limit]:
    shared = (shared_limits(hive, scope, agent) for scope in hive.scopes_of(agent)[1:])
    found = [*own_limits(hive, agent), *chain.from_iterable(shared)]
    if agent.launcher or agent.task:
        found += [*launchers_limits(hive, agent), *task_limits(hive, agent)]
    return [*found, *quota_limits(hive, agent, now)]


def own_usd_cap(hive: Hive, agent: Agent) -> float | None:
    """As a figure to set beside its total spend."""
    cap = _first(agent.gates.caps.usd, hive.config.budget.agent_usd)
    others = 0 if agent.gates.caps.usd is None else agent.spending.by_workers.usd or 0
    return None if cap is None else max(cap + (agent.gates.caps.before.usd or 0) - others, 0)
