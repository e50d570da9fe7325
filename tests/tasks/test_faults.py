"""`work`, the daemon and workers are killed at random moments."""

import random
import subprocess
from contextlib import suppress

import psutil
import pytest

from hivewire.demo.script import Step
from tests.tasks.conftest import writes

pytestmark = pytest.mark.slow

TASKS = 8
KILLS = 14


def model_for(hive, number):
    """It goes by the worktree, as a real one would. Every other task fails its first check."""

    def step_for(request):
        path = hive.paths.worktree(f"task-{number}") / f"{number}.txt"
        was_told = "could not be merged" in str(request)
        wanted = "BAD" if number % 2 and not was_told else "good"
        has = path.exists() and path.read_text().strip()
        return Step("It is done.") if has in (wanted, "good") else writes(path.name, wanted)[0]

    return step_for


def victims(hive, run):
    found = {"work": [run.pid], "job": [], "daemon": [], "worker": []}
    for process in hive.processes():
        with suppress(psutil.Error):
            if process.ppid() == run.pid:
                found["job"].append(process.pid)
            elif "hivewire.daemon" in (words := process.cmdline()):
                found["daemon"].append(process.pid)
            elif "--ask" in words:
                found["worker"].append(process.pid)
    return found


@pytest.mark.parametrize("seed", [1, 2])
def test_no_task_is_lost_done_twice_or_merged_unchecked(queue, hive, shop, model, seed):
    passed, dice = hive.root / "passed", random.Random(seed)
    check = f"! grep -l BAD *.txt || exit 1; git rev-parse HEAD^{{tree}} >> {passed}"
    shop.trust(f"worktree.setup = 'sleep 0.1'\ncheck.command = '{check}'")
    start = shop.head()
    for number in range(1, TASKS + 1):
        queue.add(f"t{number}", [], after=[str(number - 3)] * (number % 4 == 0))
        model.respond(f"t{number}", model_for(hive, number))
    options, run = ("--merge", "--squash", "--parallel", "3"), None
    for _ in range(KILLS):
        run = run if run and run.poll() is None else queue.start(*options)
        with suppress(subprocess.TimeoutExpired):
            run.wait(dice.uniform(0.2, 1.5))
        kind = dice.choice(["work", "job", "daemon", "worker"])
        for pid in victims(hive, run)[kind][:1]:
            with suppress(psutil.Error):
                psutil.Process(pid).kill()
    run.wait(200)
    said = queue.work(*options, ok=None)
    assert queue.states() == ["merged"] * TASKS, said.stdout + hive.cli("report").stdout
    landed = shop.git("log", "--format=%T %s", f"{start}..main").split("\n")
    assert sorted(line.split()[1] for line in landed) == [f"t{n}" for n in range(1, TASKS + 1)]
    assert {line.split()[0] for line in landed} <= set(passed.read_text().split())
    assert shop.git("status", "--porcelain") == "" and queue.has_left_nothing()
    assert not list(hive.paths.worktrees.iterdir())
