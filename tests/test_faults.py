"""Hook and bridge agents at work while all around them fails.

A long run: FAULT_ROUNDS=50 FAULT_SEED=2 uv run pytest tests/test_faults.py
"""

import json
import os
import random
import signal
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from itertools import count, repeat

import psutil
import pytest

from hivewire.demo.script import call
from hivewire.protocol.errors import HiveError
from tests.support.hive import bash, denial, until

ROUNDS, SEED = (int(os.environ.get(name, 1)) for name in ("FAULT_ROUNDS", "FAULT_SEED"))
LONGEST_WAIT = 5 + 2  # the shim's promise, and its own start on a crowded machine
# Python processes of the hive read their wall clock's error from a file.
JUMPY_CLOCK = """
import os, time
real, folder = time.time, os.path.dirname(__file__)
time.time = lambda: real() + int(os.readlink(folder + "/error"))
"""
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


class Run:
    def __init__(self, hive, model):
        self.hive, self.over, self.steps = hive, threading.Event(), {"bob": 0, "ada": 0, "eve": 0}
        self.acknowledged, self.hook_costs, self.replies, self.cut = set(), 0, 0, 0
        (hive.root / "sitecustomize.py").write_text(JUMPY_CLOCK)
        self.set_clock(0)
        hive.env["PYTHONPATH"], hive.patience = str(hive.root), 1
        hive.configure("breaker.enabled = false")
        hive.cli("up")
        hive.send("SessionStart")
        hive.cli("deny", "bob", "Bash(git push*)")
        self.prompt = model.script("push", repeat(call("Bash", command="git push")))
        bridge = ["--bridge", "openai", "--upstream", f"{model.url}/v1", "--deny", "Bash(git*)"]
        shell = ["sh", "-c", "echo $OPENAI_BASE_URL; exec sleep 100000"]
        self.cli = hive.start("run", "--name", "eve", *bridge, *shell)
        self.url = self.cli.stdout.readline().strip()

    def set_clock(self, error):
        (self.hive.root / "next").symlink_to(str(error))
        (self.hive.root / "next").replace(self.hive.root / "error")

    def work(self, name):
        for number in count():
            if self.over.is_set():
                return
            getattr(self, name)(number)
            self.steps[name] += 1

    def bob(self, number):
        assert denial(self.hive.shim("PreToolUse", bash("git push"), engine="generic"))
        cost = {"model": "m", "usd": 1, "sample_id": str(number)}
        self.hive.shim("CostSample", cost, engine="generic")
        self.hook_costs += 1

    def ada(self, number):
        began = time.monotonic()
        assert self.hive.shim("PreToolUse", bash("make"), "ada", "generic") == {}
        assert time.monotonic() - began < LONGEST_WAIT
        with suppress(OSError, ValueError, HiveError):
            self.hive.send("PreToolUse", agent="ada", **bash(f"step {number}"))
            if not self.hive.op("status", patience=1)["store_failure"]:
                self.acknowledged.add(f"step {number}")

    def eve(self, number):
        body = {"model": "m", "tools": [1], "messages": [{"role": "user", "content": self.prompt}]}
        try:
            reply = json.load(fetch(f"{self.url}/chat/completions", json.dumps(body).encode()))
        except (OSError, HTTPException):
            self.cut += 1
            return
        assert '"name": "Bash"' not in json.dumps(reply)
        self.replies += 1
        time.sleep(0.05)  # a CLI's own pace

    def lasts(self, workers, names=("bob", "ada", "eve"), steps=2):
        goals = {name: self.steps[name] + steps for name in names}
        until(
            lambda: (
                any(worker.done() and worker.result() for worker in workers)
                or all(self.steps[name] >= goal for name, goal in goals.items())
            ),
            40,
            lambda: f"{goals}, {self.steps}, {self.hive.paths.log.read_text()[-2000:]}",
        )

    def process(self, pid_of):
        def found():
            with suppress(Exception):  # it is still coming back
                return psutil.Process(pid_of() or -1)

        return until(found)

    @contextmanager
    def fault(self, kind):
        daemon = self.process(lambda: self.hive.pid)
        bridge = self.process(lambda: self.hive.agent("eve")["bridge_pid"])
        victim = bridge if "bridge" in kind else daemon
        if kind.startswith("kill"):
            victim.kill()
            yield
        elif kind.startswith("suspend"):
            victim.suspend()
            yield
            victim.resume()
        elif kind == "fill the disk":  # past this size, every write fails
            daemon.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
            yield
            daemon.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        else:
            self.set_clock(86400 * 2 if "ahead" in kind else -86400 * 2)
            yield
            self.set_clock(0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.timeout(120 * ROUNDS)
def test_nothing_is_lost_doubled_let_through_or_left(cold_hive, model):
    hive, run, dice = cold_hive, Run(cold_hive, model), random.Random(SEED)
    faults = [f"{harm} the {whom}" for harm in ("kill", "suspend") for whom in ("daemon", "bridge")]
    faults += ["kill the daemon", "fill the disk", "clock ahead", "clock back"]
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(run.work, name) for name in run.steps]
        try:
            for kind in dice.sample(faults * ROUNDS, len(faults) * ROUNDS):
                run.lasts(workers, steps=dice.randint(2, 6))
                print(kind)
                with run.fault(kind):
                    names = ["ada"] if kind.startswith("suspend") else run.steps
                    run.lasts(workers, names, 1 if kind == "suspend the daemon" else 3)
        finally:
            run.over.set()
    for worker in workers:
        worker.result()

    def counted():
        return {row["key"]: row["requests"] for row in hive.json("cost")}

    until(lambda: counted()["bob"] == run.hook_costs, explain=lambda: (counted(), run.hook_costs))
    # A bridge that is killed takes along the sample that it has not handed in yet.
    assert run.replies - ROUNDS <= counted()["eve"] <= run.replies + run.cut
    lines = hive.cli("events", "ada", "--limit", 10**6, "--json").stdout.splitlines()
    steps = [step for line in lines if "step" in (step := json.loads(line).get("summary", ""))]
    assert len(steps) == len(set(steps)) and run.acknowledged <= set(steps)
    run.cli.send_signal(signal.SIGTERM)
    hive.reaches("exited", "eve")
    hive.cli("down")
    until(lambda: not hive.processes())
