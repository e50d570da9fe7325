"""Hand on a stream's plain events as they arrive, without waking aiohttp's parser or a task.

Nearly all events are a word of text each, and those two took most of the time that each one cost.
"""

import asyncio

from aiohttp import ClientResponse

MOST_AT_A_TIME = 200  # reads from the socket, after which the caller gets a turn
_END = b"\n\n\r\n"  # of an event and of its chunk
_HEADS = {size + len(f"{size:x}") + 4: b"%x\r\n" % size for size in range(2, 1024)}  # by length


class Shortcut(asyncio.Protocol):
    """It stands before aiohttp's protocol, which gets all that is not handed on here. That one can
    do without whole HTTP chunks, as long as it is itself between two."""

    def __init__(self, reply: ClientResponse) -> None:
        self._content = reply.content
        self._to: asyncio.Transport | None = None
        self._needles: tuple[bytes, ...] = ()
        self._passed: list[bytes] = []
        self._last_read = self._last_parsed = b""
        connection = reply.connection  # there is none if the whole body is in already
        if connection and connection.transport and connection.protocol is not None:
            self._parser: asyncio.Protocol = connection.protocol
            connection.transport.set_protocol(self)

    async def read(self, to: asyncio.Transport | None, needles: tuple[bytes, ...]) -> bytes:
        """More of the body, or nothing at its end. While this waits, whole events without any of
        the needles go straight `to` that transport, in their chunks. See `take_passed`."""
        # A CRLF that followed an event, and was not part of the body, has ended a chunk.
        if self._last_read == b"\n\n" and self._last_parsed == _END:
            self._to, self._needles = to, needles
        try:
            data = await self._content.readany()
        finally:
            self._to = None
        self._last_read = data[-2:]
        return data

    def take_passed(self) -> bytes:
        passed, self._passed = self._passed, []
        return b"".join(b"".join(passed).split(b"\r\n")[1::2])

    def data_received(self, data: bytes) -> None:
        if self._to and self._hand_on(self._to, data):
            self._passed.append(data)
        else:
            self._to, self._last_parsed = None, data[-4:]
            self._parser.data_received(data)

    def _hand_on(self, to: asyncio.Transport, data: bytes) -> bool:
        """This runs for each word, with the processor's caches cold, so every step counts."""
        if data[-4:] != _END or len(self._passed) == MOST_AT_A_TIME:
            return False
        if data.startswith(_HEADS.get(len(data), ())) and data.count(b"\r") == 2:
            text = data  # one small chunk
        elif to.get_write_buffer_size() or not (text := _joined(data)):
            return False
        for needle in self._needles:
            if text.rfind(needle) >= 0:  # which is faster than forwards
                return False
        try:
            to.write(data)
        except RuntimeError:  # the CLI has just hung up
            return False
        return True

    def eof_received(self) -> bool | None:
        return self._parser.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._parser.connection_lost(exc)

    def pause_writing(self) -> None:
        self._parser.pause_writing()

    def resume_writing(self) -> None:
        self._parser.resume_writing()


def _joined(data: bytes) -> bytes:
    """What the chunks hold, or nothing unless they are whole and in their plainest spelling."""
    lines = data.split(b"\r\n")
    sizes, chunks = lines[::2], lines[1::2]
    is_plain = all(chunks) and b" ".join(sizes) == b"%x " * len(chunks) % (*map(len, chunks),)
    return b"".join(chunks) if is_plain else b""
