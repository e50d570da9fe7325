"""What each real CLI's user feels: the time added to a tool call, and before the first request."""

import shlex
import shutil
import statistics
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from bench.measure import fresh_hive, row, table
from hivewire.demo.model_server import ModelServer
from tests.support import clis

CALLS, ROUNDS = 24, 4  # at 30 calls, Gemini CLI asks a model whether it is looping
GOALS = {"claude": "0.1"}
NODE_HOOK = shlex.join([shutil.which("node"), str(Path(__file__).parent / "baseline/hook.cjs")])


class Side:
    """A CLI in a home of its own: "bare", with two "empty" or "node" hooks, or under "hivewire"."""

    def __init__(self, stack, kind, how):
        hive, model = stack.enter_context(fresh_hive()), ModelServer(remembers=False)
        self.cli, self.how = kind(hive, stack.enter_context(model)), how
        self.firsts, self.gaps = [], []
        hive.configure("breaker.enabled = false\nrules.deny = ['Bash(git push*)', 'Read(.env)']")
        for number in range(CALLS):
            (hive.project / f"part{number}.txt").write_text(f"line {number}\n" * 50)
        if how != "hivewire" and kind.engine == "gemini":
            hive.cli("engines", "uninstall", "gemini")
        if how in ("empty", "node"):
            self.cli.hook_up(NODE_HOOK if how == "node" else "true", after_too=True)
            self.cli.env |= {"AGENT_ID": "peer", "HIVE_SOCK": str(hive.paths.socket)}

    def run(self):
        cli, times = self.cli, []
        steps = (cli.read(str(cli.hive.project / f"part{n}.txt")) for n in range(CALLS))
        timed = [replace(step, before=lambda: times.append(time.perf_counter())) for step in steps]
        prompt, began = cli.model.script("main", timed), time.perf_counter()
        cli.run(prompt) if self.how == "hivewire" else cli.run_outside(prompt)
        assert len(times) == CALLS
        heard = sum("Tool" in entry["event"] for entry in cli.hive.events())
        assert heard >= CALLS or self.how in ("bare", "empty")
        self.firsts.append(1000 * (times[0] - began))
        self.gaps += [1000 * (later - earlier) for earlier, later in pairwise(times[2:])]


def measure(kind):
    with ExitStack() as stack:
        sides = [Side(stack, kind, how) for how in ("bare", "empty", "node", "hivewire")]
        for number in range(ROUNDS + 1):
            for side in sides:
                side.run()
                if not number:  # the CLI fills its caches
                    side.firsts, side.gaps = [], []
    bare, empty, node, ours = (statistics.median(side.gaps) for side in sides)
    first, *_, our_first = (statistics.median(side.firsts) for side in sides)
    times = (f"{each:.1f} ms" for each in (bare, empty - bare, node - bare, ours - bare))
    ratio, goal = (ours - bare) / (node - bare), GOALS.get(kind.engine, "0.35")
    row(kind.engine, *times, f"{ratio:.2f}", goal, f"{first:.0f} ms", f"{our_first - first:.0f} ms")


def main(names=()):
    calls = (
        "A call, bare",
        "Two empty hooks add",
        "Two Node hooks add",
        "hivewire adds",
        "Ratio",
        "Goal",
    )
    table("CLI", *calls, "First request, bare", "hivewire adds")
    for kind in clis.EACH_ENGINE:
        if kind is not clis.Aider and kind.engine in (names or [kind.engine]):
            measure(kind)


if __name__ == "__main__":
    main(sys.argv[1:])
