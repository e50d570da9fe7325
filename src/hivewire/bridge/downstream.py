"""The reply as the CLI gets it."""

import asyncio

from aiohttp import ClientResponse, web

from hivewire.bridge.dialects.base import Dialect
from hivewire.bridge.upstream import end_to_end


class Downstream:
    def __init__(self, request: web.BaseRequest, reply: ClientResponse) -> None:
        self._request = request
        self.response = web.StreamResponse(
            status=reply.status, reason=reply.reason, headers=end_to_end(reply.headers)
        )
        self.note_write()

    def note_write(self) -> None:
        self.last_write = asyncio.get_running_loop().time()

    @property
    def takes_chunks(self) -> asyncio.Transport | None:
        """The CLI's connection, once a body in HTTP chunks has begun on it."""
        is_chunked = self.begun and self.response.headers.get("Transfer-Encoding") == "chunked"
        return self._request.transport if is_chunked else None

    @property
    def begun(self) -> bool:
        return self.response.prepared

    def may_differ(self) -> None:
        """The body that follows is plain, and perhaps not the upstream's."""
        for header in ("Content-Length", "Content-Encoding"):
            self.response.headers.popall(header, None)

    async def begin(self) -> None:
        await self.response.prepare(self._request)

    async def write(self, data: bytes) -> None:
        if not self.response.prepared:
            await self.begin()
        await self.response.write(data)
        self.note_write()

    def cut(self) -> None:
        """Hang up without the mark that ends a body, so that it cannot pass for a whole one."""
        self.response.force_close()
        if self._request.transport:
            self._request.transport.close()


def error_reply(dialect: Dialect, status: int, message: str) -> web.Response:
    return web.json_response(dialect.error(status, message), status=status)
