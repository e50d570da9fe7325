"""The hook socket on Windows: a named pipe, open to its owner only."""

import sys

assert sys.platform == "win32"

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hivewire.daemon.listener import Connection, Listener
from hivewire.errors import HiveError
from hivewire.platform.pipes import Pipe

OFFERED = 8  # a client that finds none free has to try again


class _PipeConnection(Connection):
    def _receive_now(self) -> bytes:
        raise BlockingIOError

    def _send_now(self, answer: bytes) -> int:
        return 0

    def is_open(self) -> bool:
        return self._client.is_open()


class PipeListener(Listener):
    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        name = str(self._paths.socket)
        try:
            pipes = [Pipe.offered(name, first=number == 0) for number in range(OFFERED)]
        except OSError as error:
            raise HiveError(f"cannot open {name}: {error.strerror}") from None
        hosts = [self._loop.create_task(self._host(name, pipe)) for pipe in pipes]
        try:
            yield
        finally:
            for host in hosts:
                host.cancel()
            await self._drain()

    async def _host(self, name: str, pipe: Pipe) -> None:
        try:
            while True:
                # The public way, start_serving_pipe, takes no access list.
                await asyncio.gather(self._loop._proactor.accept_pipe(pipe), return_exceptions=True)
                client, pipe = pipe, Pipe.offered(name, first=False)
                self._take(client)
        finally:
            pipe.close()

    def _connection(self, client: Pipe) -> Connection:
        return _PipeConnection(client)

    def rebind_if_gone(self) -> None:
        """Nobody can delete a pipe."""
