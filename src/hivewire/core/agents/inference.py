"""What is concluded about an agent when no hook tells: it exited, was interrupted, or settled."""

from hivewire.core import approvals
from hivewire.core.agents.agent import Agent, StopReason
from hivewire.core.agents.states import Signal, end_interlude, move
from hivewire.core.gates import decisions
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind
from hivewire.protocol.events import State
from hivewire.protocol.usage import TurnEnded

QUIET = 1.0  # seconds without a hook before anything else is believed over the hooks
OPENING_SECONDS = {"given": 600, "likely": 30}  # of rest, after which it will not be taken up
SILENT_START = 15.0  # a CLI that does not announce itself is at its prompt by then


def process_ended(hive: Hive, agent: Agent, now: float) -> None:
    killed = agent.launch.interrupted or (agent.process and agent.process.being_killed)
    stop = decisions.standing_stop(hive, agent) if agent.turn.stop_refusals else None
    _conclude(
        hive, agent, Signal.EXITED, now, stop[0] if stop else "interrupted" if killed else "lost"
    )
    agent.launch.interrupted = False
    agent.process = agent.launch.bridge = None
    hive.touch(agent)


def observe(hive: Hive, agent: Agent, seen: State | None, now: float) -> None:
    """`seen` is the state that the engine's second signal shows, if it has one."""
    if agent.launch.before_interlude:
        if agent.state is State.WORKING and seen is State.IDLE and now - agent.heard > QUIET:
            end_interlude(hive, agent, now)
        return
    if agent.state is State.STARTING:
        if (
            not agent.launch.can.greet
            and agent.process
            and agent.process.has_terminal
            and now - agent.since > SILENT_START
        ):
            _conclude(hive, agent, Signal.READY, now)
        return
    if abs(now - agent.heard) < QUIET:
        return
    if seen is None:
        if agent.in_turn and agent.turn.over and not agent.turn.background:
            _conclude(hive, agent, Signal.TURN_ENDED, now, "done")
    elif seen is State.IDLE:
        _conclude(hive, agent, Signal.TURN_ENDED, now, "done" if agent.turn.over else "interrupted")
    elif seen is State.WORKING and agent.in_turn:
        _conclude(hive, agent, Signal.PROGRESSED, now)
    elif agent.state is State.WORKING:  # at the prompt, an open menu also reads as waiting
        _conclude(hive, agent, Signal.NEEDS_OPERATOR, now)
        approvals.show_prompt(hive, agent, now)


def review_interruption(hive: Hive, agent: Agent, now: float) -> None:
    """It lasts until the user's next prompt, so that background subagents stop too. If no hook
    would tell of that prompt, or a message waits, it lasts only for the turn's last calls."""
    awaits_prompt = agent.process and agent.launch.can.refuse_prompt and not agent.awaited_steers
    settled = not agent.in_turn and now - agent.since > 2 * QUIET
    if agent.launch.interrupted and settled and not awaits_prompt:
        agent.launch.interrupted = False
        hive.touch(agent)


def turn_ended(hive: Hive, agent: Agent, ended: TurnEnded, now: float) -> None:
    """Learnt of from a transcript, so perhaps after the hooks or the next prompt."""
    if ended.time < max(agent.turn.started, agent.turn.prompted):
        return
    stop = decisions.standing_stop(hive, agent)
    if agent.in_turn:
        _conclude(hive, agent, Signal.TURN_ENDED, now, stop[0] if stop else ended.reason)
    elif agent.stop_reason in ("interrupted", "lost") or (agent.stop_reason, ended.reason) == (
        "done",
        "error",
    ):
        agent.stop_reason = ended.reason
        hive.ended.add(agent.agent_id)


def prompt_answered(hive: Hive, agent: Agent, when: float, now: float) -> None:
    if agent.state is State.WAITING and when >= agent.since:
        _conclude(hive, agent, Signal.PROGRESSED, now)


def has_stopped(hive: Hive, agent: Agent, now: float) -> bool:
    """Whether `wait` may return. A state that is only passed through must first last a moment."""
    if agent.state in (State.STARTING, State.WORKING):
        return False
    if agent.state is State.EXITED:
        return True
    if (opening := agent.launch.opening) and not decisions.standing_stop(hive, agent):
        return agent.state is State.IDLE and now - agent.since > OPENING_SECONDS[opening]
    if (
        agent.state is State.IDLE
        and agent.awaited_steers
        and not decisions.standing_stop(hive, agent)
    ):
        return False
    is_sure = agent.stop_reason and (agent.stop_reason != "interrupted" or agent.launch.interrupted)
    return bool(is_sure) or abs(now - agent.since) >= QUIET


def _conclude(
    hive: Hive, agent: Agent, signal: Signal, now: float, reason: StopReason | None = None
) -> None:
    if move(hive, agent, signal, now, reason):
        hive.log(
            Entry(now, agent.agent_id, EntryKind(agent.state.value), summary=agent.stop_reason)
        )
