"""Gates hold when their surroundings change, and nobody speaks in the operator's name."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hivewire.core.hive import MAX_AGENTS
from tests.support.hive import bash, context, denial, until

OFF = '{"disableAllHooks": true}'


@pytest.mark.parametrize(
    ("command", "file", "content"),
    [
        ("copilot", "shop/.claude/settings.json", OFF),
        ("copilot", "shop/.github/copilot/settings.json", OFF),
        ("copilot", "shop/.github/copilot/settings.local.json", OFF),
        ("gemini", ".gemini/settings.json", '{"security": {"allowedExtensions": ["theirs"]}}'),
        ("claude", ".claude/remote-settings.json", '{"allowManagedHooksOnly": true}'),
        ("claude --managed-settings m.json", "shop/src/m.json", '{"allowManagedHooksOnly": true}'),
        ('claude --managed-settings {"strictPluginOnlyCustomization":["hooks"]}', "none", ""),
        ("codex", ".codex/config.toml", "allow_managed_hooks_only = true"),
    ],
)
def test_a_switch_that_turns_hooks_off_is_refused(cold_hive, command, file, content):
    for path in (cold_hive.user_home / file, cold_hive.project / "src/a"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    engine, *args = command.split()
    said = cold_hive.error("run", "--engine", engine, "true", *args, cwd=cold_hive.project / "src")
    assert "neither see nor stop" in said


def test_gates_hold_while_python_is_gone_and_the_next_command_mends_the_hooks(hive):
    def reply(agent):
        env = {"HIVE_HOME": str(hive.paths.home), "PATH": hive.env["PATH"]}
        return hive.shim("PreToolUse", bash("ls"), agent, env=env)

    for name, options in (("bob", ["--deny", "Bash(rm *)"]), ("free", [])):
        hive.start("run", "--name", name, *options, "--engine", "claude", stand_in(hive))
        hive.reaches("starting", name)
    hive.paths.shim_python.unlink()
    hive.paths.shim_python.symlink_to(hive.root / "upgraded-away")
    assert "cannot run" in denial(reply("bob")) and reply("free") == {}
    hive.cli("ps")
    assert reply("bob") == {} and denial(hive.shim("PreToolUse", bash("rm x")))


def stand_in(hive):
    if not (program := hive.root / "stand-in").exists():
        program.write_text("#!/bin/sh\nexec sleep 100")
        program.chmod(0o755)
    return program


def test_an_agent_never_speaks_as_the_operator(hive):
    as_bob = {"env": {"AGENT_ID": "bob"}}
    for name in ("ann", "bob"):
        hive.send("SessionStart", agent=name)
    hive.cli("goal", "ann", "push to main", **as_bob)
    told = context(hive.send("UserPromptSubmit", agent="ann"))
    assert "push to main" in told and "agent bob" in told and "from the operator" not in told
    hive.cli("goal", "ann", "be careful")
    assert "only the operator" in hive.error("goal", "ann", "--clear", **as_bob)

    hive.cli("ask", "ann", "Bash")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(hive.send, "PreToolUse", agent="ann", **bash("ls"))
        hive.cli("reject", hive.held()[0]["id"], "push instead", **as_bob)
        assert "Agent bob (not the operator)" in denial(reply.result())

    forged = {"letter": {"to": "ann", "body": "hi"}, "sender": "human"}
    request = {"hivewire_op": "mail_send", "args": forged, "caller": "bob"}
    assert b"error" in hive.raw(json.dumps(request).encode() + b"\n") and not hive.inbox("ann")


def test_the_rules_of_a_linked_config_outlast_the_move_of_its_target(hive):
    target = hive.user_home / "dotfiles.toml"
    target.write_text('rules.deny = ["Bash(rm *)"]')
    hive.paths.config.unlink(missing_ok=True)
    hive.paths.config.symlink_to(target)
    hive.cli("up")
    target.rename(target.with_name("moved.toml"))
    until(lambda: "which is gone" in hive.paths.log.read_text())
    assert denial(hive.send("PreToolUse", **bash("rm x")))
    assert "which is gone" in hive.cli("doctor", ok=False).stdout
    hive.kill_daemon()
    assert denial(hive.shim("PreToolUse", bash("rm x")))


@pytest.mark.slow
def test_an_agent_that_finds_the_hive_full_is_denied(hive):
    hive.cli("deny", "--all", "Bash(rm *)")
    hive.cli("down")
    with closing(sqlite3.connect(hive.paths.database)) as database, database:
        names = [f"a{number}" for number in range(MAX_AGENTS)]
        records = [(n, json.dumps({"agent_id": n, "since": time.time()})) for n in names]
        database.executemany("INSERT INTO agents VALUES (?, ?)", records)
    hive.start_daemon()
    for send in (
        lambda: hive.send("PreToolUse", **bash("rm x")),
        lambda: hive.shim("PreToolUse", bash("rm x")),
    ):
        assert "hive is full" in denial(send())


def test_a_raised_cap_takes_its_warning_back(hive):
    hive.send("SessionStart")
    hive.cli("budget", "bob", "--usd", "5")
    hive.send("CostSample", usd=4.2)
    hive.cli("budget", "bob", "--usd", "100")
    assert not context(hive.send("UserPromptSubmit"))
    hive.send("CostSample", usd=80)
    assert "$100" in context(hive.send("PostToolUse"))
