"""The hook socket: one frame in, one answer out, and no client can hold up another."""

import asyncio
import logging
import os
import socket
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from hivewire.platform.paths import HivePaths
from hivewire.protocol.frames import FrameError
from hivewire.protocol.shrink import MAX_FRAME

FRAME_SECONDS = 10  # to send a whole frame, and again to take the answer
MAX_CONNECTIONS = 2048
BACKLOG = 1024
DRAIN_SECONDS = 2


class Connection:
    """A plain socket, since a transport would not tell whether an answer really went out."""

    def __init__(self, client: socket.socket, peer_pid: int | None = None) -> None:
        self._client, self.peer_pid = client, peer_pid
        self._loop = asyncio.get_running_loop()

    async def read_frame(self) -> bytes:
        """Empty if the client only looked whether we are here."""
        frame, deadline = bytearray(), self._loop.time() + FRAME_SECONDS
        while part := await self._receive(deadline):
            line, newline, _ = part.partition(b"\n")
            frame += line
            if len(frame) > MAX_FRAME:
                raise FrameError(f"longer than {MAX_FRAME // 1024} KiB")
            if newline:
                return bytes(frame) or b" "
        return bytes(frame)

    async def _receive(self, deadline: float) -> bytes:
        try:
            try:
                return self._receive_now()
            except BlockingIOError:
                async with asyncio.timeout_at(deadline):
                    return await self._loop.sock_recv(self._client, 65536)
        except TimeoutError:
            raise FrameError(f"not complete after {FRAME_SECONDS} s") from None
        except ConnectionError:
            return b""

    def _receive_now(self) -> bytes:
        return self._client.recv(65536)

    def _send_now(self, answer: bytes) -> int:
        return self._client.send(answer)

    def is_open(self) -> bool:
        """A client that has only shut its sending half is still waiting."""
        try:
            self._client.send(b"")
        except OSError:
            return False
        return True

    async def send(self, answer: bytes) -> bool:
        try:
            if (sent := self._send_now(answer)) < len(answer):
                async with asyncio.timeout(FRAME_SECONDS):
                    await self._loop.sock_sendall(self._client, answer[sent:])
        except OSError:
            return False
        return True


class Listener:
    """Only the holder of the hive's lock makes one, so any socket file in its way is stale."""

    def __init__(self, paths: HivePaths, answer: Callable[[Connection], Awaitable[None]]) -> None:
        self._paths, self._answer = paths, answer
        self._loop = asyncio.get_running_loop()
        self._clients: dict[asyncio.Task[None], socket.socket] = {}  # oldest first

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        self._bind()
        try:
            yield
        finally:
            if self._is_ours():
                self._paths.socket.unlink()
            self._accept_all()
            self._close()
            await self._drain()

    async def _drain(self) -> None:
        if self._clients:
            await asyncio.wait(self._clients, timeout=DRAIN_SECONDS)
        for task in self._clients:
            task.cancel()

    def rebind_if_gone(self) -> None:
        if not self._is_ours():
            self._close()
            self._bind()

    def _is_ours(self) -> bool:
        try:
            return self._paths.socket.stat().st_ino == self._inode
        except OSError:
            return False

    def _bind(self) -> None:
        self._paths.create()
        self._paths.socket.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)
        self._socket.bind(str(self._paths.socket))  # private from the start, by our umask
        self._paths.socket.chmod(0o600)
        self._inode = self._paths.socket.stat().st_ino
        self._socket.listen(BACKLOG)
        self._loop.add_reader(self._socket.fileno(), self._accept_all)

    def _close(self) -> None:
        if self._socket.fileno() != -1:
            self._loop.remove_reader(self._socket.fileno())
            self._socket.close()

    def _accept_all(self) -> None:
        for _ in range(BACKLOG):
            if not self._accept():
                return

    def _accept(self) -> bool:
        try:
            client, _ = self._socket.accept()
        except OSError:
            return False
        if len(self._clients) >= MAX_CONNECTIONS:  # stalled clients must not crowd out a hook
            with suppress(OSError):
                next(iter(self._clients.values())).shutdown(socket.SHUT_RDWR)
        self._take(client)
        return True

    def _take(self, client: socket.socket) -> None:
        task = self._loop.create_task(self._serve(client))
        self._clients[task] = client
        task.add_done_callback(self._clients.pop)

    def _connection(self, client: socket.socket) -> Connection | None:
        client.setblocking(False)
        pid, uid = _peer(client)
        return Connection(client, pid) if uid == os.getuid() else None

    async def _serve(self, client: socket.socket) -> None:
        with client:
            try:
                if connection := self._connection(client):
                    await self._answer(connection)
            except Exception:
                # With no answer, our own clients fall back on the standing gates.
                logging.exception("answering a frame failed")


def _peer(client: socket.socket) -> tuple[int, int]:
    """Its process and its user."""
    if sys.platform == "darwin":
        credentials = client.getsockopt(0, socket.LOCAL_PEERCRED, 76)  # struct xucred
        return client.getsockopt(0, 2), struct.unpack_from("II", credentials)[1]  # LOCAL_PEERPID
    credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)  # struct ucred
    return struct.unpack_from("II", credentials)
