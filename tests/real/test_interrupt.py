"""`interrupt`, and caps, end a turn on every real CLI."""

from dataclasses import replace
from functools import partial

import pytest

from hivewire.demo.model_server import ModelServer
from hivewire.demo.script import Step
from tests.support import clis
from tests.support.clis import Hold
from tests.support.hive import is_gone, until

ENDLESS = "sh -c 'echo $$ > started; exec sleep 600'"


def running_tool(hive):
    started = hive.project / "started"
    return int(until(lambda: started.exists() and started.read_text(), 60))


@pytest.mark.parametrize("place", ["spawned", "in the user's tmux", "in another terminal"])
def test_it_ends_the_tool_and_the_turn_but_not_the_session(cli, hive, model, terminal, place):
    if place == "spawned":
        cli.spawn(options=("--auto",))
        terminal.attach("bob")
    else:
        terminal.is_known = place == "in the user's tmux"
        cli.open(terminal, options=("--auto",))
    terminal.submit(model.script("main", [cli.shell(ENDLESS), cli.shell("touch next")]))
    tool = running_tool(hive)
    said = hive.cli("interrupt", "bob").stdout
    until(lambda: is_gone(tool), 15)
    if place == "in another terminal" and cli.engine == "codex":
        assert "has not stopped yet" in said or "interrupted" in said
    else:
        assert "bob interrupted" in said, terminal.screen()
    assert hive.reaches("idle")["stop_reason"] == "interrupted" and not cli.wrote("next")
    terminal.submit(model.script("again", [cli.shell("touch again")]))
    until(lambda: cli.wrote("again"), explain=terminal.screen)


def test_it_ends_a_headless_run(cli, hive, model):
    child = cli.start(model.script("main", [cli.shell(ENDLESS), cli.shell("touch next")]))
    tool = running_tool(hive)
    assert "bob interrupted" in hive.cli("interrupt", "bob").stdout
    child.wait(60)
    assert is_gone(tool) and not cli.wrote("next")
    assert hive.reaches("exited")["stop_reason"] == "interrupted"


@pytest.mark.parametrize("kind", [*clis.WITH_TOOLS, clis.Aider])
def test_it_ends_a_turn_that_waits_for_the_model(kind, hive, model, terminal):
    cli, hold = kind(hive, model), Hold()
    cli.spawn(options=("--auto",))
    assert "no turn to end" in hive.cli("interrupt", "bob").stdout
    terminal.attach("bob")
    terminal.submit(model.script("main", [Step("late", before=hold)]))
    hold.reached()
    hive.reaches("working")
    assert "bob interrupted" in hive.cli("interrupt", "bob").stdout, terminal.screen()
    hold.release()
    terminal.press("Space")  # some CLIs put the prompt back for editing
    terminal.submit(model.script("again", [Step("back again")]))
    terminal.shows("back again")


def spending(cli):
    return [replace(cli.shell(f"touch {n}"), input_tokens=10_000) for n in range(40)]


CAPPED = ("--auto", "--tokens", "60000")  # the sixth request crosses it


def test_a_cap_is_overshot_by_no_more_than_the_manual_says(cli, hive, model):
    cli.run(model.script("main", spending(cli)), options=CAPPED, ok=None)
    assert 0 <= len(cli.requests("main")) - 6 <= cli.overshoot
    assert hive.agent()["stop_reason"] == "budget"
    cli.run(model.script("again", []), options=("--auto", "--resume"), ok=None)
    assert not cli.requests("again")


@pytest.mark.parametrize("has_pane", [True, False])
def test_a_capped_codex_that_keeps_asking_in_its_terminal(hive, model, terminal, has_pane):
    codex, terminal.is_known = clis.Codex(hive, model), has_pane
    codex.open(terminal, options=CAPPED)
    terminal.submit(model.script("main", spending(codex)))
    if has_pane:
        assert until(lambda: hive.agent()["stop_reason"]) == "budget"
        assert len(codex.requests("main")) - 6 <= codex.overshoot
        return
    assert "hivewire budget" in until(lambda: hive.agent()["suspended"])
    assert len(codex.requests("main")) - 6 <= 10
    hive.cli("budget", "bob", "--off")
    until(lambda: codex.wrote("39"), 60, terminal.screen)


def test_a_cap_holds_when_the_model_only_reads(cli, hive, model):
    """On some CLIs only a shell command can end the turn."""
    steps = []
    for number in range(40):
        (path := hive.project / f"{number}.txt").write_text("x")
        steps.append(replace(cli.read(str(path)), input_tokens=10_000))
    cli.run(model.script("main", steps), options=CAPPED, ok=None)
    assert 0 <= len(cli.requests("main")) - 6 <= cli.overshoot
    assert hive.agent()["stop_reason"] == "budget"


def test_a_cap_holds_after_qwen_has_switched_to_a_model_at_another_url(qwen, hive, model, terminal):
    with ModelServer() as other:
        other.takes_a_step = model.takes_a_step
        entries = [
            {"id": name, "envKey": "OPENAI_API_KEY", "baseUrl": f"{server.url}/v1"}
            for name, server in (("gpt-4o", model), ("gpt-4.1", other))
        ]
        qwen.add_json(".qwen/settings.json", {"modelProviders": {"openai": entries}})
        qwen.open(terminal, options=CAPPED)
        terminal.draft("/model gpt-4.1 ")  # the space closes its list of completions
        terminal.insist(
            partial(terminal.press, "Enter"), lambda: "main) · gpt-4.1" in terminal.screen()
        )
        terminal.submit(other.script("main", spending(qwen)))
        assert until(lambda: hive.agent()["stop_reason"], 60, terminal.screen) == "budget"
        assert sum(each.script == "main" for each in other.exchanges) == 6 + qwen.overshoot
        hive.cli("budget", "bob", "--off")
        hive.cli("steer", "bob", "use the v2 endpoint")
        terminal.submit(other.script("again", [Step("finished")]))
        assert until(lambda: hive.agent()["stop_reason"] == "done")
        assert any("use the v2 endpoint" in str(each.body) for each in other.exchanges)


def test_claudes_background_subagent_does_not_start_it_again(claude, hive, model, terminal):
    inner = model.script("inner", [claude.shell(ENDLESS), claude.shell("touch inner")])
    steps = [claude.subagent(inner, True), Step("launched"), claude.shell("touch outer")]
    claude.spawn(model.script("main", steps), options=("--auto",))
    tool = running_tool(hive)
    hive.shows("launched")
    assert "bob interrupted" in hive.cli("interrupt", "bob").stdout
    hive.shows("interrupted this turn")
    assert is_gone(tool) and hive.reaches("idle")["stop_reason"] == "interrupted"
    assert not claude.wrote("inner") and not claude.wrote("outer")
    hive.cli("steer", "bob", "go on")
    until(lambda: claude.wrote("outer"))


def test_codex_reads_a_steer_at_once_after_an_interrupt(hive, model):
    codex = clis.Codex(hive, model)
    codex.spawn(model.script("main", [codex.shell(ENDLESS)]), options=("--auto",))
    running_tool(hive)
    hive.cli("interrupt", "bob")
    hive.cli("steer", "bob", "use the v2 endpoint")
    until(lambda: "use the v2 endpoint" in codex.requests("main")[-1])
    ways = until(lambda: [e["summary"] for e in hive.events() if e["event"] == "wake-up"])
    assert ways == ["typed"]
