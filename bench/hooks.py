"""The hook round trip, `ps`, and the daemon at rest."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from bench.measure import compare, comparisons, fresh_hive, medians, process, row, table
from hivewire.shim.install import hook_command
from tests.support.hive import HIVEWIRE, bash

IDLE_SECONDS = 20


def write(size):
    line = '    total = order["größe"] * rate  # with "tax"\n'
    content = {"file_path": "/shop/src/prices.py", "content": line * (size // len(line))}
    return {"tool_name": "Write", "tool_input": content}


def main():
    node = shutil.which("node")
    version = subprocess.check_output([node, "--version"], text=True).strip()
    baseline = shlex.join([node, str(Path(__file__).parent / "baseline/hook.cjs")])
    with fresh_hive() as hive:
        env = hive.env | {"AGENT_ID": "bob", "HIVE_SOCK": str(hive.paths.socket)}
        hive.cli("deny", "--all", "Bash(git push*)")
        hive.cli("deny", "--all", "Edit(.env)")
        ours = hook_command(hive.paths, "claude", "PreToolUse")
        calls = {
            "a shell command, checked against a rule": (bash("cd api && pytest -q"), "0.35"),
            "a 100 KB Write": (write(100_000), ""),
            "a 2 MB Write, shrunk to fit": (write(2_000_000), ""),
        }
        comparisons()
        for what, (call, goal) in calls.items():
            payload = json.dumps({"hook_event_name": "PreToolUse", **call}).encode()
            hooks = [process(command, env, payload) for command in (ours, baseline)]
            mine, theirs = medians(200, *hooks)
            compare(f"Hook: {what}", mine, f"hook.cjs, Node {version}", theirs, goal)

        for agents in (20, 200):
            for number in range(agents):
                hive.send("PreToolUse", agent=f"a{number}", cwd=str(hive.project), **bash("make"))
            commands = [HIVEWIRE, "ps"], [sys.executable, "-c", "pass"]
            mine, theirs = medians(40, *(process(command, hive.env) for command in commands))
            compare(f"`ps`, {agents} agents", mine, "`python -c pass`", theirs, "6")

    with fresh_hive() as hive:
        for number in range(5):
            launch = ["run", "--name", f"a{number}", "--engine", "generic", "sleep", "100"]
            hive.start(*launch, stderr=subprocess.DEVNULL)
            hive.reaches("starting", f"a{number}")
            hive.send("CostSample", agent=f"a{number}", model="gpt-4o", input=1)
            hive.send("Stop", agent=f"a{number}")
        daemon = psutil.Process(hive.pid)
        before = sum(daemon.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        share = (sum(daemon.cpu_times()[:2]) - before) / IDLE_SECONDS
        table("The daemon, with 5 idle agents and prices loaded", "Measured", "Goal")
        row("Resident memory", f"{daemon.memory_info().rss / 1e6:.0f} MB", "80 MB")
        row(f"CPU over {IDLE_SECONDS} s", f"{share:.2%} of a core", "none")
