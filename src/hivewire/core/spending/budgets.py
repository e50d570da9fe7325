"""Setting caps, and warning and stopping agents at them."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hivewire import text
from hivewire.core.agents import steering
from hivewire.core.agents.agent import FROM_HIVE, Agent, StopReason
from hivewire.core.gates.controls import log_for, wake_if_cut_short
from hivewire.core.gates.scopes import Scope
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.core.spending.limits import Limit, limits_on, own_limits, shared_limits
from hivewire.core.spending.spend import Caps, Spend
from hivewire.errors import HiveError
from hivewire.protocol.usage import NO_USAGE
from hivewire.protocol.values import Count, Dollars, Percent

WARN_AT = 0.8
TOPIC = "near"  # with a cap's key, that of its warning


class Change(Struct):
    usd: Dollars | None = None
    tokens: Count | None = None
    more: Dollars | None = None
    quota: Percent | None = None
    off: bool = False
    add: Dollars | None = None
    lift: Literal["usd", "tokens", "quota"] | None = None


def price_advice(model: str | None) -> str:
    if model is None:
        return "its requests name no model, so they have no price"
    name = text.printable(model).replace("\\", "\\\\").replace('"', '\\"')
    return (
        f"{name} has no price. Try hivewire prices update, or add its own figures to "
        "config.toml, in dollars per million tokens: "
        f'prices."{name}" = {{input = 1.0, output = 4.0, cache_read = 0.1, cache_creation = 1.25}}'
    )


def _stop_for(agent: Agent, limit: Limit, now: float) -> tuple[StopReason, str] | None:
    who = limit.scope.as_arguments
    if limit.is_at(1):
        option = "more" if limit.period == "allowance" else limit.unit
        raise_it = f"To go on: hivewire budget {who} --{option} N"
        if limit.period in ("task", "run"):
            raise_it = f"To go on: hivewire task retry {agent.task}"
        elif limit.period == "offline":
            raise_it = "To go on: reach the team's database again. See: hivewire team status"
        elif limit.scope.is_the_teams:
            raise_it = f"To go on: the team's admin runs hivewire budget {who} --{option} N"
        if limit.unit == "quota":
            return "quota", f"Stopped at {limit}, until that window resets. {raise_it}"
        return "budget", f"Over budget: {limit} spent. {raise_it}"
    model = agent.spending.last_unpriced and agent.spending.last_unpriced[0]
    if limit.unpriced and model == NO_USAGE:
        words = "Stopped, since its CLI has reported no usage for its work, so no cap can be kept."
        way = "--more N" if limit.unit == "usd" else "--off"
        way = "start another agent" if limit.scope.is_the_teams else f"hivewire budget {who} {way}"
        return "budget", f"{words} To go on: {way}"
    if limit.unpriced:
        return "budget", f"Stopped, since a dollar cap cannot be kept: {price_advice(model)}"
    return None


def review(hive: Hive, agent: Agent, now: float) -> None:
    """Stop or free the agent, and warn once of each cap. Gates only read the result."""
    pass_on(hive, agent)
    limits = limits_on(hive, agent, now)
    stops = [(stop, limit) for limit in limits if (stop := _stop_for(agent, limit, now))]
    was, agent.spending.over_budget = agent.spending.over_budget, stops[0][0] if stops else None
    if was != agent.spending.over_budget:
        hive.touch(agent)
    if (was is None) != (not stops):
        hive.changes.gates.add(agent.scope)
        why = agent.spending.over_budget and text.shorten(agent.spending.over_budget[1], 200)
        hive.log(
            Entry(
                now,
                agent.agent_id,
                EntryKind.OVER_BUDGET if stops else EntryKind.IN_BUDGET,
                summary=why,
            )
        )
    near = {f"{TOPIC} {limit.key}" for limit in limits if limit.is_at(WARN_AT)}
    for topic in {
        steer.topic for steer in agent.steers if (steer.topic or "").startswith(TOPIC)
    } - near:
        agent.steers = [steer for steer in agent.steers if steer.topic != topic]  # no longer true
        agent.spending.warned_of = [key for key in agent.spending.warned_of if key != topic]
        hive.touch(agent)
    if not agent.present:
        return
    if stops:
        limit = stops[0][1]
        words = "is stopped: its cost is unknown" if limit.unpriced else f"is stopped at {limit}"
        if was is None:
            _tell_operator(hive, agent, limit, "reached", words)
        return
    for limit in limits:
        if limit.is_at(WARN_AT) and f"{TOPIC} {limit.key}" not in agent.spending.warned_of:
            _tell_operator(hive, agent, limit, TOPIC, f"has used {limit}")
            warning = f"You have used {limit}, and will be stopped at the cap. Wrap up."
            steering.queue_steer(hive, agent, warning, FROM_HIVE, now, f"{TOPIC} {limit.key}")


def _tell_operator(hive: Hive, agent: Agent, limit: Limit, level: str, words: str) -> None:
    """Of a shared cap once, and not once for each agent."""
    key, shared = f"{level} {limit.key}", not (limit.scope.agent_id or limit.unpriced)
    if not (shared and any(key in each.spending.warned_of for each in hive.agents.values())):
        words += f" in {hive.title(limit.scope)}" * (shared and limit.scope.kind == "project")
        hive.notices.append(Notice(None if shared else agent.agent_id, "budget", words))
    agent.spending.warned_of = [*agent.spending.warned_of[-15:], key]


def review_all(hive: Hive, now: float) -> None:
    """Also those that have exited over a cap, after a change that may have freed them."""
    for agent in hive.agents.values():
        if agent.present or agent.spending.over_budget:
            review(hive, agent, now)


def go_on(hive: Hive, agent: Agent, now: float) -> str:
    """Only after the operator has raised a cap: a new day is no reason to spend money."""
    return "may go on" + wake_if_cut_short(hive, agent, ("budget", "quota"), now)


def count(hive: Hive, agent: Agent, added: Spend, time: float) -> None:
    agent.spending.total += added
    scopes = hive.scopes_of(agent)
    for (scope, start), spent in hive.spent_since.items():
        if time >= start and scope in scopes:
            hive.spent_since[scope, start] = spent + added


def pass_on(hive: Hive, agent: Agent) -> None:
    """Bring its launchers, its task and that task's run up to date with its total."""
    spending = agent.spending
    if not (agent.launcher or agent.task) or spending.passed_on == spending.total:
        return
    added, spending.passed_on = spending.total + -spending.passed_on, spending.total
    for launcher in hive.launchers_of(agent):
        launcher.spending.by_workers += replace(added, unpriced=0)
        hive.touch(launcher)
    if task := hive.tasks.get(agent.task or 0):
        task.unpriced += added.unpriced
        hive.touch_task(task)
        if added.usd is not None:
            task.usd = (task.usd or 0) + added.usd
            if run := hive.task_of(agent) and hive.runs.get(task.run or 0):
                run.spent += added.usd
                hive.changes.runs.add(run.id)


def shared_levels(hive: Hive, agent: Agent) -> list[tuple[bool, bool]]:
    """When its spending changes these, other agents must be reviewed too."""
    limits = (each for each in limits_on(hive, agent, 0) if each.unit != "quota")
    return [(limit.is_at(WARN_AT), limit.is_at(1)) for limit in limits]


def set_caps(hive: Hive, scope: Scope, change: Change, now: float) -> None:
    """The caller must then review the scope's agents."""
    before = hive.find(scope.agent_id).spending.with_workers if scope.agent_id else Spend()
    gates = hive.edit_gates(scope)
    caps = Caps() if change.off else gates.caps
    if change.lift == "usd":
        caps = replace(caps, usd=None, since=None, before=Spend())
    elif change.lift:
        caps = replace(caps, **{change.lift: None})
    if change.add is not None:
        found = (
            own_limits(hive, hive.find(scope.name))
            if scope.agent_id
            else shared_limits(hive, scope)
        )
        if not (limit := next((each for each in found if each.unit == "usd"), None)):
            raise HiveError(f"there is no dollar cap on {hive.title(scope)} to add to.")
        caps = replace(caps, usd=limit.cap + change.add)
    if change.usd is not None:
        caps = replace(caps, usd=change.usd, since=None, before=Spend())
    if change.more is not None:
        caps = replace(caps, usd=change.more, since=now, before=before)
    if change.tokens is not None:
        caps = replace(caps, tokens=change.tokens)
    if change.quota is not None:
        caps = replace(caps, quota=change.quota)
    gates.caps = caps
    log_for(hive, scope, EntryKind.BUDGET, now)
