"""Journal entries as they are shown, and an agent's entries folded into turns and their steps."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from hivewire.api.results import EntryView, Step, TurnView
from hivewire.core.journal import Entry, EntryKind
from hivewire.protocol.events import Kind

MAX_OPEN = 128  # steps; an older one is left as it was last seen
_OPEN = ("running", "held", "queued")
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


class _Unfinished(NamedTuple):
    """A call or a steer, until a later entry says what became of it."""

    step: Step
    entry: Entry


def turns(entries: Iterable[Entry]) -> list[TurnView]:
    folded: list[TurnView] = []
    unfinished: list[_Unfinished] = []
    for entry in entries:
        event, time = str(entry.event), entry.time
        turn = folded[-1] if folded and folded[-1]["outcome"] == "running" else None
        if turn is None and event in (Kind.PROMPT, Kind.PRE_TOOL, Kind.TOOL_USE):
            turn = TurnView(time=time, seconds=None, outcome="running", steps=[])
            folded.append(turn)
        if event in (Kind.COST, Kind.STOP):  # a bridged call has ended by the next reply
            bridged = (step for step, began in unfinished if str(began.event) == Kind.TOOL_USE)
            _close([step for step in bridged if time > step["time"] + 0.05], time)
        if not _updates_a_step(entry, unfinished) and (step := _step(entry)):
            if not folded or (turn is None and folded[-1]["outcome"]):
                folded.append(TurnView(time=time, seconds=None, outcome=None, steps=[]))
            folded[-1]["steps"].append(step)
            unfinished.append(_Unfinished(step, entry))
        if turn and (event in _ENDINGS or entry.decision == "stop"):
            turn["outcome"] = "stopped" if entry.decision else entry.summary or _ENDINGS[event]
            turn["seconds"] = time - turn["time"]
            _close([step for step, _ in unfinished if step["kind"] == "call"], None)
        unfinished = [each for each in unfinished[-MAX_OPEN:] if each.step["outcome"] in _OPEN]
    return folded


def _close(steps: list[Step], time: float | None, outcome: str | None = None) -> None:
    for step in steps:
        step["outcome"], step["seconds"] = outcome, time and time - step["time"]


def _is_sequel(entry: Entry, began: Entry) -> bool:
    if entry.call_id and began.call_id:
        return entry.call_id == began.call_id
    return (entry.tool_name, entry.summary) == (began.tool_name, began.summary)


def _updates_a_step(entry: Entry, unfinished: list[_Unfinished]) -> bool:
    if entry.event not in (*_RESULTS, EntryKind.RELEASED, EntryKind.STEER_DELIVERED):
        return False
    if not (step := next((step for step, began in unfinished if _is_sequel(entry, began)), None)):
        return False
    if entry.event in _RESULTS:
        _close([step], entry.time, _RESULTS[entry.event])
    else:
        released = entry.event == EntryKind.RELEASED
        step["outcome"] = _VERDICTS[entry.decision] if released else "delivered"
    return True


def _step(entry: Entry) -> Step | None:
    event = entry.event
    title = event.replace("-", " ")
    step = Step(
        time=entry.time, kind="event", title=title, detail=entry.summary, outcome=None, seconds=None
    )
    if event in (Kind.PRE_TOOL, Kind.TOOL_USE, *_RESULTS):
        outcome = _RESULTS[event] if event in _RESULTS else _VERDICTS.get(entry.decision)
        return {**step, "kind": "call", "title": entry.tool_name or "Tool", "outcome": outcome}
    if event == EntryKind.STEER_QUEUED:
        return {**step, "kind": "steer", "title": "Steer", "outcome": "queued"}
    return None if event in (Kind.PROMPT, *_ENDINGS, *_ROUTINE) else step
