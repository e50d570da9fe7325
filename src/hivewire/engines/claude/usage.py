"""Claude Code's usage. Telemetry has every request and its cost; transcripts leave out titles
and compaction, but are there when telemetry is not."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivewire.engines.payloads import sample, seconds
from hivewire.engines.records import Asked, Ran, Records
from hivewire.protocol import jsonio
from hivewire.protocol.usage import Finding, OnSubscription, TurnEnded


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
        usd=record.get("cost_usd"),
        moves_gauge=asked_by.startswith(("repl_main_thread", "sdk")) and "agent_id" not in record,
        context_size=record.get("context_window_size"),
    )
    return [found]


def subagent_files(transcript: Path) -> list[Path]:
    return list((transcript.with_suffix("") / "subagents").rglob("*.jsonl"))


def read_transcript_line(line: bytes) -> list[Finding]:
    if b'"usage"' not in line and b'"api-request-route"' not in line:
        return []
    row = jsonio.loads(line)
    if row.get("type") == "api-request-route":
        return [OnSubscription()] if row.get("credential") == "login" else []
    if row.get("type") != "assistant":
        return []
    time, message = seconds(row["timestamp"]), row["message"]
    if message.get("model") == "<synthetic>":  # written by the CLI, not by a model
        failed = row.get("isApiErrorMessage") and not row.get("isSidechain")
        return [TurnEnded(time, "error")] if failed else []
    usage = message["usage"]
    found = sample(
        time=time,
        sample_id=row.get("requestId") or message["id"],
        source=None if row.get("requestId") else "transcript",
        session_id=row.get("sessionId"),
        model=message.get("model"),
        input=usage.get("input_tokens"),
        output=usage.get("output_tokens"),
        cache_read=usage.get("cache_read_input_tokens"),
        cache_creation=usage.get("cache_creation_input_tokens"),
        cache_creation_1h=(usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
        moves_gauge=not row.get("isSidechain"),
    )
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
