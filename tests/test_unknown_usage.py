"""An agent that works while no usage arrives costs an unknown amount, and cannot pass a cap."""

import pytest

from tests.support.hive import bash, denial, until
from tests.test_cost import reply_line


@pytest.fixture
def launch(hive):
    """An agent that is taken for Claude Code, and whose transcript the test writes."""
    (cli := hive.root / "cli").write_text("#!/bin/sh\nexec sleep 100")
    cli.chmod(0o755)

    def start(*options):
        hive.start("run", "--name", "bob", "--engine", "claude", *options, cli)
        until(hive.agent)
        (transcript := hive.root / "session.jsonl").write_text('{"a format": "of later days"}\n')
        hive.shim("UserPromptSubmit", {"transcript_path": str(transcript), "session_id": "s"})
        return transcript

    return start


def call(hive, number):
    fields = bash(f"ls {number}") | {"session_id": "s"}
    return denial(hive.shim("PreToolUse", fields)) or (hive.shim("PostToolUse", fields) and None)


def test_a_turn_without_usage_is_unknown_until_its_usage_comes(hive, launch):
    transcript = launch()
    line = reply_line("a", 5)
    hive.shim("Stop", {"session_id": "s"})
    until(lambda: hive.agent()["usage_unknown"])
    assert "[no usage]" in hive.cli("ps").stdout and hive.agent()["usd"] is None
    assert [(row["usd"], row["unpriced"]) for row in hive.json("cost")] == [(None, 1)]
    transcript.write_text(line)
    hive.shim("UserPromptSubmit", {"session_id": "s"})
    until(lambda: not hive.agent()["usage_unknown"])
    assert [(row["requests"], row["unpriced"]) for row in hive.json("cost")] == [(1, 0)]
    assert hive.agent()["unpriced"] == 0


@pytest.mark.parametrize("cap", [("--usd", "1"), ("--tokens", "1M")])
@pytest.mark.slow
def test_under_a_cap_its_third_call_is_refused(hive, launch, cap):
    launch(*cap)
    assert [bool(call(hive, number)) for number in range(3)] == [False, False, True]
    assert "reported no usage" in call(hive, 4)
    hive.cli("budget", "bob", "--off")
    assert not call(hive, 5)


def test_many_calls_of_one_reply_are_no_sign_of_it(hive, launch):
    (transcript := launch("--usd", "1")).write_text(reply_line("a", 5))
    assert not any(transcript.touch() or call(hive, number) for number in range(12))
    hive.shim("Stop", {"session_id": "s"})
    assert not denial(hive.shim("UserPromptSubmit", {"session_id": "s"}))
    assert hive.agent()["unpriced"] == 0


@pytest.mark.parametrize(
    ("engine", "flag"), [("claude", "--no-session-persistence"), ("codex", "--ephemeral")]
)
def test_a_launch_that_would_hide_its_usage_is_refused_under_a_cap(hive, engine, flag):
    run, env = ("run", "--engine", engine, "true", flag), {"OTEL_SERVICE_NAME": "mine"}
    hive.cli(*run, env=env)
    hive.cli("budget", "--project", ".", "--usd", "5")
    assert flag in hive.error(*run, env=env)
    hive.cli(*run)


def test_a_cli_that_it_runs_without_a_log_makes_its_cost_unknown(hive, launch):
    launch("--usd", "1").write_text(reply_line("a", 5))
    for line, is_stopped in (
        ("grep -r --ephemeral codex", False),
        ("codex exec --ephemeral hi", True),
    ):
        hive.shim("PostToolUse", bash(line) | {"session_id": "s"})
        assert hive.agent()["over_budget"] == is_stopped
    hive.cli("budget", "bob", "--more", "1")
    assert not call(hive, 1)
