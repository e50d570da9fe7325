"""Gemini CLI's record of a session, which Qwen Code's early versions kept too."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from hivewire.engines import files, payloads
from hivewire.engines.last_words import Kind, Record, from_json_lines, text_in
from hivewire.protocol import jsonio
from hivewire.protocol.jsonio import Json
from hivewire.protocol.usage import Finding, LogFacts, Sample, TurnEnded

_KINDS: dict[str, Kind] = {"user": "prompt", "gemini": "text", "error": "error"}


def subagent_files(transcript: Path) -> Iterator[Path]:
    """They are in a folder named after the session, whose first characters end this file's name."""
    return transcript.parent.glob(f"{transcript.stem[-8:]}*/*.jsonl")


def note_place(path: Path, facts: LogFacts) -> None:
    """A log names its project only by a digest, and a subagent's log does not name its session."""
    if not (chats := next((each for each in path.parents if each.name == "chats"), None)):
        return
    facts.session_id = path.parent.name if path.parent != chats else None
    project = chats.parent
    known = jsonio.table(files.read_json(project.parent.parent / "projects.json").get("projects"))
    hashed = (each for each in known if sha256(each.encode()).hexdigest() == project.name)
    facts.folder = files.read_text(project / ".project_root").strip() or next(hashed, None)


def read_line(line: bytes, facts: LogFacts) -> list[Finding]:
    return _read_message(jsonio.loads(line), facts)


def read_whole(path: Path, facts: LogFacts) -> Iterator[Finding]:
    """Older versions keep a session as one JSON document."""
    session = jsonio.loads(path.read_text("utf-8-sig").encode())
    for message in [session, *session["messages"]]:
        yield from _read_message(message, facts)


def _read_message(row: Json, facts: LogFacts) -> list[Finding]:
    facts.session_id = facts.session_id or row.get("sessionId")
    if row.get("type") == "error" and "API Error" in str(row["content"]):
        return [TurnEnded(payloads.seconds(row["timestamp"]), "error")]
    if row.get("type") == "info" and row["content"] == "Request cancelled.":
        return [TurnEnded(payloads.seconds(row["timestamp"]), "interrupted")]
    if not (tokens := row.get("tokens")):
        return []
    # A message is written up to three times, under one id.
    found = _sample(row["timestamp"], row["id"], row.get("model"), tokens)
    found.moves_gauge = True
    return [found]


def read_log_record(record: Json) -> list[Finding]:
    """Telemetry adds the requests that its log leaves out, such as those that choose a model."""
    is_reply = record.get("event.name") == "gemini_cli.api_response"
    if not (is_reply and str(record.get("role")).startswith("utility")):
        return []
    kinds = ("input", "output", "thoughts", "tool", "cached_content")
    tokens = {kind.partition("_")[0]: int(record.get(f"{kind}_token_count") or 0) for kind in kinds}
    stamp = record["event.timestamp"]
    return [_sample(stamp, f"{record.get('prompt_id')}/{stamp}", record.get("model"), tokens)]


def _sample(timestamp: str, request: str, model: str | None, tokens: Json) -> Sample:
    return payloads.sample(
        time=payloads.seconds(timestamp),
        sample_id=request,
        model=model,
        input=payloads.uncached(tokens["input"] + (tokens.get("tool") or 0), tokens.get("cached")),
        output=tokens["output"] + (tokens.get("thoughts") or 0),
        cache_read=tokens.get("cached"),
    )


@from_json_lines
def read_backwards(row: Json) -> Iterator[Record]:
    time, words = payloads.seconds(row["timestamp"]), text_in(row["content"])
    if kind := _KINDS.get(row["type"]):
        yield Record(kind, words, time)
    if row.get("toolCalls"):
        yield Record("call", "", time)
