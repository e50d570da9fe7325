"""The hook command, run as a CLI runs it."""

import json
import os
import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given, settings
from hypothesis import strategies as st

from hivewire.protocol import offline, shrink
from hivewire.shim.install import hook_command
from tests.support.hive import bash, denial

READ = {"tool_name": "Read", "tool_input": {"file_path": "a"}}


def test_an_exited_agent_needs_no_standing_gate_of_its_own(hive):
    hive.shim("SessionEnd")
    hive.cli("deny", "--all", "Bash(git push*)")
    assert not (hive.paths.home / "gates/bob.json").exists()
    hive.shim("SessionStart", engine="claude")
    assert (hive.paths.home / "gates/bob.json").exists()


def test_it_does_nothing_outside_an_agent(hive):
    assert hive.shim("Stop", agent="") == hive.shim("Stop", env={"HIVE_SOCK": ""}) == {}
    assert hive.events() == []


def test_its_usual_path_imports_only_the_socket(hive):
    def imported(*args):
        env = {"AGENT_ID": "bob", "HIVE_SOCK": str(hive.paths.socket)}
        command = [python, "-I", "-S", "-X", "importtime", *args]
        said = subprocess.run(command, input="{}", env=env, capture_output=True, text=True).stderr
        return {line.split()[-1] for line in said.splitlines()}

    python = shlex.split(hook_command(hive.paths, "claude", "Stop"))[0]
    assert imported(hive.paths.shim, "claude", "Stop") - imported("-c", "") <= {"_socket"}
    assert hive.agent()["state"] == "idle"


def test_it_exits_0_and_says_nothing_whatever_happens(hive):
    for payload in (b"", b"not JSON", b"[" * 400_000, b"\xff" * 400_000):
        assert hive.shim("PreToolUse", payload) == {}
    hive.cli("down")
    shutil.rmtree(hive.paths.home)
    assert hive.shim("PreToolUse", bash("ls")) == {}


def test_a_payload_on_several_lines(hive):
    hive.cli("deny", "--all", "Bash(ls)")
    pretty = json.dumps(bash("ls"), indent=2).replace("\n", "\r\n").encode()
    assert denial(hive.shim("PreToolUse", pretty))


def test_a_cut_command_is_denied_only_if_a_rule_needs_the_rest(hive):
    huge = bash("echo " + "x" * 1_000_000 + "; git push")
    hive.cli("deny", "--all", "mcp__tracker")
    assert hive.shim("PreToolUse", huge) == {}
    hive.cli("deny", "--all", "Bash(git push*)")
    assert "too large" in denial(hive.shim("PreToolUse", huge))


JSON = st.recursive(
    st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text("ab"), inner)
)


@settings(max_examples=9)
@given(JSON, st.sampled_from(["é" * 300_000, ["x"] * 200_000, dict.fromkeys(range(99_000))]))
def test_shrinking_fits_and_keeps_the_small_fields(small, large):
    fitted = shrink.fit({"tool_input": {"content": large, "other": small}, "tool_name": "Write"})
    assert len(fitted) < shrink.MAX_FRAME and json.loads(fitted)["tool_name"] == "Write"


def test_shrinking_keeps_different_payloads_different():
    assert shrink.fit("x" * 500_000 + "a") != shrink.fit("x" * 500_000 + "b")


def test_hooks_bring_back_a_crashed_daemon_but_not_a_stopped_one(hive):
    hive.cli("deny", "--all", "Bash(git push*)")
    hive.kill_daemon()
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: hive.shim("PreToolUse", bash("git push")), range(4)))
    assert all("Bash(git push*)" in denial(reply) for reply in replies)
    assert [process.pid for process in hive.processes()] == [hive.pid]
    hive.cli("down")
    assert hive.shim("PreToolUse", bash("git push")) == {}
    assert not hive.json("status")["running"]


def test_with_the_daemon_suspended_only_gated_calls_are_refused(hive):
    for name in ("bob", "paused", "free"):
        hive.shim("SessionStart", agent=name)
    hive.cli("deny", "bob", "Bash(git push*)")
    hive.cli("halt", "paused")
    hive.cli("steer", "free", "not lost")
    hooks = [
        ("PreToolUse", bash("ls"), "bob"),
        ("PreToolUse", READ, "paused"),
        ("PreToolUse", READ, "bob"),
        ("PreToolUse", bash("git push"), "free"),
        ("UserPromptSubmit", {}, "free"),
        ("Stop", {}, "paused"),
    ]
    os.kill(pid := hive.pid, signal.SIGSTOP)
    with ThreadPoolExecutor(len(hooks)) as pool:
        replies = list(pool.map(lambda hook: hive.shim(*hook), hooks))
    os.kill(pid, signal.SIGCONT)
    assert [bool(denial(reply)) for reply in replies[:2]] == [True, True]
    assert replies[2:] == [{}] * 4
    assert "not lost" in json.dumps(hive.shim("UserPromptSubmit", agent="free"))
    assert [entry["event"] for entry in hive.events()].count("PreToolUse") == 4


def test_gates_hold_when_the_daemon_cannot_be_brought_back(hive):
    hive.cli("deny", "--all", "Edit(.env)")
    hive.kill_daemon()
    with open(offline.recipe_path(str(hive.paths.home)), "w") as recipe:
        json.dump({"argv": [str(hive.root / "deleted venv")], "env": {}}, recipe)
    assert denial(hive.shim("PreToolUse", {"tool_name": "Write"}, agent="newcomer"))
    assert hive.shim("PreToolUse", READ, agent="newcomer") == {}


def test_the_status_line(hive):
    window = {"total_input_tokens": 76_000, "context_window_size": 200_000}
    payload = {"model": {"id": "m"}, "context_window": window}
    assert hive.shim("--status", payload) == "bob · ████░░░░░░ 38% 200k"
    assert (hive.agent()["state"], hive.agent()["model"]) == ("starting", "m")
    theirs = {"HIVE_STATUS_COMMAND": "/bin/cat"}
    assert hive.shim("--status", payload, env=theirs).splitlines()[0] == json.dumps(payload)
    hive.cli("down")
    assert hive.shim("--status", payload, env=theirs) == json.dumps(payload)
