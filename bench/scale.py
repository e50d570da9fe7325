"""Many agents at once, and a hive with a year behind it."""

import asyncio
import gc
import json
import os
import statistics
import time

import psutil
import uvloop

from bench.measure import compare, comparisons, fresh_hive, meanwhile, medians, process, row, table
from tests.support.hive import HIVEWIRE, bash, until
from tests.test_cost import reply_line

AGENTS, FRAMES_A_SECOND, SECONDS = 200, 2000, 30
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
        hive.cli("deny", "--all", "Bash(git push*)")
        waits, memory, rate = uvloop.run(_drive(str(hive.paths.socket), psutil.Process(hive.pid)))
    cuts = statistics.quantiles(waits, n=100)
    table(f"{AGENTS} agents, {rate:,.0f} frames a second", "Measured", "Goal")
    row("Gate reply, median", f"{cuts[49]:.2f} ms", "")
    row("Gate reply, 99th percentile", f"{cuts[98]:.2f} ms", "10 ms")
    row("Gate reply, slowest", f"{max(waits):.0f} ms", "")
    row(
        f"Daemon memory, every {SECONDS // 3} s", ", ".join(f"{mb:.0f} MB" for mb in memory), "flat"
    )


async def _drive(path, daemon):
    waits, memory, began, sent = [], [], time.perf_counter(), 0

    gc.disable()  # the driver's own pauses are not the daemon's

    async def agent(number):
        nonlocal sent
        for step in range(SECONDS * FRAMES_A_SECOND // AGENTS):
            due = began + (step * AGENTS + number) / FRAMES_A_SECOND
            await asyncio.sleep(due - time.perf_counter())
            event = ("PreToolUse", "PostToolUse")[step % 2]
            frame = {"hook_event_name": event, "agent_id": f"a{number}", "tool_response": step}
            asked = time.perf_counter()
            reader, writer = await asyncio.open_unix_connection(path)
            writer.write(json.dumps(frame | bash(f"pytest -q -k t{step // 2}")).encode() + b"\n")
            await reader.read()
            writer.close()
            sent += 1
            if event == "PreToolUse":
                waits.append(1000 * (time.perf_counter() - asked))

    async def weigh():
        for _ in range(3):
            await asyncio.sleep(SECONDS / 3)
            memory.append(daemon.memory_info().rss / 1e6)

    await asyncio.gather(weigh(), *map(agent, range(AGENTS)))
    gc.enable()
    return waits, memory, sent / (time.perf_counter() - began)
