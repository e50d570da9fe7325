import json
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hivewire.demo.script import call
from hivewire.protocol import offline
from tests.support.bridge import Proxy
from tests.support.hive import bash, context, denial, until

PUBLISH = bash("npm publish\n# a secret second line")


@pytest.fixture(params=["flat", "shim", "bridge"])
def attempt(request, hive, model):
    """Starts the call; the future gives why it was refused, or nothing if it may run."""
    hive.cli("ask", "--all", "Bash(npm publish*)")
    proxy = request.param == "bridge" and Proxy(hive, model.url)

    def bridged():
        prompt = model.script("main", [call("Bash", **PUBLISH["tool_input"])])
        got = proxy.chat(prompt).read().decode()
        return "denied_by_operator" in got and got

    how = {
        "flat": lambda: denial(hive.send("PreToolUse", **PUBLISH)),
        "shim": lambda: denial(hive.shim("PreToolUse", PUBLISH)),
        "bridge": bridged,
    }[request.param]
    pool = ThreadPoolExecutor()

    def attempt():
        return pool.submit(how)

    attempt.through = request.param
    yield attempt
    pool.shutdown(wait=False)


def test_approve_and_reject(hive, attempt):
    refusal = attempt()
    [hold] = hive.held()
    assert (hold["agent_id"], hold["tool_input"]) == ("bob", PUBLISH["tool_input"])
    assert "| # a secret second line" in hive.cli("approvals").stdout
    assert not hive.files_containing("a secret second line")
    hive.send("PostToolUse", **bash("a sibling"))
    assert hive.agent()["state"] == "waiting" and not refusal.done()
    assert "operator" in hive.error("approve", hold["id"], env={"AGENT_ID": "bob"})
    hive.cli("approve", hold["id"])
    assert not refusal.result() and hive.agent()["state"] == "working"
    assert "nothing waits" in hive.error("approve", hold["id"])

    refusal = attempt()
    hive.cli("reject", hive.held()[0]["id"], "not on a Friday")
    assert "not on a Friday" in refusal.result() and hive.op("approvals") == []


def test_an_unanswered_hold_is_denied_and_a_late_approval_allows_one_retry(hive, attempt):
    hive.configure("[approvals]\nseconds = 0.2\n")
    hive.cli("up")
    assert "none came in time" in attempt().result()
    [hold] = hive.held()
    hive.cli("approve", hold["id"])
    hive.cli("restart")
    assert "now approved" in context(hive.send("PostToolUse"))
    assert denial(hive.send("PreToolUse", **bash("npm publish --force")))
    assert not attempt().result()
    assert attempt().result()


def test_what_cannot_be_shown_whole_cannot_be_approved(hive):
    hive.configure("[approvals]\nseconds = 0.1\n")
    hive.cli("up")
    hive.cli("ask", "--all", "Bash(npm publish*)")
    for call_input in (PUBLISH, bash("npm publish")):
        assert denial(hive.send("PreToolUse", **call_input))
    hive.cli("restart")
    two_lines, one_line = hive.held(2)
    assert "cannot be shown whole" in hive.error("approve", two_lines["id"])
    hive.cli("approve", one_line["id"])
    assert denial(hive.send("PreToolUse", **PUBLISH))
    assert hive.send("PreToolUse", **bash("npm publish")) == {}


@pytest.mark.parametrize("change", ["its end", "another folder", "an hour"])
def test_a_late_approval_ends_with_its_launch_its_folder_and_the_hour(hive, change):
    hive.configure("[approvals]\nseconds = 0.1\n")
    hive.cli("up")
    hive.cli("ask", "--all", "Bash(npm publish*)")
    folder = str(hive.project)
    assert denial(hive.send("PreToolUse", cwd=folder, **PUBLISH))
    hive.cli("approve", hive.held()[0]["id"])
    if change == "its end":
        hive.send("SessionEnd")
        assert "approved" not in context(hive.send("SessionStart"))
    elif change == "another folder":
        folder = str(hive.user_home)
    else:
        hive.cli("down")
        with closing(sqlite3.connect(hive.paths.database)) as database, database:
            since = "'$.launch.holds[0].since'"
            database.execute(
                f"UPDATE agents SET record = json_set(record, {since}, {time.time() - 3600})"
            )
        hive.cli("up")
    assert denial(hive.send("PreToolUse", cwd=folder, **PUBLISH))


def test_a_halt_or_a_new_deny_overtakes_a_hold(hive, attempt):
    refusal = attempt()
    hive.held()
    hive.cli("halt", "bob")
    assert "halted" in refusal.result() and hive.op("approvals") == []
    hive.cli("resume", "bob")
    refusal = attempt()
    [hold] = hive.held()
    hive.cli("deny", "bob", "Bash(npm *)")
    hive.cli("approve", hold["id"])
    assert "Bash(npm *)" in refusal.result()
    assert "Bash(npm *)" in attempt().result()


def test_a_hold_outlasts_a_restart_and_is_denied_by_a_crash(hive, attempt):
    refusal = attempt()
    [hold] = hive.held()
    hive.cli("restart")
    if attempt.through == "flat":  # it does not know to ask again
        assert refusal.result()
        return
    until(lambda: [(h["id"], h["status"]) for h in hive.op("approvals")] == [(hold["id"], "held")])
    assert not refusal.done()
    hive.kill_daemon()
    assert "not answering" in refusal.result()


def test_a_call_that_is_asked_again_of_the_departing_daemon_is_listed_once(hive):
    hive.cli("ask", "--all", "Bash")
    frame = b"hivewire/1\tbob\t\tclaude\tPreToolUse\t1\t%b\n" % json.dumps(PUBLISH).encode()
    with hive.connect() as first, hive.connect() as again:
        first.sendall(frame)
        [hold] = hive.held()
        hive.op("make_way")
        assert first.makefile("rb").read().endswith(offline.RESTARTING)
        again.sendall(frame)
        assert again.makefile("rb").read().endswith(offline.RESTARTING)
    assert [each["id"] for each in hive.json("approvals")] == [hold["id"]]


def test_a_client_that_hangs_up_clears_its_hold_but_one_that_half_closes_does_not(hive):
    hive.cli("ask", "--all", "Bash")
    frame = json.dumps({"hook_event_name": "PreToolUse", "agent_id": "bob", **PUBLISH}).encode()
    with hive.connect() as patient:
        patient.sendall(frame + b"\n")
        patient.shutdown(socket.SHUT_WR)
        [first] = hive.held()
        with hive.connect() as leaving:
            leaving.sendall(frame + b"\n")
            hive.held(2)
        until(lambda: hive.op("approvals") == [first])
        hive.cli("approve", first["id"])
        assert patient.recv(99) == b"{}\n"
    ends = [entry.get("decision") for entry in hive.events() if entry["event"] == "released"]
    assert ends == [None, "allow"]
    steps = hive.op("timeline", name="bob")["turns"][0]["steps"]
    assert "The agent stopped waiting for an answer" in [step["cause"] for step in steps]


def test_a_prompt_that_cannot_be_answered_from_here_is_listed_all_the_same(hive):
    assert hive.shim("PermissionRequest", PUBLISH) == {}
    hive.shim("Notification", {"notification_type": "permission_prompt"})
    [hold] = hive.held()
    assert "own terminal" in hive.error("approve", hold["id"])
    hive.shim("PostToolUse", PUBLISH)
    assert hive.op("approvals") == []
