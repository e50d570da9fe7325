"""Google's Antigravity CLI, from its documented contract: it has not been run."""

from collections.abc import Callable
from typing import Any

from hivewire.engines import payloads
from hivewire.engines.descriptor import Attachment, Engine, GlobalHook, own_session, prompt_by_flag
from hivewire.engines.invocation import Invocation
from hivewire.protocol.events import Decision, Event, Kind
from hivewire.protocol.frames import to_event
from hivewire.protocol.jsonio import dig, table

_ENDINGS = {"ERROR": "error", "USER_CANCELED": "interrupted"}


def _global_hooks(invocation: Invocation, hook: Callable[[str], str]) -> list[GlobalHook]:
    def handlers(event: str) -> list[dict[str, Any]]:
        return [{"type": "command", "command": hook(event), "timeout": 600}]

    # Only tool events are wrapped: wrap another, and it rejects the whole file.
    group = {event: handlers(event) for event in ("SessionStart", "PreInvocation", "Stop")}
    group |= {e: [{"matcher": "*", "hooks": handlers(e)}] for e in ("PreToolUse", "PostToolUse")}
    return [GlobalHook(invocation.home / ".gemini/config/hooks.json", group, key="hivewire")]


def _translate(name: str, payload: dict[str, Any]) -> Event:
    if name == "--status":
        return _status(payload)
    if name == "PreInvocation":
        name = Kind.BATCH_DONE if payload.get("invocationNum") else Kind.PROMPT
    tool = dig(payload, "toolCall", "name")
    return to_event(
        {
            "hook_event_name": name,
            "session_id": payload.get("conversationId"),
            "cwd": payload.get("cwd"),
            "model": payload.get("modelName"),
            "tool_name": tool,
            "tool_input": dig(payload, "toolCall", "args"),
            "opens_dialog": tool == "ask_question",
            "stop_reason": _ENDINGS.get(str(payload.get("terminationReason"))),
            "background": ["work"] if payload.get("fullyIdle") is False else [],
        }
    )


def _status(payload: dict[str, Any]) -> Event:
    """The same snapshot comes again and again, so its counts are its id."""
    window = table(payload.get("context_window"))
    usage = table(window.get("current_usage"))
    keys = (
        "input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    )
    counts = dict(
        zip(("input", "output", "cache_read", "cache_creation"), map(usage.get, keys), strict=True)
    )
    request = [payload.get("conversation_id"), counts["input"], counts["cache_read"]]
    return to_event(
        {
            "hook_event_name": Kind.COST if any(counts.values()) else Kind.STATUS,
            "context_window": {
                key: window.get(key) for key in ("total_input_tokens", "context_window_size")
            },
            "model": dig(payload, "model", "id"),
            "sample_id": str(request),
            "estimated": True,  # a request between two snapshots would be missed
            **counts,
        }
    )


def _reply(name: str, decision: Decision) -> str:
    if name == "PreToolUse":  # here `{}` would deny the tool
        return payloads.as_text(
            {"decision": "deny", "reason": decision.deny} if decision.deny else {}
        )
    reply: dict[str, Any] = {}
    if name == "PreInvocation" and decision.stop:
        reply = {"terminationBehavior": "terminate"}
    elif name == "Stop" and decision.context:
        reply = {"decision": "continue", "reason": decision.context}
    elif decision.context:
        reply = {"injectSteps": [{"systemMessage": {"systemMessage": decision.context}}]}
    return payloads.as_text(reply) or "{}"


ENGINE = Engine(
    name="agy",
    title="Antigravity CLI",
    programs=("agy",),
    how="installed once",
    plain_commands="help update install plugin plugins changelog models",
    attach=lambda invocation, wiring: Attachment(),
    global_hooks=_global_hooks,
    auto_flags=("--dangerously-skip-permissions",),
    resume_flags=lambda session_id: ["--conversation", session_id],
    translate=_translate,
    subagent=own_session,
    reply=_reply,
    prompt_arguments=prompt_by_flag("--prompt-interactive"),
    context_events=(Kind.PROMPT, Kind.BATCH_DONE, Kind.STOP),
    stop_events=(Kind.PROMPT, Kind.BATCH_DONE, Kind.STOP),
    tool_name_at=("toolCall", "name"),
    hold_seconds=570,
)
