"""Tell the end of a turn from the traffic alone."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

QUIET_SECONDS = 0.8  # a CLI that carries on by itself sends its next request sooner than this
RETRY_SECONDS = (5, 120)  # the least and the most that it is given to try a request again
_RETRIED = (408, 429, *range(500, 600))


class Ending(NamedTuple):
    """How a reply has ended the turn."""

    reason: str
    status: int | None = None  # of the upstream's error
    cause: str | None = None  # where the CLI was given no such status
    answer: Callable[[], str | None] = lambda: None


class Turns:
    def __init__(self, on_stop: Callable[[Ending], None]) -> None:
        self.open = False  # the model has asked for tools, and is owed their results
        self._on_stop = on_stop
        self._in_flight = 0
        self._ending: Ending | None = None
        self._ended = self._backed_off = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def request_began(self, main: bool) -> None:
        self._in_flight += 1
        if self._timer:
            self._timer.cancel()
        if main:
            is_retry = self._ending and self._ending.status in _RETRIED
            self._backed_off = max(self._backed_off, time.monotonic() - self._ended) * bool(
                is_retry
            )
            self._ending = None

    def request_ended(self, main: bool, ending: Ending | None) -> None:
        """`ending` is None if the reply asked for tools."""
        self._in_flight -= 1
        if main:
            self.open, self._ending, self._ended = ending is None, ending, time.monotonic()
        if self._ending and not self._in_flight:
            least, most = RETRY_SECONDS
            backing_off = min(max(3 * self._backed_off, least), most)
            seconds = backing_off if self._ending.status in _RETRIED else QUIET_SECONDS
            self._timer = asyncio.get_running_loop().call_later(seconds, self.flush)

    def flush(self) -> None:
        if self._ending:
            self._on_stop(self._ending)
        self._ending = None
