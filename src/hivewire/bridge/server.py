"""The bridge's process: listen, serve, and end with the agent."""

import asyncio
import logging
import os
import queue
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

from aiohttp import web

from hivewire.bridge.link import Link
from hivewire.bridge.relay import Relay
from hivewire.bridge.settings import Settings
from hivewire.bridge.upstream import Upstream, is_loopback
from hivewire.errors import HiveError
from hivewire.platform import loops
from hivewire.protocol.bridging import Launched
from hivewire.protocol.events import Kind

WATCH_SECONDS = 0.25
LAST_WORDS_SECONDS = 1.0
MAX_UNPRINTED = 10_000


def run(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s bridge %(levelname)s %(message)s")
    # aiohttp's reports quote requests, and so their keys.
    logging.getLogger("aiohttp.server").addFilter(_only_the_kind)
    # Having freed one such block, glibc keeps memory for bodies and stops mapping it anew.
    bytes(4 * 1024 * 1024)
    loops.run(_serve(settings), inherits_a_socket=True)


def _only_the_kind(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    where = error.__traceback__ if error else None
    while where and where.tb_next:
        where = where.tb_next
    place = f" at {where.tb_frame.f_code.co_qualname}:{where.tb_lineno}" if where else ""
    record.msg, record.args = f"a request failed: {type(error).__name__}{place}", ()
    record.exc_info = None
    return not isinstance(error, ConnectionError)


async def _serve(settings: Settings) -> None:
    launched, stopping = settings.launched, asyncio.Event()
    listening = _inherited(launched) if launched else socket.create_server(("127.0.0.1", 0))
    port = listening.getsockname()[1]
    if is_loopback(settings.upstream.host) and settings.upstream.port == port:
        raise HiveError("UPSTREAM_BASE_URL names this bridge itself.")
    async with AsyncExitStack() as stack:  # unwinds from the bottom up
        show = None if launched else _printer(stack)
        link, upstream = Link(settings, show), Upstream(settings.upstream)
        relay = Relay(settings, link, upstream)
        stack.push_async_callback(link.close, LAST_WORDS_SECONDS)
        stack.callback(relay.turns.flush)
        stack.push_async_callback(upstream.close)
        server = web.Server(
            relay.answer,
            handler_cancellation=True,  # so that a CLI's hang-up reaches the upstream at once
            auto_decompress=False,
            access_log=None,
            max_line_size=65536,
            max_field_size=65536,
        )
        runner = web.ServerRunner(server, shutdown_timeout=0.05)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listening, backlog=1024).start()
        loops.on_termination(stopping.set)
        if show:
            show(b'{"port":%d}\n' % port)
        if launched:
            link.tell(Kind.BRIDGE_STARTED)
            await _outlive_nobody(launched, stopping)
        else:
            await stopping.wait()


def _inherited(launched: Launched) -> socket.socket:
    if sys.platform == "win32":
        print(os.getpid(), flush=True)
        return socket.fromshare(bytes.fromhex(input()))
    return socket.socket(fileno=launched.socket_fd)


async def _outlive_nobody(launched: Launched, stopping: asyncio.Event) -> None:
    from hivewire.platform import processes

    while not stopping.is_set() and processes.lives(launched.agent_pid, launched.agent_birth):
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), WATCH_SECONDS)


def _printer(stack: AsyncExitStack) -> Callable[[bytes], None]:
    """Print from a thread, so that a reader who has stopped reading stalls no stream."""
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def print_all() -> None:
        with suppress(OSError):
            for line in iter(lines.get, b""):
                while line:
                    line = line[os.write(1, line) :]

    thread = threading.Thread(target=print_all, daemon=True)
    thread.start()
    stack.callback(thread.join, LAST_WORDS_SECONDS)
    stack.callback(lines.put, b"")
    return lambda line: lines.put(line) if lines.qsize() < MAX_UNPRINTED else None
