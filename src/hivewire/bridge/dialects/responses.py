"""OpenAI's Responses API."""

import re
import time
from typing import Any

from hivewire.bridge.dialects.base import (
    DENIED_TOOL,
    Dialect,
    Reader,
    Said,
    ToolCall,
    Touch,
    openai_usage,
    text_of,
    texts_in,
)
from hivewire.protocol.jsonio import Json, table, tables

# Built-in tools that the client runs, and the field that is their input.
_BUILT_IN = {
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
    "tool_search_call": "arguments",
}
_FINAL = ("completed", "incomplete", "failed", "cancelled")


def _is_client_call(item: Json) -> bool:
    on_server = item.get("execution") == "server" or table(item.get("environment")).get(
        "type"
    ) not in (None, "local")
    return item.get("type") in ("function_call", "custom_tool_call", *_BUILT_IN) and not on_server


class ResponsesReader(Reader):
    needles = (
        *(b"output_item.", b"_call", b'"error"'),
        *(b"response.com", b"response.f", b"response.inc", b"response.done"),
    )

    def __init__(self) -> None:
        super().__init__()
        self._by_index: dict[Any, ToolCall] = {}

    def read(self, event: Json) -> None:
        kind, index = str(event.get("type", "")), event.get("output_index")
        if kind.startswith("response.output_item."):
            if _is_client_call(item := table(event.get("item"))):
                self._read_item(index, item, final=kind.endswith(".done"))
        elif call := self._by_index.get(index) if "_call" in kind else None:
            self._read_arguments(call, event, kind)
        elif kind == "error":
            self.failed = self.ended = True
        elif "response" in event or not kind:
            self._read_response(table(event.get("response", event)), kind)

    def _read_response(self, response: Json, kind: str) -> None:
        self.model = text_of(response.get("model")) or self.model
        self.service_tier = text_of(response.get("service_tier")) or self.service_tier
        if usage := table(response.get("usage")):
            self.report_usage(openai_usage(usage, "input_tokens", "output_tokens"), usage)
        status = text_of(response.get("status")) or kind.removeprefix("response.")
        self.failed |= bool(response.get("error")) or status == "failed"
        if status in _FINAL or not kind:
            cause = text_of(table(response.get("incomplete_details")).get("reason"))
            self.finish_reason, self.ended = cause or status or None, True
            known = list(self.calls)
            for number, item in enumerate(filter(_is_client_call, tables(response.get("output")))):
                # The calls again. Ids may change between events, so their order decides last.
                same = [call for call in known if call.id == item.get("call_id")]
                self._by_index.pop("final", None)
                if earlier := same or known[number : number + 1]:
                    self._by_index["final"] = earlier[0]
                self._read_item("final", item, final=True)
            self.complete_calls()

    def _read_item(self, index: Any, item: Json, final: bool) -> None:
        call, kind = self._by_index.get(index), item["type"]
        if call is None or (call.complete and index != "final" and call.id != item.get("call_id")):
            call = self._by_index[index] = self.begin_call(id=str(item.get("call_id")))
        if not call.complete:
            call.name = text_of(item.get("name")) or call.name or kind.removesuffix("_call")
            if kind in _BUILT_IN:
                call.arguments = item.get(_BUILT_IN[kind]) or {"actions": item.get("actions")}
            elif kind == "custom_tool_call":
                call.arguments, call.fragments = {"input": item.get("input")}, []
            elif final and text_of(item.get("arguments")):
                call.fragments = [item["arguments"]]

        def deny() -> None:
            kept: Json = {key: item[key] for key in ("call_id", "status") if key in item}
            kept |= {"id": _function_id(item["id"])} if text_of(item.get("id")) else {}
            item.clear()
            item.update(kept, type="function_call", name=DENIED_TOOL)
            item["arguments"] = call.stand_in_text if final else ""

        self.touch(call, deny, completes=final)

    def _read_arguments(self, call: ToolCall, event: Json, kind: str) -> None:
        done, first = kind.endswith(".done"), not call.fragments
        if kind.startswith("response.function_call_arguments"):
            whole = text_of(event.get("arguments"))
            call.fragments += [] if done else [str(event.get("delta", ""))]
            call.fragments = [whole] if whole else call.fragments

        def deny() -> None:
            if not kind.startswith("response.function_call_arguments") or not (first or done):
                event.clear()
            elif done:
                event.update(arguments=call.stand_in_text, name=DENIED_TOOL)
            else:
                event["delta"] = call.stand_in_text

        self.touches.append(Touch(call, deny, closing=done))


def _function_id(item_id: str) -> str:
    """The API checks an item's id against its type when the CLI sends it back."""
    return re.sub(r"^(lsh|sh|apc|cu|ctc|tsc)_", "fc_", item_id)


class Responses(Dialect):
    paths = re.compile(r"/responses$")
    messages_key = "input"
    system_keys = ("instructions",)
    reader = ResponsesReader

    def words_in(self, event: Json) -> list[Any]:
        if event.get("type") == "response.output_text.delta":
            return [event.get("delta")]
        messages = (each for each in tables(event.get("output")) if each.get("type") == "message")
        return [text for message in messages for text in texts_in(message.get("content"))]

    def said(self, message: Json) -> Said:
        if str(message.get("type")).endswith("_output"):
            return Said("user", [], [(str(message.get("call_id")), message.get("output"))])
        role = str(message.get("role", "assistant"))
        return Said("system" if role == "developer" else role, texts_in(message.get("content")), [])

    def user_message(self, text: str) -> Json:
        return {
            "type": "message",
            "role": "user",
            "content": [{"type": "input_text", "text": text}],
        }

    def final_reply(self, text: str, model: str, token: str, streamed: bool) -> list[Json]:
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"id": f"msg_{token}", "type": "message", "role": "assistant"}
        done = item | {"status": "completed", "content": [part]}
        response = {
            "id": f"resp_{token}",
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
            "status": "completed",
            "output": [done],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": 0,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": 0,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 0,
            },
        }
        if not streamed:
            return [response]
        where = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        begun = {"status": "in_progress"}
        events: dict[str, Json] = {
            "created": {"response": response | begun | {"output": [], "usage": None}},
            "output_item.added": {"output_index": 0, "item": item | begun | {"content": []}},
            "content_part.added": where | {"part": part | {"text": ""}},
            "output_text.delta": where | {"delta": text, "logprobs": []},
            "output_text.done": where | {"text": text, "logprobs": []},
            "content_part.done": where | {"part": part},
            "output_item.done": {"output_index": 0, "item": done},
            "completed": {"response": response},
        }
        return [
            {"type": f"response.{kind}", "sequence_number": number, **fields}
            for number, (kind, fields) in enumerate(events.items())
        ]

    def stored_history(self, token: str) -> tuple[str, str] | None:
        return "previous_response_id", f"resp_{token}"
