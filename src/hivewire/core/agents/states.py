"""An agent's state comes from this one table. Hooks arrive late and twice, so a pair that is
not listed changes nothing."""

from enum import Enum, auto

from hivewire.core.agents import colleagues
from hivewire.core.agents.agent import APPROVED, Agent, StopReason, Turn
from hivewire.core.hive import Hive
from hivewire.core.journal import Notice
from hivewire.core.spending import metering
from hivewire.protocol.events import State
from hivewire.text import duration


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
    after, was_in_turn = NEXT.get((agent.state, signal)), agent.in_turn
    if after is None or (after is WORKING and agent.state is WAITING and agent.is_held):
        return False
    agent.state, agent.since = after, now
    if agent.in_turn and not was_in_turn:
        agent.turn, agent.stop_reason = Turn(agent.turn.number + 1, started=now), None
    elif not agent.in_turn:
        agent.doing = None
        agent.launch.interrupted &= (
            agent.launch.link != "bridge"
        )  # there, no call of the turn can still come
        if was_in_turn or signal is Signal.TURN_ENDED:
            agent.stop_reason = reason
        if was_in_turn:
            agent.seen = False
            if reason == "done":
                metering.note_answer(agent, now)
            _announce_end(hive, agent, now - agent.turn.started)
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


def _announce_end(hive: Hive, agent: Agent, seconds: float) -> None:
    """The other endings are the operator's own doing, or have notices of their own."""
    endings = {"done": "finished", "error": "stopped on an error", "lost": "died"}
    if seconds > hive.config.notify.long_turn_seconds and agent.stop_reason in endings:
        words = f"{endings[agent.stop_reason]} after {duration(seconds)}"
        hive.notices.append(Notice(agent.agent_id, "finished", words))
