"""Answer a stopped agent's request in the model's place: a CLI would retry an HTTP error."""

import secrets
from typing import Any

import msgspec
from aiohttp import web

from hivewire.bridge.conversation import ModelRequest
from hivewire.bridge.framing import sse_event

MAX_REMEMBERED = 64


class Refusals:
    def __init__(self) -> None:
        # Where the provider keeps the history, it has never heard of our replies. For each of
        # them: what the refused request continued, and the messages that it brought.
        self._unsent: dict[tuple[str, str], tuple[Any, list[Any]]] = {}

    def final_reply(self, request: ModelRequest, reason: str, query: str) -> web.Response:
        dialect, token = request.dialect, secrets.token_hex(12)
        if link := dialect.stored_history(token):
            continued = self.mend(request) or request.options.get(link[0])
            self._unsent[link] = (continued, request.messages)
            self._unsent = dict(list(self._unsent.items())[-MAX_REMEMBERED:])
        model = request.model or "unknown"
        events = dialect.final_reply(f"[hivewire] {reason}", model, token, request.streamed)
        if request.streamed and not dialect.streams_as_array(query):
            body = b"".join(map(sse_event, events)) + dialect.stream_end
            return web.Response(body=body, content_type="text/event-stream")
        body = msgspec.json.encode(events if request.streamed else events[0])
        return web.Response(body=body, content_type="application/json")

    def mend(self, request: ModelRequest) -> Any:
        """Make a request that continues a reply of ours continue what came before that."""
        for (field, ours), (continued, messages) in self._unsent.items():
            if request.options.get(field) == ours:
                request.set({field: continued})
                request.insert(0, messages)
                return continued
        return None
