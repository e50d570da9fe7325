"""Codex's usage. Its rollout files have all but the title request and ephemeral sessions, which
its telemetry adds."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from hivewire.engines import files, payloads
from hivewire.engines.codex.attach import home
from hivewire.engines.invocation import Invocation
from hivewire.engines.records import Asked, Ran, Records
from hivewire.protocol import jsonio
from hivewire.protocol.jsonio import Json, dig
from hivewire.protocol.usage import (
    FROM_EXACT_TELEMETRY,
    FROM_LOG,
    Finding,
    Gauge,
    LogFacts,
    QuotaReading,
    QuotaWindow,
    RateLimits,
    Reviewer,
    Sample,
    TurnEnded,
)

_ITEMISED_SINCE = [0, 160]  # a version that surely writes `token_usage_record`
_WANTED = re.compile(
    rb'"(token_usage_record|token_count|task_complete|turn_aborted|session_meta|turn_context'
    rb'|thread_settings_applied)"'
)


def history_patterns(invocation: Invocation) -> list[str]:
    folders = ("sessions", "archived_sessions")
    return files.globs(home(invocation), *(f"{each}/**/*.jsonl*" for each in folders))


def read_line(line: bytes, facts: LogFacts) -> list[Finding]:
    if not _WANTED.search(line, 0, 200):
        return []
    row = jsonio.loads(line)
    time, body = payloads.seconds(row["timestamp"]), row["payload"]
    match body.get("type", row["type"]):
        case "session_meta":
            _note_session(body, facts)
        case "turn_context":
            facts.model, facts.turn = body.get("model"), body.get("turn_id") or facts.turn
            return [Reviewer(time, body.get("approvals_reviewer") not in (None, "user"))]
        case "thread_settings_applied":
            facts.service_tier = dig(body, "thread_settings", "service_tier")
        case "token_usage_record":
            facts.itemised = True
            return [_sample(time, body["response_id"], body["usage"], body, facts)]
        case "token_count":
            size = dig(body, "info", "model_context_window")
            gauge, quota = (
                Gauge(time, size=size and int(size)),
                _quota(time, body.get("rate_limits")),
            )
            return [*_from_totals(time, body, facts), gauge, *quota]
        case "turn_aborted":
            return [TurnEnded(time, "interrupted")]
        case "task_complete" if body.get("error"):  # an API error fires no hook
            return [TurnEnded(time, "error")]
    return []


def _note_session(meta: Json, facts: LogFacts) -> None:
    """An older version's fork goes on with a copy of its parent's lines, this one included."""
    is_own, facts.turn = not facts.turn, meta["id"]  # some versions give turns no ids
    if is_own:
        facts.session_id, facts.folder = meta.get("session_id") or meta["id"], meta.get("cwd")
        facts.branch, facts.provider = dig(meta, "git", "branch"), meta.get("model_provider")
        version = re.findall(r"\d+", str(meta.get("cli_version")))
        facts.itemised = list(map(int, version)) >= _ITEMISED_SINCE


def _from_totals(time: float, body: Json, facts: LogFacts) -> list[Sample]:
    """Older versions have only this line, which they repeat whenever a rate limit changes."""
    total = dig(body, "info", "total_token_usage")
    if facts.itemised or not total:
        return []
    now = [total.get(name) or 0 for name in _TOTALS]
    before, facts.totals = facts.totals.get("", [0] * len(now)), {"": now}
    grown = {name: max(new - old, 0) for name, new, old in zip(_TOTALS, now, before, strict=True)}
    last = body["info"].get("last_token_usage") or grown
    if now == before or not (last.get("input_tokens") or last.get("output_tokens")):
        return []
    request = " ".join(map(str, [facts.turn, *now, last.get("input_tokens")]))
    return [_sample(time, request, last, body["info"], facts)]


_TOTALS = ("input_tokens", "cached_input_tokens", "output_tokens")


def _sample(time: float, request: str, usage: Json, about: Json, facts: LogFacts) -> Sample:
    read, written = usage.get("cached_input_tokens"), usage.get("cache_write_input_tokens")
    return payloads.sample(
        time=time,
        sample_id=request,
        source=FROM_LOG,
        model=about.get("model") or facts.model,
        provider=facts.provider,
        service_tier=facts.service_tier,
        input=payloads.uncached(usage["input_tokens"], read, written),
        output=usage.get("output_tokens"),
        cache_read=read,
        cache_creation=written,
        moves_gauge=True,
    )


def read_log_record(record: Json) -> list[Finding]:
    """It has no id for a request, so the ledger pairs it with the rollout's by its counts."""
    if record.get("event.kind") != "response.completed" or "input_token_count" not in record:
        return []
    total, output, read, written = (
        int(record.get(f"{kind}_token_count") or 0)
        for kind in ("input", "output", "cached", "cache_write")
    )
    if not output:  # it warms a connection up with a request that generates nothing
        return []
    sample = payloads.sample(
        time=payloads.seconds(record["event.timestamp"]),
        sample_id=f"{record.get('conversation.id')}/{record['event.timestamp']}",
        source=FROM_EXACT_TELEMETRY,
        model=record.get("model"),
        service_tier=record.get("service_tier"),
        input=payloads.uncached(total, read, written),
        output=output,
        cache_read=read,
        cache_creation=written,
    )
    return [sample]


def subagent_files(transcript: Path) -> Iterator[Path]:
    """No hook names the rollout of the automatic reviewer, or of a subagent's subagent."""
    if len(transcript.parents) > 3:
        for day in (date.today() - timedelta(days=ago) for ago in (0, 1)):
            for path in transcript.parents[3].glob(f"{day:%Y/%m/%d}/rollout-*.jsonl"):
                with suppress(OSError, ValueError, LookupError, TypeError):
                    if path != transcript and transcript.stem.endswith(_session_of(path)):
                        yield path


@lru_cache(maxsize=4096)
def _session_of(rollout: Path) -> str:
    with rollout.open("rb") as file:
        meta = jsonio.loads(file.readline())["payload"]
    return str(meta.get("session_id") or meta["id"])


def recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    """In code mode the model asks for a script, whose calls are recorded as they end."""
    for path in {*map(Path, records.transcripts), *records.open_files("rollout-*.jsonl")}:
        for row in records.new_rows(path, b'_call"', b'"item_completed"'):
            body, item = row["payload"], jsonio.table(row["payload"].get("item"))
            if body.get("type") in ("custom_tool_call", "function_call"):
                records.last_asked = payloads.seconds(row["timestamp"])
                yield Asked(body["call_id"], records.last_asked, "Bash")
            elif item.get("type") in ("CommandExecution", "FileChange", "McpToolCall"):
                by_the_model = "user" not in str(item.get("source"))
                if by_the_model and (item["status"] == "completed" or item.get("process_id")):
                    asked = min(records.last_asked, body["started_at_ms"] / 1000)
                    yield from (Asked(item["id"], asked, "Bash"), Ran(item["id"]))


def _quota(time: float, limits: Any) -> list[Finding]:
    """Either window can be the primary one. Limits under another id are for single models."""
    windows = {}
    if dig(limits, "limit_id") in (None, "codex"):
        for window in filter(None, (dig(limits, key) for key in ("primary", "secondary"))):
            name = {5: "five_hour", 168: "seven_day"}.get(
                round((window.get("window_minutes") or 0) / 60)
            )
            if name:
                windows[name] = QuotaWindow(float(window["used_percent"]), window.get("resets_at"))
    return [QuotaReading(time, RateLimits(**windows))] if windows else []
