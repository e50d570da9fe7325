"""Model-labelled traces for the circuit breaker. A step is a tool, its input and its result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Failed:
    """A result that the CLI reports as a failure."""

    text: str


PROMPT = ("a user's prompt", {}, None)


def sh(command, result="", **more):
    return ("Bash", {"command": command, **more}, result)


def read(path, result="text", **more):
    return ("Read", {"file_path": path, **more}, result)


def edit(path, old, new, result="edited"):
    return ("Edit", {"file_path": path, "old_string": old, "new_string": new}, result)


def rounds(make, count=40):
    return [step for n in range(count) for step in make(n)]


def pytest_run(n, failed=3):
    return sh("pytest -q", Failed(f"{failed} failed, 40 passed in {1 + n * 0.37:.2f}s"))


LONG_LOG = "\n".join(f"compiling module_{'x' * (n % 40)}" for n in range(3000))

LOOPS = {
    "one command": rounds(lambda n: [sh("ls", "a b")]),
    "one read": rounds(lambda n: [read("a.py")]),
    "one search with no match": rounds(lambda n: [("Grep", {"pattern": "todo"}, "No matches")]),
    "one failing edit": rounds(lambda n: [edit("a", "x", "y", Failed("String not found"))]),
    "one write": rounds(lambda n: [("Write", {"file_path": "a", "content": "x" * 9000}, "ok")]),
    "one fetch": rounds(lambda n: [("WebFetch", {"url": "https://example.com"}, Failed("404"))]),
    "one MCP call": rounds(lambda n: [("mcp__db__query", {"sql": "select 1"}, [{"text": "1"}])]),
    "no results known": rounds(lambda n: [sh("make", None)]),
    "keys in another order": rounds(
        lambda n: [("Glob", dict(sorted({"pattern": "*", "path": "."}.items(), reverse=n % 2)), "")]
    ),
    "a reworded description": rounds(lambda n: [sh("make", "no rule", description=f"try {n}")]),
    "pytest timings": rounds(lambda n: [pytest_run(n)]),
    "jest timings": rounds(lambda n: [sh("npm test", f"✕ adds ({n} ms)\nTime:  {n}.{n} s")]),
    "go timings": rounds(lambda n: [sh("go test", f"--- FAIL: TestA (0.{n}s)\nFAIL\tm\t0.0{n}s")]),
    "time's own output": rounds(lambda n: [sh("time make", f"real\t{n}m{n}.1s\nuser\t0m0.{n}s")]),
    "timings that change unit": rounds(
        lambda n: [sh("cargo build", "Finished in " + ("850ms", "1.2s", "1m 03s")[n % 3])]
    ),
    "timestamps": rounds(lambda n: [sh("./run", f"2027-01-02T10:{n:02}:07.{n}Z ERROR no db")]),
    "a duration field": rounds(lambda n: [sh("make", {"stdout": "no", "duration_ms": 31 * n})]),
    "a process id": rounds(lambda n: [sh("make", f"Exit Code: 2\nProcess Group PGID: {400 + n}")]),
    "an address": rounds(lambda n: [sh("python a.py", Failed(f"<Job at 0x7f3a9c{n:06x}>"))]),
    "a long log": rounds(
        lambda n: [sh("make", f"began 10:{n:02}\n{LONG_LOG}\nfailed after {n}.5s")]
    ),
    "two calls": rounds(lambda n: [read("a.py"), pytest_run(n)]),
    "three calls": rounds(lambda n: [read("a"), edit("a", "x", "y", Failed("no")), sh("git diff")]),
    "an edit and its undoing": rounds(
        lambda n: [edit("a", "x", "y"), pytest_run(n, 3), edit("a", "y", "x"), pytest_run(n, 4)]
    ),
    "six calls": rounds(lambda n: [read(name) for name in "abcdef"]),
    "a shuffled cycle": rounds(
        lambda n: [read("abc"[(n + k * (1 + n % 2)) % 3]) for k in range(3)]
    ),
    "results that alternate": rounds(lambda n: [sh("curl api", ("502", "503")[n % 2])]),
    "after honest work": rounds(lambda n: [read(f"{n}.py")], 40) + rounds(lambda n: [sh("ls")]),
    "a mention of sleep": rounds(lambda n: [sh("grep -rn sleep src", "none")]),
    "one error through ever other tails": rounds(
        lambda n: [sh(f"make | tail -{n}", "error: no a.h")]
    ),
    "a new note between failures": rounds(
        lambda n: [("TodoWrite", {"todos": [f"try {n}"]}, "ok"), pytest_run(n)]
    ),
    "ever new failures": rounds(lambda n: [sh(f"pip install lib=={n}", Failed("no such version"))]),
    "failures by exit code": rounds(lambda n: [sh(f"ssh host{n}", {"exit_code": 255})]),
}

HEALTHY = {
    "reading many files": rounds(lambda n: [read(f"{n}.py")], 60),
    "paging through a file": rounds(lambda n: [read("big.log", offset=2000 * n)], 40),
    "commands that share 300 characters": rounds(lambda n: [sh("x" * 300 + str(n))], 12),
    "events that name no tool": rounds(lambda n: [(None, None, None)], 30),
    "edit and test": rounds(lambda n: [edit("a", f"v{n}", f"v{n + 1}"), pytest_run(n)], 40),
    "edit, lint, test and diff": rounds(
        lambda n: [edit("a", "x", f"v{n}"), sh("ruff check", "ok"), pytest_run(n), sh("git status")]
    ),
    "writes that differ at the end": rounds(
        lambda n: [("Write", {"file_path": "a", "content": "x" * 9000 + str(n)}, "ok"), sh("make")]
    ),
    "edits through the shell": rounds(lambda n: [sh(f"sed -i s/a/{n}/ f"), pytest_run(n)]),
    "one edit in many files": rounds(lambda n: [edit(f"{n}.py", "old", "new")], 40),
    "sleep, then check": rounds(lambda n: [sh("sleep 30"), sh("gh run view", "in progress")], 40),
    "sleep and check in one": rounds(
        lambda n: [sh("sleep 10 && curl host", Failed("refused"))], 40
    ),
    "check, then sleep in one": rounds(lambda n: [sh("kubectl get pods; sleep 5", "Pending")], 40),
    "sleep, then three checks": rounds(
        lambda n: [sh("sleep 60"), sh("squeue", "R"), read("job.out"), sh("ls out")]
    ),
    "sleeping in Python": rounds(
        lambda n: [sh("python -c 'import time; time.sleep(9)'"), sh("cat state", "busy")]
    ),
    "a job in the background": rounds(lambda n: [("BashOutput", {"bash_id": "1"}, "running")]),
    "a tool that blocks": rounds(lambda n: [("TaskOutput", {"task_id": "a"}, "running")], 40),
    "waiting for a worker": rounds(lambda n: [sh("hivewire wait w --timeout 60", Failed("124"))]),
    "a log that grows": rounds(lambda n: [sh("tail build.log", f"step {n} of 40")], 40),
    "a download's progress": rounds(lambda n: [sh("cat progress", f"{2 * n}% after {n}s")], 40),
    "fewer failures each time": rounds(lambda n: [sh("./fix-one"), pytest_run(n, 50 - n)]),
    "working down a queue": rounds(lambda n: [sh("todo next", f"item {n}"), sh("todo done", "ok")]),
    "a rebase": rounds(lambda n: [sh("git add -A"), sh("git rebase --continue", f"({n}/40)")]),
    "paging in a browser": rounds(
        lambda n: [("mcp__b__click", {"on": "Next"}, "ok"), ("mcp__b__read", {}, f"page {n}")]
    ),
    "a flaky test tried four times": [*rounds(lambda n: [pytest_run(n)], 4), sh("git commit")],
    "the same check at each prompt": rounds(lambda n: [PROMPT, *[sh("git status")] * 3]),
    "searches that mostly miss": rounds(
        lambda n: [sh(f"grep -r name{n} .", "a.py" if n % 9 == 8 else Failed("Exit code 1"))], 45
    ),
    "one file read between others": rounds(lambda n: [read("index"), read(f"{n}.py")], 40),
    "a long log that changes": rounds(lambda n: [sh("make", f"{LONG_LOG}\n{n} errors left")]),
}
