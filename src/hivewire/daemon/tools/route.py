"""The way in to the tools. The SDK takes a second and 45 MB, so it is loaded when it is needed."""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib import import_module

from aiohttp import web

from hivewire.core.agents.agent import Agent
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.store.tokens import digest
from hivewire.web.guards import bearer

Answer = Callable[[web.Request, Agent], Awaitable[web.Response]]


class ToolsRoute:
    def __init__(self, runtime: Runtime, watcher: Watcher) -> None:
        self._runtime, self._watcher = runtime, watcher
        self._answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        serving = asyncio.create_task(self._serve_when_needed())
        yield
        serving.cancel()
        await asyncio.wait([serving])

    async def _serve_when_needed(self) -> None:
        await self._runtime.tools_are_needed.wait()
        with self._runtime.failing_alone("serving agents' tools"):
            await asyncio.to_thread(import_module, "hivewire.daemon.tools.server")
            from hivewire.daemon.tools.server import serving

            gc.freeze()
            async with serving(self._runtime, self._watcher) as answer:
                self._answer.set_result(answer)
                await asyncio.Future()
        if not self._answer.done():
            self._answer.set_result(None)

    async def handle(self, request: web.Request) -> web.Response:
        """The caller is whoever was launched with that token, for as long as it runs."""
        offered, present = digest(bearer(request)), self._runtime.hive.present()
        agent = next((a for a in present if a.process and a.process.token_digest == offered), None)
        if not agent:
            raise web.HTTPForbidden(text="no running agent has that token")
        self._runtime.tools_are_needed.set()
        if not (answer := await asyncio.shield(self._answer)):
            raise web.HTTPServiceUnavailable(text=f"see {self._runtime.paths.log}")
        return await answer(request, agent)
