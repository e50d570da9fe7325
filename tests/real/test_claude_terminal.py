"""The real Claude Code in tmux: `ps` tells the truth, also where no hook fires."""

import os
import time

from hivewire.demo.script import Step
from tests.support.clis import Hold
from tests.support.hive import until

MANUAL = ("--permission-mode", "manual")
DIALOG = "1. Yes"


def wait_for_file(name):
    return f"touch started; until [ -e {name} ]; do sleep 0.1; done"


def test_working_waiting_idle_and_exited(claude, hive, model, terminal):
    claude.open(terminal, *MANUAL)
    hive.reaches("idle")
    terminal.submit(model.script("main", [claude.shell(wait_for_file("go"))]))
    terminal.shows(DIALOG)
    assert hive.reaches("waiting")["doing"].startswith("Bash: touch started")
    assert "waiting" in hive.cli("ps").stdout
    terminal.answer(DIALOG)
    hive.reaches("working", seconds=15)

    quiet_until = time.monotonic() + 4  # well past the point at which silence is looked into
    until(lambda: hive.agent()["state"] != "working" or time.monotonic() > quiet_until)
    assert hive.agent()["state"] == "working"

    (hive.project / "go").touch()
    assert hive.reaches("idle")["stop_reason"] == "done"
    claude.ledger_is_exact()
    os.kill(hive.agent()["pid"], 9)
    hive.reaches("exited", seconds=15)


def test_idle_after_esc_a_refusal_or_an_api_error(claude, hive, model, terminal):
    claude.open(terminal, *MANUAL)
    terminal.submit(model.script("refused", [claude.shell("touch refused")]))
    terminal.answer(DIALOG, "Escape")
    assert hive.reaches("idle", seconds=15)["stop_reason"] == "interrupted"

    terminal.submit(model.script("tool", [claude.shell(wait_for_file("never"))]))
    terminal.shows(DIALOG)
    terminal.answer(DIALOG)
    until(lambda: claude.wrote("started"))
    hive.reaches("working")
    terminal.press("Escape")
    assert hive.reaches("idle", seconds=15)["stop_reason"] == "interrupted"

    terminal.submit(model.script("broken", [Step(status=400)]))
    terminal.shows("scripted failure")
    assert hive.reaches("idle", seconds=15)["stop_reason"] == "error"

    hold = Hold()
    terminal.submit(model.script("slow", [Step("late", before=hold)]))
    hold.reached()
    assert hive.agent()["state"] == "working"
    terminal.press("Escape")
    assert hive.reaches("idle", seconds=15)["stop_reason"] == "interrupted"
    hold.release()


def test_a_background_subagent_keeps_its_parent_working(claude, hive, model, terminal):
    inner = model.script("inner", [claude.shell(wait_for_file("go"))])
    claude.open(terminal, *MANUAL)
    terminal.submit(model.script("main", [claude.subagent(inner, True), Step("launched")]))
    until(lambda: "Stop" in [entry["event"] for entry in hive.events()])
    terminal.shows(DIALOG)
    hive.reaches("waiting")
    terminal.answer(DIALOG)
    until(lambda: claude.wrote("started"))
    hive.reaches("working", seconds=15)
    waiter = hive.start("wait", "bob", "--check")
    (hive.project / "go").touch()
    assert waiter.wait() == 0
    assert [entry["event"] for entry in hive.events()].count("Stop") == 2
    assert hive.agent()["state"] == "idle"


def test_the_gauge_shows_under_the_users_own_status_line(claude, hive, model, terminal):
    theirs = {"type": "command", "command": "echo theirs-$(grep -c context_window)"}
    claude.write_json(".claude/settings.json", {"statusLine": theirs})
    claude.open(terminal)
    terminal.submit(model.script("main", [Step("hello", input_tokens=299_770)]))
    terminal.shows("bob · ███░░░░░░░ 30% 1M", beside=["theirs-1"])
    assert hive.agent()["context"] == {"used": 300_000, "size": 1_000_000}
