"""The real Claude Code, headless. Every check is of an effect."""

import json
import shlex
from dataclasses import replace

import pytest

from hivewire.demo.model_server import ModelServer
from hivewire.demo.script import Step, call
from tests.support.clis import DUMMY_KEY, Hold
from tests.support.hive import HIVEWIRE

DENYING = ("--auto", "--deny", "Bash(touch denied*)")


def test_a_denied_command_never_runs_even_with_permissions_bypassed(claude, model):
    steps = [claude.shell("cd . && touch denied"), claude.shell("touch allowed")]
    claude.run(model.script("main", steps), options=DENYING)
    assert claude.wrote("allowed") and not claude.wrote("denied")
    assert "Bash(touch denied*)" in claude.requests("main")[1]


def test_a_denied_command_never_runs_inside_a_subagent(claude, model):
    inner = model.script("inner", [claude.shell("touch denied"), claude.shell("touch allowed")])
    claude.run(model.script("main", [claude.subagent(inner)]), options=DENYING)
    assert claude.wrote("allowed") and not claude.wrote("denied")
    assert [agent["agent_id"] for agent in claude.hive.op("ps")] == ["bob"]


def test_a_two_megabyte_write_is_judged_by_its_path(claude, hive, model):
    content = "a line of a large file\n" * 95_000
    paths = [str(hive.project / name) for name in (".env", "large.txt")]
    steps = [call("Write", file_path=path, content=content) for path in paths]
    claude.run(model.script("main", steps), options=("--auto", "--deny", "Edit(.env)"))
    assert not claude.wrote(".env")
    assert (hive.project / "large.txt").read_text() == content
    assert "hook-frame-rejected" not in [entry["event"] for entry in hive.events()]


@pytest.mark.parametrize("during", ["a tool call", "a failing call", "the last reply"])
def test_a_steer_given_mid_turn_reaches_the_model_once(claude, hive, model, during):
    hold = Hold()
    first = {
        "a tool call": claude.shell("true"),
        "a failing call": claude.shell("exit 3"),
        "the last reply": Step("all done"),
    }[during]
    cli = claude.start(model.script("main", [replace(first, before=hold), claude.shell("true")]))
    hold.reached()
    assert "working" in hive.cli("steer", "bob", "use the v2 endpoint").stdout
    hold.release()
    assert cli.wait() == 0
    assert [body.count("use the v2 endpoint") for body in claude.requests("main")] == [0, 1, 1]


def test_the_goal_and_the_roster_reach_the_model(claude, hive, model):
    hive.send("SessionStart", agent="worker-7")
    claude.run(model.script("main", []), options=("--goal", "keep the tests green", "--god"))
    assert "keep the tests green" in claude.requests("main")[0]
    assert "worker-7" in claude.requests("main")[0]


def test_after_halt_no_tool_runs_and_resume_continues_the_conversation(claude, hive, model):
    hold = Hold()
    siblings = claude.shell("touch second").calls + claude.shell("touch third").calls
    steps = [
        claude.shell("touch first"),
        Step(calls=siblings, before=hold),
        claude.shell("touch 4"),
    ]
    cli = claude.start(model.script("main", steps))
    hold.reached()
    hive.cli("halt", "bob")
    hold.release()
    cli.wait()
    assert [claude.wrote(name) for name in ("first", "second", "third", "4")] == [1, 0, 0, 0]
    halted = hive.agent()
    assert halted["stop_reason"] == "halted"

    again = model.script("again", [claude.shell("touch resumed")])
    assert "halted" in claude.run(again, options=("--auto", "--resume")).stderr
    assert not claude.requests("again")

    hive.cli("resume", "bob")
    command = claude.command("-p", again, options=("--auto", "--resume"))
    hive.cli(*command, env=claude.env, cwd=hive.root)
    assert claude.wrote("resumed")
    assert "touch first" in claude.requests("again")[0]
    assert hive.agent()["session_id"] == halted["session_id"]
    claude.ledger_is_exact()


def test_a_halt_inside_a_subagent_stops_its_parent_too(claude, hive, model):
    hold = Hold()
    inner = model.script("inner", [replace(claude.shell("touch inner"), before=hold)])
    cli = claude.start(model.script("main", [claude.subagent(inner), claude.shell("touch outer")]))
    hold.reached()
    hive.cli("halt", "bob")
    hold.release()
    cli.wait()
    assert not claude.wrote("inner") and not claude.wrote("outer")
    assert len(claude.requests("main")) == 1


def test_a_paused_agent_that_keeps_trying_has_its_turn_ended(claude, hive, model):
    hive.cli("pause", "--all")
    said = claude.run(model.script("main", [claude.shell(f"touch {n}") for n in range(9)])).stderr
    assert "paused" in said
    assert not any(claude.wrote(str(n)) for n in range(9))
    assert len(claude.requests("main")) == 4


@pytest.mark.parametrize("request_ids", [True, False])
def test_the_ledger_equals_what_the_server_reported(claude, hive, model, request_ids):
    model.sends_request_ids = request_ids
    inner = model.script("inner", [claude.shell("true")])
    steps = [replace(claude.shell("true"), text="two blocks"), claude.subagent(inner)]
    result = json.loads(claude.run(model.script("main", steps), "--output-format", "json").stdout)
    assert claude.counted() == claude.served()
    agent, last = hive.agent(), model.exchanges[-1].tokens
    assert agent["usd"] == pytest.approx(result["total_cost_usd"])
    assert agent["context"]["used"] == last.input + last.cache_read + last.cache_creation
    assert (agent["state"], agent["stop_reason"], agent["subscription"]) == (
        "exited",
        "done",
        False,
    )
    assert not hive.files_containing(DUMMY_KEY)


def test_a_users_own_telemetry_export_is_kept(claude, model):
    with ModelServer() as collector:
        theirs = {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_LOGS_EXPORTER": "otlp",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        }
        claude.write_json(".claude/settings.json", {"env": theirs})
        inner = model.script("inner", [claude.shell("true")])
        claude.run(model.script("main", [claude.subagent(inner)]))
    assert "api_request" in json.dumps([each.body for each in collector.exchanges])
    assert claude.counted() == claude.served()


def test_a_fork_does_not_count_its_parents_history_again(claude, hive, model):
    claude.run(model.script("main", [claude.shell("true")]))
    fork = ["--resume", hive.agent()["session_id"], "--fork-session", "-p", "hello"]
    hive.cli("run", "--name", "fork", claude.program, *fork, env=claude.env)
    assert claude.counted() == claude.served()
    assert hive.json("cost", "fork")[0]["requests"] == 1


def test_a_killed_daemon_is_brought_back_by_the_next_hook(claude, hive, model):
    hold = Hold()
    steps = [claude.shell("touch one"), replace(claude.shell("touch denied"), before=hold)]
    cli = claude.start(model.script("main", [*steps, claude.shell("touch two")]), options=DENYING)
    hold.reached()
    acknowledged = hive.events()
    hive.kill_daemon()
    hold.release()
    cli.wait()
    assert claude.wrote("two") and not claude.wrote("denied")
    assert hive.events()[: len(acknowledged)] == acknowledged
    assert claude.counted() == claude.served()


def test_transcripts_fill_in_what_was_missed_while_the_daemon_was_down(claude, hive, model):
    hold = Hold()
    steps = [claude.shell("true"), replace(claude.shell("touch denied"), before=hold)]
    cli = claude.start(model.script("main", steps), options=DENYING)
    hold.reached()
    assert "bob" in hive.error("down")
    hive.cli("down", "--force")
    hold.release()
    cli.wait()
    assert claude.wrote("denied") and not hive.json("status")["running"]
    hive.cli("up")
    assert claude.counted() == claude.served()


@pytest.mark.parametrize("with_settings_flag", [False, True])
def test_the_users_hooks_and_settings_stand(claude, hive, model, with_settings_flag):
    def logging(word):
        handler = {"type": "command", "command": f"echo {word} >> {hive.root}/fired"}
        return {"hooks": {"PreToolUse": [{"hooks": [handler]}]}}

    files = [
        claude.write_json(".claude/settings.json", logging("user")),
        claude.write_json("shop/.claude/settings.json", logging("project")),
    ]
    before = [file.read_bytes() for file in files], set(hive.project.rglob("*"))
    flag = ["--settings", json.dumps(logging("flag"))] * with_settings_flag
    claude.run(model.script("main", [claude.shell("touch denied")]), *flag, options=DENYING)
    fired = sorted((hive.root / "fired").read_text().split())
    assert fired == ["flag"] * with_settings_flag + ["project", "user"]
    assert [entry["event"] for entry in hive.events("bob")].count("PreToolUse") == 1
    assert ([file.read_bytes() for file in files], set(hive.project.rglob("*"))) == before
    assert claude.counted() == claude.served()


def test_hooks_run_with_an_empty_path(claude, hive, model):
    claude.env["PATH"] = ""
    write = call("Write", file_path=str(hive.project / "denied"), content="x")
    claude.run(model.script("main", [write]), options=("--auto", "--deny", "Edit"))
    assert "operator's rule Edit" in claude.requests("main")[1]


def test_a_nested_cli_leaves_its_parent_alone(claude, hive, model):
    """It is given the parent's own settings, so that its hooks do fire under the parent's name."""
    hold = Hold()
    inner = model.script("inner", [replace(claude.shell("touch denied"), before=hold)])
    settings = hive.paths.agent("bob") / "settings.json"
    words = [claude.program, "--settings", settings, "--dangerously-skip-permissions", "-p", inner]
    nested = f"ANTHROPIC_AUTH_TOKEN=x {shlex.join(map(str, words))}"
    after = Hold()
    steps = [claude.shell(nested), Step("done", before=after)]
    cli = claude.start(model.script("main", steps), options=DENYING)
    hold.reached()
    session = next(iter(model.exchanges)).headers["X-Claude-Code-Session-Id"]
    hive.cli("steer", "bob", "for the parent")
    hold.release()
    after.reached()
    assert (hive.agent()["state"], hive.agent()["session_id"]) == ("working", session)
    after.release()
    cli.wait()
    assert not claude.wrote("denied")
    assert "for the parent" not in "".join(claude.requests("inner"))
    assert "for the parent" in claude.requests("main")[1]


def test_run_inside_an_agent_makes_a_new_agent_with_its_rules(claude, hive, model):
    inner = model.script("inner", [claude.shell("touch denied")])
    nested = f"ANTHROPIC_AUTH_TOKEN=x {HIVEWIRE} run --name kid --auto {claude.program} -p {inner}"
    claude.run(model.script("main", [claude.shell(nested)]), options=DENYING)
    assert not claude.wrote("denied")
    assert {row["key"]: row["requests"] for row in hive.json("cost")} == {"bob": 2, "kid": 2}
    assert claude.counted() == claude.served()


def test_an_api_error_is_the_stop_reason(claude, hive, model):
    claude.run(model.script("main", [Step(status=400)]), ok=False)
    assert hive.agent()["stop_reason"] == "error"
    assert "error" in hive.error("wait", "bob", "--check")


def test_dollars_under_a_subscription_are_labelled(claude, hive, model):
    claude.env["CLAUDE_CODE_OAUTH_TOKEN"] = claude.env.pop("ANTHROPIC_AUTH_TOKEN")
    claude.run(model.script("main", []))
    assert "API-equivalent" in hive.cli("cost").stderr
