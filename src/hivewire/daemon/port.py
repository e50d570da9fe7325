"""The daemon's loopback port. It is bound at once, but the web server behind it takes a third of
the daemon's start and a fifth of its memory, so that is loaded only when it is needed."""

import asyncio
import gc
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.platform.system import WINDOWS


@asynccontextmanager
async def open_port(runtime: Runtime, watcher: Watcher) -> AsyncIterator[str]:
    with _listen(runtime) as listening:
        serving = asyncio.create_task(_serve_when_needed(runtime, watcher, listening))
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            serving.cancel()
            await asyncio.wait([serving])


async def _serve_when_needed(runtime: Runtime, watcher: Watcher, listening: socket.socket) -> None:
    if not WINDOWS:  # whose loop cannot watch a socket
        loop = asyncio.get_running_loop()
        loop.add_reader(listening, runtime.port_is_needed.set)
        try:
            await runtime.port_is_needed.wait()
        finally:
            loop.remove_reader(listening)
    try:
        await asyncio.to_thread(import_module, "hivewire.daemon.http")
    except ImportError as error:  # hivewire has been removed or replaced meanwhile
        logging.error("the web server cannot be loaded: %s", error)
        listening.close()
        return
    from hivewire.daemon.http import serve_http

    gc.freeze()
    await serve_http(runtime, watcher, listening)


def _listen(runtime: Runtime) -> socket.socket:
    """The same port every time, because running agents hold it."""
    if port := runtime.store.settings.get("port"):
        try:
            return socket.create_server(("127.0.0.1", int(port)))
        except OSError as error:
            logging.warning("port %s: %s; running agents fall back on transcripts", port, error)
    listening = socket.create_server(("127.0.0.1", 0))
    runtime.store.settings.set("port", str(listening.getsockname()[1]))
    return listening
