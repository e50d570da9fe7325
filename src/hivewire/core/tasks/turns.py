"""What the state of a task's agent means for the task."""

from typing import NamedTuple

from hivewire import text
from hivewire.api.results import TurnKind
from hivewire.core.agents import inference, links
from hivewire.core.agents.agent import Agent
from hivewire.core.gates import decisions
from hivewire.core.hive import Hive
from hivewire.core.spending import limits, quotas
from hivewire.protocol.events import State

FULL_PERCENT = 99  # of a plan's window

_BUSY_API = ("Rate limited", "Overloaded", "Plan used up")
_UNREACHABLE_API = ("Cannot reach the API", "API error (5", "API error (408")
_NO_TASK_COULD = ("Not signed in", "Out of credit")


class Verdict(NamedTuple):
    kind: TurnKind
    words: str | None = None
    until: float | None = None  # when the plan resets


def judge(hive: Hive, agent: Agent, prompted_in: int, hands_on: bool, now: float) -> Verdict:
    """`hands_on` is whether someone has lately typed in its terminal."""
    patience, stop = hive.config.tasks, decisions.standing_stop(hive, agent)
    is_left_alone = not hands_on and now - agent.since > patience.dialog_seconds
    if why := links.suspension(agent):
        return Verdict("stopped", f"Its agent was suspended: {why}")
    if agent.state is State.WAITING:
        if not is_left_alone:
            way = "approvals" if agent.is_held else f"attach {agent.agent_id}"
            return Verdict("busy", f"It is waiting for you: hivewire {way}")
        return _dialog(agent)
    if hive.is_paused(agent) and not stop:
        return Verdict("busy", "It is paused.")
    if agent.present and agent.launch.waking_failed:
        return Verdict("unprompted")
    is_refused = stop and agent.state is State.STARTING
    if not (is_refused or inference.has_stopped(hive, agent, now)):
        if (quiet := now - max(agent.since, agent.heard)) > patience.silent_seconds:
            return Verdict("died", f"Its agent did nothing for {text.duration(quiet)}.")
        return Verdict("busy")
    reason = agent.stop_reason if agent.turn.number > prompted_in else None
    if stop and (reason != "done" or agent.turn.stop_refusals or stop[0] in ("halted", "breaker")):
        if stop[0] == "quota":
            return Verdict("later", "The plan's quota is at its cap", _reset(hive, agent, now))
        return Verdict("stopped", stop[1].partition(" To go on:")[0])
    if agent.launch.lost and (reason != "done" or agent.launch.link == "bridge"):
        return Verdict("died", "Its CLI was killed.")
    return _ending(hive, agent, reason, is_left_alone, now)


def _ending(
    hive: Hive, agent: Agent, reason: str | None, is_left_alone: bool, now: float
) -> Verdict:
    if reason == "done" and not agent.turn.refusals:
        return Verdict("done")
    if reason == "error":
        return _failure(hive, agent, now)
    if reason == "lost":
        return Verdict("died", "Its CLI exited in mid-turn.")
    if reason == "interrupted":
        if agent.present and not is_left_alone:
            return Verdict("busy", "It has been interrupted.")
        return Verdict("stopped", "Its agent was interrupted or ended.")
    if agent.turn.started:  # a pause or a cap that has cut it short is over, or it has exited
        return Verdict("unprompted")
    return Verdict("no start", "Its CLI never took up the prompt.")


def _dialog(agent: Agent) -> Verdict:
    hold = next((each for each in agent.launch.holds if each.status in ("held", "prompt")), None)
    call = hold and " ".join(filter(None, [hold.tool_name, hold.summary]))
    if not agent.turn.started:
        return Verdict(
            "no start", "Its CLI opened a dialog at its start. Answer that once by hand."
        )
    if hold and hold.rule:
        return Verdict("stopped", f"The rule {hold.rule} held a call, and nobody answered: {call}")
    return Verdict("stopped", f"Nobody answered its CLI's permission dialog: {call or 'see peek'}")


def _failure(hive: Hive, agent: Agent, now: float) -> Verdict:
    failure = agent.turn.failure or "API error"
    if failure.startswith(_BUSY_API):
        return Verdict("later", failure, _reset(hive, agent, now))
    if failure.startswith(_UNREACHABLE_API):
        return Verdict("unreachable", failure)
    words = ": ".join(filter(None, [failure, (hive.talk_of(agent).error or "").strip()]))
    return Verdict("no start" if failure.startswith(_NO_TASK_COULD) else "stopped", words)


def _reset(hive: Hive, agent: Agent, now: float) -> float | None:
    """Of the last of the plan's windows that is full, or at the operator's cap."""
    windows = quotas.current(hive, quotas.account_of(agent), now).values()
    full = [each.resets_at for each in windows if each.used_percentage >= FULL_PERCENT]
    capped = [each.resets_at for each in limits.quota_limits(hive, agent, now) if each.is_at(1)]
    return max(filter(None, full * agent.launch.subscription + capped), default=None)
