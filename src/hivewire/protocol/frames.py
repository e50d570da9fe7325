"""Tell apart and check the three things that arrive on the socket. No I/O."""

from dataclasses import dataclass
from typing import Any

import msgspec

from hivewire.protocol import jsonio
from hivewire.protocol.events import NAME_RULE, Event, is_agent_name
from hivewire.protocol.usage import ReportedUsage, Sample

ENVELOPE_MARK = b"hivewire/1\t"
MAX_NESTING = 100
_SAMPLE_FIELDS = (*ReportedUsage.__struct_fields__, "session_id", "model")


class FrameError(Exception):
    """The sender's mistake. The message never quotes the frame, which may hold secrets."""


@dataclass(slots=True)
class Envelope:
    """A CLI's own payload as the shim wraps it: tab-separated fields, then the JSON."""

    agent_id: str
    launch: str
    engine: str
    event: str
    parent_pid: int
    payload: dict[str, Any]


class Request(msgspec.Struct):
    """An operator's command."""

    hivewire_op: str
    args: dict[str, Any] = {}
    caller: str | None = None  # the AGENT_ID where the command was typed
    version: str | None = None  # of a caller that would replace an older daemon


def parse(frame: bytes) -> Event | Envelope | Request | None:
    """None is a well-formed frame that names no agent."""
    if frame.startswith(ENVELOPE_MARK):
        return _envelope(frame)
    fields = _object(frame)
    try:
        if "hivewire_op" in fields:
            return msgspec.convert(fields, Request)
        if fields.get("agent_id") in (None, ""):
            return None
    except msgspec.ValidationError as error:
        raise FrameError(str(error)) from None
    event = to_event(fields)
    _check_name(event.agent_id)
    return event


def to_event(fields: dict[str, Any]) -> Event:
    try:
        return msgspec.convert(fields, Event)
    except msgspec.ValidationError as error:
        raise FrameError(str(error)) from None


def to_sample(event: Event, now: float) -> Sample:
    """Of a `CostSample` frame."""
    fields = {name: getattr(event, name) for name in _SAMPLE_FIELDS}
    known = {name: value for name, value in fields.items() if value is not None}
    defaults = {"time": now, "source": "bridge" if event.bridge_pid else None}
    return msgspec.convert(defaults | known, Sample)


def _envelope(frame: bytes) -> Envelope:
    try:
        *head, payload = frame.split(b"\t", 6)
        _, agent_id, launch, engine, event, parent_pid = (field.decode() for field in head)
        _check_name(agent_id)
        return Envelope(agent_id, launch, engine, event, int(parent_pid), _object(payload))
    except ValueError:
        raise FrameError("malformed envelope") from None


def _check_name(agent_id: str) -> None:
    if not is_agent_name(agent_id):
        raise FrameError(f"agent_id must be {NAME_RULE}")


def _object(data: bytes) -> dict[str, Any]:
    try:
        value = jsonio.loads(data)
    except ValueError as error:
        raise FrameError(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise FrameError("not a JSON object")
    if data.count(b"{") + data.count(b"[") > MAX_NESTING and _too_deep(value):
        raise FrameError(f"nested more than {MAX_NESTING} deep")
    return value


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
