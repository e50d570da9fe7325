"""Importing a history, and reporting on it, beside ccusage."""

import json
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil

from bench.make_history import History
from bench.measure import compare, comparisons, fresh_hive, meanwhile, medians, process, row, table
from tests.support.hive import HIVEWIRE
from tools.install_clis import NODE_FOLDER, TOOLS, install_node_program

CCUSAGE = "ccusage@20.0.24"


def main():
    install_node_program(TOOLS / "ccusage", CCUSAGE)
    with tempfile.TemporaryDirectory() as folder:
        env = {"CLAUDE_CONFIG_DIR": folder}
        (history := History(Path(folder), seed=1)).fill(300e6)
        beside_ccusage(history, env)
        table("Import", "Takes", "Peak memory", "The daemon's", "Another agent's longest wait")
        for size in (300e6, 3000e6):
            history.fill(size)
            at_scale(history, env)


def check(hive, history):
    [counted] = hive.op("cost")
    assert counted["requests"] == history.truth["requests"]
    assert counted["output"] == history.truth["output_tokens"]
    return counted["usd"]


def beside_ccusage(history, env):
    report = [TOOLS / "ccusage/node_modules/.bin/ccusage", "claude", "daily", "--offline", "--json"]
    ccusage = process(report, env | {"PATH": f"{NODE_FOLDER}/bin", "HOME": str(history.root)})
    with ExitStack() as stack:
        hives = []

        def new_hive():
            hives.append(stack.enter_context(fresh_hive()))
            return hives[-1]

        ours, theirs = medians(
            7,
            lambda hive: hive.cli("import", env=env),
            lambda _: ccusage(),
            before=[new_hive, list],
        )
        assert (
            abs(check(hives[0], history) - json.loads(ccusage().stdout)["totals"]["totalCost"])
            < 0.01
        )
        comparisons()
        compare("The first `import`, 300 MB", ours, CCUSAGE, theirs, "1")
        cost = process([HIVEWIRE, "cost", "--by", "day", "--json"], hives[0].env)
        ours, theirs = medians(15, cost, ccusage)
        compare("`cost --by day` after it", ours, CCUSAGE, theirs, "0.15")


def at_scale(history, env):
    def peak_of(child):
        peak, watched = 0, psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
        return peak

    with fresh_hive() as hive:
        hive.configure("breaker.enabled = false")
        hive.cli("restart")
        subprocess.run("sync")
        began, child = time.perf_counter(), hive.start("import", env=env)
        peak, wait = meanwhile(hive, partial(peak_of, child))
        seconds, daemon = time.perf_counter() - began, psutil.Process(hive.pid).memory_info().rss
        check(hive, history)
    size = f"{history.truth['bytes'] / 1e6:,.0f} MB, {history.truth['requests']:,} requests"
    row(
        size, f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB", f"{daemon / 1e6:.0f} MB", f"{wait:.0f} ms"
    )
