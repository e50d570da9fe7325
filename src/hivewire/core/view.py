"""An agent as the operator sees it."""

from hivewire.core import attention, limits, links, mail
from hivewire.core.agent import Agent, Row
from hivewire.core.breaker import counting as breaker
from hivewire.core.hive import Hive
from hivewire.protocol.events import State

GONE_SECONDS = 600  # for which an exited agent stays on the floor
UNSEEN_SECONDS = 7 * 86400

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
        "branch": agent.branch if agent.present else None,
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
        "usd_cap": limits.own_usd_cap(hive, agent),
        "link_lost": agent.link_lost and agent.present,
        "suspended": links.suspension(agent),
        "goal": agent.goal,
        "god": agent.god,
        "queued_steers": sum(not steer.mail for steer in agent.steers),
        "unread_mail": len(mail.unread_ids(agent)),
        "spawned": agent.tmux_session is not None,
        "lost": agent.lost,
    }


def floor(hive: Hive, now: float) -> list[Row]:
    """Those who need the operator first. The rest keep their places, whatever they are doing."""
    rows = []
    for agent in hive.agents.values():
        stands = attention.standing(hive, agent)
        if (
            agent.present
            or now - agent.since < (UNSEEN_SECONDS if stands.needs_you else GONE_SECONDS)
            or agent.holds
        ):
            more = {
                "unseen": stands.mood == "finished",
                "problem": stands.why if stands.mood == "tripped" else None,
                "active_since": max(agent.since, agent.heard)
                if agent.state is State.WORKING
                else agent.since,
            }
            rows.append(describe(hive, agent) | stands._asdict() | more)
    ranks = {"waiting": 0, "tripped": 1, "finished": 2, "gone": 4}
    return sorted(rows, key=lambda row: (ranks.get(row["mood"], 3), row["agent_id"]))
