"""An agent as the operator sees it."""

from hivewire.core import breaker, budgets
from hivewire.core.agent import Agent, Row
from hivewire.core.hive import Hive
from hivewire.protocol.events import State

_URGENCY = [State.WAITING, State.WORKING, State.STARTING, State.IDLE, State.EXITED]


def by_urgency(hive: Hive) -> list[Agent]:
    return sorted(hive.agents.values(), key=lambda a: (_URGENCY.index(a.state), a.agent_id))


def describe(hive: Hive, agent: Agent) -> Row:
    return {
        "agent_id": agent.agent_id,
        "engine": agent.engine,
        "link": agent.link,
        "state": agent.state,
        "since": agent.since,
        "doing": agent.doing,
        "model": agent.model,
        "session_id": agent.session_id,
        "project": agent.project,
        "cwd": agent.cwd,
        "pid": agent.launch.pid if agent.launch else None,
        "bridge_pid": agent.bridge and agent.bridge[0],
        "context": {"used": agent.context_used, "size": agent.context_size},
        "usd": None if agent.spend.usd is None else round(agent.spend.usd, 9),
        "unpriced": agent.spend.unpriced,
        "subscription": agent.subscription,
        "stop_reason": agent.stop_reason,
        "paused": hive.is_paused(agent),
        "halted": agent.gates.halted,
        "over_budget": agent.over_budget is not None,
        "breaker": breaker.condition(agent),
        "usd_cap": budgets.own_usd_cap(hive, agent),
        "link_lost": agent.link_lost and agent.present,
        "goal": agent.goal,
        "god": agent.god,
        "queued_steers": len(agent.steers),
    }
