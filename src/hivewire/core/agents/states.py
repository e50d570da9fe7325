"""An agent's state comes from this one table. Hooks arrive late and twice, so a pair that is
not listed changes nothing."""

from enum import Enum, auto

from hivewire.core.agents import colleagues
from hivewire.core.agents.agent import APPROVED, Agent, StopReason, Turn
from hivewire.core.hive import Hive
from hivewire.core.spending import metering
from hivewire.protocol.events import State


class Signal(Enum):
    READY = auto()
    TURN_STARTED = auto()
    PROGRESSED = auto()  # work that cannot be the start of a turn
    NEEDS_OPERATOR = auto()
    TURN_ENDED = auto()
    EXITED = auto()


STARTING, WORKING, WAITING, IDLE, EXITED = State

NEXT = {
    (STARTING, Signal.READY): IDLE,
    (STARTING, Signal.TURN_STARTED): WORKING,
    (STARTING, Signal.PROGRESSED): WORKING,
    (STARTING, Signal.NEEDS_OPERATOR): WAITING,
    (STARTING, Signal.TURN_ENDED): IDLE,
    (STARTING, Signal.EXITED): EXITED,
    (WORKING, Signal.NEEDS_OPERATOR): WAITING,
    (WORKING, Signal.TURN_ENDED): IDLE,
    (WORKING, Signal.EXITED): EXITED,
    (WAITING, Signal.TURN_STARTED): WORKING,
    (WAITING, Signal.PROGRESSED): WORKING,
    (WAITING, Signal.TURN_ENDED): IDLE,
    (WAITING, Signal.EXITED): EXITED,
    (IDLE, Signal.TURN_STARTED): WORKING,
    (IDLE, Signal.NEEDS_OPERATOR): WAITING,
    (IDLE, Signal.EXITED): EXITED,
    (EXITED, Signal.READY): IDLE,
    (EXITED, Signal.TURN_STARTED): WORKING,
}


def move(
    hive: Hive, agent: Agent, signal: Signal, now: float, reason: StopReason | None = None
) -> bool:
    """Apply a signal and say whether the state changed. `reason` counts if it ends a turn."""
    end_interlude(hive, agent, now)
    after, was_in_turn = NEXT.get((agent.state, signal)), agent.in_turn
    if after is None or (after is WORKING and agent.state is WAITING and agent.is_held):
        return False
    agent.state, agent.since = after, now
    if agent.in_turn and not was_in_turn:
        agent.turn, agent.stop_reason = Turn(agent.turn.number + 1, started=now), None
        agent.launch.opening, agent.launch.is_ready = None, True
    elif not agent.in_turn:
        agent.doing = None
        agent.launch.interrupted &= (
            agent.launch.link != "bridge"
        )  # there, no call of the turn can still come
        if was_in_turn or signal is Signal.TURN_ENDED:
            agent.stop_reason = reason
        if was_in_turn:
            agent.seen, agent.turn.seconds = False, now - agent.turn.started
            if reason == "done":
                metering.note_answer(agent, now)
        if was_in_turn or signal is not Signal.READY:
            hive.ended.add(agent.agent_id)
            hive.to_survey.add(agent.agent_id)
        if after is EXITED:
            colleagues.tell_gods(hive, agent, "has exited.")
        elif was_in_turn and reason != "breaker":  # a trip is told as it happens
            colleagues.tell_gods(hive, agent, f"has finished its turn ({reason or 'idle'}).")
    if after is EXITED:  # an approval is for one launch
        agent.launch.holds = []
        agent.drop_steers(APPROVED)
    if after is not WAITING and agent.launch.holds:
        over = ("prompt",) if agent.in_turn else ("prompt", "held")
        agent.launch.holds = [hold for hold in agent.launch.holds if hold.status not in over]
    hive.touch(agent)
    return True


def begin_interlude(hive: Hive, agent: Agent, state: State, doing: str, now: float) -> bool:
    """It is busy or held up outside any turn. The next signal ends that."""
    if agent.state not in (STARTING, IDLE):
        return False
    agent.launch.before_interlude = agent.state
    agent.state, agent.since, agent.doing = state, now, doing
    hive.touch(agent)
    return True


def end_interlude(hive: Hive, agent: Agent, now: float) -> None:
    if before := agent.launch.before_interlude:
        agent.state, agent.since, agent.doing = before, now, None
        agent.launch.before_interlude = None
        agent.launch.holds = [hold for hold in agent.launch.holds if hold.status != "prompt"]
        hive.touch(agent)
