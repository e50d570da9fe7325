"""Tell the end of a turn from the traffic alone."""

import asyncio
from collections.abc import Callable

QUIET_SECONDS = 0.8  # a CLI that carries on by itself sends its next request sooner than this


class Turns:
    def __init__(self, on_stop: Callable[[str], None]) -> None:
        self.open = False  # the model has asked for tools, and is owed their results
        self._on_stop = on_stop
        self._in_flight = 0
        self._ending: str | None = None
        self._timer: asyncio.TimerHandle | None = None

    def request_began(self, main: bool) -> None:
        self._in_flight += 1
        if self._timer:
            self._timer.cancel()
        if main:
            self._ending = None

    def request_ended(self, main: bool, ending: str | None) -> None:
        """`ending` is how the reply ended the turn, or None if it asked for tools."""
        self._in_flight -= 1
        if main:
            self.open, self._ending = ending is None, ending
        if self._ending and not self._in_flight:
            self._timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, self.flush)

    def flush(self) -> None:
        if self._ending:
            self._on_stop(self._ending)
        self._ending = None
