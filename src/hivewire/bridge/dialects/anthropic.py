"""Anthropic's Messages API."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from hivewire.bridge.dialects.base import (
    DENIED_TOOL,
    Dialect,
    Reader,
    Said,
    ToolCall,
    Usage,
    count,
    text_of,
    texts_in,
)
from hivewire.protocol import anthropic
from hivewire.protocol.jsonio import Json, table, tables
from hivewire.protocol.usage import Sample

_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicReader(Reader):
    needles = (b"tool_use", b"input_json", b"block_stop", b'"message_', b'"error"')

    def __init__(self) -> None:
        super().__init__()
        self._open: dict[Any, ToolCall] = {}
        self._usage: Json = {}

    def read(self, event: Json) -> None:
        index = event.get("index")
        match event.get("type", "message"):
            case "message":
                self._read_message(event)
                self.failed |= bool(event.get("error"))
            case "message_start":
                self._read_message(table(event.get("message")))
            case "content_block_start":
                if call := self._read_block(table(event.get("content_block")), whole=False):
                    self._open[index] = call
            case "content_block_delta" if index in self._open:
                self._read_arguments(self._open[index], table(event.get("delta")))
            case "content_block_stop" if index in self._open:
                self.touch(self._open.pop(index), completes=True)
            case "message_delta":
                self._read_message({**table(event.get("delta")), "usage": event.get("usage")})
            case "message_stop":
                self.ended = True
                self.complete_calls()
            case "error":
                self.failed = self.ended = True

    def _read_message(self, message: Json) -> None:
        self.model = text_of(message.get("model")) or self.model
        for block in tables(message.get("content")):
            self._read_block(block, whole=True)
        if reason := text_of(message.get("stop_reason")):
            self.finish_reason, self.ended = reason, True
            self.complete_calls()
        # A later report overrides an earlier one field by field.
        self._usage |= {k: v for k, v in table(message.get("usage")).items() if v is not None}
        usage = self._usage
        with suppress(msgspec.ValidationError):  # it is then estimated
            shaped = msgspec.convert(usage, anthropic.Usage, strict=False)
            self.billed = own = shaped.fill(Sample(time=0))
            counts = own.input, own.output, own.cache_read, own.cache_creation
            self.report_usage(Usage(*counts, own.cache_creation_1h), usage)
        self.context = sum(count(usage.get(name)) for name in _INPUTS) or None
        self.service_tier = text_of(usage.get("service_tier"))

    def _read_block(self, block: Json, whole: bool) -> ToolCall | None:
        if block.get("type") != "tool_use":
            return None
        call = self.begin_call(
            name=str(block.get("name")), id=str(block.get("id")), arguments=block.get("input")
        )
        in_block = whole or bool(block.get("input"))

        def deny() -> None:
            block.update(name=DENIED_TOOL, input=call.stand_in if in_block else {})

        self.touch(call, deny, completes=whole)
        return call

    def _read_arguments(self, call: ToolCall, delta: Json) -> None:
        first = not call.fragments
        call.fragments.append(text_of(delta.get("partial_json")) or "")
        self.touch(call, lambda: delta.update(partial_json=call.stand_in_text if first else ""))

    def keep_alive(self) -> bytes:
        return b'event: ping\ndata: {"type": "ping"}\n\n'


class Anthropic(Dialect):
    paths = re.compile(r"(/messages|:(streamR|r)awPredict)$")
    messages_key = "messages"
    system_keys = ("system",)
    reader = AnthropicReader

    def words_in(self, event: Json) -> list[Any]:
        parts = (*tables(event.get("content")), event.get("content_block"), event.get("delta"))
        return [table(part).get("text") for part in parts]

    def said(self, message: Json) -> Said:
        content = message.get("content")
        results = [
            (
                str(block.get("tool_use_id")),
                {"error": block.get("content")} if block.get("is_error") else block.get("content"),
            )
            for block in tables(content)
            if block.get("type") == "tool_result"
        ]
        return Said(str(message.get("role")), texts_in(content), results)

    def final_reply(self, text: str, model: str, token: str, streamed: bool) -> list[Json]:
        ending = {"stop_reason": "end_turn", "stop_sequence": None}
        usage = {"input_tokens": 0, "output_tokens": 0}
        block = {"type": "text", "text": text}
        message = {"id": f"msg_{token}", "type": "message", "role": "assistant", "model": model}
        if not streamed:
            return [{**message, **ending, "content": [block], "usage": usage}]
        opening: Json = {**message, **dict.fromkeys(ending), "content": [], "usage": usage}
        return [
            {"type": "message_start", "message": opening},
            {"type": "content_block_start", "index": 0, "content_block": block | {"text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": block | {"type": "text_delta"}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 0}},
            {"type": "message_stop"},
        ]
