"""Read one reply as it passes, and keep back its tool calls until they have been decided."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from hivewire.bridge.dialects.base import Reader, ToolCall, Touch, text_of
from hivewire.bridge.framing import (
    BOM,
    MAX_EVENT,
    Document,
    EventStream,
    Framing,
    framing_for,
    positions,
)
from hivewire.protocol import jsonio
from hivewire.protocol.jsonio import Json

SAMPLED_BYTES = 64 * 1024  # of a reply, from which its size in tokens can be estimated
_MODEL = re.compile(rb'"model')
_TEXT_KEYS = {"content", "text", "delta", "thinking", "reasoning", "reasoning_content"}


class TooLate(Exception):
    """A call was denied after part of it had gone out, so the reply must be cut."""


@dataclass(slots=True)
class _Piece:
    raw: bytes
    event: Json = field(default_factory=dict)
    touches: list[Touch] = field(default_factory=list)
    early: bool = False  # it may go out before its calls are decided


class Tap:
    """`feed` it, decide the calls that are `due`, and send on what `take` gives.

    `may_stream` is asked as each call begins: if no gate could catch that call, its arguments
    flow on at once, and only the event that would make it runnable waits for the decision.
    """

    def __init__(self, reader: Reader, may_stream: Callable[[ToolCall], bool]) -> None:
        self.reader = reader
        self.unreadable = False  # something that might have been a call could not be read
        self.rewrote = False
        self.size = 0
        self._may_stream = may_stream
        self._framing: Framing | None = None
        self._opening = b""
        self._queue: deque[_Piece] = deque()
        self._queued = 0
        self._sample = bytearray()
        self._given_up = False
        self._error: str | None = None

    @property
    def is_between_events(self) -> bool:
        """And holds none back. Events without a needle may then go round it, if it is told of
        them through `measure`."""
        framing = self._framing
        is_clear = isinstance(framing, EventStream) and not (framing.rest or self._queue)
        return is_clear and self.reader.model is not None

    def measure(self, data: bytes) -> None:
        self.size += len(data)
        if len(self._sample) < SAMPLED_BYTES:
            self._sample += data[:SAMPLED_BYTES]

    def feed(self, data: bytes) -> None:
        self.measure(data)
        if self._given_up:
            return self._pass(data)
        if self._framing is None:
            data, self._opening = self._opening + data, b""
            if len(data) < len(BOM) and BOM.startswith(data):
                self._opening = data
                return None
            content = data.removeprefix(BOM).lstrip()
            self._pass(data[: len(data) - len(content)])  # some providers keep alive with blanks
            if not content:
                return None
            self._framing, data = framing_for(content), content
        if block := self._framing.feed(data):
            self._read_block(self._framing, block)
        if len(self._framing.rest) + self._queued > MAX_EVENT:
            self.give_up()
        return None

    def finish(self) -> None:
        """The reply has ended in good order."""
        self._pass(self._opening)
        if self._framing and self._framing.rest:
            rest, self._framing.rest = bytes(self._framing.rest), bytearray()
            self._read_block(self._framing, rest)
            self.reader.ended |= isinstance(self._framing, Document) and not self.unreadable
        self.reader.complete_calls()

    def give_up(self) -> None:
        """From here on, pass everything unread."""
        self.unreadable = self._given_up = True
        for call in self.reader.calls:
            call.decided = True
        if self._framing:
            self._pass(bytes(self._framing.rest))
            self._framing.rest.clear()

    @property
    def failure(self) -> str | None:
        """Why a reply that is over has given the CLI nothing to go on with, if so."""
        reader = self.reader
        if reader.failed:
            return self._error or "The reply ended in an error."
        is_understood = reader.model and not (self._given_up or self.unreadable)
        is_cut_short = is_understood and not (reader.ended or reader.calls)
        return "The connection closed before the reply was complete." if is_cut_short else None

    def due(self) -> list[ToolCall]:
        return [call for call in self.reader.calls if call.complete and not call.decided]

    def decide(self, call: ToolCall, denial: str | None) -> None:
        call.decided, call.denial = True, denial
        if denial and call.leaked:
            raise TooLate

    @property
    def holding(self) -> bool:
        return bool(self._queue)

    def keep_alive(self) -> bytes:
        return self._framing.keep_alive(self.reader.keep_alive()) if self._framing else b""

    def take(self) -> bytes:
        ready = []
        while self._queue:
            piece = self._queue[0]
            undecided = [touch.call for touch in piece.touches if not touch.call.decided]
            if undecided and not piece.early:
                break
            for call in undecided:
                call.leaked = True
            self._queued -= len(self._queue.popleft().raw)
            ready.append(self._as_decided(piece) if piece.touches else piece.raw)
        return b"".join(ready)

    def _as_decided(self, piece: _Piece) -> bytes:
        rewrites = [touch.deny for touch in piece.touches if touch.call.denial and touch.deny]
        if not (rewrites and self._framing):
            return piece.raw
        for rewrite in rewrites:
            rewrite()
        self.rewrote = True
        return self._framing.rewritten(piece.raw, piece.event)

    def _pass(self, raw: bytes) -> None:
        if raw:
            self._enqueue(_Piece(raw))

    def _enqueue(self, piece: _Piece) -> None:
        self._queue.append(piece)
        self._queued += len(piece.raw)

    def _read_block(self, framing: Framing, block: bytes) -> None:
        passed = 0
        for start, end in framing.spans(block, self._hits(block)):
            event = self._read_event(framing.data(block[start:end]))
            if touches := self.reader.touches:
                self.reader.touches = []
                early = not any(t.closing or not self._streams(t.call) for t in touches)
                self._pass(block[passed:start])
                self._enqueue(_Piece(block[start:end], event, touches, early))
                passed = end
        self._pass(block[passed:])

    def _hits(self, block: bytes) -> list[int]:
        hits = [at for needle in self.reader.needles for at in positions(block, needle)]
        if not self.reader.model:  # one of the first events names it
            hits += [found.start() for found in islice(_MODEL.finditer(block), 3)]
        return sorted(hits)

    def _streams(self, call: ToolCall) -> bool:
        if call.streams is None:
            call.streams = self._may_stream(call)
        return call.streams

    def _read_event(self, data: bytes) -> Json:
        try:
            if data == b"[DONE]":
                self.reader.ended = True
                self.reader.complete_calls()
            elif data and isinstance(event := jsonio.loads(data), dict):
                self.reader.read(event)
                if self.reader.failed and not self._error:
                    self._error = _error_in(event)
                return event
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
            self.unreadable = True
        return {}

    def estimated_output(self) -> int:
        """At four characters a token, scaling up from the start of a long reply."""
        sample = bytes(self._sample).removeprefix(BOM).lstrip()
        framing, characters = framing_for(sample), 0
        block = framing.feed(sample) or sample
        for start, end in framing.spans(block, sorted(positions(block, b"{"))):
            try:
                characters += _text_length(jsonio.loads(framing.data(block[start:end])))
            except ValueError:
                characters += end - start
        scaled = characters * self.size / max(len(self._sample), 1)
        calls = sum(len(call.name) + len(str(call.input)) for call in self.reader.calls)
        return max(round((scaled + calls) / 4), 1)


def _error_in(event: Json) -> str | None:
    holders = event.get("error"), jsonio.dig(event, "response", "error"), event
    return next(filter(None, (text_of(jsonio.dig(each, "message")) for each in holders)), None)


def _text_length(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_text_length, value))
    if not isinstance(value, dict) or str(value.get("type")).endswith((".done", ".completed")):
        return 0  # those events repeat what the deltas said
    return sum(
        len(item) if isinstance(item, str) and key in _TEXT_KEYS else _text_length(item)
        for key, item in value.items()
    )
