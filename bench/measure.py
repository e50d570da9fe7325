"""Timing and printing that all sections share."""

import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.hive import Hive


@contextmanager
def fresh_hive():
    with tempfile.TemporaryDirectory() as folder:
        hive = Hive(Path(folder))
        try:
            hive.cli("up")
            yield hive
        finally:
            hive.close()


def medians(rounds, *jobs):
    """Each job's median in milliseconds. They take turns, so noise falls on all alike."""
    times = [[] for _ in jobs]
    for _ in range(rounds + 2):
        for job, taken in zip(jobs, times, strict=True):
            began = time.perf_counter()
            job()
            taken.append(1000 * (time.perf_counter() - began))
    return [statistics.median(taken[2:]) for taken in times]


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
