"""Claude Code's hook payloads, and the session file that tells what no hook does."""

from pathlib import Path
from typing import Any

from hivewire.engines.descriptor import flat_text, permission_reply
from hivewire.protocol import jsonio
from hivewire.protocol.events import Decision, Event, Kind, State
from hivewire.protocol.frames import to_event

HOOK_TIMEOUT = 600  # seconds, after which the tool would run
_QUESTIONS = ("AskUserQuestion", "ExitPlanMode")  # their dialogs want more than a yes

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PermissionRequest",
    "Notification",
    "Stop",
    "StopFailure",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
)
_SAME_FIELDS = (
    *("session_id", "cwd", "transcript_path", "tool_name", "tool_input"),
    "notification_type",
)
# "shell" is the prompt, with a shell command left running in the background.
_SESSION_STATES = {
    "idle": State.IDLE,
    "shell": State.IDLE,
    "busy": State.WORKING,
    "waiting": State.WAITING,
}


def translate(event_name: str, payload: dict[str, Any]) -> Event:
    fields = {name: payload[name] for name in _SAME_FIELDS if name in payload}
    model, window = payload.get("model"), _table(payload.get("context_window"))
    fields |= {
        "hook_event_name": Kind.STATUS if event_name == "--status" else event_name,
        "model": model.get("id") if isinstance(model, dict) else model,
        "subagent": payload.get("agent_id"),
        "rate_limits": payload.get("rate_limits") or None,
        "tool_response": _as_the_model_sees(payload.get("tool_response", payload.get("error"))),
        "background": [
            task.get("id")
            for task in map(_table, payload.get("background_tasks") or ())
            if task.get("type") == "subagent" and task.get("status") == "running"
        ],
        "context_window": {
            # The status line says 0 until the first reply, which is "not known yet".
            "total_input_tokens": window.get("total_input_tokens") or None,
            "context_window_size": window.get("context_window_size"),
        },
    }
    return to_event(fields)


def _as_the_model_sees(result: Any) -> Any:
    """A command's result also lists the files that changed, so a loop that logs never repeats."""
    return [result["stdout"], result.get("stderr")] if "stdout" in _table(result) else result


def patience(event: Event) -> float:
    asks_more = event.hook_event_name == Kind.PERMISSION and event.tool_name in _QUESTIONS
    return 0 if asks_more else HOOK_TIMEOUT - 30


def reply(event_name: str, decision: Decision) -> str:
    return (
        permission_reply(decision)
        if event_name == Kind.PERMISSION
        else flat_text(event_name, decision)
    )


def session_state(config_folder: Path, pid: int) -> State | None:
    try:
        session = jsonio.loads((config_folder / "sessions" / f"{pid}.json").read_bytes())
    except (OSError, ValueError):
        return None
    return _SESSION_STATES.get(str(_table(session).get("status")))


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
