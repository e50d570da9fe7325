"""`hivewire run`, with a stand-in for the CLI that reports how it was started."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.hive import HIVEWIRE, bash, denial

REPORTER = f"""#!{sys.executable}
import json, os, sys
print(json.dumps(dict(args=sys.argv[1:], env=dict(os.environ), cwd=os.getcwd(), pid=os.getpid())))
"""
SLEEPER = ("--engine", "generic", "sleep", "100")


@pytest.fixture
def run(hive):
    program = hive.root / "bin/claude"
    program.parent.mkdir()
    program.write_text(REPORTER)
    program.chmod(0o755)
    hive.env["PATH"] = f"{program.parent}:{hive.env['PATH']}"
    return lambda *args, **how: json.loads(hive.cli("run", *args, **how).stdout)


def test_run_becomes_the_cli(hive):
    script = "echo $$ $AGENT_ID; yes | head -1 >/dev/null; exit 7"
    child = hive.start("run", "--engine", "generic", "sh", "-c", script, stderr=subprocess.PIPE)
    out, err = child.communicate()
    assert (child.returncode, out) == (7, f"{child.pid} shop-generic\n")
    assert "Broken pipe" not in err  # SIGPIPE is not left ignored


def test_a_signal_reaches_the_cli_and_its_end_is_seen(hive):
    child = hive.start("run", "--name", "bob", *SLEEPER)
    assert hive.reaches("starting")["pid"] == child.pid
    assert "still running" in hive.error("run", "--name", "bob", *SLEEPER)
    assert "still running" in hive.error("rm", "bob")
    hive.send("UserPromptSubmit")
    child.send_signal(signal.SIGTERM)
    assert hive.reaches("exited")["stop_reason"] == "lost"  # though not yet reaped
    assert child.wait() == -signal.SIGTERM


def test_flags_go_before_the_users_and_nothing_skips_permissions_by_default(hive, run):
    settings = str(hive.paths.agent("shop-claude") / "settings.json")
    started = run("claude", "--name", "theirs", "--", "--bare")
    assert started["args"] == ["--settings", settings, "--name", "theirs", "--", "--bare"]
    assert "--dangerously-skip-permissions" in run("--auto", "claude")["args"]
    assert [path.name for path in hive.user_home.rglob("*") if ".git" not in path.parts] == ["shop"]


@pytest.mark.parametrize("theirs", [["--settings", "{}"], ["--settings=mine.json"]])
def test_the_users_settings_flag_stands(run, theirs):
    flag, plugin, *rest = run("claude", *theirs)["args"]
    assert (flag, rest) == ("--plugin-dir", theirs)
    assert "PreToolUse" in json.loads(Path(plugin, "hooks/hooks.json").read_text())["hooks"]


def test_a_launch_without_a_name_inherits_nothing(hive, run):
    assert run("--deny", "Edit", "claude")["env"]["AGENT_ID"] == "shop-claude"
    assert run("claude")["env"]["AGENT_ID"] == "shop-claude-2"
    hive.send("CostSample", agent="shop-claude", usd=1)
    hive.cli("rm", "--exited")
    assert run("claude")["env"]["AGENT_ID"] == "shop-claude-2"
    assert hive.json("rules") == [] and hive.json("cost")[0]["usd"] == 1


def test_an_exited_agents_name_takes_over_its_gates(hive, run):
    run("--name", "bob", "--deny", "Bash(rm *)", "--goal", "tidy up", "claude")
    hive.cli("pause", "bob")
    said = hive.cli("run", "--name", "bob", "claude").stderr
    assert all(part in said for part in ("Bash(rm *)", "paused", "tidy up"))


def test_resume_finds_the_session_and_its_folder(hive, run):
    assert "no agent has a session" in hive.error("run", "--resume", "claude")
    for name in ("old", "new"):
        run("--name", name, "claude")
        hive.send("Status", agent=name, session_id=f"{name}-session")
    assert "--resume=new-session" in run("--resume")["args"]
    started = run("--resume", "--name", "old", "claude", cwd=hive.root)
    assert "--resume=old-session" in started["args"] and started["cwd"] == str(hive.project)


def test_a_worktree_is_folded_into_its_repository(hive, run):
    git = ["git", "-C", hive.project, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", hive.root / "fix-42"], check=True)
    run("--name", "bob", "claude", cwd=hive.root / "fix-42")
    assert hive.agent()["project"] == "shop"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["claude", "--bare"], "--bare turns hooks off"),
        (["claude", "--safe-mode"], "--safe-mode"),
        (["claude", "--bg"], "another process"),
        (["claude", "--settings", '{"disableAllHooks": true}'], "disableAllHooks in --settings"),
        (["--name", "../out", "claude"], "cannot be a name"),
        (["--name", "..", "claude"], "cannot be a name"),
        (["--name", "human", "claude"], "reserved"),
        (["--deny", "Bash(", "claude"], "not a rule"),
        (["--engine", "cluade", "claude"], 'Did you mean "claude"'),
        (["--engine", "claude", "no-such-program"], "no program"),
        (["ls"], "--engine"),
        ([], "which CLI"),
    ],
)
def test_a_refused_launch_says_why_and_leaves_no_agent(hive, run, args, said):
    assert said in hive.error("run", *args)
    assert hive.op("ps") == []


def test_hooks_turned_off_in_settings(hive, run):
    (hive.project / ".claude").mkdir()
    shared = hive.project / ".claude/settings.json"
    shared.write_bytes(b'\xef\xbb\xbf{"disableAllHooks": true}\r\n')
    assert str(shared) in hive.error("run", "claude")
    run("claude", "--setting-sources", "user")
    shared.with_name("settings.local.json").write_text('{"disableAllHooks": false}')
    run("claude")
    assert "CLAUDE_CODE_SIMPLE" in hive.error("run", "claude", env={"CLAUDE_CODE_SIMPLE": "1"})


def test_a_nested_run_undoes_its_parents_overrides(hive, run):
    outer = ["--name", "outer", "--engine", "claude", "sh", "-c", f"{HIVEWIRE} run claude"]
    env = run(*outer, env={"no_proxy": "corp"})["env"]
    assert env["OTEL_EXPORTER_OTLP_LOGS_ENDPOINT"].endswith("/shop-claude/v1/logs")
    assert env["NO_PROXY"] == "corp,127.0.0.1"


def test_a_leftover_of_an_earlier_launch_is_gated_but_not_believed(hive, run):
    old = {"HIVE_LAUNCH": run("--name", "bob", "--deny", "Bash", "claude")["env"]["HIVE_LAUNCH"]}
    hive.reaches("exited")
    assert denial(hive.shim("PreToolUse", bash("ls") | {"session_id": "late"}, env=old))
    assert (hive.agent()["state"], hive.agent()["session_id"]) == ("exited", None)


@pytest.mark.parametrize("spelling", ["--settings {}", "--settings={}"])
def test_the_resume_line_that_claude_prints_starts_a_normal_session(hive, run, spelling):
    ours = run("--name", "bob", "claude")["args"][1]
    hive.reaches("exited")
    assert json.loads(Path(ours).read_text()) == {}  # for a line that is pasted as it is
    args = run(
        "--name", "ada", "claude", *(w.format(ours) for w in spelling.split()), "--resume", "s1"
    )["args"]
    assert args == ["--settings", str(hive.paths.agent("ada") / "settings.json"), "--resume", "s1"]
