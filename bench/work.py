"""The commands for an agent's work, on a small repository and a large one."""

import json
import sys
from datetime import UTC, datetime
from functools import partial
from itertools import count

from bench.measure import compare, comparisons, fresh_hive, meanwhile, medians, process, row, table
from tests.support.hive import HIVEWIRE, git, until

SMALL, LARGE, WORKTREES = 500, 50_000, 50
numbers = count()


def fill(hive, files):
    for number in range(files):
        (folder := hive.project / f"pkg{number // 50}").mkdir(exist_ok=True)
        (folder / f"m{number}.py").touch()
    (hive.project / ".hivewire.toml").write_text("check.command = 'true'\n")
    git(hive.project, "add", "-A")
    git(hive.project, "commit", "-qm", "first")
    hive.cli("trust", "--yes")


def spawn(hive):
    name = f"w{next(numbers)}"
    hive.cli("spawn", "--name", name, "--worktree", "--engine", "generic", "sleep", "1000")
    return name


def worker(hive):
    hive.send("UserPromptSubmit", agent=(name := spawn(hive)), prompt="Add a module")
    (hive.paths.worktree(name) / f"{name}.py").write_text("pass\n" * 200)
    hive.send("Stop", agent=name, last_assistant_message="I have added it.")
    until(lambda: hive.agent(name)["files"])
    return name


def commands(hives):
    table("Command", f"{SMALL:,} files", f"{LARGE:,} files")
    names = [worker(hive) for hive in hives]
    for words in ("result {}", "diff {}", "exec {} true", "trust --yes"):
        jobs = (partial(h.cli, *words.format(n).split()) for h, n in zip(hives, names, strict=True))
        row(f"`{words.format('X')}`", *(f"{each:,.0f} ms" for each in medians(5, *jobs)))
    times = medians(3, *(partial(spawn, hive) for hive in hives))
    row("`spawn --worktree`", *(f"{each:,.0f} ms" for each in times))
    for word in ("merge", "rm --force"):
        jobs = (partial(hive.cli, *word.split()) for hive in hives)
        times = medians(3, *jobs, before=[partial(worker, hive) for hive in hives])
        row(f"`{word} X`", *(f"{each:,.0f} ms" for each in times))


def transcript(hive, name, size):
    def line(role, text):
        message = {"content": [{"type": "text", "text": text}]}
        now = datetime.now(UTC).isoformat()
        return json.dumps({"type": role, "timestamp": now, "message": message}) + "\n"

    about = {"transcript_path": str(path := hive.root / f"{name}.jsonl")}
    hive.shim("UserPromptSubmit", about, agent=name)
    with path.open("w") as file:
        file.writelines([line("user", "x" * 10_000)] * (size // 10_000))
        file.write(line("assistant", "the answer"))
    hive.shim("SessionEnd", about, agent=name)
    assert hive.json("result", name)["text"] == "the answer"


def main():
    with fresh_hive() as small, fresh_hive() as large:
        fill(small, SMALL)
        fill(large, LARGE)
        commands([small, large])
        while len(large.op("ps")) < WORKTREES:
            worker(large)
        comparisons()
        lines = [HIVEWIRE, "ps"], [sys.executable, "-c", "pass"]
        mine, theirs = medians(40, *(process(line, large.env) for line in lines))
        compare(
            f"`ps`, {WORKTREES} worktrees of {LARGE:,} files", mine, "`python -c pass`", theirs, "6"
        )

        transcript(small, "long", 200_000_000)
        transcript(small, "short", 20_000)
        jobs = (partial(lambda name, _: small.cli("result", name), n) for n in ("long", "short"))
        mine, theirs = medians(7, *jobs, before=[partial(small.cli, "restart")] * 2)
        compare("`result` after a restart, 200 MB of transcript", mine, "20 kB", theirs, "1")

        large.configure("breaker.enabled = false")
        names = large.op("names")[:10]
        _, wait = meanwhile(large, lambda: [large.op("result", name=name) for name in names])
        table("While ten of those changes are measured", "Measured", "Goal")
        row("Another agent's longest wait", f"{wait:.0f} ms", "50 ms")
