"""Every command and route, on a small hive and on a large, old one."""

import json
import os
import pty
import select
import shlex
import sqlite3
import subprocess
import time
import urllib.request
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import count

from bench.measure import fresh_hive, medians, row, table
from hivewire.api.operations import BY_NAME
from hivewire.cli.main import SECTIONS
from tests.support.hive import HIVEWIRE, bash
from tests.support.ports import fetch

ROUNDS = 5
SMALL = {"rows": 1000, "present": 5, "exited": 5, "letters": 10, "rules": 3}
LARGE = {"rows": 1_000_000, "present": 200, "exited": 2000, "letters": 100_000, "rules": 1000}
SLEEPER = "--engine generic sleep 1000"
TIMED_ELSEWHERE = {"result", "diff", "exec", "merge", "trust", "task", "work", "report", "team"}
LIKE_A_COMMAND = (
    "interrupt add_tasks retry_task drop_tasks task_in_words patch begin_errand discard".split()
)
NEED_NO_HIVE = {"demo", "proxy"}
numbers = count()


def populate(hive, rows, present, exited, letters, rules):
    denied = json.dumps([f"Bash(tool{number} --force*)" for number in range(rules)])
    hive.configure(f"budget.daily_usd = 1e6\nnotify.desktop = false\nrules.deny = {denied}")
    hive.fill(rows, agents=min(present, 20))
    for number in range(exited):
        hive.send("SessionEnd", agent=f"gone{number}", cwd=str(hive.project))
    for number in range(present):
        hive.send("PreToolUse", agent=f"a{number}", cwd=str(hive.project), **bash("make"))
    with closing(sqlite3.connect(hive.paths.database)) as database, database:
        database.executemany(
            "INSERT INTO mail (time, sender, recipient, body, hops) VALUES (?, ?, 'a0', ?, 0)",
            [(time.time() - 3600, f"a{2 + n % 3}", "a line " * 30) for n in range(letters)],
        )
    [[hive.secret]] = hive.sql("SELECT value FROM settings WHERE name = 'telemetry secret'")
    hive.shim("SessionStart", agent="a1", engine="claude")
    hive.op("ask", who="a3", rule="Bash(npm publish*)")
    hive.cli("spawn", "--name", "bob", *SLEEPER.split())
    hive.origin, hive.token = hive.op("status")["url"], ""
    hive.token = json.loads(request(hive, "/api/sign-in", sign_in_code(hive)))["token"]
    hive.metrics_token = hive.op("metrics_token", name="bench")["token"]


def request(hive, path, body=None):
    token = hive.metrics_token if path == "/metrics" else hive.token
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    headers["X-Hivewire-Secret"] = hive.secret
    data = None if body is None else json.dumps(body).encode()
    with fetch(urllib.request.Request(hive.origin + path, data, headers)) as response:
        answer = response.readline() if "stream" in path else response.read()
    assert not answer.startswith(b'{"error"'), answer
    return answer


def sign_in_code(hive):
    return {"code": hive.op("sign_in_link").partition("#code=")[2]}


def telemetry(hive):
    fields = {"event.name": "api_request", "event.timestamp": datetime.now(UTC).isoformat()}
    fields |= {"request_id": f"r{next(numbers)}", "model": "m", "cost_usd": "0.01"}
    attributes = [{"key": key, "value": {"stringValue": text}} for key, text in fields.items()]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": attributes}]}]}]}


def hold(hive):
    """The id of a call that has waited in vain, and can still be answered."""
    hive.send("PreToolUse", agent="a3", patience=0.001, **bash(f"npm publish {next(numbers)}"))
    return hive.op("approvals")[-1]["id"]


def rule(hive):
    hive.op("deny", who="a1", rule="Edit(.env)")
    return "Edit(.env)"


def worker(hive):
    hive.cli("spawn", "--name", name := f"w{next(numbers)}", *SLEEPER.split())
    return name


def ended_worker(hive):
    hive.op("kill", who=(name := worker(hive)))
    return name


def first(*words):
    return lambda hive: hive.cli(*words) and ""


# `{}` is filled in by what comes before each round, which is not timed.
COMMANDS = {
    **dict.fromkeys(["ps", "ps -a", "events", "wait gone0", "status", "up", "rules", "quota"]),
    **dict.fromkeys(["cost", "cost --by session", "approvals", "bridges", "peek bob", "metrics"]),
    **dict.fromkeys(["mail list", "mail list a1", "mail read", "mail send a1 hello", "budget"]),
    **dict.fromkeys(["budget --all --usd 1000000", "steer a1 hello", "goal a1 hello"]),
    **dict.fromkeys(
        [
            "open --print",
            "import",
            "prices",
            "config",
            "notify",
            "engines",
            "doctor",
            "completion bash",
        ]
    ),
    **dict.fromkeys(["shell-init bash", "run --engine generic true", f"spawn {SLEEPER}"]),
    "pause --all": first("resume", "--all"),
    "halt --all": first("resume", "--all"),
    "resume --all": first("pause", "--all"),
    "deny --all Tool{}": lambda hive: next(numbers),
    "ask a2 Tool{}": lambda hive: next(numbers),
    "unrule a1 {}": rule,
    "approve {}": hold,
    "reject {}": hold,
    "interrupt {}": worker,
    "kill {}": worker,
    "restore {}": ended_worker,
    "rm {}": ended_worker,
    "restart": None,
}
SCREENS = {"top": b"q quit", "attach bob": b"Ctrl-b d"}
LAST_COMMANDS = {"down --force": first("up"), "uninstall": first("up")}
ROUTES = ["/", "/static/app.js", "/api/stream", "/metrics"]
POSTS = {"/api/sign-in": sign_in_code, "/otlp/a1/v1/logs": telemetry}
OPERATIONS = {
    **{op: {} for op in ("rules", "caps", "mail_threads", "task_board")},
    **{op: {"who": "a4"} for op in ("pause", "halt", "resume")},
    **{op: {"name": "a1"} for op in ("seen", "timeline", "agent_page")},
    **{op: {"who": "a4", "rule": "Edit(a)"} for op in ("deny", "ask")},
    "unrule": lambda hive: {"who": "a1", "rule": rule(hive)},
    "approve": lambda hive: {"id": hold(hive)},
    "reject": lambda hive: {"id": hold(hive)},
    "steer": {"who": "a4", "text": "hello"},
    "goal": {"name": "a4", "text": "hello"},
    "budget": {"who": "a4", "change": {"usd": 1e6}},
    "costs": {"period": "30d"},
    "costs_as_csv": {"period": "all", "by": "day"},
    "lift": {"switch": "paused"},
    "exited": {"search": "gone"},
    "try_rule": {"rule": "Bash(git push*)", "line": "git -C x push"},
    "mail_get": {"id": "1"},
    "lanes": {"seconds": 86400},
    "mail_send": {"letter": {"to": "a4", "body": "hello"}},
    "mail_seen": {"id": "1"},
    "peek": {"name": "bob"},
}


def until_shown(hive, words, mark):
    ours, its = pty.openpty()
    ends, env = dict.fromkeys(("stdin", "stdout", "stderr"), its), hive.env | {"TERM": "xterm"}
    with subprocess.Popen([HIVEWIRE, *words.split()], env=env, **ends) as child:
        shown = b""
        while mark not in shown and select.select([ours], [], [], 5)[0]:
            shown += os.read(ours, 65536)
        child.kill()
    assert mark in shown, shown
    os.close(ours)
    os.close(its)


def main():
    names = {words.split()[0] for words in (*COMMANDS, *SCREENS, *LAST_COMMANDS)}
    listed = {
        name for group in SECTIONS.values() for text in group.values() for name in text.split()
    }
    assert names | NEED_NO_HIVE | TIMED_ELSEWHERE == listed
    assert {*OPERATIONS, *LIKE_A_COMMAND, "team_page"} == {
        name for name, each in BY_NAME.items() if each.for_page
    }
    with fresh_hive() as small, fresh_hive() as large:
        populate(small, **SMALL)
        populate(large, **LARGE)

        def side_by_side(title, job, before=None):
            hives = small, large
            preparations = before and [partial(before, hive) for hive in hives]
            times = medians(ROUNDS, *(partial(job, hive) for hive in hives), before=preparations)
            row(f"`{title}`", *(f"{each:.1f} ms" for each in times), f"{times[1] / times[0]:.1f}")

        def commands(chosen):
            for words, before in chosen.items():

                def run(hive, blank="", words=words):
                    hive.cli(*shlex.split(words.format(blank)))

                side_by_side(words.format("X"), run, before)

        table("Route", "Small", "Large", "Ratio")
        for path in ROUTES:
            side_by_side(path, partial(request, path=path))
        for path, body in POSTS.items():
            side_by_side(path, lambda hive, sent, path=path: request(hive, path, sent), body)
        for op, args in OPERATIONS.items():
            side_by_side(
                f"/api/op/{op}",
                lambda hive, body, op=op: request(hive, f"/api/op/{op}", body),
                args if callable(args) else lambda hive, args=args: args,
            )
        table("Command", "Small", "Large", "Ratio")
        for words, mark in SCREENS.items():
            side_by_side(words, partial(until_shown, words=words, mark=mark))
        commands(COMMANDS)
        commands(LAST_COMMANDS)
