"""Setting caps, and warning and stopping agents at them."""

from msgspec import Struct
from msgspec.structs import replace

from hivewire.core import steering
from hivewire.core.agent import FROM_HIVE, Agent, Caps, Spend, StopReason
from hivewire.core.hive import EVERYONE, Hive
from hivewire.core.limits import Limit, hive_limits, limits_on
from hivewire.core.news import Entry, Notice
from hivewire.protocol import text
from hivewire.protocol.events import Count, Dollars, Percent

WARN_AT = 0.8
TOPIC = "near"  # with a cap's key, that of its warning


class Change(Struct):
    usd: Dollars | None = None
    tokens: Count | None = None
    more: Dollars | None = None
    quota: Percent | None = None
    off: bool = False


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
        option = "more" if limit.period == "allowance" else limit.unit
        raise_it = f"To go on: hivewire budget {who} --{option} N"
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
    near = {f"{TOPIC} {limit.key}" for limit in limits if limit.is_at(WARN_AT)}
    for topic in {
        steer.topic for steer in agent.steers if (steer.topic or "").startswith(TOPIC)
    } - near:
        agent.steers = [steer for steer in agent.steers if steer.topic != topic]  # no longer true
        agent.warned_of = [key for key in agent.warned_of if key != topic]
        hive.touch(agent)
    if not agent.present:
        return
    if stops:
        limit = stops[0][1]
        words = "is stopped: a model has no price" if limit.unpriced else f"is stopped at {limit}"
        if was is None:
            _tell_operator(hive, agent, limit, "reached", words)
        return
    for limit in limits:
        if limit.is_at(WARN_AT) and f"{TOPIC} {limit.key}" not in agent.warned_of:
            _tell_operator(hive, agent, limit, TOPIC, f"has used {limit}")
            warning = f"You have used {limit}, and will be stopped at the cap. Wrap up."
            steering.queue_steer(hive, agent, warning, FROM_HIVE, now, f"{TOPIC} {limit.key}")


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
    return [(limit.is_at(WARN_AT), limit.is_at(1)) for limit in hive_limits(hive, None)]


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
    if agent:
        review(hive, agent, now)
    else:
        review_all(hive, now)
