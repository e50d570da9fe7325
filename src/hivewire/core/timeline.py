"""An agent's journal, folded into turns and their steps."""

from hivewire.core.agent import Row
from hivewire.protocol.events import Kind

MAX_OPEN = 128  # steps; an older one is left as it was last seen
_OPEN = ("running", "held", "queued")
_ENDINGS = {Kind.STOP: "done", Kind.STOP_FAILED: "error", "idle": "ended", "exited": "ended"}
_RESULTS = {Kind.POST_TOOL: None, Kind.TOOL_FAILED: "failed"}
_VERDICTS = {"deny": "denied", "ask": "held", "allow": "running", None: "running"}
_ROUTINE = {Kind.COST, Kind.SESSION_END, Kind.BRIDGE_STARTED, Kind.ANSWERED, "working", "waiting"}


def is_notable(entry: Row) -> bool:
    """Our own events are in lower case."""
    ours = entry["event"].islower() and entry["event"] not in (*_ROUTINE, "released", "idle")
    return bool(entry.get("decision") in ("deny", "ask") or ours)


def turns(entries: list[Row]) -> list[Row]:
    """`entries` have their times in seconds. A turn with no outcome holds what came between two."""
    folded: list[Row] = []
    unfinished: list[Row] = []  # calls and steers, until a later entry says what became of them
    for entry in entries:
        event, time = entry["event"], entry["time"]
        turn = folded[-1] if folded and folded[-1]["outcome"] == "running" else None
        if turn is None and event in (Kind.PROMPT, Kind.PRE_TOOL, Kind.TOOL_USE):
            folded.append(
                turn := {"time": time, "seconds": None, "outcome": "running", "steps": []}
            )
        if event in (Kind.COST, Kind.STOP):  # a bridged call has ended by the next reply
            _close([s for s in unfinished if s.get("bridged") and time > s["time"] + 0.05], time)
        step = None if _updates_a_step(entry, unfinished) else _step(entry)
        if step:
            if not folded or (turn is None and folded[-1]["outcome"]):
                folded.append({"time": time, "seconds": None, "outcome": None, "steps": []})
            folded[-1]["steps"].append(step)
            unfinished.append(step)
        if turn and (event in _ENDINGS or entry.get("decision") == "stop"):
            ending = entry.get("summary") or _ENDINGS.get(event)
            turn["outcome"] = "stopped" if entry.get("decision") else ending
            turn["seconds"] = time - turn["time"]
            _close([step for step in unfinished if step["kind"] == "call"], None)
        unfinished = [s for s in unfinished[-MAX_OPEN:] if s["outcome"] in _OPEN]
    return folded


def _close(steps: list[Row], time: float | None, outcome: str | None = None) -> None:
    for step in steps:
        step["outcome"], step["seconds"] = outcome, time and time - step["time"]


def _updates_a_step(entry: Row, unfinished: list[Row]) -> bool:
    event, title = entry["event"], entry.get("tool_name", "Steer")
    same = (s for s in unfinished if (s["title"], s["detail"]) == (title, entry.get("summary")))
    if event not in (*_RESULTS, "released", "steer-delivered") or not (step := next(same, None)):
        return False
    if event in _RESULTS:
        _close([step], entry["time"], _RESULTS[event])
    else:
        step["outcome"] = _VERDICTS[entry["decision"]] if event == "released" else "delivered"
    return True


def _step(entry: Row) -> Row | None:
    event = entry["event"]
    step = {"time": entry["time"], "detail": entry.get("summary"), "outcome": None, "seconds": None}
    if event in (Kind.PRE_TOOL, Kind.TOOL_USE, *_RESULTS):
        outcome = _RESULTS[event] if event in _RESULTS else _VERDICTS.get(entry.get("decision"))
        call = {"kind": "call", "title": entry.get("tool_name", "Tool"), "outcome": outcome}
        return step | call | {"bridged": event == Kind.TOOL_USE}
    if event == "steer-queued":
        return step | {"kind": "steer", "title": "Steer", "outcome": "queued"}
    if event in (Kind.PROMPT, *_ENDINGS, *_ROUTINE):
        return None
    return step | {"kind": "event", "title": event.replace("-", " ")}
