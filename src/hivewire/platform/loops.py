"""The event loop of the daemon and of a bridge."""

import asyncio
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import TypeVar

Answer = TypeVar("Answer")


def run(main: Coroutine[None, None, None], inherits_a_socket: bool = False) -> None:
    if sys.platform == "win32":
        # A socket can join only one completion port, ever, and a bridge may be restarted.
        factory = asyncio.SelectorEventLoop if inherits_a_socket else asyncio.ProactorEventLoop
    else:
        from uvloop import new_event_loop as factory
    with asyncio.Runner(loop_factory=factory) as runner:
        runner.run(main)


def on_termination(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        else:
            loop.add_signal_handler(number, stop)


async def aside(job: Callable[[], Answer]) -> Answer:
    """For a wait on the network. Unlike with `to_thread`, the process can end without it."""
    done: Future[Answer] = Future()

    def work() -> None:
        try:
            done.set_result(job())
        except Exception as error:
            done.set_exception(error)

    done.set_running_or_notify_cancel()
    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(done)
