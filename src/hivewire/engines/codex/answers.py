"""Prompts and answers in Codex's rollout."""

from collections.abc import Iterator

from hivewire.engines.last_words import Record, from_json_lines, text_in
from hivewire.engines.payloads import seconds
from hivewire.protocol.jsonio import Json, dig


@from_json_lines
def read_backwards(row: Json) -> Iterator[Record]:
    body, time = row["payload"], seconds(row["timestamp"])
    if body["type"] == "message" and body["role"] in ("user", "assistant"):
        yield Record("prompt" if body["role"] == "user" else "text", text_in(body["content"]), time)
    elif body["type"] in ("custom_tool_call", "function_call"):
        yield Record("call", "", time)
    elif body["type"] == "task_complete" and body.get("error"):
        yield Record("error", str(dig(body, "error", "message") or body["error"]), time)
