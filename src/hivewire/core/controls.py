"""The operator's controls. Each returns lines that tell its real effect.

`who` is an agent's name, or None for the whole hive.
"""

from hivewire.core import gating, steering
from hivewire.core.agent import Agent, Entry
from hivewire.core.hive import EVERYONE, Hive
from hivewire.core.rules import MAX_RULES, parse_rule
from hivewire.core.summary import summarise
from hivewire.protocol.errors import HiveError, did_you_mean
from hivewire.protocol.events import State

NO_TOOL_CALLS = "makes no tool calls, so rules cannot hold it back"
_NOBODY = "no agent is running. See: hivewire ps -a"


def pause(hive: Hive, who: str | None, now: float) -> list[str]:
    hive.edit_gates(_scope(hive, who)).paused = True
    hive.log(Entry(now, who, "pause"))
    if who:
        held = "requests and tool calls" if hive.find(who).link == "bridge" else "tool calls"
        return [f"{who} paused: its {held} are refused until you resume it"]
    for agent in hive.agents.values():
        if agent.gates.exempt:
            hive.edit_gates(agent.agent_id).exempt = False
    return ["all agents paused, and any that join: tool calls are denied until you resume them"]


def halt(hive: Hive, who: str | None, now: float) -> list[str]:
    effects = {
        State.WORKING: "its turn ends at its next step; a tool that is running finishes",
        State.WAITING: "its turn ends once its open prompt is answered",
        State.EXITED: "it has exited, and would start halted",
    }
    lines = []
    for agent in _reached(hive, who):
        hive.edit_gates(agent.agent_id).halted = True
        hive.log(Entry(now, agent.agent_id, "halt"))
        lines.append(f"{agent.agent_id} halted: {effects.get(agent.state, 'no turn will start')}")
    return lines or [_NOBODY]


def resume(hive: Hive, who: str | None, now: float) -> list[str]:
    agents = [hive.find(who)] if who else list(hive.agents.values())
    held = [agent for agent in agents if gating.is_blocked(hive, agent)]
    lines = []
    if not who and hive.gates.paused:
        hive.edit_gates(EVERYONE).paused = False
        lines.append("the hive-wide pause is lifted")
    for agent in held:
        gates = hive.edit_gates(agent.agent_id)
        gates.paused = gates.halted = False
        gates.exempt = hive.gates.paused
        note = "; it is idle until it gets a prompt" if agent.state is State.IDLE else ""
        lines.append(f"{agent.agent_id} resumed{note}")
    if lines:
        hive.log(Entry(now, who, "resume"))
    return lines or [f"{who} was not paused or halted" if who else "nobody was paused or halted"]


def steer(hive: Hive, who: str | None, text: str, sender: str | None, now: float) -> list[str]:
    text = steering.check_text(text, "steer", steering.MAX_STEER)
    agents = [agent for agent in _reached(hive, who) if who or agent.agent_id != sender]
    if not agents:
        raise HiveError(_NOBODY)
    for agent in agents:
        if len(agent.steers) >= steering.MAX_QUEUED_STEERS:
            raise HiveError(f"{agent.agent_id} has not read its {len(agent.steers)} steers yet.")
    for agent in agents:
        steering.queue_steer(hive, agent, text, sender, now)
    return [f"queued: {agent.agent_id} {_when_it_reads(hive, agent)}" for agent in agents]


def _when_it_reads(hive: Hive, agent: Agent) -> str:
    if gating.standing_stop(hive, agent):
        return "is stopped, and gets it once resumed"
    return {
        State.WORKING: "is working, and gets it at its next step",
        State.WAITING: "is waiting, and gets it once it is answered",
        State.EXITED: "has exited, and gets it if it is run again",
    }.get(agent.state, f"is {agent.state}, and gets it with its next prompt")


def set_goal(hive: Hive, agent: Agent, text: str, now: float) -> list[str]:
    agent.goal = steering.check_text(text, "goal", steering.MAX_GOAL) if text else None
    hive.touch(agent)
    hive.log(Entry(now, agent.agent_id, "goal", summary=summarise(text) or None))
    if agent.goal:
        return [f"{agent.agent_id} gets the goal at each session start and prompt"]
    return [f"{agent.agent_id} has no goal now"]


def deny(hive: Hive, who: str | None, text: str, now: float) -> list[str]:
    rule, scope = parse_rule(text), _scope(hive, who)
    uncovered = [agent for agent in _reached(hive, who) if not agent.makes_tool_calls]
    if who and uncovered:
        raise HiveError(f"{who} ({uncovered[0].engine}) {NO_TOOL_CALLS}. Try: hivewire pause {who}")
    rules = hive.gates_of(scope).deny
    if not any(rule.same_as(parse_rule(other)) for other in rules):
        if len(rules) >= MAX_RULES:
            raise HiveError(f"there are {MAX_RULES} rules already. See: hivewire rules")
        hive.edit_gates(scope).deny.append(rule.text)
        hive.log(Entry(now, who, "deny", summary=summarise(rule.text)))
    return [
        f"{rule.text} is denied for {who or 'all agents, and any that join'}",
        *(f"but {agent.agent_id} ({agent.engine}) {NO_TOOL_CALLS}" for agent in uncovered),
    ]


def unrule(hive: Hive, who: str | None, text: str, now: float) -> list[str]:
    rule = parse_rule(text)

    def others(scope: str) -> list[str]:
        return [kept for kept in hive.gates_of(scope).deny if not rule.same_as(parse_rule(kept))]

    def holds_it(scope: str) -> bool:
        return others(scope) != hive.gates_of(scope).deny

    scopes = [_scope(hive, who)] if who else [EVERYONE, *hive.agents]
    holders = [scope for scope in scopes if holds_it(scope)]
    hive_wide = f"{rule.text} is a hive-wide rule. Remove it with: hivewire unrule --all RULE"
    if not holders:
        hint = did_you_mean(text, (kept for scope in scopes for kept in hive.gates_of(scope).deny))
        missing = f"there is no such rule.{hint} See: hivewire rules"
        raise HiveError(hive_wide if holds_it(EVERYONE) else missing)
    for scope in holders:
        hive.edit_gates(scope).deny = others(scope)
    hive.log(Entry(now, who, "unrule", summary=summarise(rule.text)))
    removed = f"{rule.text} removed for {who or 'all agents'}"
    return [removed, f"but {hive_wide}"] if holds_it(EVERYONE) else [removed]


def _scope(hive: Hive, who: str | None) -> str:
    return hive.find(who).agent_id if who else EVERYONE


def _reached(hive: Hive, who: str | None) -> list[Agent]:
    return [hive.find(who)] if who else hive.present()
