"""The providers' side of each API, written apart from the code that reads it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hivewire.demo.script import Reply

Json = dict[str, Any]
MIDWAY: Json = {}  # marks the place between a reply's text and its calls


@dataclass(frozen=True)
class Provider:
    stream: Callable[[Reply], Iterator[Json]]
    whole: Callable[[Reply], Json]
    writes_cache: bool = False


def user_texts(request: Json) -> Iterator[str]:
    messages = request.get("messages") or request.get("input") or request.get("contents") or []
    for message in (
        [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    ):
        if message.get("role") == "user":
            content = message.get("content") or message.get("parts") or []
            parts = [{"text": content}] if isinstance(content, str) else content
            yield from (part["text"] for part in parts if "text" in part)


def _message(reply: Reply) -> Json:
    step, tokens = reply.step, reply.tokens
    calls = [
        {"type": "tool_use", "id": f"toolu_{reply.id}{n}", "name": call.name, "input": call.input}
        for n, call in enumerate(step.calls)
    ]
    return {
        "id": f"msg_{reply.id}",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [{"type": "text", "text": step.text}] * bool(step.text) + calls,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_creation,
        },
    }


def _message_events(reply: Reply) -> Iterator[Json]:
    message = _message(reply)
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            yield MIDWAY
            arguments = json.dumps(block["input"])
            empty, delta = block | {"input": {}}, {"type": "input_json_delta"}
            delta["partial_json"] = arguments
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"]}
    yield {
        "type": "message_delta",
        "delta": ending,
        "usage": {"output_tokens": reply.tokens.output},
    }
    yield {"type": "message_stop"}


# By how the request's path ends.
PROVIDERS = {"/messages": Provider(_message_events, _message, writes_cache=True)}
