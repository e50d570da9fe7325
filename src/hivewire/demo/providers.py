"""The providers' side of each API, written apart from the code that reads it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from hivewire.demo.script import Reply, Tokens
from hivewire.protocol.jsonio import Json

MIDWAY: Json = {}  # marks the place between a reply's text and its calls


@dataclass(frozen=True)
class Provider:
    stream: Callable[[Reply], Iterator[Json]]
    whole: Callable[[Reply], Json]
    writes_cache: bool = False


_PROMPTING = ("user", "system", "developer")  # CLIs put what hooks add under any of these


def user_texts(request: Json) -> Iterator[str]:
    messages = request.get("messages") or request.get("input") or request.get("contents") or []
    for message in (
        [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    ):
        if message.get("namespace") == "codex_tui":  # one task's prompt for another
            yield message["output"]
        elif message.get("role") in _PROMPTING or message.get("type") == "agent_message":
            content = message.get("content") or message.get("parts") or []
            parts = [{"text": content}] if isinstance(content, str) else content
            yield from (part.get("text") or part.get("encrypted_content") or "" for part in parts)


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
            **step.more_usage,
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
        "usage": {"output_tokens": reply.tokens.output, **reply.step.more_usage},
    }
    yield {"type": "message_stop"}


def _completion(reply: Reply) -> Json:
    step, tokens = reply.step, reply.tokens
    calls = [
        {
            "id": f"call_{reply.id}{n}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.input)},
        }
        for n, call in enumerate(step.calls)
    ]
    message: Json = {"role": "assistant", "content": step.text or None}
    message |= {"tool_calls": calls} if calls else {}
    ending = "tool_calls" if calls else "stop"
    return {
        "id": f"chatcmpl-{reply.id}",
        "object": "chat.completion",
        "created": 1,
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": _openai_usage(tokens, "prompt_tokens", "completion_tokens"),
    }


def _openai_usage(tokens: Tokens, prompt_key: str, completion_key: str) -> Json:
    prompt = tokens.input + tokens.cache_read
    return {
        prompt_key: prompt,
        f"{prompt_key}_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": 0},
        completion_key: tokens.output,
        f"{completion_key}_details": {"reasoning_tokens": 0},
        "total_tokens": prompt + tokens.output,
    }


def _halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _completion_chunks(reply: Reply) -> Iterator[Json]:
    whole = _completion(reply)
    usage, [choice] = whole.pop("usage"), whole["choices"]

    def chunk(finish_reason: str | None = None, **delta: Any) -> Json:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return whole | {"object": "chat.completion.chunk", "choices": choices}

    yield chunk(role="assistant", content=reply.step.text)
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        yield MIDWAY
        named = call["function"] | {"arguments": ""}
        yield chunk(tool_calls=[call | {"index": index, "function": named}])
        for half in _halves(call["function"]["arguments"]):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": half}}])
    yield chunk(choice["finish_reason"])
    if reply.request.get("stream_options", {}).get("include_usage"):
        yield chunk() | {"choices": [], "usage": usage}


def _response(reply: Reply) -> Json:
    part = {"type": "output_text", "text": reply.step.text, "annotations": []}
    message = {"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": [part]}
    items: list[Json] = [message] if reply.step.text else []
    for n, call in enumerate(reply.step.calls):
        item = {"call_id": f"call_{reply.id}{n}", "name": call.name}
        item |= {"namespace": call.namespace} if call.namespace else {}
        if isinstance(call.input, str):
            item |= {"type": "custom_tool_call", "id": f"ctc_{reply.id}{n}", "input": call.input}
        else:
            item |= {"type": "function_call", "id": f"fc_{reply.id}{n}"}
            item["arguments"] = json.dumps(call.input)
        items.append(item)
    return {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": 1,
        "model": reply.model,
        "status": "completed",
        "output": [item | {"status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": _openai_usage(reply.tokens, "input_tokens", "output_tokens"),
    }


def _response_events(reply: Reply) -> Iterator[Json]:
    response, numbers = _response(reply), count()

    def event(kind: str, **fields: Any) -> Json:
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    begun = {"status": "in_progress"}
    yield event("created", response=response | begun | {"output": [], "usage": None})
    for index, item in enumerate(response["output"]):
        if item["type"] != "message":
            yield MIDWAY
        empty = {key: "" for key in ("arguments", "input") if key in item}
        yield event("output_item.added", output_index=index, item=item | begun | empty)
        if item["type"] == "function_call":
            where = {"output_index": index, "item_id": item["id"]}
            for half in _halves(item["arguments"]):
                yield event("function_call_arguments.delta", **where, delta=half)
            whole = {"name": item["name"], "arguments": item["arguments"]}
            yield event("function_call_arguments.done", **where, **whole)
        yield event("output_item.done", output_index=index, item=item)
    yield event("completed", response=response)


def _content(reply: Reply, parts: list[Json] | None = None) -> Json:
    step, tokens = reply.step, reply.tokens
    if parts is None:
        parts = [{"functionCall": {"name": c.name, "args": c.input}} for c in step.calls]
        parts[:0] = [{"text": step.text}] if step.text else []
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    usage = {
        "promptTokenCount": tokens.input + tokens.cache_read,
        "cachedContentTokenCount": tokens.cache_read,
        "candidatesTokenCount": tokens.output,
        "totalTokenCount": tokens.input + tokens.cache_read + tokens.output,
    }
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": reply.model}


def _content_chunks(reply: Reply) -> Iterator[Json]:
    parts = _content(reply)["candidates"][0]["content"]["parts"]
    if reply.step.text and reply.step.calls:
        opening = {"content": {"role": "model", "parts": [parts.pop(0)]}, "index": 0}
        yield {"candidates": [opening], "modelVersion": reply.model}
        yield MIDWAY
    yield _content(reply, parts)


# By how the request's path ends.
PROVIDERS = {
    "/messages": Provider(_message_events, _message, writes_cache=True),
    "/chat/completions": Provider(_completion_chunks, _completion),
    "/responses": Provider(_response_events, _response),
    "enerateContent": Provider(_content_chunks, _content),
}
