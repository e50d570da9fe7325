"""What each API's module provides: a reader for replies, and the shapes of requests."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hivewire.protocol import jsonio
from hivewire.protocol.jsonio import Json, table, tables
from hivewire.protocol.shrink import CUT_MARK
from hivewire.protocol.usage import Sample

# A denied call becomes a call to this tool, which no CLI has. Removing the call instead would
# end the turn, or make the CLI send its request again.
DENIED_TOOL = "denied_by_operator"


@dataclass
class Usage:
    input: int
    output: int
    cache_read: int = 0
    cache_creation: int = 0
    cache_creation_1h: int = 0


@dataclass(eq=False)
class ToolCall:
    """A call that the client is to run."""

    name: str = ""
    id: str = ""
    fragments: list[str] = field(default_factory=list)  # of its arguments, as JSON text
    arguments: Any = None  # where they arrive as a value
    complete: bool = False
    decided: bool = False
    denial: str | None = None
    streams: bool | None = None  # whether its parts may go out before it is decided
    leaked: bool = False  # part of it has gone to the client

    @property
    def input(self) -> Json:
        text, value = "".join(self.fragments).strip(), self.arguments
        try:
            value = jsonio.loads(text.encode()) if text else value
        except ValueError:
            value = text
        if value is None or isinstance(value, dict):
            return value or {}
        # A CLI may repair these and run them, so they are marked as not checkable.
        return {CUT_MARK: f"{CUT_MARK}] {value}"}

    @property
    def stand_in(self) -> Json:
        """The arguments of the call that takes its place."""
        return {"tool": self.name, "reason": self.denial}

    @property
    def stand_in_text(self) -> str:
        return json.dumps(self.stand_in)


class Touch(NamedTuple):
    """An event's part in a call."""

    call: ToolCall
    deny: Callable[[], object] | None  # rewrites the event in place; an emptied event is dropped
    closing: bool  # a client that has this event may run the call


class Reader(ABC):
    """Takes one reply's events in order. A reply that is not streamed is a single event."""

    # An event that holds none of these cannot matter, and is never decoded.
    needles: tuple[bytes, ...]

    def __init__(self) -> None:
        self.model: str | None = None
        self.usage: Usage | None = None
        self.context: int | None = None  # where it is not the usage's input
        self.usd: float | None = None
        self.service_tier: str | None = None
        self.billed = Sample(time=0)  # further terms of its price, and any advisors
        self.finish_reason: str | None = None
        self.failed = False
        self.ended = False  # the reply itself has said that it is whole
        self.calls: list[ToolCall] = []
        self.touches: list[Touch] = []  # of the event just read

    @abstractmethod
    def read(self, event: Json) -> None: ...

    def keep_alive(self) -> bytes:
        """What this API's clients take as a sign of life while their stream is held."""
        return b": keep-alive\n\n"

    def begin_call(self, **known: Any) -> ToolCall:
        self.calls.append(call := ToolCall(**known))
        return call

    def touch(
        self, call: ToolCall, deny: Callable[[], object] | None = None, *, completes: bool = False
    ) -> None:
        call.complete |= completes
        self.touches.append(Touch(call, deny, completes))

    def complete_calls(self) -> None:
        for call in self.calls:
            if not call.complete:
                self.touch(call, completes=True)

    def report_usage(self, usage: Usage, reported: Json) -> None:
        """The last report wins. Zeros are a placeholder that some providers send."""
        if usage.input or usage.output or usage.cache_read or usage.cache_creation:
            self.usage = usage
            if (usd := _reported_cost(reported)) is not None:
                self.usd = usd


class Said(NamedTuple):
    """A message of a request, in the little detail that the bridge needs."""

    role: str  # user, assistant or system
    texts: list[str]
    results: list[tuple[str, Any]]  # of tool calls: an id and the output


class Dialect(ABC):
    paths: re.Pattern[str]
    messages_key: str
    system_keys: tuple[str, ...] = ()
    stream_end = b""
    reader: Callable[[], Reader]

    @abstractmethod
    def said(self, message: Json) -> Said: ...

    @abstractmethod
    def words_in(self, event: Json) -> list[Any]:
        """What one event of a reply, or a whole reply, adds to the answer."""

    def user_message(self, text: str) -> Json:
        return {"role": "user", "content": text}

    def with_note(self, message: Json, text: str) -> Json | None:
        """The message with the text in it, where the API may refuse a user's message after it."""
        return None

    @abstractmethod
    def final_reply(self, text: str, model: str, token: str, streamed: bool) -> list[Json]:
        """A normal end of turn that says `text`: its events, or the one whole body."""

    def error(self, status: int, message: str) -> Json:
        kind = "invalid_request_error" if status < 500 else "api_error"
        return {"type": "error", "error": {"type": kind, "message": message, "code": None}}

    def streams_as_array(self, query: str) -> bool:
        return False

    def stored_history(self, token: str) -> tuple[str, str] | None:
        """Where the provider keeps the history: the field and value that would continue it."""
        return None

    def ask_for_usage(self, request: Json) -> Json:
        """Fields to set so that the reply reports its usage."""
        return {}


def text_of(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def count(*candidates: Any) -> int:
    """The first that is a positive number."""
    return next((int(n) for n in candidates if isinstance(n, int | float) and n > 0), 0)


def texts_in(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    parts = tables(table(content).get("parts", content))
    return [part["text"] for part in parts if isinstance(part.get("text"), str)]


def openai_usage(usage: Json, prompt_key: str, completion_key: str) -> Usage:
    """Both OpenAI APIs count cached tokens inside the prompt, and their imitators vary."""
    prompt, completion = count(usage.get(prompt_key)), count(usage.get(completion_key))
    details = table(usage.get(f"{prompt_key}_details") or usage.get("prompt_token_details"))
    read_keys = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens")
    read = count(details.get("cached_tokens"), *map(usage.get, read_keys))
    read = read or count(usage.get("cache_read_input_tokens"))
    write_keys = ("cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens")
    written = count(*map(details.get, write_keys), *map(usage.get, write_keys))
    cached = read + written
    # xAI and Google leave reasoning out of the completion count, but bill it as output.
    unlisted = count(count(usage.get("total_tokens")) - prompt - completion)
    if cached > prompt or (cached and unlisted == cached):  # counted beside the prompt
        return Usage(prompt, completion + count(unlisted - cached), read, written)
    return Usage(prompt - cached, completion + unlisted, read, written)


def _reported_cost(usage: Json) -> float | None:
    cost = usage.get("cost")
    cost = table(cost).get("total_cost", cost)
    if isinstance(ticks := usage.get("cost_in_usd_ticks"), int | float):
        cost = ticks / 1e10
    if not isinstance(cost, int | float) or cost < 0:
        return None
    # With the user's own provider key, OpenRouter's `cost` is only its fee.
    upstream = table(usage.get("cost_details")).get("upstream_inference_cost")
    return cost + (upstream if usage.get("is_byok") and isinstance(upstream, float) else 0)
