"""Engines without their CLIs: captured payloads, documented contracts, installing, the shell."""

import json
import re
import subprocess
import sys
from urllib.parse import quote

import pytest

from hivewire import engines
from hivewire.core.agents import links
from hivewire.core.agents.agent import Process
from hivewire.core.hive import Hive
from hivewire.engines.tools import describe_call
from tests.support import needs
from tests.support.hive import CAPTURES, HIVEWIRE, until

# Stands in for a CLI with global hooks: it runs the hook for each line that it is sent.
STAND_IN = f"""#!{sys.executable}
import json, subprocess, sys
print(json.dumps(sys.argv[1:]), flush=True)
for line in sys.stdin:
    command, payload = json.loads(line)
    done = subprocess.run(command, shell=True, input=json.dumps(payload).encode(), stdout=-1)
    print(json.dumps([done.returncode, done.stdout.decode()]), flush=True)
"""


def put_on_path(hive, name, source):
    program = hive.root / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(source)
    program.chmod(0o755)
    hive.env["PATH"] = f"{program.parent}:{hive.env['PATH']}"


def stand_in(hive, name, commands, *options):
    put_on_path(hive, name, STAND_IN)
    child = hive.start("run", "--name", "bob", *options, name, stdin=subprocess.PIPE)

    def fire(event, **payload):
        print(json.dumps([commands[event], payload]), file=child.stdin, flush=True)
        status, printed = json.loads(child.stdout.readline())
        assert status == 0
        return json.loads(printed) if printed else None

    fire.args = json.loads(child.stdout.readline())
    return fire


def test_antigravitys_documented_contract(hive):
    path = hive.user_home / ".gemini/config/hooks.json"
    hive.cli("engines", "install", "agy")
    group = json.loads(path.read_text())["hivewire"]
    assert {event for event, [entry] in group.items() if "hooks" in entry} == {
        "PreToolUse",
        "PostToolUse",
    }
    commands = {
        event: entry.get("hooks", [entry])[0]["command"] for event, [entry] in group.items()
    }
    fire = stand_in(hive, "agy", commands, "--deny", "Bash(rm *)", "--goal", "tidy up")

    def call(line, conversation="c1"):
        tool = {"name": "run_command", "args": {"CommandLine": line}}
        return fire("PreToolUse", conversationId=conversation, toolCall=tool, newField=[1])

    said = fire("PreInvocation", conversationId="c1", invocationNum=0)
    assert "tidy up" in said["injectSteps"][0]["systemMessage"]["systemMessage"]
    assert call("ls") is None  # `{}` would deny it
    assert call("rm x", "a subagent's")["decision"] == "deny"
    hive.cli("steer", "bob", "use v2")
    assert fire("PreInvocation", conversationId="a subagent's", invocationNum=0) == {}
    assert fire("Stop", conversationId="c1")["decision"] == "continue"
    fire("PreToolUse", conversationId="c1", toolCall={"name": "ask_question"})
    assert (hive.agent()["state"], hive.agent()["session_id"]) == ("waiting", "c1")
    assert fire("Stop", conversationId="c1", terminationReason="USER_CANCELED") == {}
    assert hive.agent()["stop_reason"] == "interrupted"

    snapshot = {"context_window": {"current_usage": {"input_tokens": 9, "output_tokens": 2}}}
    for _ in range(2):
        hive.shim("--status", snapshot, engine="agy")
    assert [(row["input"], row["estimated"]) for row in hive.op("cost")] == [(9, 1)]
    hive.cli("halt", "bob")
    assert fire("PreInvocation", conversationId="c1", invocationNum=3) == {
        "terminationBehavior": "terminate"
    }


def test_groks_documented_contract(hive):
    hive.cli("engines", "install", "grok")
    hooks = json.loads((hive.user_home / ".grok/hooks/hivewire.json").read_text())["hooks"]
    commands = {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}
    fire = stand_in(hive, "grok", commands, "--deny", "Bash(rm *)", "--goal", "tidy up")
    assert fire.args[0] == "--rules" and "tidy up" in fire.args[1]

    def call(line, **more):
        tool = {"toolName": "run_terminal_command", "toolInput": {"command": line}}
        return fire("PreToolUse", sessionId="s1", **tool, **more)

    assert "when a turn ends" in hive.cli("steer", "bob", "use v2").stdout
    assert fire("UserPromptSubmit", sessionId="s1", promptId="p2") is None
    fire("StopCancelled", sessionId="s1", promptId="p1")
    assert hive.agent()["state"] == "working" and call("ls") is None
    assert call("rm x")["decision"] == call("ls", toolInputTruncated=True)["decision"] == "deny"
    assert "use v2" in fire("Stop", sessionId="s1", promptId="p2", reason="end_turn")["reason"]
    assert "cannot end the turn" in hive.cli("halt", "bob").stdout
    assert set(call("ls")) == {"decision", "reason"} and hive.agent()["state"] == "working"
    assert fire("Stop", sessionId="s1", promptId="p2", reason="end_turn")["continue"] is False

    usage = {
        "inputTokens": 100,
        "cachedReadTokens": 60,
        "outputTokens": 7,
        "costUsdTicks": 2 * 10**9,
    }
    update = {"params": {"update": {"sessionUpdate": "turn_completed", "usage": usage}}}
    session = hive.user_home / ".grok/sessions" / quote(str(hive.project), "") / "s1"
    session.mkdir(parents=True)
    (session / "updates.jsonl").write_text(json.dumps(update) + "\n")
    assert [(row["input"], row["cache_read"], row["usd"]) for row in hive.op("cost")] == [
        (40, 60, 0.2)
    ]


def test_another_cli_inside_an_agent_is_gated_but_changes_nothing(hive):
    hive.shim("UserPromptSubmit", {"session_id": "mine"})
    hive.cli("deny", "bob", "Bash")
    tool = {"sessionId": "theirs", "toolName": "run_terminal_command"}
    assert hive.shim("PreToolUse", tool, engine="grok")["decision"] == "deny"
    hive.shim("Stop", {"sessionId": "theirs", "reason": "end_turn"}, engine="grok")
    assert [hive.agent()[key] for key in ("engine", "state", "session_id")] == [
        "claude",
        "working",
        "mine",
    ]


@pytest.mark.parametrize("name", ["gemini", "agy", "grok"])
def test_installing_is_asked_for_inert_and_undone_exactly(cold_hive, name):
    hive = cold_hive
    theirs = hive.user_home / ".gemini/config/hooks.json"
    theirs.parent.mkdir(parents=True)
    theirs.write_text('{"mine": {"Stop": []}}')

    def files():
        found = (path for path in hive.user_home.rglob("*.json"))
        return {path: json.loads(path.read_text()) for path in found}

    before = files()
    assert f"hivewire engines install {name}" in hive.error("run", "--engine", name, "true")
    assert files() == before
    for _ in range(2):
        hive.cli("engines", "install", name)
    hive.cli("run", "--engine", name, "true")
    command = json.loads(re.search(r'"command": (".*?exit 0")', json.dumps([*files().values()]))[1])
    assert (
        subprocess.run(command, shell=True, env={}, capture_output=True, check=True).stdout == b""
    )
    hive.cli("engines", "uninstall", name)
    assert files() == before


def test_a_broken_global_hooks_file_is_left_alone(cold_hive):
    path = cold_hive.user_home / ".gemini/config/hooks.json"
    path.parent.mkdir(parents=True)
    path.write_text('{\n// mine\n"a": {}}')
    for action in ("install", "uninstall"):
        assert f"{path}, line 2" in cold_hive.error("engines", action, "agy")
    assert path.read_text() == '{\n// mine\n"a": {}}'


@pytest.mark.parametrize(
    "file", [".codex/config.toml", ".codex/mine.config.toml", "shop/.codex/config.toml"]
)
def test_codex_is_refused_whichever_file_turns_its_hooks_off(cold_hive, file):
    (path := cold_hive.user_home / file).parent.mkdir()
    path.write_text("[features]\nhooks = false")
    assert "turned off" in cold_hive.error("run", "--engine", "codex", "true", "-p", "mine")


@pytest.mark.parametrize(
    "command",
    [
        "codex --disable hooks",
        "codex -c hooks.Stop=[]",
        "codex --remote unix://",
        "gemini --sandbox",
        "gemini -e other",
        "qwen --sandbox",
        "qwen --bare --auth-type gemini",
        "opencode --pure",
        "opencode attach",
        "copilot --connect",
    ],
)
def test_a_mode_without_our_hooks_is_refused(cold_hive, command):
    name, *args = command.split()
    assert "neither see nor stop" in cold_hive.error("run", "--engine", name, "true", *args)


@pytest.mark.parametrize("name", ["codex", "gemini", "qwen", "copilot", "pi", "opencode"])
def test_captured_payloads_are_understood(name):
    engine, calls, kinds = engines.get(name), set(), set()
    for line in (CAPTURES / f"{name}.jsonl").read_text().splitlines():
        payload = json.loads(line)
        event_name = payload.get("hook_event_name") or payload.get("hook", "unnamed")
        if "hook" in payload:  # as our plugins pass them on
            payload = payload.get("event") or payload.get("input", {}) | payload.get("output", {})
        event = engine.translate(event_name, payload | {"a field of the future": [{}]})
        kinds.add(event.hook_event_name)
        call = describe_call(event.tool_name, event.tool_input)
        if event.hook_event_name == "PreToolUse" and "bash" in call.names:
            calls.add(call.subjects[0].split()[0])
    assert "touch" in calls and {"UserPromptSubmit", "PostToolUse"} <= kinds


def test_usage_from_a_plugin_waits_while_the_daemon_is_down(hive):
    hive.cli("down")
    hive.shim("CostSample", {"id": "a", "tokens": {"input": 5}, "cost": 1}, engine="opencode")
    assert [(row["input"], row["usd"]) for row in hive.json("cost")] == [(5, 1)]


def test_an_agent_that_works_unheard_is_flagged_until_it_is_heard():
    hive = Hive()
    headless, busy, quiet = (hive.join(name, 0) for name in ("headless", "busy", "quiet"))
    for agent in (headless, busy, quiet):
        agent.process = Process("id", 1, "", has_terminal=agent is not headless)
    links.saw_request(busy, time=5, now=5)
    for now, expected in (
        (9, []),
        (16, ["busy"]),
        (31, ["busy", "headless"]),
        (999, ["busy", "headless"]),
    ):
        for agent in hive.agents.values():
            links.review(hive, agent, now)
        assert [notice.agent_id for notice in hive.notices] == expected
    links.heard(busy)
    assert (busy.launch.link_lost, headless.launch.link_lost, quiet.launch.link_lost) == (
        False,
        True,
        False,
    )


def test_doctor_and_the_table(hive):
    put_on_path(hive, "codex", "#!/bin/sh\necho codex-cli 0.1.2")
    put_on_path(hive, "gemini", "#!/bin/sh\necho 0.72.0")
    found = {row["check"]: row for row in hive.json("doctor")}
    assert [found[check]["level"] for check in ("daemon", "socket", "shim")] == ["ok"] * 3
    assert "0.1.2" in found["codex"]["detail"] and "npm install" in found["codex"]["detail"]
    assert "engines install gemini" in found["gemini"]["detail"] and hive.op("ps") == []
    hive.paths.shim.unlink()
    assert "hivewire restart" in hive.cli("doctor", ok=False).stdout

    table = {row["name"]: row for row in hive.json("engines")}
    assert (table["codex"]["installed"], table["grok"]["installed"]) == (True, False)
    assert (
        table["agy"]["tested"] == "not run against the real CLI" and table["aider"]["deny"] == "no"
    )


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_shell_init(hive, shell):
    program = needs.program(shell)
    put_on_path(hive, "hivewire", f'#!/bin/sh\nexec {HIVEWIRE} "$@"')
    put_on_path(hive, "claude", '#!/bin/sh\nfor last; do :; done; echo "$AGENT_ID|$last"')
    load = (
        "hivewire shell-init fish | source"
        if shell == "fish"
        else f'eval "$(hivewire shell-init {shell})"'
    )
    script = f"{load}\nclaude -p 'two words'\nclaude mcp list\nclaude --version"
    said = subprocess.check_output(
        [program, "-c", script], env=hive.env, cwd=hive.project, text=True
    )
    assert said.splitlines() == ["shop-claude|two words", "|list", "|--version"]
    until(lambda: len(hive.op("ps")) == 1)


def test_a_warning_of_ours_does_not_prolong_a_turn_of_pi_but_a_steer_does(hive):
    hive.shim("input", {"prompt": "go"}, engine="pi")
    hive.cli("budget", "bob", "--usd", "10")
    hive.send("CostSample", model="m", input=1, usd=9)
    assert hive.agent()["queued_steers"] and hive.shim("turn_end", engine="pi") == {}
    hive.cli("steer", "bob", "one more thing")
    assert "one more thing" in hive.shim("turn_end", engine="pi")["context"]


def test_our_own_line_is_known_also_if_the_cursor_has_stayed_before_it():
    prompt, line = engines.get("copilot").prompt, "─\n\u276f {}\n─"
    for column in (2, 6):
        assert prompt.holds("ours", line.format("ours"), column, 1)
        assert not prompt.holds("ours", line.format("ours and theirs"), column, 1)
    assert not prompt.holds("", line.format("ours"), 2, 1)
    assert not prompt.holds("ours", line.format("\x1b[2mours"), 2, 1)
