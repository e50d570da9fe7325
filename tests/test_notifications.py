import json
import subprocess
import threading
from types import SimpleNamespace

import pytest
from jeepney import MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

from hivewire.core.hive import Hive
from hivewire.core.journal import Notice
from hivewire.daemon.notifier import Notifier
from hivewire.notify import desktop
from tests.support import needs
from tests.support.bridge import whole
from tests.support.hive import bash, until


@pytest.fixture
def webhook(hive, upstream):
    """Configures it, and gives the messages that have arrived."""

    def configure(*more):
        urls = f'urls = ["json://127.0.0.1:{upstream.port}/hunter2"]'
        hive.configure("\n".join(["[notify]", "desktop = false", urls, *more]))
        hive.cli("up")
        return lambda: [json.loads(request.body)["message"] for request in upstream.requests]

    return configure


def test_each_cause_is_told_once_and_without_agent_text(hive, webhook):
    messages = webhook("long_turn_seconds = 0")
    hive.shim("PermissionRequest", bash("private command"), "asker")
    hive.shim("Notification", {"notification_type": "permission_prompt"}, "asker")
    hive.shim("PermissionRequest", bash("answered at once"), "quick")
    hive.shim("PostToolUse", bash("answered at once"), "quick")
    hive.send("UserPromptSubmit", agent="finisher")
    for _ in range(2):
        hive.send("Stop", agent="finisher")
        hive.send("Notification", agent="idler", notification_type="idle_prompt", message="private")
    for _ in range(15):
        hive.send("PostToolUse", agent="looper", **bash("private"))
    hive.send("SessionEnd", agent="looper")
    hive.cli("budget", "--all", "--usd", "10")
    for _ in range(12):
        hive.send("CostSample", agent="spender", usd=1)
    expected = [
        "The hive has used $8.00 of the hive's daily $10.00",
        "The hive is stopped at $10.00 of the hive's daily $10.00",
        "asker is waiting for you",
        "finisher finished after 0s",
        "idler is idle at its prompt",
        "looper may be in a loop, and has been warned: the same call 5 times with no progress",
        "looper was stopped by the circuit breaker: the same call 10 times with no progress",
    ]
    until(lambda: len(messages()) >= len(expected), explain=messages)
    hive.cli("notify", "--test")
    assert sorted(messages()[:-1]) == expected


def test_details_come_only_when_asked_for_and_mention_nobody(hive, webhook):
    messages = webhook("details = true")
    hive.send("UserPromptSubmit")
    hive.send("Stop")  # too short a turn to tell of
    hive.shim("PermissionRequest", bash("echo @everyone <!channel>"))
    [message] = until(messages)
    assert "echo" in message and "@everyone" not in message and "<!channel>" not in message


def test_a_stuck_notifier_delays_no_hook_and_a_broken_one_is_named(hive, upstream, webhook):
    release = threading.Event()
    upstream.reply = lambda request: [whole(b"", 500)] * release.wait(60)
    messages = webhook()
    hive.send("Notification", notification_type="idle_prompt")
    until(messages)
    assert hive.send("PreToolUse", **bash("ls")) == {}
    release.set()
    tried = hive.cli("notify", "--test", ok=False).stdout
    assert "did not take" in tried
    assert "hunter2" not in tried + hive.cli("config").stdout + hive.paths.log.read_text()


@pytest.fixture
def desktop_bus(cold_hive):
    """A private D-Bus with a notification service. Gives the titles and bodies that it gets."""
    needs.program("dbus-daemon")
    needs.program("notify-send")
    command = ["dbus-daemon", "--session", "--nofork", "--print-address"]
    answers = {
        "Notify": ("u", (1,)),
        "GetCapabilities": ("as", (["body"],)),
        "GetServerInformation": ("ssss", ("test", "test", "1", "1.2")),
    }
    shown = []

    def serve():
        while True:
            try:
                message = service.receive()
            except OSError:
                return
            member = message.header.fields.get(3)
            if message.header.message_type is MessageType.method_call and member in answers:
                shown.extend([message.body[3:5]] if member == "Notify" else [])
                service.send(new_method_return(message, *answers[member]))

    with subprocess.Popen(command, env=cold_hive.env, stdout=subprocess.PIPE, text=True) as bus:
        address = cold_hive.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
        with open_dbus_connection(address) as service:
            service.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
            (thread := threading.Thread(target=serve)).start()
            yield shown
            bus.terminate()
            thread.join()


def test_the_desktop_is_notified_by_default(cold_hive, desktop_bus):
    cold_hive.cli("up")
    cold_hive.send("Notification", notification_type="permission_prompt")
    assert until(lambda: desktop_bus) == [("hivewire: bob", "bob is waiting for you")]
    assert "sent" in cold_hive.cli("notify", "--test").stdout


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_text_is_never_part_of_a_script(platform):
    words, env = desktop.command("-title", '"; <b>do harm', platform)
    script = words[: words.index("--")] if "--" in words else words
    assert "harm" not in str(script) and "harm" in str([words, env])
    assert platform != "linux" or "<b>" not in str(words)


def test_the_end_of_a_turn_is_not_told_once_its_agent_is_removed_but_its_letter_is():
    core, posted = Hive(), []
    core.join("ada", 0)
    core.notices += [Notice(name, "finished", "finished") for name in ("task-1", "ada")]
    core.notices.append(Notice("task-1", "mail", "wrote"))
    courier = SimpleNamespace(post=lambda channel, message: posted.append(message[1]))
    Notifier(core, courier).send_what_is_due()
    assert posted == ["ada finished", "task-1 wrote"]
