"""`import`: the CLIs' own history, each request once."""

import json
import os
import shutil
import signal
import threading
import time

import pytest

from hivewire.api.client import Client
from hivewire.bridge.codings import zstd
from hivewire.cli import importing
from hivewire.errors import HiveError
from tests.support.hive import CAPTURES, bash, denial, git, until

JUNE = "2026-06-15T12:00:00.000Z"


def reply(request, output=5, at=JUNE, folder="/home/dev/api", usage=(), **more):
    """A line of Claude Code's."""
    counts = {"input_tokens": 1000, "output_tokens": output, **dict(usage)}
    content = [{"type": "text", "text": "private words"}]
    message = {
        "id": f"m{request}",
        "model": "claude-sonnet-4-5",
        "content": content,
        "usage": counts,
    }
    row = {"message": message, "requestId": request, "type": "assistant", "timestamp": at}
    return (
        json.dumps(row | {"cwd": str(folder), "sessionId": "s1", "gitBranch": "vat"} | more) + "\n"
    )


def write(hive, name, text, folder=".claude/projects/p"):
    (path := hive.user_home / folder / name).parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())
    return path


def totals(hive, *fields, by="agent"):
    rows = hive.op("cost", by=by)
    return {row["key"]: tuple(row[f] for f in fields or ("requests", "output")) for row in rows}


def test_rows_keep_their_time_project_branch_and_session_and_outlive_their_files(hive):
    assert "hivewire import" in hive.cli("cost").stderr + hive.cli("doctor").stdout
    git(hive.project, "commit", "-qm", "first", "--allow-empty")
    git(hive.project, "worktree", "add", "-q", tree := hive.root / "tree")
    first = reply("a", 1, folder=tree) + reply("a", 90, folder=tree) + reply("b", folder="/tmp")
    os.utime(write(hive, "s1.jsonl", first), (0, 0))
    write(hive, "s2.jsonl", (first + reply("c")).replace('"s1"', '"s2"'))
    write(hive, "s1/subagents/agent-1.jsonl", reply("d", folder=tree, isSidechain=True))
    assert "New requests: 4" in hive.cli("import").stdout
    assert "New requests: 0" in hive.cli("import").stdout
    shutil.rmtree(hive.user_home / ".claude")
    hive.cli("restart")
    for by, key in {"month": "2026-06", "branch": "vat", "project": "shop"}.items():
        assert totals(hive, by=by) == {key: (4, 105)}
    assert totals(hive, by="session") == {"s1": (3, 100), "s2": (1, 5)}
    assert totals(hive, "outside", "usd") == {"claude (outside)": (4, pytest.approx(0.013575))}
    assert "not on the wire" in hive.cli("cost").stderr and not hive.files_containing("private")
    assert hive.json("ps") == []


def test_it_keeps_up_until_it_is_turned_off_and_counts_against_no_cap(hive):
    hive.cli("budget", "--all", "--usd", "1")
    hive.cli("import", env={"CLAUDE_CONFIG_DIR": str(hive.user_home / "w[o]rk")})
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    write(hive, "s.jsonl", reply("a", 10**6, now), "w[o]rk/projects/p")
    assert totals(hive) == {"claude (outside)": (1, 10**6)}
    hive.cli("restart")
    assert not denial(hive.send("PreToolUse", **bash("ls"))) and hive.json("budget")[0]["used"] == 0
    hive.cli("import", "--off")
    write(hive, "s.jsonl", reply("b"), "w[o]rk/projects/p")
    assert totals(hive) == {"claude (outside)": (1, 10**6)}


@pytest.mark.parametrize("wire_first", [True, False])
@pytest.mark.parametrize("report", [{"sample_id": "a"}, {"sample_id": "x", "source": "bridge"}])
def test_a_request_that_was_on_the_wire_counts_once(hive, wire_first, report):
    def on_the_wire():
        hive.shim("SessionStart", {"session_id": "s1"})
        hive.send("CostSample", input=1000, output=5, usd=1, time=1781524803, **report)

    steps = [on_the_wire, lambda: hive.cli("import")]
    write(hive, "s1.jsonl", reply("a") + reply("b", 7, usage={"input_tokens": 2000}))
    for step in steps if wire_first else steps[::-1]:
        step()
    write(hive, "fork.jsonl", reply("a"))
    assert totals(hive) == {"bob": (1, 5), "claude (outside)": (1, 7)}
    assert totals(hive, by="month") == {"2026-06": (2, 12)}


def test_damage_loses_nothing_else_and_is_named(hive):
    huge = json.dumps({"type": "attachment", "content": "x" * 50_000_000}) + "\n"
    write(hive, "huge.jsonl", reply("a") + huge + reply("b", note="y" * 5_000_000))
    write(hive, "junk.jsonl", reply("c").encode() + b"\0\xff not JSON\n[1]\n" + reply("d").encode())
    write(
        hive,
        "shape.jsonl",
        reply("x", at="soon") + reply("y", usage={"input_tokens": 1e99}) + reply("e"),
    )
    write(hive, "windows.jsonl", "\ufeff" + (reply("f") + "\n" + reply("g")).replace("\n", "\r\n"))
    write(hive, "unended.jsonl", reply("h").strip())
    cut = write(hive, "cut.jsonl", reply("i") + reply("j")[:60])
    (cut.parent / "gone.jsonl").symlink_to("nowhere")
    os.mkfifo(cut.parent / "pipe.jsonl")
    write(
        hive,
        "mute.jsonl",
        '{"type":"message","message":{"role":"assistant"}}\n',
        ".pi/agent/sessions",
    )
    write(hive, "opencode.db", "rubbish" * 999, ".local/share/opencode")
    write(hive, "session-1.json", '{"messages": [', ".gemini/tmp/p/chats")
    said = hive.cli("import").stderr
    named = {
        os.path.basename(line.partition(":")[0]).split(".")[0] for line in said.splitlines()[1:]
    }
    assert named == {"junk", "shape", "cut", "gone", "pipe", "mute", "opencode", "session-1"}, said
    assert totals(hive) == {"claude (outside)": (9, 45)}
    write(hive, "cut.jsonl", reply("j")[60:])
    assert totals(hive) == {"claude (outside)": (10, 50)}


@pytest.mark.parametrize("stop", ["interrupt", "crash"])
def test_it_goes_on_from_where_it_was_stopped(hive, stop):
    for number in range(8):
        write(hive, f"{number}.jsonl", "".join(reply(f"{number}-{n}", 1) for n in range(2500)))
    child = hive.start("import")
    until(lambda: hive.sql("SELECT 1 FROM ledger LIMIT 1"))
    child.send_signal(signal.SIGINT) if stop == "interrupt" else hive.kill_daemon()
    assert child.wait() in (0, 130)
    hive.cli("import")
    assert totals(hive) == {"claude (outside)": (20_000, 20_000)}


@pytest.mark.parametrize("capture", sorted((CAPTURES / "older").iterdir()), ids=lambda p: p.name)
def test_older_formats(hive, capture):
    """Recorded from those versions, which were run twice, with all long texts cut out."""
    engine = capture.name.partition("-")[0]
    shutil.copytree(capture / engine, hive.user_home / f".{engine}")
    assert hive.cli("import").stderr == ""
    served = (1, 1001, 51, 200) if capture.name == "codex-0.46.0" else (2, 2003, 103, 400)
    counted = totals(hive, "requests", "input", "output", "cache_read", "unpriced")
    assert counted == {f"{engine} (outside)": (*served, 0)}


def test_an_older_codex_rollout_counts_once_when_forked_archived_and_compressed(hive):
    [rollout] = (CAPTURES / "older/codex-0.120.0").rglob("*.jsonl")
    lines = rollout.read_text()
    own_start = json.loads(lines.partition("\n")[0])
    own_start["payload"]["id"] = "fork"
    write(hive, "a.jsonl.zst", zstd.compress(lines.encode()), ".codex/archived_sessions")
    hive.cli("import")
    assert totals(hive) == {"codex (outside)": (2, 103)}
    write(hive, "b.jsonl", f"{json.dumps(own_start)}\n{lines}", ".codex/sessions/2027/01/05")
    assert totals(hive) == {"codex (outside)": (2, 103)}


def test_copilots_totals_are_not_added_up_where_they_run_on_and_its_credits_are_the_price(hive):
    def event(kind, **data):
        row = {"type": kind, "data": data, "id": str(time.time_ns()), "timestamp": JUNE}
        write(hive, "events.jsonl", json.dumps(row) + "\n", ".copilot/session-state/s")

    for run in (1, 2):
        event("assistant.message")
        usage = {"inputTokens": 100 * run, "outputTokens": 10 * run}
        metrics = {"requests": {"count": run}, "usage": usage, "totalNanoAiu": 50e9 * run}
        event("session.shutdown", modelMetrics={"gpt-5.4": metrics})
    usage = {"model": "gpt-5.4", "inputTokens": 100, "outputTokens": 10}
    event("session.usage_record", usage=usage | {"copilotUsage": {"totalNanoAiu": 25e9}})
    hive.cli("import")
    assert totals(hive, "requests", "input", "usd") == {"copilot (outside)": (3, 300, 1.25)}


def test_opencodes_message_files_from_before_its_database(hive):
    tokens = {"input": 10, "output": 2, "reasoning": 1, "cache": {"read": 5, "write": 0}}
    message = {"role": "assistant", "modelID": "m", "cost": 0.5, "time": {"created": 1781524800000}}
    for session in ("ses_1", "ses_fork"):
        text = json.dumps(message | {"tokens": tokens, "sessionID": session}, indent=2)
        write(hive, "msg_1.json", text, f".local/share/opencode/storage/message/{session}")
    hive.cli("import")
    assert totals(hive, "requests", "output", "usd") == {"opencode (outside)": (1, 3, 0.5)}


def test_a_terminal_gets_a_progress_bar_and_a_chart(hive, terminal):
    for day, output in ((10, 10**6), (11, 10**5), (14, 5 * 10**5)):
        write(hive, "s.jsonl", reply(f"r{day}", output, f"2026-06-{day}T12:00:00Z"))
    terminal.shell({})
    terminal.press(f"{hive.program} import; {hive.program} cost --by day", "Enter")
    for text in ("100%", "$15.00 │███", "$0 │███ ▄▄▄         ███"):
        terminal.shows(text)


def test_no_batch_is_sent_after_one_that_was_not(hive, monkeypatch):
    write(hive, "a.jsonl", "".join(reply(n, 1) for n in map(str, range(2000))))
    monkeypatch.setattr(os, "environ", hive.env)
    job, sent, all_read = importing._Import(Client(hive.paths), {}), [], threading.Event()
    batches = list(job._batches())

    def read():
        yield from batches
        all_read.set()

    def send(batch):
        sent.append(batch)
        all_read.wait()
        raise HiveError("the disk is full")

    job._batches, job._send = read, send
    with pytest.raises(HiveError):
        job.run()
    assert len(batches) > 1 == len(sent)
