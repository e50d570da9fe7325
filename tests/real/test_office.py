"""Waking, mail and the god agent, on real CLIs in the background."""

import shlex
import subprocess

import psutil
import pytest

from hivewire.demo.script import Step
from hivewire.protocol.events import WAKE_LINE
from tests.support import clis
from tests.support.hive import HIVEWIRE, is_gone, until

CLIS = [
    getattr(clis, name)
    for name in ["Claude", "Codex", "Gemini", "Qwen", "OpenCode", "Copilot", "Pi", "Aider"]
]
DRAFT = "half a thought"


@pytest.fixture(params=CLIS, ids=lambda kind: kind.__name__)
def cli(request, hive, model):
    return request.param(hive, model)


def heard(cli, words):
    def said():
        return any(words in str(each.body) for each in list(cli.model.exchanges))

    until(said, 40, lambda: f"{cli.hive.screen(cli.name)}\n{cli.hive.events()}")


def wake_ups(hive):
    return [entry["summary"] for entry in hive.events("bob") if entry["event"] == "wake-up"]


def test_mail_wakes_it_but_never_through_a_draft_or_a_dialog(cli, hive, model, terminal):
    cli.spawn(*cli.asking)
    hive.cli("mail", "send", "bob", "first letter")
    heard(cli, "first letter")
    hive.reaches("idle")
    assert "first letter" not in hive.screen() or cli.engine in ("codex", "opencode", "pi")

    hive.configure("office.wake_seconds = 0.7")
    terminal.attach("bob")
    terminal.draft(DRAFT)
    terminal.press("Home")  # now only its colour tells a draft from a suggestion
    typed = wake_ups(hive).count("typed")
    hive.cli("mail", "send", "bob", "second letter")
    if cli.engine not in ("claude", "codex"):
        until(lambda: "not-woken" in str(hive.events("bob")))
        assert wake_ups(hive).count("typed") == typed and DRAFT in hive.screen()
        terminal.press("End", *["BSpace"] * len(DRAFT))
        heard(cli, "second letter")
    else:
        heard(cli, "second letter")
        assert wake_ups(hive).count("typed") == typed and DRAFT in hive.screen()
        terminal.press("End", *["BSpace"] * len(DRAFT))
    assert not any(DRAFT in str(each.body) for each in model.exchanges)
    hive.reaches("idle")

    if cli.dialog:
        terminal.submit(model.script("ask", [cli.needing_permission("touch asked")]))
        terminal.shows(cli.dialog)
        hive.cli("mail", "send", "bob", "third letter")
        hive.send("Stop")  # as if its state had been misread: the screen must stop us
        overdue = str(hive.events("bob")).count("not-woken")
        until(lambda: str(hive.events("bob")).count("not-woken") > overdue or not waiting(hive))
        assert cli.dialog in hive.screen() and not cli.wrote("asked")

    root = psutil.Process(hive.agent()["pid"])
    family = [root, *root.children(recursive=True)]
    hive.cli("kill", "bob")
    assert all(is_gone(member.pid) for member in family)
    assert "has exited" in hive.error("mail", "send", "bob", "too late")


def waiting(hive):
    return hive.agent()["unread_mail"]


def test_claude_is_woken_in_the_users_own_terminal(claude, hive, terminal):
    claude.open(terminal)
    hive.reaches("idle")
    hive.cli("restart")
    hive.cli("steer", "bob", "use the v2 endpoint")
    until(lambda: any("v2 endpoint" in str(each.body) for each in claude.model.exchanges), 40)
    assert wake_ups(hive) == ["by its hook"]


def test_restore_continues_the_conversation(claude, hive, model):
    claude.spawn(options=("--deny", "Bash(git push*)"))
    hive.cli("steer", "bob", "remember the pelican")
    hive.cli("wait", "bob", "--timeout", 60)
    before = hive.agent()
    until(lambda: subprocess.call(["grep", "-rq", "pelican", hive.user_home / ".claude"]) == 0)
    hive.kill_daemon()
    hive.kill_everything()
    until(lambda: is_gone(before["pid"]))
    hive.cli("restore", "--all", env=claude.env)
    assert hive.reaches("idle")["session_id"] == before["session_id"] and hive.json("rules")
    hive.cli("steer", "bob", "what was the bird?")
    heard(claude, "the bird")
    assert "pelican" in str(model.exchanges[-1].body)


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
