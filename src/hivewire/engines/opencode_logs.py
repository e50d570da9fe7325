"""OpenCode's own record of its sessions: SQLite, and before that a file for each message."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hivewire.engines import payloads
from hivewire.engines.last_words import Record
from hivewire.engines.records import Asked, Ran, Records
from hivewire.protocol import jsonio
from hivewire.protocol.jsonio import Json, dig
from hivewire.protocol.usage import LogFacts, Sample

OVERLAP_SECONDS = 60  # a row may be committed a while after the time that it carries
ABANDONED_SECONDS = 86400

_MESSAGES = """
    SELECT coalesce(parent_id, session.id), message.time_updated, CAST(data AS BLOB)
    FROM message JOIN session ON session.id = session_id
    WHERE message.time_updated > ? AND instr(data, '"tokens"') ORDER BY message.rowid
"""


def _connect(path: Path) -> "closing[sqlite3.Connection]":
    # With no log beside it, nobody is writing, and a plain reader would leave one behind.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    uri = f"{path.as_uri()}?{mode}"
    return closing(sqlite3.connect(uri, uri=True, check_same_thread=False))


def read_whole(path: Path, facts: LogFacts) -> Iterator[Sample]:
    facts.bad_lines, facts.unfinished = 0, False
    for session, data in _in_folder(path) if path.is_dir() else _in_database(path, facts):
        try:
            message = jsonio.loads(data)
            if found := _sample(message.get("sessionID") or session, message):
                yield found
            elif path.is_dir() and message.get("role") == "assistant":
                # It will be rewritten in its place, which the folder's time does not show.
                facts.unfinished |= time.time() - path.stat().st_mtime < ABANDONED_SECONDS
        except payloads.UNREADABLE:
            facts.bad_lines += 1


def _in_folder(path: Path) -> Iterator[tuple[str, bytes]]:
    return ((path.name, file.read_bytes()) for file in sorted(path.glob("*.json")))


def _in_database(path: Path, facts: LogFacts) -> Iterator[tuple[str, bytes]]:
    latest = facts.read_until
    try:
        with _connect(path) as database:
            after = 1000 * (facts.read_until - OVERLAP_SECONDS)
            for session, updated, data in database.execute(_MESSAGES, [after]):
                latest = max(latest, updated / 1000)
                yield session, data
    except sqlite3.Error as error:
        raise OSError(str(error)) from None
    facts.read_until = min(latest, time.time())


def _sample(session: str, message: Json) -> Sample | None:
    counts = token_fields(message.get("tokens") or {})
    if not any(counts.values()):
        return None
    times, model = message["time"], message.get("modelID")
    return payloads.sample(
        time=(times.get("completed") or times["created"]) / 1000,
        # A fork copies each message under a new id.
        sample_id=f"{times['created']} {model} {counts['input']} {counts['output']}",
        session_id=session,
        folder=dig(message, "path", "cwd"),
        model=model,
        provider=message.get("providerID"),
        usd=message.get("cost"),
        **counts,
    )


def token_fields(tokens: Json) -> dict[str, Any]:
    return {
        "input": tokens.get("input"),
        "output": tokens.get("output", 0) + tokens.get("reasoning", 0),
        "cache_read": dig(tokens, "cache", "read"),
        "cache_creation": dig(tokens, "cache", "write"),
    }


# A command of the user's own is a tool part too, but in a message that no model began.
_CALLS = """
    SELECT part.session_id, part.time_created, part.time_updated,
        json_extract(part.data, '$.callID'), json_extract(part.data, '$.tool'),
        json_extract(part.data, '$.state.status')
    FROM session JOIN part ON part.session_id = session.id
    WHERE {sessions} AND part.time_updated > :after AND json_extract(part.data, '$.type') = 'tool'
        AND EXISTS (SELECT 1 FROM part AS step WHERE step.message_id = part.message_id
            AND json_extract(step.data, '$.type') = 'step-start')
    ORDER BY part.time_updated
"""


def recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    sessions = "(session.id = :session OR parent_id = :session)"
    if not (is_sure := bool(records.cli_pid)):
        sessions = "directory = :folder AND session.time_updated > :launched"
    after, launched = (
        1000 * each for each in (records.read_until or records.launched, records.launched)
    )
    values = {"session": records.session_id, "folder": str(records.folder)}
    rows = []
    with suppress(sqlite3.Error), _connect(records.home / "opencode.db") as database:
        query = _CALLS.format(sessions=sessions)
        rows = database.execute(query, values | {"after": after, "launched": launched}).fetchall()
    for session, created, updated, call_id, tool, status in rows:
        records.read_until = updated / 1000
        if is_sure or records.is_own(session):
            yield Asked(call_id, created / 1000, tool)
            if status == "completed":
                yield Ran(call_id)


_LATEST = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC"
_PARTS = """
    SELECT json_extract(data, '$.type'), json_extract(data, '$.text') FROM part
    WHERE message_id = ? AND json_extract(data, '$.synthetic') IS NOT 1 ORDER BY id DESC
"""


def read_backwards(path: str, session_id: str | None) -> Iterator[Record]:
    with suppress(sqlite3.Error, *payloads.UNREADABLE), _connect(Path(path)) as database:
        for id, data in database.execute(_LATEST, [session_id]):
            message = jsonio.loads(data.encode())
            when = message["time"]["created"] / 1000
            if (error := message.get("error")) and error["name"] != "MessageAbortedError":
                yield Record("error", describe_error(error["data"]), when)
            is_a_summary = message.get("summary") is True
            for kind, words in () if is_a_summary else database.execute(_PARTS, [id]).fetchall():
                if kind == "text":
                    yield Record("prompt" if message["role"] == "user" else "text", words, when, id)
                elif kind == "tool":
                    yield Record("call", "", when)


def describe_error(error: Json) -> str:
    return f"{error.get('statusCode') or ''} {error.get('message') or ''}"
