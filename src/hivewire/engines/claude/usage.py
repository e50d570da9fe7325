"""Claude Code's usage. Telemetry has every request and its cost; transcripts leave out titles
and compaction, but are there when telemetry is not."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, field, json

from hivewire.engines import files
from hivewire.engines.claude import settings
from hivewire.engines.invocation import Invocation
from hivewire.engines.payloads import sample, seconds
from hivewire.engines.records import Asked, Ran, Records
from hivewire.protocol import anthropic, jsonio
from hivewire.protocol.usage import FROM_LOG, Finding, LogFacts, OnSubscription, Sample, TurnEnded
from hivewire.protocol.values import MAX_TIME, Dollars, FilePath, Label

_TAIL = 1500  # bytes of a line, in which its usage and its request's id lie


def read_log_record(record: dict[str, Any]) -> list[Finding]:
    if record.get("event.name") != "api_request":
        return []
    own_id = (
        f"{record.get('session.id')}/{record['event.timestamp']}/{record.get('event.sequence')}"
    )
    asked_by = str(record.get("query_source"))
    found = sample(
        time=seconds(record["event.timestamp"]),
        sample_id=record.get("request_id") or own_id,
        source=None if record.get("request_id") else "telemetry",
        session_id=record.get("session.id"),
        model=record.get("model"),
        input=record.get("input_tokens"),
        output=record.get("output_tokens"),
        cache_read=record.get("cache_read_tokens"),
        cache_creation=record.get("cache_creation_tokens"),
        cache_creation_1h=record.get("cache_creation_1h_tokens"),
        usd=record.get("cost_usd") if _knows_the_model(record) else None,
        moves_gauge=asked_by.startswith(("repl_main_thread", "sdk")) and "agent_id" not in record,
        context_size=record.get("context_window_size"),
    )
    return [found]


def _knows_the_model(record: dict[str, Any]) -> bool:
    """For any other, its figure is a guess. Versions that name a model's family also give the
    window of each model that they know."""
    family = record.get("canonical_model")
    is_listed = "context_window_size" in record or not family
    return is_listed and "claude" in str(family or record.get("model")).lower()


def subagent_files(transcript: Path) -> list[Path]:
    return list((transcript.with_suffix("") / "subagents").rglob("*.jsonl"))


def history_patterns(invocation: Invocation) -> list[str]:
    folders = [settings.config_folder(invocation)]
    if not invocation.env.get("CLAUDE_CONFIG_DIR"):  # where some versions of 2025 kept it
        folders.append(invocation.folder("XDG_CONFIG_HOME", ".config") / "claude")
    return [pattern for each in folders for pattern in files.globs(each, "projects/**/*.jsonl")]


class _Message(Struct, gc=False):
    id: Label | None = None
    model: Label | None = None
    usage: Raw = Raw()


class _Row(Struct, rename="camel", gc=False):
    """Only what is needed of a line, since histories are large."""

    type: str = ""
    timestamp: datetime | None = None
    message: _Message | str | None = None
    request_id: Label | None = None
    session_id: Label | None = None
    request_session_id: Label | None = None  # in a fork's copy of a line
    cwd: FilePath | None = None
    git_branch: Label | None = None
    is_sidechain: bool | None = None
    is_api_error_message: bool | None = None
    credential: str | None = None
    cost: Dollars | None = field(name="costUSD", default=None)  # until version 1.0


_decode_row, _decode_usage = json.Decoder(_Row).decode, json.Decoder(anthropic.Usage).decode


def read_transcript_line(line: bytes, facts: LogFacts) -> list[Finding]:
    # Most of a history is tools' results, and further blocks of a reply that is already counted.
    if facts.folder and line.find(b'"type":"user","message"', 0, 300) > 0:
        return []
    if (last := facts.last_seen) and line.find(last[0], -_TAIL) > 0 < line.find(last[1], -_TAIL):
        return []
    try:
        row = _decode_row(line)
    except ValueError:
        row = jsonio.loads(line, _Row)
    facts.folder = facts.folder or row.cwd  # later lines follow the agent's `cd`
    if row.type != "assistant" or not isinstance(message := row.message, _Message):
        is_login = row.type == "api-request-route" and row.credential == "login"
        return [OnSubscription()] if is_login else []
    if not (row.timestamp and (request := row.request_id or message.id)):
        raise ValueError("a reply with no time or no id")
    if not 0 <= (time := row.timestamp.timestamp()) <= MAX_TIME:
        raise ValueError("a reply from another age")
    if message.model == "<synthetic>":  # written by the CLI, not by a model
        failed = row.is_api_error_message and not row.is_sidechain
        return [TurnEnded(time, "error")] if failed else []
    found = Sample(
        time=time,
        sample_id=request,
        source=None if row.request_id else FROM_LOG,
        session_id=row.request_session_id or row.session_id,
        branch=row.git_branch if row.git_branch != "HEAD" else None,
        model=message.model,
        usd=row.cost,
        moves_gauge=not row.is_sidechain,
    )
    _decode_usage(message.usage).fill(found)
    facts.last_seen = f'"{request}"'.encode(), bytes(message.usage)
    return [found]


def recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    sessions = (records.files("projects/*/{}.jsonl", each) for each in records.sessions_by_pid())
    for path in {*map(Path, records.transcripts), *(path for paths in sessions for path in paths)}:
        for row in records.new_rows(path, b'"tool_use"', b'"tool_result"'):
            is_message = row.get("type") in ("assistant", "user")
            for block in jsonio.tables(jsonio.dig(row, "message", "content")) if is_message else ():
                if block.get("type") == "tool_use":
                    yield Asked(block["id"], seconds(row["timestamp"]), block["name"])
                elif block.get("type") == "tool_result" and (
                    not block.get("is_error") or str(block["content"]).startswith("Exit code")
                ):
                    yield Ran(block["tool_use_id"])
