"""Journal entries as they are shown, and a turn's entries folded into its steps."""

from datetime import UTC, datetime
from typing import NamedTuple

from hivewire.api.results import EntryView, Step, TurnView
from hivewire.core.journal import Entry, EntryKind, TurnSpan
from hivewire.protocol.events import Kind

MAX_OPEN = 128  # steps; an older one is left as it was last seen
OPEN = ("running", "held", "queued")
_ENDINGS: dict[str, str] = {
    Kind.STOP: "done",
    Kind.STOP_FAILED: "error",
    EntryKind.IDLE: "ended",
    EntryKind.EXITED: "ended",
}
_RESULTS: dict[str, str | None] = {Kind.POST_TOOL: None, Kind.TOOL_FAILED: "failed"}
_VERDICTS = {"deny": "denied", "ask": "held", "allow": "running", None: "running"}
_ROUTINE: set[str] = {Kind.COST, Kind.SESSION_END, Kind.BRIDGE_STARTED, Kind.ANSWERED}
_ROUTINE |= {EntryKind.WORKING, EntryKind.WAITING}
_NOTABLE = set(EntryKind) - _ROUTINE - {EntryKind.RELEASED, EntryKind.IDLE}


def describe(seq: int, entry: Entry) -> EntryView:
    time = datetime.fromtimestamp(entry.time, UTC).isoformat(timespec="milliseconds")
    view: EntryView = {"seq": seq, "time": time, "agent_id": entry.agent_id, "event": entry.event}
    for name in ("tool_name", "summary", "decision", "session_id", "turn", "call_id"):
        if (value := getattr(entry, name)) is not None:
            view[name] = value
    return view


def is_notable(entry: Entry) -> bool:
    return entry.decision in ("deny", "ask") or entry.event in _NOTABLE


class Begun(NamedTuple):
    """A step, and the entry that began it."""

    step: Step
    entry: Entry


def turn(span: TurnSpan, ending: Entry | None, entries: dict[int, Entry], is_on: bool) -> TurnView:
    outcome, steps = outcome_of(ending) if ending else None, _steps(entries)
    if not is_on:
        _close([s for s in steps if s["kind"] == "call" and s["outcome"] in OPEN], None)
    return {
        "number": span.number,
        "time": span.time,
        "seconds": ending.time - span.time if ending and span.number and not is_on else None,
        "outcome": None if not span.number else "running" if is_on else outcome,
        "calls": span.calls,
        "denials": span.denials,
        "steps": steps,
        "is_open": True,
        "is_whole": True,
    }


def _steps(entries: dict[int, Entry]) -> list[Step]:
    unfinished: list[Begun] = []
    return [step for seq, entry in entries.items() if (step := fold(seq, entry, unfinished))]


def fold(seq: int, entry: Entry, unfinished: list[Begun]) -> Step | None:
    """The step that the entry begins, if any. It may instead end some of the unfinished ones."""
    if str(entry.event) in (Kind.COST, Kind.STOP):  # a bridged call has ended by the next reply
        bridged = (step for step, began in unfinished if str(began.event) == Kind.TOOL_USE)
        _close([step for step in bridged if entry.time > step["time"] + 0.05], entry.time)
    if step := None if _updates_a_step(entry, unfinished) else _step(seq, entry):
        unfinished.append(Begun(step, entry))
    unfinished[:] = [each for each in unfinished[-MAX_OPEN:] if each.step["outcome"] in OPEN]
    return step


def outcome_of(ending: Entry) -> str | None:
    """Of a turn, if this entry may end one."""
    if ending.decision == "stop":
        return "stopped"
    return ending.summary or _ENDINGS[ending.event] if ending.event in _ENDINGS else None


def _close(steps: list[Step], time: float | None, outcome: str | None = None) -> None:
    for step in steps:
        step["outcome"], step["seconds"] = outcome, time and time - step["time"]


def _is_sequel(entry: Entry, began: Entry) -> bool:
    if entry.call_id and began.call_id:
        return entry.call_id == began.call_id
    return (entry.tool_name, entry.summary) == (began.tool_name, began.summary)


def _updates_a_step(entry: Entry, unfinished: list[Begun]) -> bool:
    if entry.event not in (*_RESULTS, EntryKind.RELEASED, EntryKind.STEER_DELIVERED):
        return False
    if not (step := next((step for step, began in unfinished if _is_sequel(entry, began)), None)):
        return False
    if entry.event in _RESULTS:
        _close([step], entry.time, _RESULTS[entry.event])
    elif entry.event == EntryKind.STEER_DELIVERED:
        step["outcome"] = "delivered"
    else:
        step["outcome"], step["cause"] = entry.decision and _VERDICTS[entry.decision], entry.cause
    return True


def _step(seq: int, entry: Entry) -> Step | None:
    event = entry.event
    step = Step(
        seq=seq,
        time=entry.time,
        kind="event",
        title=event.replace("-", " "),
        detail=entry.summary,
        outcome="denied" if entry.decision == "deny" else None,
        cause=entry.cause,
        seconds=None,
    )
    if event in (Kind.PRE_TOOL, Kind.TOOL_USE, *_RESULTS) or (entry.tool_name and entry.cause):
        outcome = _RESULTS[event] if event in _RESULTS else _VERDICTS.get(entry.decision)
        return {**step, "kind": "call", "title": entry.tool_name or "Tool", "outcome": outcome}
    if event == EntryKind.STEER_QUEUED:
        return {**step, "kind": "steer", "title": "Steer", "outcome": "queued"}
    if event in (Kind.PROMPT, *_ENDINGS, *_ROUTINE):
        return {**step, "title": "Stopped"} if entry.cause else None
    return step
