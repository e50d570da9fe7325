"""The breaker, quota and approvals, on the real Claude Code (hooks) and Qwen Code (bridge)."""

import time

import pytest

from hivewire.demo.script import Step
from tests.support.hive import until


@pytest.fixture(params=["claude", "qwen"])
def cli(request):
    return request.getfixturevalue(request.param)


def test_a_looping_agent_is_warned_and_then_stopped(cli, hive, model):
    cycle = [cli.shell("echo x >> rounds; echo took 0.$RANDOM s"), cli.shell("ls missing")]
    cli.run(model.script("main", cycle * 20))
    assert len((hive.project / "rounds").read_text().split()) < 20
    warned = ["in a loop" in body for body in cli.requests("main")]
    assert not warned[7] and warned[-1]
    assert (hive.agent()["breaker"], hive.agent()["stop_reason"]) == ("tripped", "breaker")


def test_a_held_call_runs_only_after_approve(cli, hive, model):
    hive.cli("ask", "--all", "Bash(touch *)")
    names = ("approved", "rejected", "crashed")
    child = cli.start(model.script("main", [cli.shell(f"touch {name}") for name in names]))
    [hold] = hive.held()
    # Far past the shim's own patience, and several of the bridge's keep-alives.
    until(lambda: time.time() - hold["since"] > 30 or cli.wrote("approved"))
    assert not cli.wrote("approved") and hive.agent()["state"] == "waiting"
    hive.cli("approve", hold["id"])
    until(lambda: cli.wrote("approved"))
    hive.cli("reject", hive.held()[0]["id"], "not that one")
    assert hive.held()[0]["tool_input"]["command"] == "touch crashed"
    hive.kill_daemon()
    assert child.wait() == 0
    assert not cli.wrote("rejected") and not cli.wrote("crashed")
    assert "not that one" in cli.requests("main")[2]


def test_esc_clears_a_hold(cli, hive, model, terminal):
    hive.cli("ask", "--all", "Bash")
    cli.open(terminal, options=("--auto",))
    terminal.submit(model.script("main", [cli.shell("touch held")]))
    hive.held()
    terminal.press("Escape")
    until(lambda: not hive.op("approvals"), 15)
    assert hive.reaches("idle", seconds=15)["stop_reason"] == "interrupted"
    assert not cli.wrote("held")


def test_claudes_own_prompt_is_answered_from_the_queue_or_in_its_dialog(
    claude, hive, model, terminal
):
    def prompt_for(name):
        terminal.shows(f"touch {name}")
        terminal.shows("1. Yes")
        return until(lambda: [h for h in hive.op("approvals") if name in str(h["summary"])])[0][
            "id"
        ]

    claude.open(terminal, "--permission-mode", "manual")
    steps = [claude.shell(f"touch {name}") for name in ("queue", "refused", "dialog")]
    terminal.submit(model.script("main", steps))
    hive.cli("approve", prompt_for("queue"))
    hive.cli("reject", prompt_for("refused"), "not that one")
    prompt_for("dialog")
    terminal.answer("1. Yes")
    hive.reaches("idle")
    assert claude.wrote("queue") and not claude.wrote("refused") and hive.op("approvals") == []
    assert "not that one" in claude.requests("main")[2]


def test_claudes_plan_quota_is_read_and_kept_to(claude, hive, model, terminal):
    claude.env["CLAUDE_CODE_OAUTH_TOKEN"] = claude.env.pop("ANTHROPIC_AUTH_TOKEN")
    resets = int(time.time()) + 3600
    plan = {"status": "allowed", "5h-utilization": 0.9, "5h-reset": resets}
    plan |= {"7d-utilization": 0.25, "7d-reset": resets + 86400}
    model.extra_headers = {f"anthropic-ratelimit-unified-{k}": str(v) for k, v in plan.items()}
    hive.cli("budget", "--quota", "85")
    claude.open(terminal)
    terminal.submit(model.script("main", [Step("hello")]))
    [read] = until(lambda: hive.op("quota"))
    assert read["five_hour"] == {"used_percentage": 90, "resets_at": resets}
    assert read["seven_day"]["used_percentage"] == 25
    terminal.submit(model.script("again", []))
    terminal.shows("five-hour quota")
    assert not claude.requests("again")
