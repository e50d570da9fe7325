"""Many agents at once, and a hive with a year behind it."""

import gc
import json
import os
import selectors
import socket
import statistics
import time

import psutil

from bench.measure import compare, comparisons, fresh_hive, meanwhile, medians, process, row, table
from tests.support.hive import HIVEWIRE, bash, until
from tests.test_cost import reply_line

AGENTS, FRAMES_A_SECOND, SECONDS = 200, 2000, 30
MODEL, MAX_OPEN = "claude-sonnet-4-5", 900
SETTINGS = "budget = {daily_usd = 1e6, agent_usd = 1e6}\nbreaker.enabled = false\n"
COMMANDS = [
    *("ps", "events", "events a1", "cost", "cost --by day", "cost --by session"),
    *("cost --since 7d", "cost a1 --by week", "budget", "restart"),
]


def main():
    crowd()
    with fresh_hive() as large, fresh_hive() as small:
        hives = large, small
        for hive, rows in zip(hives, (1_000_000, 1000), strict=True):
            hive.configure(SETTINGS)
            hive.fill(rows)
        comparisons()

        def side_by_side(what, job, rounds):
            ours, theirs = medians(rounds, *map(job, hives))
            compare(f"{what}, a million rows", ours, "a thousand", theirs, "2")

        for words in COMMANDS:
            command = [HIVEWIRE, *words.split()]
            side_by_side(f"`{words}`", lambda hive, c=command: process(c, hive.env), 8)
        sample = {"agent": "a1", "model": "m", "usd": 0.01}
        side_by_side("A cost, under caps", lambda h: lambda: h.send("CostSample", **sample), 200)
        under_load(large)


def under_load(hive):
    """Another agent asks again and again while the daemon does its heaviest work."""

    def reports():
        for key in ("session", "model", "week") * 3:
            hive.cli("cost", "--by", key, "--since", "300d")

    def repricing():
        hive.configure(SETTINGS + 'prices."m*" = {input = 10, output = 0}')
        until(lambda: not hive.sql("SELECT 1 FROM ledger WHERE usd IS NULL LIMIT 1"), 600)

    def reading():
        hive.shim("UserPromptSubmit", {"transcript_path": f"{folder.parent}.jsonl"}, "busy")
        until(lambda: sum(r["requests"] for r in hive.op("cost", name="busy")) == 30_000, 600)

    hive.cli("down")
    hive.sql("UPDATE ledger SET usd = NULL WHERE id % 10 = 0")
    hive.cli("up")
    hive.shim("SessionStart", agent="busy")
    (folder := hive.root / "busy/subagents").mkdir(parents=True)
    for number in range(600):
        lines = (reply_line(f"r{number}-{line}", 1) for line in range(50))
        (folder / f"agent-{number}.jsonl").write_text("".join(lines))
    os.sync()  # or the daemon would wait for the disk to take what we have just written
    table("On a million rows", "Takes", "Another agent's longest wait", "Goal")
    for what, job in {
        "Nine reports": reports,
        "Pricing 100,000 earlier requests": repricing,
        "Reading 600 transcripts, 30,000 requests": reading,
    }.items():
        began, (_, wait) = time.perf_counter(), meanwhile(hive, job)
        row(what, f"{time.perf_counter() - began:.1f} s", f"{wait:.0f} ms", "50 ms")


def crowd():
    with fresh_hive() as hive:
        hive.configure("rules.deny = ['Bash(git push*)']\nbudget.daily_usd = 1e6")
        hive.op("reload")
        for number in range(AGENTS):
            hive.send("UserPromptSubmit", agent=f"a{number}", cwd=str(hive.project))
        hive.send("CostSample", agent="a0", model=MODEL, input=1)  # which loads the price list
        daemon = psutil.Process(hive.pid)
        before = sum(daemon.cpu_times()[:2])
        waits, memory = _drive(str(hive.paths.socket), daemon)
        cpu = (sum(daemon.cpu_times()[:2]) - before) / (SECONDS * FRAMES_A_SECOND)
    cuts = statistics.quantiles(waits, n=100)
    table(f"{AGENTS} agents, {FRAMES_A_SECOND:,} frames a second", "Measured", "Goal")
    row("Gate reply, median", f"{cuts[49]:.2f} ms", "")
    row("Gate reply, 99th percentile", f"{cuts[98]:.2f} ms", "10 ms")
    row("Gate reply, slowest", f"{max(waits):.0f} ms", "")
    row("The daemon's CPU for a frame", f"{1000 * cpu:.2f} ms", "")
    sizes = ", ".join(f"{mb:.0f} MB" for mb in memory)
    row(f"Daemon memory, every {SECONDS // 3} s", sizes, "flat")


def _frame(number):
    step, agent = divmod(number, AGENTS)
    call, kind = divmod(step + agent, 3)  # so that the three kinds come mixed
    fields = bash(f"pytest -q -k t{call}") | {"tool_response": call}
    if kind == 2:
        fields = {"model": MODEL, "input": 900 + call, "output": 80, "sample_id": f"s{number}"}
    event = ("PreToolUse", "PostToolUse", "CostSample")[kind]
    frame = {"hook_event_name": event, "agent_id": f"a{agent}", **fields}
    return json.dumps(frame).encode() + b"\n", kind == 0


def _drive(path, daemon):
    """Each frame is sent when it is due, whatever became of the earlier ones, and is timed from
    then."""
    frames = [_frame(number) for number in range(SECONDS * FRAMES_A_SECOND)]
    waits, memory, sent, selector = [], [], 0, selectors.SelectSelector()
    gc.disable()  # the driver's own pauses are not the daemon's
    began = time.perf_counter()
    while sent < len(frames) or selector.get_map():
        due = began + sent / FRAMES_A_SECOND
        has_more = sent < len(frames) and len(selector.get_map()) < MAX_OPEN
        if has_more and due <= time.perf_counter():
            (client := socket.socket(socket.AF_UNIX)).connect(path)
            client.sendall(frames[sent][0])
            selector.register(client, selectors.EVENT_READ, frames[sent][1] and due)
            if (sent := sent + 1) % (len(frames) // 3) == 0:
                memory.append(daemon.memory_info().rss / 1e6)
            continue
        for key, _ in selector.select(max(due - time.perf_counter(), 0) if has_more else 1):
            assert key.fileobj.recv(65536)
            waits += [1000 * (time.perf_counter() - key.data)] if key.data else []
            selector.unregister(key.fileobj)
            key.fileobj.close()
    gc.enable()
    return waits, memory
