"""Hook and bridge agents at work while all around them fails.

usage: uv run python -m tools.faults [ROUNDS [SEED]]
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException
from itertools import count, repeat
from pathlib import Path

import psutil

from hivewire.demo.model_server import ModelServer
from hivewire.demo.script import call
from hivewire.errors import HiveError
from tests.support.hive import Hive, bash, denial, until
from tests.support.ports import fetch

UNSHARE = ["unshare", "--mount", *["--map-root-user"] * (os.getuid() != 0)]
DISK = "FAULT_DISK"  # a small file system, which only this run can see
LONGEST_WAIT = 5 + 2  # the shim's promise, and its own start on a crowded machine
# Python processes of the hive read their wall clock's error from a file.
JUMPY_CLOCK = """
import os, time
real, folder = time.time, os.path.dirname(__file__)
time.time = lambda: real() + int(os.readlink(folder + "/error"))
"""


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
        elif kind == "fill the disk":
            with open(ballast := self.hive.root / "ballast", "wb", buffering=0) as file:

                def is_felt():
                    with suppress(OSError):
                        while file.write(bytes(1 << 20)):
                            pass
                    for _ in range(100):  # the database has room of its own to use up first
                        self.hive.send("Notification", agent="filler")
                    return self.hive.op("status")["store_failure"]

                until(is_felt, 60)
                yield
            ballast.unlink()
            self.hive.op("cost")  # what waited in memory is stored before the next kill
        else:
            self.set_clock(86400 * 2 if "ahead" in kind else -86400 * 2)
            yield
            self.set_clock(0)


def check(hive, model, rounds=1, seed=1):
    run, dice = Run(hive, model), random.Random(seed)
    faults = [f"{harm} the {whom}" for harm in ("kill", "suspend") for whom in ("daemon", "bridge")]
    faults += ["kill the daemon", "fill the disk", "clock ahead", "clock back"]
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(run.work, name) for name in run.steps]
        try:
            for kind in dice.sample(faults * rounds, len(faults) * rounds):
                run.lasts(workers, steps=dice.randint(2, 6))
                print(kind, flush=True)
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
    uncounted = run.replies - counted()["eve"]
    assert -run.cut <= uncounted <= rounds
    lines = hive.cli("events", "ada", "--limit", 10**6, "--json").stdout.splitlines()
    steps = [step for line in lines if "step" in (step := json.loads(line).get("summary", ""))]
    assert len(steps) == len(set(steps)) and run.acknowledged <= set(steps)
    run.cli.send_signal(signal.SIGTERM)
    hive.reaches("exited", "eve")
    hive.cli("down")
    until(lambda: not hive.processes())
    print(f"{sum(run.steps.values()):,} steps; {max(uncounted, 0)} replies uncounted")


def main():
    if DISK not in os.environ:
        with tempfile.TemporaryDirectory() as disk:
            mount = f'mount -t tmpfs -o size=200m tmpfs "${DISK}" && exec "$@"'
            again = [*UNSHARE, "sh", "-c", mount, "sh", *sys.orig_argv]
            sys.exit(subprocess.call(again, env=os.environ | {DISK: disk}))
    with closing(Hive(Path(os.environ[DISK]))) as hive, ModelServer(remembers=False) as model:
        check(hive, model, *map(int, sys.argv[1:]))


if __name__ == "__main__":
    main()
