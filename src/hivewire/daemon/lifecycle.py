"""The order in which the daemon starts and stops."""

import asyncio
import gc
import logging
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

from hivewire.daemon import intake
from hivewire.daemon.damage import open_hub
from hivewire.daemon.housekeeping import Housekeeper
from hivewire.daemon.http import serve_http
from hivewire.daemon.hub import Hub
from hivewire.daemon.notices import Notifier
from hivewire.daemon.outboxes import Outboxes
from hivewire.daemon.waking import Waker
from hivewire.daemon.watcher import Watcher
from hivewire.notify.sending import Courier
from hivewire.protocol import loops
from hivewire.protocol.client import Client
from hivewire.protocol.paths import HivePaths
from hivewire.shim.install import install_shim

if sys.platform == "win32":
    from hivewire.daemon.pipe_listener import PipeListener as Listener
else:
    from hivewire.daemon.listener import Listener


def run(paths: HivePaths, on_ready: Callable[[], None]) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    sys.setswitchinterval(0.001)  # the longest that a busy thread keeps the loop waiting
    loops.run(_serve(paths, on_ready))


async def _serve(paths: HivePaths, on_ready: Callable[[], None]) -> None:
    async with AsyncExitStack() as stack:  # unwinds from the bottom up
        hub = open_hub(paths)
        stack.callback(hub.database.close)
        stack.callback(hub.commit)
        stack.callback((paths.home / "open.html").unlink, missing_ok=True)
        install_shim(paths)
        watcher = Watcher(hub)
        notifier = Notifier(hub.hive, await stack.enter_async_context(Courier().open()))
        hub.url = await stack.enter_async_context(serve_http(hub, watcher))
        listener = Listener(paths, partial(intake.answer, hub, watcher))
        await stack.enter_async_context(listener.serving())
        watcher.links.listening()
        Client(paths).write_recipe()
        loops.on_termination(hub.stop)
        outboxes = Outboxes(hub)
        stack.enter_context(outboxes.watching())
        on_ready()
        chores = [listener.rebind_if_gone, watcher.links.review, outboxes.sweep, Waker(hub).review]
        chores += [notifier.send_what_is_due, (keeper := Housekeeper(hub)).tidy, keeper.flush]
        gc.freeze()  # or each full collection would walk all the imported code, while hooks wait
        await _tick(hub, watcher, chores)


async def _tick(hub: Hub, watcher: Watcher, chores: list[Callable[[], None]]) -> None:
    lock = hub.paths.lock.stat().st_ino
    while not hub.stopping.is_set():
        if not hub.paths.lock.exists() or hub.paths.lock.stat().st_ino != lock:
            return  # the hive was deleted
        try:
            await watcher.look_around()
            for chore in chores:
                chore()
        except Exception as error:
            if not hub.stop_if_damaged(error):
                logging.exception("looking at the agents failed")
        try:
            await asyncio.wait_for(hub.stopping.wait(), watcher.interval())
        except TimeoutError:
            continue
