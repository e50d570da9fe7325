"""Split a reply's bytes into events, in linear time, whatever the chunks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import msgspec

from hivewire.protocol.jsonio import Json

MAX_EVENT = 64 * 1024 * 1024
BOM = b"\xef\xbb\xbf"

_BLANK_LINE = re.compile(rb"(?:\r\n|\n|\r(?!\n))(?:\r\n|\n|\r)")


class Framing(ABC):
    def __init__(self) -> None:
        self.rest = bytearray()  # what does not make a whole event yet

    def feed(self, data: bytes) -> bytes:
        """All the events that are whole now, as one block."""
        searched = len(self.rest)
        if not searched and self.ends_an_event(data):
            return data
        self.rest += data
        end = self.last_end(searched)
        block = bytes(self.rest[:end])
        del self.rest[:end]
        return block

    def ends_an_event(self, data: bytes) -> bool:
        return False

    def last_end(self, searched: int) -> int:
        return 0

    def spans(self, block: bytes, hits: Iterable[int]) -> Iterator[tuple[int, int]]:
        """Where the events lie that hold these positions, which are in order; or all events."""
        yield 0, len(block)

    def keep_alive(self, dialects_own: bytes) -> bytes:
        return b" "

    @abstractmethod
    def data(self, event: bytes) -> bytes: ...

    @abstractmethod
    def rewritten(self, original: bytes, event: Json) -> bytes: ...


class EventStream(Framing):
    """Server-sent events."""

    def ends_an_event(self, data: bytes) -> bool:
        return data.endswith((b"\n\n", b"\r\n\r\n"))

    def last_end(self, searched: int) -> int:
        return _end_of_last_event(self.rest, max(searched - 3, 0), len(self.rest))

    def spans(self, block: bytes, hits: Iterable[int]) -> Iterator[tuple[int, int]]:
        end = 0
        for hit in hits:
            if hit >= end:
                start = _end_of_last_event(block, end, hit) or end
                blank = _BLANK_LINE.search(block, hit)
                end = blank.end() if blank else len(block)
                yield start, end

    def keep_alive(self, dialects_own: bytes) -> bytes:
        return dialects_own

    def data(self, event: bytes) -> bytes:
        if event.lstrip().startswith(b"{"):
            return event  # Gemini breaks off a stream with a bare error object
        lines = event.splitlines()
        return b"\n".join([line[5:] for line in lines if line.startswith(b"data:")]).strip()

    def rewritten(self, original: bytes, event: Json) -> bytes:
        return sse_event(event, named=b"event:" in original[:64]) if event else b""


def sse_event(event: Json, named: bool = True) -> bytes:
    name = f"event: {event['type']}\n".encode() if named and "type" in event else b""
    return b"%bdata: %b\n\n" % (name, msgspec.json.encode(event))


def _end_of_last_event(data: bytes | bytearray, start: int, stop: int) -> int:
    """Just past the last blank line in that range, or 0."""
    end = 0
    for blank in (b"\n\n", b"\n\r\n", b"\r\r"):
        if (at := data.rfind(blank, max(start, end - 2), stop)) >= 0:
            end = max(end, at + len(blank))
    return end


class Document(Framing):
    """One JSON value, which is whole only when the reply ends."""

    def data(self, event: bytes) -> bytes:
        return event.removeprefix(BOM).strip()

    def rewritten(self, original: bytes, event: Json) -> bytes:
        return msgspec.json.encode(event)


class JsonArray(Framing):
    """An array whose elements are streamed one by one."""

    _TOKEN = re.compile(rb'\\.|["{}]', re.DOTALL)

    def __init__(self) -> None:
        super().__init__()
        self._depth, self._in_string, self._position = 0, False, 0
        self._ends: list[int] = []

    def last_end(self, searched: int) -> int:
        self._ends, position = [], self._position
        for token in self._TOKEN.finditer(self.rest, position):
            position, mark = token.end(), token[0]
            if mark == b'"':
                self._in_string = not self._in_string
            elif not self._in_string and mark in (b"{", b"}"):
                self._depth += 1 if mark == b"{" else -1
                if self._depth == 0:
                    self._ends.append(position)
        end = self._ends[-1] if self._ends else 0
        self._position = max(position, len(self.rest) - 1) - end  # it may end in a backslash
        return end

    def spans(self, block: bytes, hits: Iterable[int]) -> Iterator[tuple[int, int]]:
        ends = [end for end in self._ends if end <= len(block)] or [len(block)]
        self._ends = []
        return zip([0, *ends], ends, strict=False)

    def data(self, event: bytes) -> bytes:
        return event.removeprefix(BOM).strip(b"[], \t\r\n")

    def rewritten(self, original: bytes, event: Json) -> bytes:
        return original[: original.index(b"{")] + msgspec.json.encode(event)


def positions(block: bytes, needle: bytes) -> Iterator[int]:
    """Last first: CPython searches JSON several times faster backwards."""
    at = len(block)
    while (at := block.rfind(needle, 0, at)) >= 0:
        yield at


def framing_for(opening: bytes) -> Framing:
    """By the first byte that is not blank: content types are missing or wrong too often."""
    return {b"{": Document, b"[": JsonArray}.get(opening[:1], EventStream)()
