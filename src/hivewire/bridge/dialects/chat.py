"""OpenAI chat completions, and the many APIs that imitate it."""

import json
import re
import time
from typing import Any

from hivewire.bridge.dialects.base import (
    DENIED_TOOL,
    Dialect,
    Reader,
    Said,
    ToolCall,
    openai_usage,
    text_of,
    texts_in,
)
from hivewire.protocol.jsonio import Json, table, tables


class ChatReader(Reader):
    needles = (b"_call", b'_tokens"', b'h_reason":"', b'h_reason": "', b'"error"', b"[DONE]")

    def __init__(self) -> None:
        super().__init__()
        self._latest: dict[tuple[Any, Any], ToolCall] = {}  # by choice and index
        self._id = ""

    def read(self, event: Json) -> None:
        self.model = text_of(event.get("model")) or self.model
        self._id = text_of(event.get("id")) or self._id
        self.service_tier = text_of(event.get("service_tier")) or self.service_tier
        self.failed |= bool(event.get("error"))
        choices = tables(event.get("choices"))
        for holder in (*choices, table(event.get("x_groq")), event):
            if usage := table(holder.get("usage")):
                self.report_usage(openai_usage(usage, "prompt_tokens", "completion_tokens"), usage)
        for choice in choices:
            self._read_choice(choice)

    def _read_choice(self, choice: Json) -> None:
        message = table(choice.get("delta")) or table(choice.get("message"))
        whole = "delta" not in choice
        for fragment in tables(message.get("tool_calls")):
            self._read_fragment(choice.get("index"), fragment, whole)
        if legacy := table(message.get("function_call")):
            self._read_fragment(choice.get("index"), {"index": -1, "function": legacy}, whole)
        if reason := text_of(choice.get("finish_reason")):
            self.finish_reason, self.ended = reason, True
            self.failed |= reason == "error"
            self.complete_calls()

    def _read_fragment(self, choice: Any, fragment: Json, whole: bool) -> None:
        body = table(fragment.get("function") or fragment.get("custom"))
        name, call_id = text_of(body.get("name")), text_of(fragment.get("id"))
        key = (choice, fragment.get("index"))
        call = self._latest.get(key)
        # Some providers give all calls the same index, or none; some repeat a call's name.
        if (
            call is None
            or whole
            or (name and (call_id != call.id if call_id else key[1] is None))
            or (name and call.complete)
        ):
            call = self._latest[key] = self.begin_call(id=call_id or "")
        first = not (call.name or call.fragments)
        if name and name != call.name:
            call.name += name
        arguments = body.get("arguments")
        if "custom" in fragment:
            call.arguments = {
                "input": table(call.arguments).get("input", "") + body.get("input", "")
            }
        elif not isinstance(arguments, str):
            call.arguments = arguments or call.arguments
        elif arguments:
            call.fragments.append(arguments)
            if call.denial is None and arguments.strip():
                call.complete = call.decided = False  # it goes on after a finish reason

        def deny() -> None:
            body.clear()
            body.update({"name": DENIED_TOOL} if first else {})
            body["arguments"] = call.stand_in_text if first else ""
            if fragment.pop("custom", None) is not None:
                fragment.update(type="function", function=body)

        self.touch(call, deny)

    def keep_alive(self) -> bytes:
        # Not a comment: some CLIs count only chunks as signs of life.
        chunk = _completion(self._id, self.model or "", "chat.completion.chunk", delta={})
        return b"data: %b\n\n" % json.dumps(chunk).encode()


class Chat(Dialect):
    paths = re.compile(r"/chat/completions$")
    messages_key = "messages"
    stream_end = b"data: [DONE]\n\n"
    reader = ChatReader

    def words_in(self, event: Json) -> list[Any]:
        messages = (c.get("delta") or c.get("message") for c in tables(event.get("choices"))[:1])
        return [text for message in messages for text in texts_in(table(message).get("content"))]

    def said(self, message: Json) -> Said:
        role, content = str(message.get("role")), message.get("content")
        if role in ("tool", "function"):
            return Said("user", [], [(str(message.get("tool_call_id")), content)])
        return Said("system" if role == "developer" else role, texts_in(content), [])

    def with_note(self, message: Json, text: str) -> Json | None:
        """Mistral, for one, refuses a `user` message after a `tool` one."""
        if message.get("role") not in ("tool", "function"):
            return None
        if isinstance(content := message.get("content"), list):
            return message | {"content": [*content, {"type": "text", "text": text}]}
        return message | {"content": f"{content or ''}\n\n{text}".lstrip("\n")}

    def final_reply(self, text: str, model: str, token: str, streamed: bool) -> list[Json]:
        reply_id, message = f"chatcmpl-{token}", {"role": "assistant", "content": text}
        usage = {"usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}}
        if not streamed:
            whole = _completion(reply_id, model, "chat.completion", "stop", message=message)
            return [whole | usage]
        return [
            _completion(reply_id, model, "chat.completion.chunk", delta=message),
            _completion(reply_id, model, "chat.completion.chunk", "stop", delta={}),
        ]

    def ask_for_usage(self, request: Json) -> Json:
        options = table(request.get("stream_options"))
        if request.get("stream") is not True or options.get("include_usage"):
            return {}
        return {"stream_options": options | {"include_usage": True}}


def _completion(
    reply_id: str, model: str, kind: str, finish_reason: str | None = None, **choice: Json
) -> Json:
    choices = [{"index": 0, **choice, "finish_reason": finish_reason}]
    created = int(time.time())
    return {"id": reply_id, "object": kind, "created": created, "model": model, "choices": choices}
