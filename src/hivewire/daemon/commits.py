"""Frames that come together share one commit, which is most of what a frame costs."""

import asyncio
from collections.abc import Callable

Undo = Callable[[], None]
Write = Callable[[list[Undo]], None]  # it notes how to take back what it does in memory


class SharedCommits:
    def __init__(self, commit: Callable[[list[Write]], bool]) -> None:
        self._commit = commit
        self._waiting: dict[asyncio.Future[bool], Write | None] = {}

    async def join(self, write: Write | None = None) -> bool:
        """Returns whether it is stored. It waits only for the frames that have come already."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._run)
        stored: asyncio.Future[bool] = loop.create_future()
        self._waiting[stored] = write
        return await stored

    def _run(self) -> None:
        waiting, self._waiting = self._waiting, {}
        still_asking = [stored for stored in waiting if not stored.done()]
        try:
            is_stored = self._commit(list(filter(None, waiting.values())))
        except Exception as error:
            for stored in still_asking:
                stored.set_exception(error)
        else:
            for stored in still_asking:
                stored.set_result(is_stored)
