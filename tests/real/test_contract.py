"""One contract for every engine, each run as its real CLI."""

import os
import time
from dataclasses import replace
from unittest.mock import patch

import msgspec
import pytest

from hivewire import engines
from hivewire.demo.script import Step
from hivewire.launch.subcommands import starts_no_agent
from tests.support import clis
from tests.support.clis import DUMMY_KEY, Hold
from tests.support.hive import until

DENYING = ("--auto", "--deny", "Bash(touch denied*)")


def test_deny_steer_ledger_and_the_users_own_things(cli, hive, model):
    theirs = cli.add_own_hook()
    cli.run("a first run, in which the CLI may tidy its own settings")
    before = theirs.read_bytes(), set(hive.project.glob("*"))
    hold = Hold()
    steps = [
        cli.shell("touch denied"),
        replace(cli.shell("touch allowed"), before=hold),
        cli.shell("true"),
    ]
    child = cli.start(model.script("main", steps), options=(*DENYING, "--goal", "keep it small"))
    hold.reached()
    assert hive.agent()["state"] == "working"
    hive.cli("steer", "bob", "use the v2 endpoint")
    hold.release()
    assert child.wait() == 0

    assert cli.wrote("allowed") and not cli.wrote("denied")
    requests = cli.requests("main")
    assert "keep it small" in requests[0] and "Bash(touch denied*)" in requests[1]
    assert [body.count("use the v2 endpoint") for body in requests] == [0, 0, 1, 1]
    cli.ledger_is_exact()
    agent = hive.agent()
    assert (agent["state"], agent["stop_reason"]) == ("exited", "done")
    assert agent["link"] == ("bridge" if type(cli) is clis.Qwen else "hooks")
    assert agent["context"]["used"] > 1200 and agent["context"]["size"] and agent["model"]
    assert (hive.root / "fired").exists() and not hive.files_containing(DUMMY_KEY)
    assert (theirs.read_bytes(), set(hive.project.glob("*")) - {hive.project / "allowed"}) == before
    assert "hook-frame-rejected" not in [entry["event"] for entry in hive.events()]


def test_a_subagent_is_gated_and_counted_but_not_steered(cli, hive, model):
    if not cli.subagent:
        pytest.skip("it has no subagents")
    hold = Hold()
    steps = [replace(cli.shell("touch allowed"), before=hold), cli.shell("touch denied")]
    inner = model.script("inner", steps + cli.subagent_ending())
    child = cli.start(model.script("main", [cli.subagent(inner)]), options=DENYING)
    hold.reached()
    session = hive.agent()["session_id"]
    hive.cli("steer", "bob", "for the parent")
    hold.release()
    assert child.wait() == 0
    assert cli.wrote("allowed") and not cli.wrote("denied")
    assert "for the parent" not in "".join(cli.requests("inner"))
    assert "for the parent" in cli.requests("main")[-1]
    assert hive.agent()["session_id"] == session
    cli.ledger_is_exact()


def test_halt_and_resume(cli, hive, model):
    hold = Hold()
    steps = [
        cli.shell("touch first"),
        replace(cli.shell("touch second"), before=hold),
        cli.shell("touch third"),
    ]
    child = cli.start(model.script("main", steps))
    hold.reached()
    said = hive.cli("halt", "bob").stdout
    hold.release()
    child.wait()
    assert [cli.wrote(name) for name in ("first", "second", "third")] == [1, 0, 0]
    if engines.get(cli.engine).abilities(bridged=False).end_turn:
        assert len(cli.requests("main")) == 2
    else:
        assert "cannot end the turn" in said
    assert hive.agent()["stop_reason"] == "halted"

    cli.run(model.script("refused", []), options=("--auto", "--resume"), ok=None)
    assert not cli.requests("refused")
    hive.cli("resume", "bob")
    cli.run(model.script("again", [cli.shell("touch resumed")]), options=("--auto", "--resume"))
    assert cli.wrote("resumed") and "touch first" in cli.requests("again")[0]
    cli.ledger_is_exact()


def test_two_in_one_folder_are_never_confused(cli, hive, model):
    holds, children = {"ada": Hold(), "bob": Hold()}, []
    for cli.name, hold in holds.items():
        steps = [
            replace(cli.shell(f"touch {cli.name}"), before=hold),
            *[cli.shell("true")] * len(children),
        ]
        children.append(cli.start(model.script(cli.name, steps)))
        hold.reached()
    hive.cli("deny", "ada", "Bash")
    hive.cli("ask", "bob", "Bash(touch *)")
    hive.cli("steer", "bob", "only for bob")
    for hold in holds.values():
        hold.release()
    [held] = hive.held()
    assert (held["agent_id"], cli.wrote("bob")) == ("bob", False)
    hive.cli("approve", held["id"])
    assert [child.wait() for child in children] == [0, 0]
    assert cli.wrote("bob") and not cli.wrote("ada")
    assert "only for bob" in cli.requests("bob")[-1] and "only for bob" not in "".join(
        cli.requests("ada")
    )
    assert hive.agent("ada")["session_id"] != hive.agent("bob")["session_id"]
    cli.ledger_is_exact()
    requests = {row["key"]: row["requests"] for row in hive.op("cost")}
    assert requests["bob"] == requests["ada"] + 1


def test_states_in_the_terminal(cli, hive, model, terminal):
    def ends_with(reason):
        until(
            lambda: hive.agent()["stop_reason"] == reason,
            explain=lambda: f"{hive.agent()}\n{terminal.screen()}",
        )
        assert hive.agent()["state"] == "idle"

    cli.open(terminal, *cli.asking)
    slow = "touch started; until [ -e go ]; do sleep 0.1; done"
    terminal.submit(model.script("main", [cli.needing_permission(slow), Step("finished")]))
    if cli.dialog:
        terminal.shows(cli.dialog)
        hive.reaches("waiting", seconds=15)
        assert hive.held()[0]["status"] == "prompt"
        until(lambda: time.time() - hive.agent()["since"] > 0.5)  # no person answers sooner
        terminal.answer(cli.dialog)
    until(lambda: cli.wrote("started"))
    hive.reaches("working", seconds=15)
    (hive.project / "go").touch()
    terminal.shows("finished")
    ends_with("done")

    if cli.dialog:
        terminal.submit(model.script("refused", [cli.needing_permission("touch refused")]))
        hive.reaches("waiting")
        terminal.shows("touch refused")
        terminal.answer(cli.dialog, "Escape")
        ends_with("interrupted")

    terminal.submit(model.script("broken", [Step(status=400)]))
    terminal.shows("scripted failure")
    ends_with("error")

    hold = Hold()
    terminal.submit(model.script("slow", [Step("late", before=hold)]))
    hold.reached()
    hive.reaches("working", seconds=15)
    cli.interrupt(terminal)
    ends_with("interrupted")
    assert not hive.agent()["link_lost"]


def test_codexs_plan_quota(hive, model):
    resets = int(time.time()) + 3600
    windows = {"primary": (40, 10080), "secondary": (12.5, 300)}
    for window, values in windows.items():
        names = (
            f"x-codex-{window}-{name}" for name in ("used-percent", "window-minutes", "reset-at")
        )
        model.extra_headers |= dict(zip(names, map(str, (*values, resets)), strict=True))
    clis.Codex(hive, model).run("hello")
    [plan] = hive.op("quota")
    assert plan["five_hour"] == {"used_percentage": 12.5, "resets_at": resets}
    assert plan["seven_day"]["used_percentage"] == 40


def test_a_real_cli_whose_hooks_are_broken_is_flagged(claude, hive, model, terminal):
    hive.paths.shim.unlink()
    claude.open(terminal)
    terminal.submit(model.script("main", [Step("an answer")]))
    terminal.shows("an answer")
    until(lambda: hive.agent()["link_lost"])
    assert "[no events]" in hive.cli("ps").stdout


@pytest.mark.parametrize(
    ("kind", "args", "is_plain"),
    [
        (clis.Claude, "remote-control", True),
        (clis.Claude, "daemon status", True),
        (clis.Claude, "--verbose mcp list", True),
        (clis.Claude, "--model opus mcp list", True),
        (clis.Claude, "continue", False),
        (clis.Claude, "--model opus hello", False),
        (clis.Claude, "-p config", False),
        (clis.Codex, "mcp list", True),
        (clis.Codex, "resume --last", False),
        (clis.Codex, "hello", False),
        (clis.Gemini, "extensions list", True),
        (clis.Pi, "mcp list", True),
        (clis.OpenCode, "models", True),
    ],
)
def test_subcommands_pass_through_though_we_do_not_know_them(kind, args, is_plain, hive, model):
    cli = kind(hive, model)
    engine = msgspec.structs.replace(engines.get(cli.engine), plain_commands="config")
    with patch.dict(os.environ, hive.env | cli.env, clear=True):
        assert starts_no_agent(engine, [str(cli.program), *args.split()]) == is_plain
    assert not model.exchanges
