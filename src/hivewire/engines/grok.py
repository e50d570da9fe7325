"""xAI's Grok CLI, from its documented contract: it has not been run."""

import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hivewire.engines import payloads
from hivewire.engines.descriptor import Attachment, Engine, GlobalHook, Transcripts, Wiring
from hivewire.engines.invocation import Invocation
from hivewire.protocol import jsonio
from hivewire.protocol.events import Decision, Event, Kind
from hivewire.protocol.frames import to_event
from hivewire.protocol.jsonio import dig, table
from hivewire.protocol.shrink import CUT_MARK
from hivewire.protocol.usage import Finding, Gauge, LogFacts

_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("Stop", "StopFailure", "StopCancelled", "Notification", "SessionEnd"),
)


def _home(invocation: Invocation) -> Path:
    return invocation.folder("GROK_HOME", ".grok")


def _global_hooks(invocation: Invocation, hook: Callable[[str], str]) -> list[GlobalHook]:
    hooks = payloads.hook_table(_EVENTS, hook, lambda event: 600 if event == "PreToolUse" else 10)
    return [GlobalHook(_home(invocation) / "hooks/hivewire.json", {"hooks": hooks})]


def _attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    """It throws away what a hook says to a prompt, so the goal goes in as a rule."""
    goal = wiring.goal and not invocation.has_flag("--rules", "--append-system-prompt")
    return Attachment(["--rules", f"Your standing goal: {wiring.goal}"] if goal else [])


def _translate(name: str, payload: dict[str, Any]) -> Event:
    tool_input = payload.get("toolInput")
    if payload.get("toolInputTruncated") or isinstance(tool_input, str):
        tool_input = table(tool_input) | {CUT_MARK: CUT_MARK}
    fields = {
        "hook_event_name": name,
        "session_id": payload.get("sessionId"),
        "prompt": payload.get("prompt"),
        "last_assistant_message": payload.get("lastAssistantMessage"),
        "turn_id": payload.get("promptId"),
        "cwd": payload.get("cwd"),
        "model": payload.get("modelId"),
        "tool_name": payload.get("toolName"),
        "tool_input": tool_input,
        "tool_response": payload.get("toolResult", payload.get("error")),
        "notification_type": payload.get("notificationType"),
        "subagent": payload.get("subagentType") and payload.get("sessionId"),
    }
    if name == "StopCancelled":
        fields |= {"hook_event_name": Kind.STOP, "stop_reason": "interrupted"}
    elif name == "Stop" and payload.get("reason") != "end_turn":  # one more comes at exit
        fields["hook_event_name"] = Kind.SESSION_END
    return to_event(fields)


def _reply(name: str, decision: Decision) -> str:
    if name == "PreToolUse":  # it knows no other way to refuse, and none to end the turn
        return payloads.as_text(
            {"decision": "deny", "reason": decision.deny} if decision.deny else {}
        )
    if name == "UserPromptSubmit" and decision.stop:  # for the builds that listen
        return payloads.as_text({"decision": "block", "reason": decision.stop})
    return payloads.blocking_text(name, decision) if name == "Stop" else ""


def _read_line(line: bytes, facts: LogFacts) -> list[Finding]:
    row = jsonio.loads(line) if b"turn_completed" in line else {}
    update = dig(row, "params", "update") or {}
    if update.get("sessionUpdate") != "turn_completed":
        return []
    usage, stamp = update["usage"], row.get("timestamp") or time.time()
    stamp = (
        payloads.seconds(stamp) if isinstance(stamp, str) else stamp / (1000 if stamp > 1e11 else 1)
    )
    sample = payloads.sample(
        time=stamp,
        sample_id=sha256(line).hexdigest()[:24],
        model=next(iter(usage.get("modelUsage") or ()), None),
        input=payloads.uncached(usage["inputTokens"], usage.get("cachedReadTokens")),
        output=usage.get("outputTokens"),
        cache_read=usage.get("cachedReadTokens"),
        usd=(usage.get("costUsdTicks") or 0) / 1e10,
    )
    context = dig(row, "params", "_meta", "totalTokens")
    return [sample, Gauge(stamp, used=context and int(context))]


ENGINE = Engine(
    name="grok",
    title="Grok CLI",
    programs=("grok",),
    how="installed once",
    plain_commands="login logout update mcp plugin models usage sessions inspect help",
    attach=_attach,
    global_hooks=_global_hooks,
    auto_flags=("--always-approve",),
    resume_flags=lambda session_id: ["--resume", session_id],
    state_folder=_home,
    translate=_translate,
    reply=_reply,
    context_events=(Kind.STOP,),
    stop_events=(Kind.STOP,),
    tool_name_at=("toolName",),
    hold_seconds=570,
    usage_comes="after turn",
    transcripts=Transcripts(
        _read_line,
        locate=lambda home, cwd, session: (
            home / "sessions" / quote(cwd, "") / session / "updates.jsonl"
        ),
    ),
)
