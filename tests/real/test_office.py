"""Waking, mail and the god agent, on real CLIs in the background."""

import shlex
import subprocess
from contextlib import suppress
from datetime import datetime

import psutil
import pytest

from hivewire import engines
from hivewire.api.client import DaemonAway
from hivewire.demo.script import Step
from hivewire.platform import system
from hivewire.protocol.events import WAKE_LINE
from tests.support import clis
from tests.support.hive import HIVEWIRE, is_gone, until

DRAFT = "half a thought"


@pytest.fixture(params=clis.EACH_ENGINE, ids=lambda kind: kind.__name__)
def cli(request, hive, model):
    return request.param(hive, model)


def heard(cli, words):
    def said():
        return any(words in str(each.body) for each in cli.model.exchanges)

    until(said, explain=lambda: f"{cli.hive.screen(cli.name)}\n{cli.hive.events()}")


def wake_ups(hive):
    return [entry["summary"] for entry in hive.events("bob") if entry["event"] == "wake-up"]


def not_woken(hive):
    return str(hive.events("bob")).count("not-woken")


def deafen(hive):
    """From now on its events pass for an earlier launch's. So it seems idle whatever it does, is
    handed no mail, and only its screen can tell whether to type."""

    def has_made_way():
        with suppress(DaemonAway):
            hive.op("make_way")
        return system.try_lock(lock.fileno())

    # A daemon stores its agents until it lets go of the lock, and a hook may start the next one.
    with hive.paths.lock.open() as lock:
        until(has_made_way)
        hive.sql("UPDATE agents SET record = json_set(record, '$.process.launch_id', 'other')")
    hive.cli("up")


def test_mail_wakes_it_but_never_through_a_draft(cli, hive, model, terminal):
    cli.spawn()
    hive.cli("mail", "send", "bob", "first letter")
    heard(cli, "first letter")
    hive.reaches("idle")
    assert "first letter" not in hive.screen() or cli.engine in ("codex", "opencode", "pi")

    hive.configure("office.wake_seconds = 0.7")
    terminal.attach("bob")
    terminal.draft(DRAFT)
    terminal.press("Home")  # now only its colour tells a draft from a suggestion
    typed, has_own_way = wake_ups(hive).count("typed"), engines.get(cli.engine).wakes_itself
    hive.cli("mail", "send", "bob", "second letter")
    heard(cli, "second letter") if has_own_way else until(lambda: not_woken(hive))
    assert wake_ups(hive).count("typed") == typed and DRAFT in hive.screen()
    terminal.press("End", *["BSpace"] * len(DRAFT))
    heard(cli, "second letter")
    assert not any(DRAFT in str(each.body) for each in model.exchanges)


def test_the_screen_stops_every_key_and_three_tries_end_in_a_notice(cli, hive, model, terminal):
    cli.spawn(*cli.asking)
    hive.cli("steer", "bob", "say hello")
    heard(cli, "say hello")
    hive.cli("wait", "bob", "--timeout", 60)
    hive.configure("office.wake_seconds = 0.7")
    deafen(hive)
    typed = wake_ups(hive).count("typed")
    terminal.attach("bob")

    def mail_until_the_operator_is_told():
        told = not_woken(hive)
        hive.cli("mail", "send", "bob", "the letter")
        until(
            lambda: not_woken(hive) > told, explain=lambda: f"{hive.agent()}\n{hive.events()[-8:]}"
        )

    terminal.draft(DRAFT)
    mail_until_the_operator_is_told()
    hive.cli("mail", "read", env={"AGENT_ID": "bob"})
    assert wake_ups(hive).count("typed") == typed and DRAFT in hive.screen()
    terminal.press(*["BSpace"] * len(DRAFT))

    if cli.dialog:
        terminal.submit(model.script("ask", [cli.needing_permission("touch asked")]))
        terminal.shows(cli.dialog)
        mail_until_the_operator_is_told()
        hive.cli("mail", "read", env={"AGENT_ID": "bob"})
        assert wake_ups(hive).count("typed") == typed and not cli.wrote("asked")
        terminal.answer(cli.dialog)
        until(lambda: cli.wrote("asked"))

    def lines_heard():
        return max(str(each.body).count(WAKE_LINE) for each in model.exchanges)

    earlier, lines = len(wake_ups(hive)), lines_heard()
    mail_until_the_operator_is_told()
    until(lambda: len(wake_ups(hive)) == earlier + 3, explain=hive.screen)
    until(lambda: lines_heard() >= lines + 3, explain=hive.screen)
    tries = [entry["time"] for entry in hive.events("bob") if entry["event"] == "wake-up"]
    first, second, third = map(datetime.fromisoformat, tries[earlier:])
    assert (second - first).total_seconds() >= 0.7 and (third - second).total_seconds() >= 1.4
    assert "the letter" not in hive.screen() and hive.op("floor")["needing"]


def test_kill_ends_it_and_its_tools_though_they_ignore_sigterm(cli, hive, model, terminal):
    cli.write_json(".claude/settings.json", {"skipDangerousModePermissionPrompt": True})
    stubborn = ["sh", "-c", 'trap "" TERM HUP; "$0" "$@"; sleep 100', cli.program]
    hive.cli("spawn", "--name", "bob", "--auto", "--engine", cli.engine, *stubborn, env=cli.env)
    bystander = hive.start("run", "--name", "ada", "--engine", "generic", "sleep", "100")
    hive.shows(cli.ready)
    tool = cli.write_text(
        "tool", "trap '' TERM HUP; sh -c 'sleep 100 & echo on | tee ran; wait' & wait"
    )
    terminal.attach("bob")
    if cli.engine == "aider":
        terminal.submit(f"/run sh {tool}")
    else:
        terminal.submit(model.script("work", [cli.shell(f"sh {tool}")]))
    until(lambda: cli.wrote("ran"), explain=hive.screen)
    root = psutil.Process(hive.agent()["pid"])
    family = [root, *root.children(recursive=True)]
    hive.cli("kill", "bob")
    assert len(family) >= 4 and all(is_gone(member.pid) for member in family)
    assert bystander.poll() is None
    assert "has exited" in hive.error("mail", "send", "bob", "too late")
    assert "Did you mean" in hive.error("mail", "send", "adda", "misspelt")


def test_claude_is_woken_in_the_users_own_terminal(claude, hive, terminal):
    claude.open(terminal)
    hive.reaches("idle")
    hive.cli("restart")
    hive.cli("steer", "bob", "use the v2 endpoint")
    until(lambda: any("v2 endpoint" in str(each.body) for each in claude.model.exchanges))
    assert wake_ups(hive) == ["by its hook"]


def test_restore_continues_the_conversation(cli, hive, model):
    rules = ["--deny", "Bash(git push*)"] * engines.get(cli.engine).makes_tool_calls
    cli.spawn(options=rules)
    model.script("bird", [Step("a pelican")])
    hive.cli("steer", "bob", "RUN:bird")
    hive.cli("wait", "bob", "--timeout", 60)
    hive.cli("budget", "bob", "--tokens", "5M")
    before = hive.agent()
    until(lambda: subprocess.call(["grep", "-rq", "a pelican", hive.user_home]) == 0)
    running = psutil.Process(before["pid"])
    running = [running, *running.children(recursive=True)]
    hive.kill_daemon()
    hive.kill_everything()
    # Copilot takes a zombie for another user of its session.
    until(lambda: not any(each.is_running() for each in running))
    hive.cli("restore", "--all", env=cli.env)
    hive.reaches("idle")
    assert bool(hive.json("rules")) == bool(rules)
    hive.shows("a pelican" if cli.engine != "aider" else cli.ready)
    hive.cli("steer", "bob", "what was the bird?")
    heard(cli, "the bird")
    assert any("a pelican" in (sent := str(e.body)) and "the bird" in sent for e in model.exchanges)
    assert hive.agent()["session_id"] == before["session_id"] and hive.json("budget")


def test_codexs_sandbox_gets_the_outbox_and_nothing_else_of_the_hive(hive, model):
    codex, key = clis.Codex(hive, model), "sandbox_workspace_write"
    (theirs := hive.root / "theirs").mkdir()
    outbox, inbox = hive.paths.outbox("bob"), hive.paths.inbox("bob")
    folders = [theirs, outbox, inbox, outbox.parent, hive.paths.home, hive.paths.home / "gates"]
    touch = shlex.join(["touch", *(str(folder / ".probe") for folder in folders)])
    settings = [f"{key}.exclude_slash_tmp=true", f'{key}.writable_roots=["{theirs}"]']
    flags = [word for setting in settings for word in ("-c", setting)]
    codex.run(
        model.script("probe", [codex.shell(touch)]), "-s", "workspace-write", *flags, options=()
    )
    assert [folder for folder in folders if (folder / ".probe").exists()] == [theirs, outbox]


def test_a_god_runs_a_codex_and_a_qwen(claude, qwen, hive, model):
    qwen_step, codex = model.takes_a_step, clis.Codex(hive, model)
    model.takes_a_step = lambda request: (
        not codex.hides(request) if "input" in request else qwen_step(request)
    )
    claude.name, claude.env = "boss", claude.env | codex.env | qwen.env

    def line(*words):
        return shlex.join([HIVEWIRE, *map(str, words)])

    tasks = {
        "cody": model.script("cody", [codex.shell(line("mail", "send", "god", "seven files"))]),
        "quinn": model.script("quinn", [qwen.shell(line("mail", "send", "god", "nine tests"))]),
    }
    commands = [
        line("spawn", "--name", "cody", codex.program, "-s", "workspace-write", "-a", "never"),
        line("spawn", "--name", "quinn", "--auto", qwen.program),
        *(f"{line('mail', 'send', name)} RUN:'{task[4:]}'" for name, task in tasks.items()),
    ]
    lead = model.script("lead", [*map(claude.shell, commands), Step("They are on it.")])
    claude.spawn("--allowedTools", "Bash", "--permission-mode", "manual", options=["--god"])
    hive.cli("mail", "send", "god", lead)
    for answer in ("seven files", "nine tests"):
        until(
            lambda answer=answer: any(answer in body for body in claude.requests("lead")),
            80,
            lambda: "\n".join(hive.screen(each["agent_id"]) for each in hive.op("ps")),
        )
    assert {each["from"] for each in hive.inbox("boss")} == {"human", "cody", "quinn"}
    assert hive.agent("quinn")["link"] == "bridge" and WAKE_LINE in codex.requests("cody")[0]
    assert "left in your outbox" in codex.requests("cody")[1]  # its sandbox allows no socket
