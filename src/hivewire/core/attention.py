"""What an agent's state means for the operator: does it need them, and why?"""

from typing import Literal, NamedTuple

from hivewire.core import links
from hivewire.core.agent import Agent
from hivewire.core.breaker import counting as breaker
from hivewire.core.hive import Hive
from hivewire.protocol.events import State

Mood = Literal["thinking", "tool", "waiting", "finished", "idle", "paused", "tripped", "gone"]

_ENDINGS = {
    "done": "Its last turn ended normally.",
    "interrupted": "Its last turn was interrupted.",
    "error": "Its last turn ended on an API error.",
    "lost": "Its process died in mid-turn.",
    None: "It is at its prompt.",
}
_NEWS = {"done": "Finished", "error": "Stopped on an error", "lost": "Died"}


class Standing(NamedTuple):
    mood: Mood
    headline: str
    why: str
    needs_you: bool = False


def is_unseen(agent: Agent) -> bool:
    return agent.stop_reason in _NEWS and not agent.seen and not agent.in_turn


def standing(hive: Hive, agent: Agent) -> Standing:
    ending = _ENDINGS.get(agent.stop_reason, f"Its last turn was stopped ({agent.stop_reason}).")
    if agent.present:
        if why := links.suspension(agent):
            return Standing("tripped", "Suspended", f"It is suspended: {why}", True)
        if agent.link_lost:
            return Standing(
                "tripped", "No events", "It seems to work, but nothing reaches us.", True
            )
        if agent.state is State.WAITING:
            why = "A rule holds its call for you." if agent.is_held else "Its own prompt is open."
            return Standing("waiting", "Waiting for you", why, True)
        if agent.gates.halted:
            return Standing("paused", "Halted", "It was halted, and starts no turn until resumed.")
        if agent.tripped:
            return Standing("tripped", "Tripped", f"The breaker saw {agent.tripped}.", True)
        if agent.over_budget:
            return Standing("tripped", "Over budget", agent.over_budget[1], True)
        if hive.is_paused(agent):
            whose = "It" if agent.gates.paused else "The whole hive"
            return Standing("paused", "Paused", f"{whose} is paused, so its calls are refused.")
        if agent.unwoken:
            return Standing("waiting", "Unread mail", "It could not be woken. Prompt it.", True)
    if is_unseen(agent):
        return Standing("finished", _NEWS[agent.stop_reason or ""], ending, True)
    if agent.state is State.WORKING:
        looping = breaker.condition(agent) == "warned"
        if agent.turn.open_calls:
            return Standing("tool", "Looping" if looping else "Using a tool", "A tool is running.")
        why = (
            "Its background subagents are at work." if agent.turn.over else "The model is writing."
        )
        return Standing("thinking", "Looping" if looping else "Thinking", why)
    if agent.state is State.STARTING:
        return Standing("idle", "Starting", "It has been launched, and has not reported yet.")
    if agent.present:
        return Standing("idle", "Idle", ending)
    return Standing("gone", "Gone", f"It has exited. {ending if agent.stop_reason else ''}".strip())
