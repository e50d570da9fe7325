"""Timing and printing that all sections share."""

import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.support.hive import Hive, bash


@contextmanager
def fresh_hive():
    with tempfile.TemporaryDirectory() as folder:
        hive = Hive(Path(folder))
        try:
            hive.cli("up")
            yield hive
        finally:
            hive.close()


def medians(rounds, *jobs, before=None):
    """Each job's median in milliseconds. They take turns, so noise falls on all alike. `before`
    has a function for each job, which is not timed and gives it its argument."""
    times = [[] for _ in jobs]
    for _ in range(rounds + 2):
        for number, job in enumerate(jobs):
            given = [before[number]()] if before else []
            began = time.perf_counter()
            job(*given)
            times[number].append(1000 * (time.perf_counter() - began))
    return [statistics.median(taken[2:]) for taken in times]


def meanwhile(hive, job):
    """What the job returns, and the longest wait of an agent that asks again and again."""
    waits = []
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(job)
        while not slow.done():
            began = time.perf_counter()
            hive.send("PreToolUse", agent="a0", **bash("pytest -q tests/test_api.py"))
            waits.append(1000 * (time.perf_counter() - began))
            time.sleep(0.002)
    return slow.result(), max(waits)


def process(command, env, stdin=b""):
    shell = isinstance(command, str)
    return lambda: subprocess.run(
        command, shell=shell, env=env, input=stdin, capture_output=True, check=True
    )


def table(*header):
    print("", row_text(header), row_text(["---"] * len(header)), sep="\n", flush=True)


def row(*cells):
    print(row_text(cells), flush=True)


def row_text(cells):
    return "| " + " | ".join(map(str, cells)) + " |"


def compare(what, ours, peer, theirs, goal="", unit="ms"):
    row(what, f"{ours:.3g} {unit}", peer, f"{theirs:.3g} {unit}", f"{ours / theirs:.2f}", goal)


def comparisons():
    table("What", "Measured", "Beside", "Measured", "Ratio", "Goal")
