"""pi, through an extension of ours that hands its events to the shim."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivewire.engines import files, folder_trust, payloads
from hivewire.engines.descriptor import Attachment, Engine, History, Release, Wiring
from hivewire.engines.invocation import Invocation
from hivewire.engines.last_words import Record, from_json_lines, text_in
from hivewire.engines.records import Asked, Ran, Records
from hivewire.engines.screens import Prompt
from hivewire.protocol import jsonio
from hivewire.protocol.events import Event, Kind
from hivewire.protocol.frames import to_event
from hivewire.protocol.jsonio import Json, dig, tables
from hivewire.protocol.usage import Finding, LogFacts

_KINDS = {
    "session_start": Kind.SESSION_START,
    "input": Kind.PROMPT,
    "tool_call": Kind.PRE_TOOL,
    "tool_result": Kind.POST_TOOL,
    "turn_end": Kind.BATCH_DONE,
    "agent_end": Kind.STOP,
    "CostSample": Kind.COST,
}
_ENDINGS = {"aborted": "interrupted", "error": "error"}


def _attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    return Attachment(["-e", str(wiring.plugins / "pi.mjs")], wiring.for_plugin(_KINDS))


def _translate(name: str, payload: dict[str, Any]) -> Event:
    fields = {
        "hook_event_name": Kind.TOOL_FAILED if payload.get("isError") else _KINDS.get(name, name),
        "is_last_chance": name == "turn_end",
        "session_id": payload.get("sessionId"),
        "tool_name": payload.get("toolName"),
        "tool_use_id": payload.get("toolCallId"),
        "tool_input": payload.get("input"),
        "tool_response": payload.get("content"),
        "model": payload.get("model"),
        "transcript_path": payload.get("transcript"),
        "prompt": payload.get("prompt"),
        "last_assistant_message": text_in(payload.get("answer")) or None,
        "error": payload.get("errorMessage") if payload.get("stopReason") == "error" else None,
        "stop_reason": _ENDINGS.get(str(payload.get("stopReason"))),
        "context_window": {"context_window_size": payload.get("window")},
    }
    if payload.get("usage"):
        fields |= _usage_fields(payload) | {"moves_gauge": "entry" not in payload}
    return to_event(fields)


def _usage_fields(record: Json) -> Json:
    """Of a message, or of another entry that has cost something, such as a compaction."""
    usage, request = record["usage"], record.get("responseId") or record.get("entry")
    return {
        "sample_id": f"{request} {record.get('timestamp')}",  # a fork's copy keeps both
        "provider": record.get("provider"),
        "input": usage.get("input"),
        "output": usage.get("output"),
        "cache_read": usage.get("cacheRead"),
        "cache_creation": usage.get("cacheWrite"),
        "usd": dig(usage, "cost", "total"),
    }


def _home(invocation: Invocation) -> Path:
    return invocation.folder("PI_CODING_AGENT_DIR", ".pi/agent")


def _history_patterns(invocation: Invocation) -> list[str]:
    home = _home(invocation)
    setting = files.read_json(home / "settings.json").get("sessionDir")
    moved = invocation.env.get("PI_CODING_AGENT_SESSION_DIR") or setting
    folders = [home / "sessions", *([invocation.path(moved)] if moved else [])]
    return [pattern for each in folders for pattern in files.globs(each, "**/*.jsonl")]


def _read_line(line: bytes, facts: LogFacts) -> list[Finding]:
    if facts.session_id and b'"usage"' not in line:
        return []
    row = jsonio.loads(line)
    if row["type"] == "session":
        facts.session_id, facts.folder = row["id"], row.get("cwd")
    record = row.get("message") or row | {"entry": row.get("id")}
    facts.model = dig(row, "message", "model") or facts.model
    if not any(dig(record, "usage", kind) for kind in ("input", "output", "cacheRead")):
        return []
    time, model = payloads.seconds(row["timestamp"]), record.get("model") or facts.model
    return [payloads.sample(time=time, model=model, **_usage_fields(record))]


@from_json_lines
def _read_backwards(row: Json) -> Iterator[Record]:
    message, time = row["message"], payloads.seconds(row["timestamp"])
    if message["role"] in ("user", "assistant"):
        yield Record(
            "prompt" if message["role"] == "user" else "text", text_in(message["content"]), time
        )
    if message.get("stopReason") == "toolUse":
        yield Record("call", "", time)
    elif message.get("stopReason") == "error":
        yield Record("error", str(message.get("errorMessage")), time)


def _prompt(invocation: Invocation, prompt: str, has_terminal: bool) -> list[str]:
    return ["--", " " * prompt.startswith("@") + prompt]  # or it would be a file's name


def _trust_worktree(invocation: Invocation, wiring: Wiring) -> Attachment:
    decided = files.read_json(_home(invocation) / "trust.json")
    verdict = folder_trust.nearest_verdict(invocation, {Path(k): v for k, v in decided.items()})
    if verdict is None or invocation.has_flag("-a", "--approve", "-na", "--no-approve"):
        return Attachment()
    return Attachment(["--approve" if verdict is True else "--no-approve"])


def _recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    paths, is_sure = (
        records.files("sessions/*/*_{}.jsonl", records.session_id),
        bool(records.cli_pid),
    )
    if not is_sure:
        project = re.sub(r"[/\\:]", "-", str(records.folder).lstrip("/"))
        paths = records.recent(f"sessions/--{glob.escape(project)}--/*.jsonl")
    for path in paths:
        rows = list(records.new_rows(path, b'"toolCall'))
        for row in rows if rows and (is_sure or records.is_own(path.stem)) else ():
            message = row.get("message") or {}
            for part in tables(message.get("content")):
                if part.get("type") == "toolCall":
                    yield Asked(part["id"], payloads.seconds(row["timestamp"]), part["name"])
            if message.get("role") == "toolResult" and not message["isError"]:
                yield Ran(message["toolCallId"])


ENGINE = Engine(
    name="pi",
    title="pi",
    programs=("pi",),
    release=Release("npm", "@earendil-works/pi-coding-agent", "1.12.0"),
    how="an extension",
    plain_commands="install remove uninstall update list config auth mcp --list-models --export",
    attach=_attach,
    has_a_resident=True,
    auto_flags=(),  # it never asks
    takes_tools=lambda invocation: True,
    prompt=Prompt(r"─\n‸ *\n─"),
    resume_flags=lambda session_id: ["--session", session_id],
    newline_key="S-Enter",
    continue_flags=("-c", "--continue"),
    prompt_arguments=_prompt,
    trust_worktree=_trust_worktree,
    read_backwards=_read_backwards,
    state_folder=_home,
    history=History(_history_patterns, _read_line),
    plugin_interrupts=True,
    recorded_calls=_recorded_calls,
    translate=_translate,
    reply=payloads.plugin_text,
    context_events=(Kind.PROMPT, Kind.POST_TOOL, Kind.TOOL_FAILED, Kind.BATCH_DONE),
    gate_events=("tool_call",),
    tool_name_at=("toolName",),
    hold_seconds=570,
    hooks_carry_usage=True,
)
