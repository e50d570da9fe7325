"""Prompts and answers in Claude Code's transcript."""

from collections.abc import Iterator

from hivewire.engines.last_words import Record, from_json_lines, text_in
from hivewire.engines.payloads import seconds
from hivewire.protocol.jsonio import Json, tables

_NOT_THE_CONVERSATION = ("isSidechain", "isMeta", "isCompactSummary")


@from_json_lines
def read_backwards(row: Json) -> Iterator[Record]:
    if row["type"] not in ("user", "assistant") or any(map(row.get, _NOT_THE_CONVERSATION)):
        return
    message, time = row["message"], seconds(row["timestamp"])
    words = text_in(message["content"])
    if row["type"] == "user":
        yield Record("prompt", words, time)
    elif row.get("isApiErrorMessage"):
        yield Record("error", words, time)
    elif message.get("model") != "<synthetic>":
        yield Record("text", words, time, message.get("id"))
        if any(part.get("type") == "tool_use" for part in tables(message["content"])):
            yield Record("call", "", time)
