"""The order in which the daemon starts and stops."""

import asyncio
import json
import logging
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, closing
from functools import partial
from pathlib import Path

import uvloop

from hivewire.daemon import intake
from hivewire.daemon.http import serve_http
from hivewire.daemon.hub import Hub
from hivewire.daemon.listener import Listener
from hivewire.daemon.notices import Notifier
from hivewire.daemon.outboxes import Outboxes
from hivewire.daemon.waking import Waker
from hivewire.daemon.watcher import Watcher
from hivewire.notify.sending import Outbox
from hivewire.protocol import offline
from hivewire.protocol.client import daemon_recipe
from hivewire.protocol.paths import HivePaths, write_private
from hivewire.shim.install import install_shim
from hivewire.store.database import open_database


def run(paths: HivePaths, on_ready: Callable[[], None]) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    uvloop.run(_serve(paths, on_ready))


async def _serve(paths: HivePaths, on_ready: Callable[[], None]) -> None:
    async with AsyncExitStack() as stack:  # unwinds from the bottom up
        hub = Hub(paths, stack.enter_context(closing(open_database(paths.database))))
        stack.callback(hub.commit)
        stack.callback((paths.home / "open.html").unlink, missing_ok=True)
        install_shim(paths)
        watcher = Watcher(hub)
        notifier = Notifier(hub.hive, await stack.enter_async_context(Outbox().open()))
        hub.url = await stack.enter_async_context(serve_http(hub, watcher))
        listener = Listener(paths, partial(intake.answer, hub, watcher))
        await stack.enter_async_context(listener.serving())
        recipe = json.dumps(daemon_recipe(paths)).encode()
        write_private(Path(offline.recipe_path(str(paths.home))), recipe)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, hub.stop)
        outboxes = Outboxes(hub)
        stack.enter_context(outboxes.watching())
        on_ready()
        chores = [listener.rebind_if_gone, outboxes.sweep, Waker(hub).review]
        await _tick(hub, watcher, [*chores, notifier.send_what_is_due])


async def _tick(hub: Hub, watcher: Watcher, chores: list[Callable[[], None]]) -> None:
    lock = hub.paths.lock.stat().st_ino
    while not hub.stopping.is_set():
        if not hub.paths.lock.exists() or hub.paths.lock.stat().st_ino != lock:
            return  # the hive was deleted
        try:
            await watcher.look_around()
            for chore in chores:
                chore()
        except Exception:
            logging.exception("looking at the agents failed")
        try:
            await asyncio.wait_for(hub.stopping.wait(), watcher.interval())
        except TimeoutError:
            continue
