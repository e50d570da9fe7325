"""A run of `work`: claim tasks, and give each a process of its own.

Those processes hold the user's environment, as this one does, and end with it. Their agents go on.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.errors import HiveError
from hivewire.git import worktrees
from hivewire.tasks.claim import Claim
from hivewire.tasks.job import Job, Orders

LOOK_SECONDS = 0.5
MAX_DEATHS = 10  # of one task's process
ENDING_SECONDS = 10

Held = tuple[int, int]  # a task's id, and the number of the claim


def work_through(
    client: Client, run: int, orders: Orders, show: Callable[[str | None], None]
) -> str | None:
    """Returns why tasks that are ready were left, if any were. `show` gets what holds them up."""
    jobs: dict[Held, BaseProcess] = {}
    starts: Counter[Held] = Counter()
    ending: str | None = "it was stopped"
    try:
        with suppress(KeyboardInterrupt):
            while True:
                claims = client.call_through_restarts(api.claim_tasks, run=run)
                held = [(id, number) for id, number in claims["held"]]
                _keep_going(client, orders, jobs, held, starts)
                if not (held or claims["more_may_come"]):
                    ending = claims["hindrance"]
                    break
                show(claims["hindrance"])
                wait([job.sentinel for job in jobs.values()], LOOK_SECONDS)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for job in jobs.values():
            job.terminate()
        for job in jobs.values():
            job.join(ENDING_SECONDS)
            job.kill()
    client.call_through_restarts(api.end_run, run=run, ending=ending)
    client.call_through_restarts(api.await_tidying)
    return ending


def _keep_going(
    client: Client,
    orders: Orders,
    jobs: dict[Held, BaseProcess],
    held: list[Held],
    starts: Counter[Held],
) -> None:
    for key, job in list(jobs.items()):
        if not job.is_alive():
            del jobs[key]
        elif key not in held:  # its task has been dropped, or it is about to exit
            job.terminate()
    for key in [each for each in held if each not in jobs]:
        starts[key] += 1
        with suppress(HiveError):  # it had finished after all
            if starts[key] > MAX_DEATHS:
                Claim(client, *key).move(
                    "blocked", f"Its process kept dying. See {client.paths.log}"
                )
                continue
            jobs[key] = multiprocessing.get_context("fork").Process(
                target=_do, args=(client, orders, key)
            )
            jobs[key].start()


def _do(client: Client, orders: Orders, key: Held) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    def leave(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # so that it can clear up
        sys.exit(1)

    os.setsid()  # Ctrl-C must not reach a git of ours
    signal.signal(signal.SIGTERM, leave)
    _let_go_of_the_terminal()
    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        # An earlier process for this task may still be clearing up.
        with worktrees.locked(client.paths.task_lock(key[0])), suppress(HiveError):
            Job(Claim(client, *key), orders).run()
    except Exception:
        with client.paths.log.open("a") as log:
            traceback.print_exc(file=log)


def _let_go_of_the_terminal() -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)


@contextmanager
def detached() -> Iterator[None]:
    """The body runs in a new process, which then goes on alone. The caller's exits after it."""
    began, tell = os.pipe()
    if child := os.fork():
        os.close(tell)
        status = 0 if os.read(began, 1) else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os._exit(status)
    os.setsid()
    yield
    _let_go_of_the_terminal()
    os.write(tell, b".")
