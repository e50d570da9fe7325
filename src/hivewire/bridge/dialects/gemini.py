"""Google's Gemini API, on its own and through Vertex."""

import re
from typing import Any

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
from hivewire.protocol.jsonio import Json, table, tables

_PATH_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,5})\]|\[["'](.*?)["']\]""")
_STATUS_NAMES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


class GeminiReader(Reader):
    needles = (b"functionCall", b"TokenCount", b"Reason", b'"error"')

    def __init__(self) -> None:
        super().__init__()
        self._open: ToolCall | None = None

    def read(self, event: Json) -> None:
        event = table(event.get("response")) or event  # Code Assist wraps it
        self.model = text_of(event.get("modelVersion")) or self.model
        self.failed |= bool(event.get("error"))
        if usage := table(event.get("usageMetadata")):
            prompt, tools, cached, answer, thoughts = (
                count(usage.get(f"{name}TokenCount"))
                for name in ("prompt", "toolUsePrompt", "cachedContent", "candidates", "thoughts")
            )
            self.report_usage(
                Usage(count(prompt + tools - cached), answer + thoughts, cached), usage
            )
        reason = text_of(table(event.get("promptFeedback")).get("blockReason"))
        for candidate in tables(event.get("candidates")):
            for part in tables(table(candidate.get("content")).get("parts")):
                if isinstance(part.get("functionCall"), dict):
                    self._read_call(part["functionCall"])
            reason = text_of(candidate.get("finishReason")) or reason
        if reason:
            self.finish_reason, self.ended, self._open = reason, True, None
            self.complete_calls()

    def _read_call(self, fragment: Json) -> None:
        name = text_of(fragment.get("name"))
        if name:
            self.complete_calls()
            self._open = self.begin_call(name=name, arguments=dict(table(fragment.get("args"))))
        if (call := self._open) is None:
            return
        for partial in tables(fragment.get("partialArgs")):
            _assign(call.arguments, partial)
        last = not fragment.get("willContinue")

        def deny() -> None:
            fragment.pop("partialArgs", None)
            fragment.update({"name": DENIED_TOOL, "args": call.stand_in} if name else {})

        self.touch(call, deny, completes=last)
        self._open = None if last else call

    def keep_alive(self) -> bytes:
        return b"\n\n"  # Gemini CLI loses the whole reply to a single comment


def _assign(arguments: Json, partial: Json) -> None:
    """Vertex streams arguments as values at JSON paths, and a string in several pieces."""
    found = _PATH_STEP.findall(str(partial.get("jsonPath")))
    steps: list[Any] = [int(index) if index else name or quoted for name, index, quoted in found]
    holder: Any = arguments
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        if isinstance(holder, list):
            holder.extend([None] * (step + 1 - len(holder)))
        present = holder[step] if isinstance(holder, list) else holder.get(step)
        if following is not None:
            holder[step] = present or ([] if isinstance(following, int) else {})
            holder = holder[step]
        elif "stringValue" in partial:
            holder[step] = (present or "") + partial["stringValue"]
        else:
            holder[step] = partial.get("numberValue", partial.get("boolValue"))


class Gemini(Dialect):
    paths = re.compile(r"(/models/(?P<model>[^:]+))?:(g|(?P<stream>streamG))enerateContent$")
    messages_key = "contents"
    system_keys = ("systemInstruction", "system_instruction")
    reader = GeminiReader

    def words_in(self, event: Json) -> list[Any]:
        replies = tables(table(event.get("response", event)).get("candidates"))[:1]
        parts = (
            part for each in replies for part in tables(table(each.get("content")).get("parts"))
        )
        return [part.get("text") for part in parts if not part.get("thought")]

    def said(self, message: Json) -> Said:
        answers = (table(part.get("functionResponse")) for part in tables(message.get("parts")))
        results = [(str(a.get("name")), a.get("response")) for a in answers if a]
        return Said(
            "assistant" if message.get("role") == "model" else "user", texts_in(message), results
        )

    def user_message(self, text: str) -> Json:
        return {"role": "user", "parts": [{"text": text}]}

    def final_reply(self, text: str, model: str, token: str, streamed: bool) -> list[Json]:
        content = {"role": "model", "parts": [{"text": text}]}
        candidate = {"content": content, "finishReason": "STOP", "index": 0}
        return [{"candidates": [candidate], "modelVersion": model, "responseId": token}]

    def streams_as_array(self, query: str) -> bool:
        return "alt=sse" not in query

    def error(self, status: int, message: str) -> Json:
        name = _STATUS_NAMES.get(status, "UNAVAILABLE")
        return {"error": {"code": status, "message": message, "status": name}}
