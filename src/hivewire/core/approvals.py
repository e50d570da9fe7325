"""Calls that wait for the operator: those that `ask` holds, and the CLIs' own prompts."""

from dataclasses import dataclass
from secrets import token_hex

from hivewire.core.agents import steering
from hivewire.core.agents.agent import APPROVED, Agent, Hold
from hivewire.core.agents.states import Signal, move
from hivewire.core.breaker import fingerprints
from hivewire.core.gates import decisions
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.errors import HiveError, did_you_mean
from hivewire.protocol.effects import Call
from hivewire.protocol.events import NO_OPINION, Decision, Event, State
from hivewire.protocol.rule import Rule
from hivewire.protocol.shrink import CUT_MARK

MAX_LAPSED = 20  # per agent; older ones leave the list

APPROVAL_SECONDS = 3000  # for which a late approval waits for its call
_SHELL_CALL = Call((), "shell", ())

TOO_LARGE = "This call needs the operator's approval, but is too large to show. Send it in parts."
WITHDRAWN = "This call needed the operator's approval, and did not get it."
LAPSED = (
    "This call needs the operator's approval, and none came in time. Do not retry it or work "
    "around it: you will be told if it is approved."
)


@dataclass(frozen=True)
class Asked:
    event: Event
    call: Call
    summary: str | None
    patience: float


def hold_call(hive: Hive, agent: Agent, asked: Asked, rule: Rule, now: float) -> Decision:
    """No opinion if this very call has been approved already."""
    hold = _new_hold(hive, asked, now)
    hold.status, hold.rule = "held", rule.text
    if not is_whole(hold):
        return Decision(deny=TOO_LARGE)
    expire(hive, agent, now)
    for earlier in agent.launch.holds:
        same = earlier.fingerprint == hold.fingerprint and earlier.folder in (None, hold.folder)
        if same and earlier.status in ("lapsed", "allowed"):
            agent.launch.holds.remove(earlier)
            if earlier.status == "allowed":
                return NO_OPINION
            hold.id = earlier.id
            break
    else:
        hive.notices.append(Notice(agent.agent_id, "waiting", "needs your approval", _call(hold)))
    if agent.state is not State.IDLE and move(hive, agent, Signal.NEEDS_OPERATOR, now):
        agent.turn.waiting_subagent = asked.event.subagent
    agent.launch.holds.append(hold)
    return Decision(hold=hold.id)


def is_whole(hold: Hold) -> bool:
    """What cannot be shown whole cannot be approved."""
    return hold.tool_input is not None and CUT_MARK not in str(hold.tool_input)


def expire(hive: Hive, agent: Agent, now: float) -> None:
    for hold in [
        h for h in agent.launch.holds if h.status == "allowed" and now - h.since > APPROVAL_SECONDS
    ]:
        agent.launch.holds.remove(hold)
        agent.drop_steers(f"{APPROVED} {hold.id}")
        hive.touch(agent)


def show_prompt(hive: Hive, agent: Agent, now: float, asked: Asked | None = None) -> str | None:
    """List a dialog that the CLI has opened. Returns its id if it can be answered from here."""
    shown = [hold for hold in agent.launch.holds if hold.status == "prompt"]
    if asked and asked.event.tool_name:
        hold = _new_hold(hive, asked, now)
        hold.expires_at = hold.expires_at if is_whole(hold) else None
        vague_or_same = ("", hold.fingerprint)
        agent.launch.holds = [
            h for h in agent.launch.holds if h not in shown or h.fingerprint not in vague_or_same
        ]
    elif shown:
        return None  # a later word of the same dialog
    else:
        hold = Hold(id=_new_id(hive), status="prompt", since=now, summary=agent.doing)
    if not shown:
        hive.notices.append(Notice(agent.agent_id, "waiting", "is waiting for you", _call(hold)))
    agent.launch.holds.append(hold)
    return hold.id if hold.expires_at else None


def _new_hold(hive: Hive, asked: Asked, now: float) -> Hold:
    event, seconds = asked.event, min(asked.patience, hive.config.approvals.seconds)
    return Hold(
        id=_new_id(hive),
        status="prompt",
        since=now,
        expires_at=now + seconds if seconds else None,
        tool_name=event.tool_name,
        summary=asked.summary,
        fingerprint=fingerprints.of_input(event.tool_name, event.tool_input, asked.call),
        tool_input=event.tool_input or {},
        folder=event.cwd,
    )


def _new_id(hive: Hive) -> str:
    """Random, so that an id from an old list never approves a newer call."""
    taken = {hold.id for agent in hive.present() for hold in agent.launch.holds}
    return next(fresh for fresh in iter(lambda: token_hex(3), None) if fresh not in taken)


def _call(hold: Hold) -> str:
    return ": ".join(filter(None, [hold.tool_name, hold.summary]))


def pending(hive: Hive, agent: Agent, hold_id: str) -> Hold | None:
    """The hold, for as long as there is an answer to wait for."""
    hold = next((hold for hold in agent.launch.holds if hold.id == hold_id), None)
    overtaken = hold and hold.status == "held" and decisions.must_stop(hive, agent)
    return None if hold is None or hold.verdict or overtaken else hold


def close(hive: Hive, agent: Agent, hold_id: str, now: float) -> Decision:
    """End the wait, with or without an answer."""
    if not (hold := next((hold for hold in agent.launch.holds if hold.id == hold_id), None)):
        return NO_OPINION
    hive.touch(agent)
    if hold.status == "prompt" and not hold.verdict:
        hold.expires_at = None  # the dialog is still there, in the terminal
        return NO_OPINION
    if hold.verdict or decisions.must_stop(hive, agent):
        withdraw(hive, agent, hold_id, now)
        rejection = hold.reason if hold.verdict == "rejected" else None
        return Decision(deny=rejection, allow=hold.verdict == "approved")
    lapse(hive, agent, hold, now)
    return Decision(deny=LAPSED)


def lapse(hive: Hive, agent: Agent, hold: Hold, now: float) -> None:
    hold.status, hold.verdict = "lapsed", None
    for oldest in [h for h in agent.launch.holds if h.status in ("lapsed", "allowed")][
        :-MAX_LAPSED
    ]:
        agent.launch.holds.remove(oldest)
    _carry_on(hive, agent, now)


def withdraw(hive: Hive, agent: Agent, hold_id: str, now: float) -> None:
    agent.launch.holds = [hold for hold in agent.launch.holds if hold.id != hold_id]
    _carry_on(hive, agent, now)


def _carry_on(hive: Hive, agent: Agent, now: float) -> None:
    hive.touch(agent)
    if agent.state is State.WAITING and all(hold.status != "prompt" for hold in agent.launch.holds):
        move(hive, agent, Signal.PROGRESSED, now)


def after_restart(hive: Hive, now: float) -> None:
    """Nobody is waiting on a connection to this daemon yet."""
    for agent in hive.agents.values():
        for hold in list(agent.launch.holds):
            plain = {"command": hold.summary}  # for a short command, the summary is the whole input
            if fingerprints.of_input(hold.tool_name, plain, _SHELL_CALL) == hold.fingerprint:
                hold.tool_input = plain
            cut_off(hive, agent, hold, now)


def cut_off(hive: Hive, agent: Agent, hold: Hold, now: float) -> None:
    """Its client no longer waits, but takes the hold up again if it asks anew."""
    if hold.status == "held":
        lapse(hive, agent, hold, now)
    elif hold.status == "prompt":
        hold.expires_at = hold.verdict = None


def answer(
    hive: Hive, hold_id: str, approve: bool, reason: str | None, sender: str | None, now: float
) -> list[str]:
    listed = {hold.id: (agent, hold) for agent, hold in open_holds(hive)}
    if (wanted := hold_id.strip().lower()) not in listed:
        hint = did_you_mean(hold_id, listed)
        hint = " That is an agent's name: give the call's id." if hold_id in hive.agents else hint
        raise HiveError(f'nothing waits under "{hold_id}".{hint} See: hivewire approvals')
    agent, hold = listed[wanted]
    name, verdict = agent.agent_id, "approved" if approve else "rejected"
    if hold.status == "prompt" and not hold.expires_at:
        raise HiveError(f"this prompt can only be answered in {name}'s own terminal.")
    if approve and not is_whole(hold):
        raise HiveError(
            "this call cannot be shown whole since the daemon restarted, so it cannot be approved. "
            f'Have it asked again: hivewire reject {hold.id} "make that call again"'
        )
    reason = steering.check_text(reason, "reason", steering.MAX_GOAL) if reason else None
    hive.touch(agent)
    hive.log(Entry(now, name, EntryKind(verdict), hold.tool_name, hold.summary))
    if hold.status != "lapsed":
        who = f"Agent {sender} (not the operator)" if sender else "The operator"
        said = f" {' '.join(reason.split()) if sender else reason}" if reason else ""
        hold.verdict, hold.reason = (
            "approved" if approve else "rejected",
            f"{who} rejected this call.{said}",
        )
        return [f"{verdict} for {name}: {_call(hold)}"]
    if approve:
        hold.status, hold.since = "allowed", now
        words = f"Your call is now approved: {_call(hold)}. You may make exactly that call once."
        steering.queue_steer(hive, agent, words, None, now, f"{APPROVED} {hold.id}")
        return [f"approved late: {name} is told, and may make the same call once"]
    agent.launch.holds.remove(hold)
    if reason:
        steering.queue_steer(
            hive, agent, f"Your call is rejected ({_call(hold)}). {reason}", sender, now
        )
    return [f"rejected for {name}: {_call(hold)}"]


def open_holds(hive: Hive) -> list[tuple[Agent, Hold]]:
    pairs = ((agent, hold) for agent in hive.present() for hold in agent.launch.holds)
    waiting = [
        (agent, hold) for agent, hold in pairs if hold.status != "allowed" and not hold.verdict
    ]
    return sorted(waiting, key=lambda pair: (pair[1].status == "lapsed", pair[1].since))
