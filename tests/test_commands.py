"""What the commands print, and how they fail."""

import json
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from hivewire.cli.main import hivewire
from tests.support.hive import bash, context, until

HOSTILE = "a\x1b[2J\x1b]0;title\x07\x9b31m\u202e\rb"


@pytest.mark.parametrize("name", hivewire.list_commands(click.Context(hivewire)))
def test_help_shows_an_example(name):
    said = CliRunner().invoke(hivewire, [name, "--help"]).output
    assert re.search(rf"Example.*\n.*hivewire {name}", said)


def test_mistakes_get_one_line_with_the_next_step(hive):
    hive.send("SessionStart", agent="reviewer")
    hive.cli("deny", "--all", "Bash(git push*)")
    for args, said in {
        ("halt", "reviwer"): 'Did you mean "reviewer"? See: hivewire ps',
        ("events", "reviwer"): 'Did you mean "reviewer"',
        ("cost", "reviwer"): 'Did you mean "reviewer"',
        ("hlat",): 'Did you mean "halt"',
        ("pause",): "NAME, --project or --all",
        ("pause", ""): "NAME, --project or --all",
        ("pause", "reviewer", "--all"): "too many",
        ("steer", "reviewer", "two", "words"): "in quotes",
        ("steer", "reviewer", " "): "empty",
        ("unrule", "--all", "Bash(git psh*)"): 'Did you mean "Bash(git push*)"',
        ("unrule", "reviewer", "Bash(git push*)"): "unrule --all",
        ("cost", "--since", "lately"): "7d",
        ("rm",): "--exited",
    }.items():
        assert said in hive.error(*args)


def test_ps_puts_those_who_wait_first(hive):
    hive.send("Stop", agent="ada")
    hive.send("PreToolUse", **bash("npm publish"), cwd=str(hive.project))
    hive.send("Notification", notification_type="permission_prompt")
    hive.send("Status", context_window={"total_input_tokens": 76000, "context_window_size": 200000})
    hive.send("CostSample", usd=1.42)
    rows = [re.split(r"\s{2,}", line) for line in hive.cli("ps").stdout.splitlines()]
    assert rows[0] == ["NAME", "PROJECT", "STATE", "DOING", "CONTEXT", "COST"]
    assert rows[1].pop(2).startswith("waiting ")
    assert rows[1] == ["bob", "shop:main", "Bash: npm publish", "38% 200k", "$1.42"]
    assert rows[2][0] == "ada" and rows[2][-2:] == ["-", "-"]


def test_ps_fits_the_terminal(hive, terminal):
    hive.send("PreToolUse", **bash("echo " + "漢字" * 60))
    terminal.hivewire("ps", width=70)
    assert len(terminal.shows("exit=0").strip().splitlines()) == 3


def test_ps_imports_nothing_heavy(hive):
    command = [sys.executable, "-X", "importtime", "-m", "hivewire", "ps"]
    said = subprocess.run(command, env=hive.env, capture_output=True, text=True).stderr
    imported = {line.split()[-1] for line in said.splitlines()}
    assert "click" in imported
    assert not imported & {"asyncio", "aiohttp", "rich", "msgspec", "importlib.metadata"}


def test_agent_text_cannot_drive_the_terminal(hive, terminal):
    hive.send("PreToolUse", tool_name=HOSTILE, cwd=f"/{HOSTILE}")
    hive.send("CostSample", model=HOSTILE, input=1)
    hive.send(HOSTILE)
    hive.cli("goal", "bob", HOSTILE)
    for args in (["ps"], ["ps", "--json"], ["events"], ["cost", "--by", "model"], ["goal", "bob"]):
        assert hive.cli(*args).stdout.replace("\n", "").isprintable()
    assert hive.error("halt", HOSTILE).strip().isprintable()
    terminal.hivewire("events")
    assert terminal.shows("exit=0").count("[2J") == 4


def test_rules_are_listed_once_and_removed_in_any_case(hive):
    hive.send("SessionStart")
    for rule in ("Edit(.env)", "edit(.ENV)"):
        hive.cli("deny", "bob", rule)
    [listed] = hive.json("rules")
    assert listed == {
        "agent_id": "bob",
        "action": "deny",
        "rule": "Edit(.env)",
        "source": "command",
        "problem": None,
        "project_root": None,
        "who": "bob",
    }
    hive.cli("unrule", "bob", "EDIT(.env)")
    assert hive.json("rules") == []


def test_an_agent_cannot_loosen_a_gate_and_signs_its_steers(hive):
    hive.send("SessionStart")
    hive.send("SessionStart", agent="eve")
    as_eve = {"AGENT_ID": "eve"}
    for args in (["resume", "bob"], ["unrule", "--all", "Edit"], ["rm", "bob"], ["down"]):
        assert "only the operator" in hive.error(*args, env=as_eve)
    hive.cli("resume", "bob", env={"AGENT_ID": "of-another-hive"})
    hive.cli("steer", "bob", "hello", env=as_eve)
    assert "agent eve" in context(hive.send("UserPromptSubmit"))


def test_events_gives_the_last_entries_oldest_first(hive):
    for number in range(1200):
        hive.send(f"E{number}", agent="bob" if number % 2 else "eve")

    def names(*args):
        return [json.loads(line)["event"] for line in hive.cli("events", *args).stdout.splitlines()]

    assert names() == [f"E{number}" for number in range(1100, 1200)]
    assert names("eve", "--limit", "2") == ["E1196", "E1198"]
    assert len(names("--limit", "1100")) == 1100


def test_events_follow_outlasts_a_restart_but_not_a_down(hive):
    hive.send("One")
    follower = hive.start("events", "--follow", stderr=subprocess.PIPE)
    assert json.loads(follower.stdout.readline())["event"] == "One"
    hive.cli("restart")
    hive.send("Two")
    assert json.loads(follower.stdout.readline())["event"] == "Two"
    hive.cli("down")
    assert follower.wait() == 1 and not hive.json("status")["running"]


def test_wait(hive):
    hive.send("UserPromptSubmit")
    assert hive.cli("wait", "bob", "--timeout", "0.1", ok=False).returncode == 124
    hive.cli("wait", "bob", "--for", "working")
    waiter = hive.start("wait", "bob", "--check")
    hive.cli("steer", "bob", "one more thing")
    hive.send("Stop")
    assert hive.cli("wait", "bob", "--timeout", "0.1", ok=False).returncode == 124
    hive.send("UserPromptSubmit")
    hive.send("Stop")
    assert waiter.wait() == 0
    hive.send("UserPromptSubmit")
    hive.send("SessionEnd")
    assert "interrupted" in hive.error("wait", "bob", "--check")
    assert "has exited" in hive.error("wait", "bob", "--for", "idle")


def test_the_shell_completes_agent_names(hive):
    hive.send("SessionStart", agent="bob")
    hive.send("SessionStart", agent="eve")
    assert "_HIVEWIRE_COMPLETE" in hive.cli("completion", "bash").stdout
    for words in ("hivewire steer b", "hivewire wait b"):
        env = {"_HIVEWIRE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": "2"}
        assert hive.cli(env=env).stdout == "plain,bob\n"


@pytest.mark.slow
def test_the_demo_is_live_obeys_and_leaves_nothing_behind(cold_hive, terminal):
    terminal.hivewire("demo", "--no-browser", width=160)
    screen = terminal.shows("[tripped]", 60, beside=["HIVE_HOME=", "/#code="])
    env = {"HIVE_HOME": re.search(r"HIVE_HOME=(\S+)", screen)[1]}
    agents = {a["agent_id"]: a for a in json.loads(cold_hive.cli("ps", "--json", env=env).stdout)}
    assert (agents["ada"]["state"], agents["cleo"]["link"]) == ("waiting", "bridge")
    assert 0.8 < agents["eve"]["usd"] / agents["eve"]["usd_cap"] < 1
    cold_hive.cli("halt", "cleo", env=env)
    assert "halted" in cold_hive.cli("wait", "cleo", env=env).stdout

    def states():
        return [
            task["state"]
            for task in json.loads(
                cold_hive.cli("task", "list", "--json", "--project", project, env=env).stdout
            )
        ]

    project = Path(env["HIVE_HOME"]).with_name("library")
    until(
        lambda: states() == [*["merged"] * 3, "blocked", *["merged"] * 2],
        120,
        lambda: cold_hive.cli("report", "--project", project, env=env).stdout,
    )
    terminal.press("q")
    terminal.shows("exit=0", beside=["5 merged, 1 blocked"])
    assert not list((cold_hive.root / "tmp").iterdir()) and not cold_hive.paths.home.exists()
    until(lambda: not any("python" in process.exe() for process in cold_hive.processes()))
