"""Whether an agent's usage is reaching us. One that works without it has an unknown cost.

Usage can trail the calls that a reply has asked for, and a healthy agent must never be stopped.
So only work that surely took a finished request counts as evidence.
"""

from hivewire.core.agents.agent import Agent

GRACE_SECONDS = 3  # for usage to arrive, once it is owed
FIRST_CALLS = 3  # one after another, by a launch that has reported no usage at all
MOST_CALLS = 40  # that one reply is taken to ask for


def _owe(agent: Agent, now: float) -> None:
    meter = agent.launch.meter
    if meter.is_expected and meter.unknown_turn != agent.turn.number:
        meter.owed_since = meter.owed_since or now


def note_call(agent: Agent, usage_comes: str, now: float) -> None:
    meter = agent.launch.meter
    meter.calls += not agent.turn.open_calls
    most = FIRST_CALLS if usage_comes == "at once" and not meter.last_usage else MOST_CALLS
    if meter.calls >= most and usage_comes != "after turn":
        _owe(agent, now)


def note_answer(agent: Agent, now: float) -> None:
    """A turn has ended with a reply of the model's."""
    if agent.launch.meter.last_usage < agent.turn.started:
        _owe(agent, now)


def note_usage(agent: Agent, time: float, now: float) -> int | None:
    """Returns the turn whose cost this shows to be known after all."""
    meter = agent.launch.meter
    turn, was_late = meter.unknown_turn, time <= meter.unknown_since
    meter.newest_request = max(meter.newest_request, time)
    meter.last_usage, meter.calls, meter.owed_since, meter.unknown_turn = now, 0, None, None
    return turn if was_late or turn == agent.turn.number else None


def is_overdue(agent: Agent, now: float) -> bool:
    owed = agent.launch.meter.owed_since
    return owed is not None and (now - owed >= GRACE_SECONDS or not agent.present)


def give_up(agent: Agent, now: float) -> None:
    meter = agent.launch.meter
    meter.owed_since, meter.unknown_turn, meter.unknown_since = None, agent.turn.number, now


def note_go_ahead(agent: Agent, now: float, opens_turn: bool) -> None:
    meter = agent.launch.meter
    meter.earlier_go_ahead = 0 if opens_turn else meter.last_go_ahead
    meter.last_go_ahead = now
