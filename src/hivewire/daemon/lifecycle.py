"""The order in which the daemon starts and stops."""

import gc
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack, aclosing, closing, suppress
from functools import partial

from hivewire.api.client import Client
from hivewire.config.loading import load_config
from hivewire.config.watching import ConfigFile
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.daemon import chores, intake
from hivewire.daemon.agents import forgetting
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.gates.standing import StandingGates
from hivewire.daemon.mail.outboxes import Outboxes
from hivewire.daemon.mail.waking import Waker
from hivewire.daemon.notifier import Notifier
from hivewire.daemon.port import open_port
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.tasks import upkeep
from hivewire.daemon.team.tracing import Tracer
from hivewire.git.running import abandon_looking
from hivewire.notify.sending import Courier
from hivewire.platform import loops
from hivewire.platform.paths import HivePaths
from hivewire.protocol import offline
from hivewire.shim.install import install_shim
from hivewire.store import rescue
from hivewire.store.database import Store

if sys.platform == "win32":
    from hivewire.daemon.pipe_listener import PipeListener as Listener
else:
    from hivewire.daemon.listener import Listener


def run(paths: HivePaths, on_ready: Callable[[], None]) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    sys.setswitchinterval(0.001)  # the longest that a busy thread keeps the loop waiting
    if sys.platform == "linux":  # which stalls a process with threads when its table of files grows
        with suppress(OSError):
            os.close(os.dup2(0, 1023))
    loops.run(_serve(paths, on_ready))


async def _serve(paths: HivePaths, on_ready: Callable[[], None]) -> None:
    async with AsyncExitStack() as stack:  # unwinds from the bottom up
        runtime = _open(paths)
        stack.callback(runtime.store.close)
        stack.callback(runtime.commit)
        stack.callback((paths.home / "open.html").unlink, missing_ok=True)
        stack.callback(abandon_looking)
        install_shim(paths)
        watcher = Watcher(runtime)
        notifier = Notifier(runtime.hive, await stack.enter_async_context(Courier().open()))
        tracer = await stack.enter_async_context(aclosing(Tracer(runtime)))
        outboxes = stack.enter_context(closing(Outboxes(runtime)))
        runtime.url = await stack.enter_async_context(open_port(runtime, watcher))
        listener = Listener(paths, partial(intake.answer, runtime, watcher))
        await stack.enter_async_context(listener.serving())
        watcher.links.listening()
        Client(paths).write_recipe()
        loops.on_termination(runtime.stop)
        on_ready()
        housekeeper = chores.Housekeeper(runtime)
        gc.freeze()  # or each full collection would walk all the imported code, while hooks wait
        each_round: list[chores.Chore] = [
            watcher.look_for_nested_clis,
            watcher.look_for_unreported_tools,
            watcher.look_around,
            watcher.start_ups.review,
            watcher.history.sweep,
            listener.rebind_if_gone,
            watcher.links.review,
            partial(upkeep.review, runtime, watcher),
            outboxes.sweep,
            Waker(runtime).review,
            watcher.team.review,
            tracer.review,
            notifier.send_what_is_due,
            partial(forgetting.forget_the_oldest, runtime),
            housekeeper.tidy,
            housekeeper.flush,
        ]
        await chores.run_until_stopped(runtime, each_round, watcher.interval)


def _open(paths: HivePaths) -> Runtime:
    """After a rescue, if its database is damaged."""
    if not rescue.suspicion(paths.database).exists():
        try:
            with ExitStack() as on_failure:
                runtime = Runtime(paths, on_failure.enter_context(closing(Store(paths.database))))
                on_failure.pop_all()
                return runtime
        except Exception as error:
            if not rescue.is_damage(error):
                raise
    return _rescued(paths)


def _rescued(paths: HivePaths) -> Runtime:
    if not (offline.should_be_running(str(paths.home)) and ConfigFile(paths).last_good()):
        load_config(paths.config)  # a mistake in it must not cut the rescue short
    standing = StandingGates(paths)
    any_shut = standing.any_shut()
    gates_lost = rescue.rescue(paths.database, pause_if_lost=any_shut)
    runtime = Runtime(paths, Store(paths.database))
    words = f"had a damaged database, which is now in {runtime.damaged_copy()}"
    if gates_lost:
        standing.forget_agents()
        words += ". Its gates were lost, so all agents are paused" * any_shut
    logging.error("the hive %s", words)
    runtime.hive.log(Entry(time.time(), None, EntryKind.DATABASE_DAMAGED, summary=words))
    runtime.hive.notices.append(Notice(None, "config", words))
    runtime.commit()
    return runtime
