"""What rules cost a gate decision, and what hostile input can."""

from functools import partial
from itertools import count

from bench.measure import compare, comparisons, fresh_hive, meanwhile, medians, row, table
from tests.support.hive import bash

AGENTS, RULES, FILES = 200, 1000, 50_000
SHAPES = ("Bash(tool{0} run*)", "Bash(*--flag{0}*)", "Edit(src/module{0}/**)", "Read(*.key{0})")
CALLS = {
    "a simple command": bash("pytest -q tests/test_api.py"),
    "a compound command": bash("cd api && FOO=1 pytest -q 2>&1 | tail -n 20; git status"),
    "an edit": {"tool_name": "Edit", "tool_input": {"file_path": "/work/shop/src/api/orders.py"}},
}
HOSTILE = {
    "words": "a ",
    "commands": "a;",
    "a pipeline": "a|",
    "unclosed arrays": "a=(",
    "redirections": "a>b ",
    "paths": "cat a/b;",
    "quotes": "'a'\"b\"",
    "braces": "{a,b}",
}


def main():
    with fresh_hive() as bare, fresh_hive() as ruled:
        for hive in (bare, ruled):  # it would take the repeated calls for a loop
            hive.configure("breaker.enabled = false")
        for number in range(RULES):
            ruled.op("deny", who=None, rule=SHAPES[number % len(SHAPES)].format(number))
        turns = count()

        def decide(hive, call):
            hive.send("PreToolUse", agent=f"a{next(turns) // 2 % AGENTS}", **call)

        comparisons()
        for what, call in CALLS.items():
            mine, without = medians(2000, *(partial(decide, hive, call) for hive in (ruled, bare)))
            compare(f"{RULES:,} rules, {AGENTS} agents: {what}", mine, "no rules", without, "2")

        for number in range(100):
            ruled.op("deny", who=None, rule=f"Bash({'*a' * 40}*b{number})")
        table("Against those and 100 hostile globs", "Decided in", "Another agent's longest wait")
        for what, unit in HOSTILE.items():
            _crowd(ruled, f"200 KB of {what}", bash(unit * (200_000 // len(unit))))
        for number in range(FILES):
            (folder := ruled.project / f"d{number % 500}").mkdir(exist_ok=True)
            (folder / f"{number}.py").touch()
        for line in ("grep -r TODO .", "cat */*"):
            call = bash(line) | {"cwd": str(ruled.project)}
            _crowd(ruled, f"`{line}` over {FILES:,} files", call)


def _crowd(hive, what, call):
    decide = partial(hive.send, "PreToolUse", agent="slow", **call)
    [taken], wait = meanwhile(hive, partial(medians, 5, decide))
    row(what, f"{taken:.0f} ms", f"{wait:.0f} ms")
