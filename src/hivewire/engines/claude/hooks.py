"""Claude Code's hook payloads, and the session file that tells what no hook does."""

from pathlib import Path
from typing import Any

from hivewire.engines import payloads
from hivewire.protocol import jsonio
from hivewire.protocol.events import WAKE_LINE, Decision, Event, Kind, State
from hivewire.protocol.jsonio import table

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
# "shell" is the prompt, with a shell command left running in the background.
_SESSION_STATES = {
    "idle": State.IDLE,
    "shell": State.IDLE,
    "busy": State.WORKING,
    "waiting": State.WAITING,
}


def translate(event_name: str, payload: dict[str, Any]) -> Event:
    model, window = payload.get("model"), table(payload.get("context_window"))
    prompt = str(payload.get("prompt"))
    return payloads.common_event(
        Kind.STATUS if event_name == "--status" else event_name,
        payload,
        model=model.get("id") if isinstance(model, dict) else model,
        rate_limits=payload.get("rate_limits") or None,
        tool_response=_as_the_model_sees(payload.get("tool_response", payload.get("error"))),
        is_automatic=prompt.startswith("<task-notification>") and WAKE_LINE not in prompt,
        background=payloads.running_subagents(payload),
        context_window={
            # The status line says 0 until the first reply, which is "not known yet".
            "total_input_tokens": window.get("total_input_tokens") or None,
            "context_window_size": window.get("context_window_size"),
        },
    )


def _as_the_model_sees(result: Any) -> Any:
    """A command's result also lists the files that changed, so a loop that logs never repeats."""
    return [result["stdout"], result.get("stderr")] if "stdout" in table(result) else result


def answers_prompt(event: Event) -> bool:
    return event.tool_name not in _QUESTIONS


def reply(event_name: str, decision: Decision) -> str:
    if event_name != Kind.PERMISSION or not (decision.allow or decision.deny):
        return payloads.flat_text(event_name, decision)
    answer = (
        {"behavior": "allow"} if decision.allow else {"behavior": "deny", "message": decision.deny}
    )
    return payloads.as_text(
        {"hookSpecificOutput": {"hookEventName": event_name, "decision": answer}}
    )


def session_state(config_folder: Path, pid: int) -> State | None:
    try:
        session = jsonio.loads((config_folder / "sessions" / f"{pid}.json").read_bytes())
    except (OSError, ValueError):
        return None
    return _SESSION_STATES.get(str(table(session).get("status")))
