"""Whether an agent may go on, and whether a tool call may run."""

from collections.abc import Callable
from typing import NamedTuple

from hivewire.core.agents.agent import Agent, StopReason
from hivewire.core.gates.scopes import TEAM
from hivewire.core.hive import Hive
from hivewire.core.rules.target import Match, Target
from hivewire.core.summary import summarise_rule
from hivewire.protocol.events import NO_OPINION, Decision, State
from hivewire.protocol.rule import ACTIONS, Action, Rule
from hivewire.text import printable, shorten

PAUSE_REFUSALS = 3  # calls denied before a paused agent's turn is ended

HALTED = "The operator has halted this agent. To go on: hivewire resume {name}"
TRIPPED = "The circuit breaker has stopped this agent: {why}. To go on: hivewire resume {name}"
STILL_PAUSED = "The operator has paused this agent. To go on: hivewire resume {name}"
TEAM_PAUSED = "The team is paused. To go on: its admin runs hivewire resume --team"
INTERRUPTED = "The operator has interrupted this turn. Stop, and wait for the next prompt."
PAUSED = (
    "The operator has paused you. Do not retry or try another tool: "
    "end your turn and wait to be resumed."
)
DENIED = "Denied by the operator's rule {rule}. Do not try to get the same effect another way."
IN_PASSING = (
    "Denied by the operator's rule {rule}, since it would also {effect}. "
    "Leave that out, with a narrower folder or a filter, and try again."
)
UNCHECKED = "This call cannot be checked against the operator's rule {rule}: {why}."
HIVE_FULL = (
    "The hive is full, so this agent cannot be held to its rules and caps. "
    "Stop, and tell the operator."
)
HOOKS_BROKEN = (
    "hivewire's hooks cannot run, so this call cannot be checked against the operator's gates. "
    "Stop, and tell the operator to run: hivewire doctor"
)
UNREACHABLE = (
    "hivewire is not answering, and the operator has set a gate that may cover this call. "
    "Try again shortly; if it goes on, stop and tell the operator."
)


class Stop(NamedTuple):
    """A gate under which no turn may start or go on."""

    mark: str  # in `ps`
    applies: Callable[[Hive, Agent], tuple[StopReason, str] | None]  # and what the model is told
    is_operators: bool = False  # they have set it themselves, so it needs no attention


def _halted(hive: Hive, agent: Agent) -> tuple[StopReason, str] | None:
    is_on = hive.switched_on_by(agent, "halted")
    return ("halted", HALTED.format(name=agent.agent_id)) if is_on else None


def _tripped(hive: Hive, agent: Agent) -> tuple[StopReason, str] | None:
    why = agent.tripped
    return ("breaker", TRIPPED.format(name=agent.agent_id, why=why)) if why else None


# The decisions below, the shim's standing denials, `ps`, `top` and the page all follow this table.
STOPS = (
    Stop("halted", _halted, is_operators=True),
    Stop("tripped", _tripped),
    Stop("over budget", lambda hive, agent: agent.spending.over_budget),
)


def standing_stop(hive: Hive, agent: Agent) -> tuple[StopReason, str] | None:
    """Why no turn may start or go on, if so."""
    for stop in STOPS:
        if found := stop.applies(hive, agent):
            return found
    return None


def turn_stop(hive: Hive, agent: Agent) -> tuple[StopReason, str] | None:
    """Why the present turn must end, if so."""
    if stop := standing_stop(hive, agent):
        return stop
    if agent.launch.interrupted:
        return "interrupted", INTERRUPTED
    if hive.is_paused(agent) and agent.turn.refusals > PAUSE_REFUSALS:
        return "halted", _still_paused(hive, agent)
    return None


def _still_paused(hive: Hive, agent: Agent) -> str:
    by_the_team = hive.switched_on_by(agent, "paused") == TEAM
    return TEAM_PAUSED if by_the_team else STILL_PAUSED.format(name=agent.agent_id)


def request_stop(hive: Hive, agent: Agent) -> tuple[StopReason, str] | None:
    """Why a bridge may not send a model request, if so."""
    if stop := turn_stop(hive, agent):
        return stop
    return ("halted", _still_paused(hive, agent)) if hive.is_paused(agent) else None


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
    action, match = first_match(hive, agent, target)
    if match is None:
        return NO_OPINION
    return match.rule if action == "ask" else Decision(deny=_denial(match), rule=match.rule.text)


def first_match(hive: Hive, agent: Agent, target: Target) -> tuple[Action, Match | None]:
    """A call that cannot be checked cannot be shown for approval either, so it is denied."""
    for action in ACTIONS:
        for rules in hive.rule_sets(agent, action):
            if match := rules.first_match(target):
                return "deny" if match.unchecked else action, match
    return "deny", None


def _denial(match: Match) -> str:
    rule, effect = match.rule.text, shorten(printable(match.effect), 200)
    if match.unchecked:
        return UNCHECKED.format(rule=rule, why=match.unchecked)
    if match.in_passing:
        return IN_PASSING.format(rule=rule, effect=effect)
    return DENIED.format(rule=rule)


def cause_of(decision: Decision) -> str | None:
    """For the journal: the rule, or else our first sentence, which has nobody else's words."""
    if decision.rule:
        return f"The rule {summarise_rule(decision.rule)}"
    words = decision.deny or decision.stop
    return words and shorten(words.partition(". ")[0].removesuffix("."), 200)


def is_blocked(hive: Hive, agent: Agent) -> bool:
    return hive.is_paused(agent) or standing_stop(hive, agent) is not None


def must_stop(hive: Hive, agent: Agent) -> bool:
    return agent.launch.interrupted or is_blocked(hive, agent)


def wants_waking(hive: Hive, agent: Agent) -> bool:
    """Some CLIs say nothing until their first prompt, so only the screen tells that they wait."""
    at_rest = agent.state is State.IDLE or (
        agent.state is State.STARTING and not agent.launch.can.greet
    )
    return at_rest and bool(agent.awaited_steers) and not must_stop(hive, agent)


def spared_tools(hive: Hive, agent: Agent) -> set[str] | None:
    """The tools that no gate could catch, for use while the daemon is away. None if it has none."""
    if is_blocked(hive, agent):
        return set()
    spared = [rules.spared_tools for action in ACTIONS for rules in hive.rule_sets(agent, action)]
    return set.intersection(*spared) if spared else None
