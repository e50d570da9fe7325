"""An agent as the operator sees it, and what its state means for them."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from hivewire import text
from hivewire.api.results import AgentView, FloorAgent, Mood, Result
from hivewire.core import mail
from hivewire.core.agents import links
from hivewire.core.agents.agent import Agent, Talk
from hivewire.core.breaker import counting as breaker
from hivewire.core.gates import controls, decisions
from hivewire.core.hive import Hive
from hivewire.core.spending import limits
from hivewire.protocol.events import State

GONE_SECONDS = 600  # for which an exited agent stays on the floor
UNSEEN_SECONDS = 7 * 86400

MAX_KEPT = 2500  # agents' views, of a few kilobytes each

View = TypeVar("View", AgentView, FloorAgent)

_SILENCE = Talk()
_URGENCY = [State.WAITING, State.WORKING, State.STARTING, State.IDLE, State.EXITED]
_ENDINGS = {
    "done": "Its last turn ended normally.",
    "interrupted": "Its last turn was interrupted.",
    "error": "Its last turn ended on an API error.",
    "lost": "Its process died in mid-turn.",
    None: "It is at its prompt.",
}
_WORTH_A_LOOK = {"done": "Finished", "error": "Stopped on an error", "lost": "Died"}


class Attention(NamedTuple):
    mood: Mood
    headline: str
    why: str
    needs_you: bool = False


def by_urgency(hive: Hive) -> list[Agent]:
    return sorted(hive.agents.values(), key=lambda a: (_URGENCY.index(a.state), a.agent_id))


def describe(hive: Hive, agent: Agent) -> AgentView:
    return _kept(hive, agent, _describe)


def _kept(hive: Hive, agent: Agent, view: Callable[[Hive, Agent], View]) -> View:
    """Many agents may have exited, and their views hold still."""
    if agent.present or (len(kept := hive.kept_views) >= MAX_KEPT and agent.agent_id not in kept):
        return view(hive, agent)
    views: dict[object, View] = hive.kept_views.setdefault(agent.agent_id, {})
    return views.get(view) or views.setdefault(view, view(hive, agent))


def _describe(hive: Hive, agent: Agent) -> AgentView:
    launch, session, spend = agent.launch, agent.session, agent.spending.total
    suspended, paused = links.suspension(agent), hive.is_paused(agent)
    link_lost, condition = launch.link_lost and agent.present, breaker.condition(agent)
    marks = ["suspended"] * bool(suspended) + ["no events"] * link_lost
    marks += [stop.mark for stop in decisions.STOPS if stop.applies(hive, agent)]
    marks += ["no usage"] * (unknown := launch.meter.unknown_turn is not None)
    marks += ["paused"] * paused + ["looping"] * (condition == "warned")
    talk, change = hive.talks.get(agent.agent_id, _SILENCE), agent.change
    return {
        "agent_id": agent.agent_id,
        "engine": agent.engine,
        "link": launch.link,
        "state": agent.state,
        "since": agent.since,
        "doing": agent.doing,
        "model": session.model,
        "session_id": session.id,
        "project": agent.project and hive.projects.name_of(agent.project),
        "project_root": agent.project,
        "branch": agent.branch,
        "cwd": agent.cwd,
        "pid": agent.process.pid if agent.process else None,
        "bridge_pid": launch.bridge[0] if launch.bridge else None,
        "context": {"used": session.context_used, "size": session.context_size},
        "usd": None if spend.usd is None else round(spend.usd, 9),
        "unpriced": spend.unpriced,
        "subscription": launch.subscription,
        "stop_reason": agent.stop_reason,
        "marks": marks,
        "paused": paused,
        "halted": "halted" in marks,
        "over_budget": agent.spending.over_budget is not None,
        "breaker": condition,
        "usage_unknown": unknown,
        "usd_cap": limits.own_usd_cap(hive, agent),
        "link_lost": link_lost,
        "suspended": suspended,
        "goal": agent.goal,
        "god": agent.god,
        "queued_steers": sum(not steer.mail for steer in agent.steers),
        "unread_mail": len(mail.unread_ids(agent)),
        "spawned": launch.tmux_session is not None,
        "lost": launch.lost,
        "asked": talk.asked,
        "answer": None if agent.in_turn else talk.line,
        "error": agent.turn.failure,
        "question": agent.turn.asks,
        "files": change.files if change else None,
        "added": change.added if change else None,
        "removed": change.removed if change else None,
        "merged": bool(change and change.merged),
        "port": agent.worktree.port if agent.worktree else None,
    }


def result(hive: Hive, agent: Agent) -> Result:
    view, talk, error = describe(hive, agent), hive.talk_of(agent), agent.turn.failure
    if error and talk.error:
        error += f": {talk.error.strip()}"
    elif agent.stop_reason not in (None, "done") and (stop := decisions.standing_stop(hive, agent)):
        error = stop[1]
    elif not agent.present and (agent.launch.opening or agent.stop_reason == "lost"):
        when = "before it took up its prompt" if agent.launch.opening else "in mid-turn"
        screen = f" See: hivewire peek {agent.agent_id}" * view["spawned"]
        error = f"Its CLI exited {when}.{screen}"
    return {
        "agent_id": agent.agent_id,
        "state": agent.state,
        "text": None if agent.launch.opening == "given" else talk.answer,
        "stop_reason": agent.stop_reason,
        "error": error,
        "question": view["question"],
        "usd": view["usd"],
        "branch": agent.branch,
        "files": view["files"],
        "added": view["added"],
        "removed": view["removed"],
        "merged": view["merged"],
    }


def floor(hive: Hive, now: float) -> list[FloorAgent]:
    """Those who need the operator first. The rest keep their places, whatever they are doing."""
    rows = [card(hive, agent) for agent in hive.agents.values() if is_on_the_floor(agent, now)]
    ranks = {"waiting": 0, "tripped": 1, "finished": 2, "gone": 4}
    return sorted(rows, key=lambda row: (ranks.get(row["mood"], 3), row["agent_id"]))


def is_on_the_floor(agent: Agent, now: float) -> bool:
    return agent.present or now - agent.since < (
        UNSEEN_SECONDS if _is_unseen(agent) else GONE_SECONDS
    )


def card(hive: Hive, agent: Agent) -> FloorAgent:
    return _kept(hive, agent, _on_the_floor)


def searchable(hive: Hive, agent: Agent) -> str:
    talk, project = (
        hive.talks.get(agent.agent_id, _SILENCE),
        hive.projects.names.get(agent.project or ""),
    )
    facts = (agent.agent_id, project, agent.branch, agent.engine, agent.session.model, agent.state)
    return " ".join(
        filter(None, [*facts, agent.goal, talk.task, talk.asked, talk.line, agent.doing])
    ).lower()


def _on_the_floor(hive: Hive, agent: Agent) -> FloorAgent:
    view, (mood, headline, why, needs_you) = describe(hive, agent), _attention(hive, agent)
    cap, change = view["usd_cap"], agent.change
    since = max(agent.since, agent.heard) if agent.state is State.WORKING else agent.since
    is_held = mood == "paused" or (mood == "tripped" and view["marks"])
    return {
        **view,
        "mood": mood,
        "headline": headline,
        "why": why,
        "needs_you": needs_you,
        "unseen": _is_unseen(agent)
        and needs_you
        and not (agent.present and _what_holds_it(hive, agent)),
        "problem": why if mood == "tripped" else None,
        "can_resume": bool(view["marks"])
        and (controls.is_resumable(hive, agent) or bool(view["suspended"])),
        "active_since": None if is_held else since,
        "context_text": text.gauge(agent.session.context_used, agent.session.context_size, " of "),
        "cost_text": text.dollars(view["usd"], view["unpriced"])
        + ("" if cap is None else f" of {text.dollars(cap)}"),
        "change_text": text.change(change.files, change.added, change.removed)
        + ", merged" * change.merged
        if change and change.files
        else None,
        "words": f"{searchable(hive, agent)} {headline.lower()}",
    }


def _is_unseen(agent: Agent) -> bool:
    return agent.stop_reason in _WORTH_A_LOOK and not agent.seen and not agent.in_turn


def _attention(hive: Hive, agent: Agent) -> Attention:
    if agent.present and (held := _what_holds_it(hive, agent)):
        return held
    ending = _ENDINGS.get(agent.stop_reason, f"Its last turn was stopped ({agent.stop_reason}).")
    if _is_unseen(agent):
        if failure := agent.turn.failure:
            return Attention(
                "tripped", failure, f"Its last turn ended on an error: {failure}.", True
            )
        if agent.turn.asks:
            why = f"It ended with a question. See: hivewire result {agent.agent_id}"
            return Attention("waiting", "Has a question", why, True)
        return Attention("finished", _WORTH_A_LOOK[agent.stop_reason or ""], ending, True)
    if agent.state is State.WORKING:
        looping = breaker.condition(agent) == "warned"
        if agent.turn.open_calls:
            return Attention("tool", "Looping" if looping else "Using a tool", "A tool is running.")
        why = (
            "Its background subagents are at work." if agent.turn.over else "The model is writing."
        )
        return Attention("thinking", "Looping" if looping else "Thinking", why)
    if agent.state is State.STARTING:
        return Attention("idle", "Starting", "It has been launched, and has not reported yet.")
    if agent.present:
        return Attention("idle", "Idle", ending)
    return Attention(
        "gone", "Gone", f"It has exited. {ending if agent.stop_reason else ''}".strip()
    )


def _what_holds_it(hive: Hive, agent: Agent) -> Attention | None:
    if why := links.suspension(agent):
        return Attention("tripped", "Suspended", f"It is suspended: {why}", True)
    if agent.launch.link_lost:
        return Attention("tripped", "No events", "It seems to work, but nothing reaches us.", True)
    if agent.state is State.WAITING:
        why = "A rule holds its call for you." if agent.is_held else "Its own prompt is open."
        return Attention("waiting", "Waiting for you", why, True)
    for stop in decisions.STOPS:
        if found := stop.applies(hive, agent):
            mood: Mood = "paused" if stop.is_operators else "tripped"
            return Attention(mood, stop.mark.capitalize(), found[1], not stop.is_operators)
    if scope := hive.switched_on_by(agent, "paused"):
        wordings = {"agent": "It", "project": "Its project", "hive": "The whole hive"}
        whose = wordings.get(scope.kind, "The team")
        return Attention("paused", "Paused", f"{whose} is paused, so its calls are refused.")
    if agent.launch.waking_failed:
        return Attention("waiting", "Unread mail", "It could not be woken. Prompt it.", True)
    return None
