"""Whether an agent may go on, and whether a tool call may run."""

from hivewire.core.agent import Agent, StopReason
from hivewire.core.hive import Hive
from hivewire.core.rules import Target, Uncheckable
from hivewire.protocol.events import NO_OPINION, Decision, State
from hivewire.protocol.rule import ACTIONS, Rule

PAUSE_REFUSALS = 3  # calls denied before a paused agent's turn is ended

HALTED = "The operator has halted this agent. To go on: hivewire resume {name}"
TRIPPED = "The circuit breaker has stopped this agent: {why}. To go on: hivewire resume {name}"
STILL_PAUSED = "The operator has paused this agent. To go on: hivewire resume {name}"
PAUSED = (
    "The operator has paused you. Do not retry or try another tool: "
    "end your turn and wait to be resumed."
)
DENIED = "Denied by the operator's rule {rule}. Do not try to get the same effect another way."
TOO_LARGE = (
    "This call is too large or malformed to check against the operator's rule {rule}. "
    "Send it again, smaller."
)
UNREACHABLE = (
    "hivewire is not answering, and the operator has set a gate that may cover this call. "
    "Try again shortly; if it goes on, stop and tell the operator."
)


def standing_stop(agent: Agent) -> tuple[StopReason, str] | None:
    """Why no turn may start or go on, if so."""
    if agent.gates.halted:
        return "halted", HALTED.format(name=agent.agent_id)
    if agent.tripped:
        return "breaker", TRIPPED.format(name=agent.agent_id, why=agent.tripped)
    return agent.over_budget


def turn_stop(hive: Hive, agent: Agent) -> tuple[StopReason, str] | None:
    """Why the present turn must end, if so."""
    if stop := standing_stop(agent):
        return stop
    if hive.is_paused(agent) and agent.turn.refusals > PAUSE_REFUSALS:
        return "halted", STILL_PAUSED.format(name=agent.agent_id)
    return None


def request_stop(hive: Hive, agent: Agent) -> tuple[StopReason, str] | None:
    """Why a bridge may not send a model request, if so."""
    if stop := standing_stop(agent):
        return stop
    return ("halted", STILL_PAUSED.format(name=agent.agent_id)) if hive.is_paused(agent) else None


def gate_call(hive: Hive, agent: Agent, target: Target) -> Decision | Rule:
    """A decision, or the rule by which the operator must be asked."""
    agent.turn.refusals = agent.turn.refusals + 1 if hive.is_paused(agent) else 0
    if stop := turn_stop(hive, agent):
        return Decision(
            deny=stop[1],
            stop=stop[1],
            tool_name=target.call.names[0] if target.call.names else None,
        )
    if hive.is_paused(agent):
        return Decision(deny=PAUSED)
    try:
        for action in ACTIONS:
            for rules in hive.rule_sets(agent, action):
                if rule := rules.first_match(target):
                    return rule if action == "ask" else Decision(deny=DENIED.format(rule=rule.text))
    except Uncheckable as cut:
        return Decision(deny=TOO_LARGE.format(rule=cut.rule.text))
    return NO_OPINION


def is_blocked(hive: Hive, agent: Agent) -> bool:
    return hive.is_paused(agent) or standing_stop(agent) is not None


def wants_waking(hive: Hive, agent: Agent) -> bool:
    """Some CLIs say nothing until their first prompt, so only the screen tells that they wait."""
    at_rest = agent.state is State.IDLE or (agent.state is State.STARTING and not agent.can.greet)
    return at_rest and bool(agent.awaited_steers) and not is_blocked(hive, agent)


def gated_tools(hive: Hive, agent: Agent) -> set[str]:
    """Patterns for the tools that a gate might catch, for use while the daemon is away."""
    if is_blocked(hive, agent):
        return {"*"}
    rule_sets = (rules for action in ACTIONS for rules in hive.rule_sets(agent, action))
    return set().union(*(rules.tool_patterns for rules in rule_sets))
