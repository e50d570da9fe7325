"""Frames that come together share one commit, which is most of what a frame costs."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

CROWD = 3  # frames in one commit, from which the next one waits for more
GATHER_SECONDS = 0.002

Undo = Callable[[], None]
Write = Callable[[list[Undo]], None]  # it notes how to take back what it does in memory


class _Waiting(NamedTuple):
    write: Write | None
    stored: asyncio.Future[bool]


class SharedCommits:
    def __init__(self, commit: Callable[[list[Write]], bool]) -> None:
        self._commit = commit
        self._waiting: list[_Waiting] = []
        self._is_crowded = False

    async def join(self, write: Write | None = None) -> bool:
        """Returns whether it is stored. A frame that comes alone is never kept waiting."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_later(GATHER_SECONDS, self._run) if self._is_crowded else loop.call_soon(
                self._run
            )
        self._waiting.append(own := _Waiting(write, loop.create_future()))
        return await own.stored

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._is_crowded = len(waiting) >= CROWD - self._is_crowded
        outcome: bool | Exception
        try:
            outcome = self._commit([each.write for each in waiting if each.write])
        except Exception as error:
            outcome = error
        for stored in (each.stored for each in waiting if not each.stored.done()):
            stored.set_exception(outcome) if isinstance(outcome, Exception) else stored.set_result(
                outcome
            )
