"""An agent's state comes from this one table. Hooks arrive late and twice, so a pair that is
not listed changes nothing."""

from enum import Enum, auto

from hivewire.core.agent import Agent, StopReason, Turn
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


def move(agent: Agent, signal: Signal, now: float, reason: StopReason | None = None) -> bool:
    """Apply a signal and say whether the state changed. `reason` counts if it ends a turn."""
    before, after = agent.state, NEXT.get((agent.state, signal))
    if after is None:
        return False
    was_in_turn = before in (WORKING, WAITING)
    if after in (WORKING, WAITING):
        if not was_in_turn:
            agent.turn, agent.stop_reason = Turn(started=now), None
    else:
        if was_in_turn or signal is Signal.TURN_ENDED:
            agent.stop_reason = reason
        agent.doing = None
    agent.state, agent.since = after, now
    return True
