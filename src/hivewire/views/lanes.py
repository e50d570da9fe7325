"""When an agent worked, waited and idled."""

from itertools import groupby

from hivewire import text
from hivewire.api.results import Lane, Span

SLOTS = 500  # of a lane that has more spans than could be seen
_WEIGHT = {"waiting": 2, "working": 1}


def lane(agent_id: str, spans: list[Span], start: float, end: float) -> Lane:
    return {
        "agent_id": agent_id,
        "spans": spans if len(spans) <= SLOTS else _in_slots(spans, start, end),
        "working_text": time_in("working", spans),
        "waiting_text": time_in("waiting", spans),
    }


def time_in(state: str, spans: list[Span]) -> str:
    return text.hours(sum(span["end"] - span["start"] for span in spans if span["state"] == state))


def _in_slots(spans: list[Span], start: float, end: float) -> list[Span]:
    """A slot shows the state in it that matters most, so that no wait is lost."""
    width = (end - start) / SLOTS
    slots: list[str | None] = [None] * SLOTS
    for span in sorted(spans, key=lambda span: _WEIGHT.get(span["state"], 0)):
        first, last = (
            min(int((at - start) / width), SLOTS - 1) for at in (span["start"], span["end"])
        )
        slots[first : last + 1] = [span["state"]] * (last + 1 - first)
    merged: list[Span] = []
    for state, run in groupby(slots):
        began, start = start, start + width * len(list(run))
        merged += [Span(state=state, start=began, end=start)] if state else []
    return merged
