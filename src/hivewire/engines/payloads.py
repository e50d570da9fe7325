"""Shapes that several CLIs' hooks and transcripts share."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

import msgspec

from hivewire.protocol.events import Decision, Event, Kind, flat_reply
from hivewire.protocol.frames import to_event
from hivewire.protocol.jsonio import Json, table
from hivewire.protocol.usage import Sample

# What reading a record of an unknown shape can raise.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)

_COMMON_FIELDS = (
    *("session_id", "cwd", "transcript_path", "model", "tool_name", "tool_input", "tool_response"),
    *("notification_type", "tool_use_id", "prompt", "last_assistant_message"),
)


def common_event(name: str, payload: Json, /, **more: Any) -> Event:
    """From a payload in Claude Code's manner, where `agent_id` names a subagent."""
    fields = {key: payload[key] for key in _COMMON_FIELDS if key in payload}
    fields.setdefault("tool_response", payload.get("error"))
    if name == Kind.STOP_FAILED:
        fields["error"] = fields.pop("last_assistant_message", None) or payload.get("error")
    return to_event(fields | {"hook_event_name": name, "subagent": payload.get("agent_id")} | more)


def running_subagents(payload: Json) -> list[Any]:
    tasks = map(table, payload.get("background_tasks") or ())
    return [
        t.get("id") for t in tasks if t.get("type") == "subagent" and t.get("status") == "running"
    ]


def hook_table(
    events: Iterable[str], hook: Callable[[str], str], timeout: Callable[[str], int]
) -> Json:
    return {
        event: [{"hooks": [{"type": "command", "command": hook(event), "timeout": timeout(event)}]}]
        for event in events
    }


def as_text(reply: Json) -> str:
    return json.dumps(reply) if reply else ""


def flat_text(event_name: str, decision: Decision) -> str:
    return as_text(flat_reply(event_name, decision))


def blocking_text(event_name: str, decision: Decision) -> str:
    """Flat, but a turn is prolonged by refusing its stop."""
    if event_name == Kind.STOP and decision.context:
        return as_text({"decision": "block", "reason": decision.context})
    return flat_text(event_name, decision)


def plugin_text(event_name: str, decision: Decision) -> str:
    """For our own JavaScript plugins."""
    parts = {"deny": decision.deny, "stop": decision.stop, "context": decision.context}
    return as_text({name: words for name, words in parts.items() if words})


def sample(**fields: Any) -> Sample:
    known = {name: value for name, value in fields.items() if value is not None}
    return msgspec.convert(known, Sample, strict=False)  # OTLP may spell numbers as strings


def uncached(total: int | None, *cached: int | None) -> int:
    """For a source that counts cached tokens inside its input."""
    return max((total or 0) - sum(filter(None, cached)), 0)


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
