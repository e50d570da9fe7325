"""Qwen Code's own hooks and transcript. Behind the bridge they add what traffic cannot show; with
no upstream that the bridge can front, they do the whole job."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivewire.engines import files, payloads
from hivewire.engines.descriptor import Attachment, TurnFacts, Wiring, server_entry
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.engines.last_words import Record, from_json_lines, text_in
from hivewire.engines.qwen.settings import DEFAULTS_VARIABLE, Settings
from hivewire.engines.records import Asked, Ran, Records
from hivewire.errors import HiveError
from hivewire.protocol import jsonio
from hivewire.protocol.events import Decision, Event, Kind
from hivewire.protocol.jsonio import Json, dig
from hivewire.protocol.usage import Finding, Gauge, LogFacts, TurnEnded

_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("PermissionRequest", "Notification", "Stop", "StopFailure", "SubagentStop", "SessionEnd"),
)
_BESIDE_THE_BRIDGE = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "Notification",
    "Stop",
)


def home(invocation: Invocation) -> Path:
    return invocation.folder("QWEN_HOME", ".qwen")


def check(invocation: Invocation) -> None:
    invocation.refuse("turns hooks off", "--bare", "--safe-mode")
    if Settings(invocation).get("disableAllHooks"):
        raise HiveError(f"disableAllHooks in its settings turns hooks off, {BLIND}. Remove it.")


def check_reach(invocation: Invocation) -> None:
    invocation.refuse_sandbox("QWEN_SANDBOX", Settings(invocation).get("tools", "sandbox"))


def attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    """As system defaults, which hooks from other settings add to."""
    settings, attachment = Settings(invocation), Attachment()
    content = settings.by_reference(settings.defaults, attachment.env, "DEFAULT")
    events = _BESIDE_THE_BRIDGE if wiring.bridged else _EVENTS
    for event, groups in payloads.hook_table(events, wiring.hook, lambda event: 58).items():
        content.setdefault("hooks", {}).setdefault(event, []).extend(groups)
    if wiring.spawned:  # a suggestion looks like a draft, so the agent could not be woken
        content.setdefault("ui", {}).setdefault("enableFollowupSuggestions", False)
    if wiring.tools_url:  # not by --mcp-config, where the token's variable is not filled in
        servers = server_entry(httpUrl=wiring.tools_url, trust=True, alwaysLoadTools=True)
        content.setdefault("mcpServers", {}).update(servers)
    attachment.files[path := wiring.folder / "system-defaults.json"] = content
    attachment.env[DEFAULTS_VARIABLE] = str(path)
    return attachment


def translate(name: str, payload: dict[str, Any]) -> Event:
    if name == Kind.PROMPT and not payload.get("submitted_prompt") and not payload.get("prompt"):
        name = Kind.BATCH_DONE  # it fires after every batch of tools too
    if payload.get("notification_type") == "idle_prompt":  # at once, and after Esc too
        return payloads.common_event(Kind.STOP, payload, stop_reason="interrupted")
    result = dig(payload, "tool_response", "llmContent") or payload.get("error")
    background = payloads.running_subagents(payload)
    call_id = payload.get("tool_call_id")  # the model's own, as in the transcript
    return payloads.common_event(
        name,
        payload,
        tool_response=result,
        background=background,
        tool_use_id=call_id,
        prompt=payload.get("submitted_prompt") or payload.get("prompt"),
    )


def subagent(event: Event, facts: TurnFacts) -> str | None:
    """The memory agent uses tools after the turn's end, with no mark."""
    return "memory" if event.tool_name and facts.idle else None


def reply(name: str, decision: Decision) -> str:
    if name in (Kind.PROMPT, Kind.STOP):
        return payloads.blocking_text(name, decision)
    # On a tool event, `continue` would only replace the result.
    return payloads.flat_text(name, Decision(deny=decision.deny, context=decision.context))


def history_patterns(invocation: Invocation) -> list[str]:
    moved = dig(files.read_json(home(invocation) / "settings.json"), "advanced", "runtimeOutputDir")
    runtime = invocation.env.get("QWEN_RUNTIME_DIR") or moved
    folder = invocation.path(runtime) if runtime else home(invocation)
    return files.globs(folder, "projects/*/chats/**/*.jsonl", "tmp/*/chats/*.json*")


def read_line(line: bytes, facts: LogFacts) -> list[Finding]:
    if not any(word in line for word in (b"api_response", b"usageMetadata", b'"cancelled"')):
        return []
    row = jsonio.loads(line)
    time, reported = payloads.seconds(row["timestamp"]), dig(row, "systemPayload", "uiEvent")
    if dig(row, "toolCallResult", "status") == "cancelled":
        return [TurnEnded(time, "interrupted")]
    if used := dig(row, "usageMetadata", "promptTokenCount"):
        return [Gauge(time, int(used), row.get("contextWindowSize"))]
    if dig(reported, "event.name") != "qwen-code.api_response":
        return []
    total, cached = reported["input_token_count"], reported.get("cached_content_token_count")
    sample = payloads.sample(
        time=time,
        sample_id=row["uuid"],  # a fork's copy keeps it
        session_id=dig(row, "forkedFrom", "sessionId") or row.get("sessionId"),
        folder=row.get("cwd"),
        branch=row.get("gitBranch"),
        model=reported.get("model"),
        input=payloads.uncached(total, cached),
        # Thoughts are inside the output for some providers and beside it for others.
        output=max(reported["output_token_count"], reported.get("total_token_count", 0) - total),
        cache_read=cached,
    )
    return [sample]


@from_json_lines
def read_backwards(row: Json) -> Iterator[Record]:
    time, parts = payloads.seconds(row["timestamp"]), dig(row, "message", "parts")
    reported = jsonio.table(dig(row, "systemPayload", "uiEvent"))
    if reported.get("event.name") == "qwen-code.api_error":
        yield Record(
            "error", f"{reported.get('status_code') or ''} {reported['error_message']}", time
        )
    elif row["type"] in ("user", "assistant") and not row.get("isSidechain"):
        yield Record("prompt" if row["type"] == "user" else "text", text_in(parts), time)
        if any("functionCall" in part for part in jsonio.tables(parts)):
            yield Record("call", "", time)


def recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    sessions = {records.session_id, *records.sessions_by_pid()}
    found = (path for each in sessions for path in records.files("projects/*/chats/{}.jsonl", each))
    known = {*map(Path, records.transcripts), *found}
    project = re.sub(r"[^A-Za-z0-9]", "-", str(records.folder))
    # A headless run keeps no file for its process.
    unsure = [] if known or records.cli_pid else records.recent(f"projects/{project}/chats/*.jsonl")
    for path in [*known, *unsure]:
        rows = list(records.new_rows(path, b'"functionCall"', b'"toolCallResult"'))
        for row in rows if rows and (path in known or records.is_own(path.stem)) else ():
            for part in jsonio.tables(dig(row, "message", "parts")):
                if call := part.get("functionCall"):
                    yield Asked(call["id"], payloads.seconds(row["timestamp"]), call["name"])
            if dig(row, "toolCallResult", "status") == "success":
                yield Ran(row["toolCallResult"]["callId"])
