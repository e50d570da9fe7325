"""A gated agent that gets off the wire is suspended, and a healthy one never is."""

import shlex
from dataclasses import replace
from datetime import datetime

import psutil
import pytest

from hivewire.demo.script import Step
from tests.support import clis
from tests.support.clis import Hold
from tests.support.hive import HIVEWIRE, until

GATED = ("--auto", "--deny", "Bash(touch denied*)")
# Long enough for the daemon to have judged all that came before. Qwen Code refuses a bare sleep.
LOOKED_AT = "for n in 1 2 3; do sleep 1; done"


def silence_hooks(hive):
    """As a switch that hivewire has never heard of would. A resident starts again as that."""
    hive.paths.shim.write_text("def answer(*_): return b''")
    restart_residents(hive)


def restart_residents(hive):
    for _, resident in hive.residents():
        resident.kill()


def mishaps(hive):
    return [entry for entry in hive.events() if entry["event"] in ("suspended", "link-lost")]


@pytest.mark.parametrize("when", ["from the start", "in mid-session"])
def test_an_unreported_call_suspends_it_until_resume(cli, hive, model, when):
    if type(cli) is clis.Qwen:
        pytest.skip("the bridge reports its calls, whatever becomes of its hooks")
    hold = Hold()
    steps = [cli.shell("true"), replace(cli.shell("touch unheard"), before=hold)]
    steps += [cli.shell("until [ -e go ]; do sleep 0.1; done"), cli.shell("touch last")]
    if when == "from the start":
        silence_hooks(hive)
        hold.release()
        del steps[0]
    child = cli.start(model.script("main", steps), options=GATED)
    hold.reached()
    silence_hooks(hive)
    hold.release()
    until(lambda: hive.agent()["suspended"], explain=lambda: hive.events())
    [entry] = [entry for entry in hive.events() if entry["event"] == "suspended"]
    assert (
        datetime.fromisoformat(entry["time"]).timestamp()
        - (hive.project / "unheard").stat().st_mtime
        < 5
    )
    until(lambda: psutil.Process(child.pid).status() == psutil.STATUS_STOPPED)
    (hive.project / "go").touch()
    assert "[suspended]" in hive.cli("ps").stdout
    assert "hivewire resume bob" in hive.cli("doctor", ok=None).stdout
    assert not cli.wrote("last")
    assert "no longer suspended" in hive.cli("resume", "bob").stdout
    assert child.wait() == 0 and cli.wrote("last")


def test_a_spawned_agent_under_a_cap_is_suspended_too_and_can_be_killed(claude, hive, model):
    silence_hooks(hive)
    prompt = model.script("main", [claude.shell("true"), claude.shell("sleep 60")])
    claude.spawn(prompt, options=("--auto", "--usd", "5"))
    pid = until(lambda: (agent := hive.agent())["suspended"] and agent["pid"])
    hive.shows("is suspended")
    hive.cli("restart")
    assert psutil.Process(pid).status() == psutil.STATUS_STOPPED
    hive.cli("kill", "bob")
    assert hive.agent()["state"] == "exited" and not hive.agent()["suspended"]


@pytest.mark.parametrize("kind", [clis.Claude, clis.Codex, clis.Pi])
def test_one_that_was_run_from_a_shell_works_again_after_fg(kind, hive, model, terminal):
    cli = kind(hive, model)
    terminal.shell(cli.env)
    terminal.press(shlex.join(map(str, [HIVEWIRE, *cli.command(options=GATED)])), "Enter")
    terminal.shows(cli.ready)
    silence_hooks(hive)
    terminal.submit(model.script("main", [cli.shell("true"), cli.shell(LOOKED_AT), Step("ended")]))
    terminal.shows("bob is suspended")
    hive.cli("restart")
    restart_residents(hive)
    assert "fg" in hive.cli("resume", "bob").stdout and "fg" in hive.agent()["suspended"]
    terminal.press("fg", "Enter")
    until(lambda: not hive.agent()["suspended"])
    terminal.shows("ended")
    terminal.submit(model.script("again", [cli.shell("touch denied"), cli.shell("touch again")]))
    until(lambda: cli.wrote("again"), explain=terminal.screen)
    assert not cli.wrote("denied")


def test_an_agent_with_no_gate_or_cap_is_not_suspended(claude, hive, model):
    silence_hooks(hive)
    claude.run(model.script("main", [claude.shell("true"), claude.shell(LOOKED_AT)]))
    assert "suspended" not in [entry["event"] for entry in hive.events()]


def test_a_healthy_agent_is_never_suspended(cli, hive, model, terminal):
    cli.add_own_hook(seconds=2)
    cli.add_servers("tracker", delay=["3"])
    cli.open(terminal, options=GATED)
    cli.run_own_command(terminal, "touch mine", lambda: cli.wrote("mine"))
    restart, crash = Hold(), Hold()
    steps = [
        cli.background("sleep 1; touch behind"),
        replace(cli.shell("true"), before=restart),
        cli.shell("touch denied"),
        replace(cli.shell("false"), before=crash),
        cli.shell(LOOKED_AT),
        Step("finished"),
    ]
    terminal.submit(model.script("main", steps))
    until(lambda: len(cli.requests("main")) > 1, 60, terminal.screen)
    restart.reached()
    restarting = hive.start("restart")
    restart.release()
    assert restarting.wait() == 0
    crash.reached()
    hive.kill_daemon()
    crash.release()
    terminal.shows("finished", 60)
    assert cli.wrote("behind") and not cli.wrote("denied") and (hive.root / "fired").exists()
    assert not mishaps(hive)


def test_nor_is_one_that_resumes_its_session_beside_a_copy_outside_the_hive(cli, hive, model):
    def work():
        return [cli.shell("true"), cli.shell(LOOKED_AT)]

    cli.run(model.script("earlier", [cli.shell("true")]))
    outsider = cli.start_outside(model.script("outside", work()))
    cli.run(model.script("main", work()), options=(*GATED, "--resume"))
    assert outsider.wait() == 0 and len(cli.requests("outside")) == 3
    assert not mishaps(hive)


def test_nor_is_aider_under_a_cap(aider, hive, model, terminal):
    aider.open(terminal, options=("--auto", "--usd", "5"))
    terminal.submit(f"!{LOOKED_AT}; touch mine")
    until(lambda: aider.wrote("mine"))
    hive.cli("restart")
    terminal.submit(model.script("main", [aider.edit("made")]))
    until(lambda: aider.wrote("made"))
    assert not mishaps(hive)


def test_gated_calls_are_denied_while_python_is_gone(cli, hive, model):
    hold = Hold()
    steps = [cli.shell("true"), replace(cli.shell("touch denied"), before=hold)]
    child = cli.start(model.script("main", steps), options=GATED)
    hold.reached()
    hive.paths.shim_python.unlink()
    hive.paths.shim_python.symlink_to(hive.root / "upgraded-away")
    hold.release()
    child.wait()
    assert not cli.wrote("denied") and len(cli.requests("main")) > 2


@pytest.mark.parametrize("theirs", [(), ("--settings", "{}")])
def test_claudes_agent_view_does_not_take_it_off_the_wire(claude, hive, model, terminal, theirs):
    claude.open(terminal, *theirs, options=GATED)
    terminal.submit(model.script("first", [Step("hello")]))
    terminal.shows("hello")
    terminal.press("Left")
    terminal.submit("/background")
    terminal.press("Escape")
    steps = [claude.shell("touch denied"), claude.shell("touch allowed"), Step("finished")]
    terminal.submit(model.script("main", steps))
    terminal.shows("finished")
    assert claude.wrote("allowed") and not claude.wrote("denied")
    claude.ledger_is_exact()


@pytest.mark.parametrize("theirs", [(), ("--settings", "{}")])
def test_a_member_of_claudes_team_is_gated_and_counted(claude, hive, model, terminal, theirs):
    claude.env |= {"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}
    terminal.is_known = True
    claude.open(terminal, "--teammate-mode", "auto", *theirs, options=GATED)
    for name, value in claude.env.items():  # a new pane gets the environment of tmux
        terminal.tmux("set-environment", "-g", name, value)
    session = until(lambda: hive.agent()["session_id"])
    inner = model.script("inner", [claude.shell("touch denied"), claude.shell("touch allowed")])
    terminal.submit(model.script("main", [claude.teammate(inner)]))
    until(lambda: claude.wrote("allowed"), explain=terminal.screen)
    assert len(terminal.tmux("list-panes").splitlines()) == 2 and not claude.wrote("denied")
    if theirs:  # our telemetry cannot reach the member then, and its transcript lacks its titles
        until(lambda: claude.counted()[0] > len(claude.requests("inner") + claude.requests("main")))
    else:
        claude.ledger_is_exact()
    assert hive.agent()["session_id"] == session and not mishaps(hive)


def test_a_second_task_that_codex_starts_is_gated_and_counted(hive, model, terminal):
    codex = clis.Codex(hive, model)
    codex.open(terminal, options=GATED)
    steps = [codex.shell("touch denied"), codex.shell(LOOKED_AT), codex.shell("touch allowed")]
    task = {"prompt": model.script("inner", steps)}
    terminal.submit(model.script("main", [codex.use("mcp__codex_tui__create_thread", task)]))
    until(lambda: codex.wrote("allowed"), explain=terminal.screen)
    assert not codex.wrote("denied") and not mishaps(hive)
    codex.ledger_is_exact()
