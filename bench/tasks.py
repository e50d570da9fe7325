"""The task queue: the time between two tasks, and reports with a long past."""

import statistics
import time
from functools import partial

from bench.measure import compare, comparisons, fresh_hive, meanwhile, medians, row, table
from bench.work import SMALL, fill
from hivewire.demo import worker
from hivewire.demo.model_server import ModelServer
from hivewire.demo.script import Step, call
from tests.tasks.conftest import PRETEND

TASKS, FEW, MANY = 12, 10, 10_000


def between_tasks(hive, *options):
    """From the model's last answer to the next task's first request. That includes the exit of
    one pretend CLI and the start of the next, which are not ours."""
    began, ended = [], []
    with ModelServer() as model:
        for number in range(TASKS):
            name = f"t{number}{len(options)}"
            write = call("Write", file_path=f"{name}.txt", content="x").calls
            steps = [
                Step(calls=write, before=lambda: began.append(time.perf_counter())),
                Step("Done.", before=lambda: ended.append(time.perf_counter())),
            ]
            hive.op("add_tasks", project=str(hive.project), texts=[model.script(name, steps)])
        env = {worker.URL_VARIABLE: model.url}
        hive.cli("work", "--engine", "pretend", *options, *PRETEND, env=env)
    return 1000 * statistics.median(b - e for e, b in zip(ended, began[1:], strict=False))


def with_a_past(hive, count):
    def make():
        tasks = "".join(f"- task {number}\n" for number in range(count))
        ids = hive.cli("task", "add", "--file", "-", stdin=tasks).stdout.split()
        hive.cli("task", "drop", *ids)

    hive.configure("breaker.enabled = false")
    return meanwhile(hive, make)[1]


def main():
    with fresh_hive() as hive:
        hive.configure(worker.ENGINE)
        fill(hive, SMALL)
        table(f"From one task's end to the next prompt, {SMALL} files", "Measured", "Goal")
        row("With a check and `--merge`", f"{between_tasks(hive, '--merge'):.0f} ms", "1,000 ms")
        row("With a check", f"{between_tasks(hive):.0f} ms", "1,000 ms")
    with fresh_hive() as few, fresh_hive() as many:
        with_a_past(few, FEW)
        wait = with_a_past(many, MANY)
        comparisons()
        for words in ("task list", "task list --json", "report", "task show 1", "task add x"):
            mine, theirs = medians(15, *(partial(h.cli, *words.split()) for h in (many, few)))
            compare(f"`{words}`, {MANY:,} tasks behind it", mine, f"{FEW} tasks", theirs, "2")
        table(f"While {MANY:,} tasks are added and dropped", "Measured", "Goal")
        row("Another agent's longest wait", f"{wait:.0f} ms", "50 ms")
