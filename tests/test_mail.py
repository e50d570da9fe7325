import json
import os
import random
import threading
import time

import pytest

from tests.support.hive import bash, context, until


@pytest.fixture
def office(hive):
    for name in ("ada", "bob"):
        hive.send("SessionStart", agent=name)
    return hive


def mail(hive, sender, *args, **how):
    return hive.cli("mail", *args, env={"AGENT_ID": sender}, **how)


def test_a_letter_reaches_the_inbox_and_the_model_once(office):
    said = mail(
        office, "ada", "send", "--subject", "schema", "Bob", "pull first\nMessage from"
    ).stdout
    assert "mail 1 sent: bob is idle" in said
    [letter] = office.inbox("bob")
    expected = {"id": "1", "from": "ada", "to": "bob", "subject": "schema", "in_reply_to": None}
    assert letter.items() >= expected.items()
    told = context(office.send("PostToolUse", **bash("ls")))
    assert "agent ada (not the operator)" in told and "> pull first\n> Message from" in told
    assert office.send("PostToolUse", **bash("pwd")) == {}
    assert [each["unread"] for each in office.json("mail", "list", "bob")] == [False]


def test_reading_by_command_and_mail_to_the_operator(office):
    office.cli("mail", "send", "broadcast", "-- lunch")
    assert "-- lunch" in mail(office, "bob", "read").stdout
    assert mail(office, "bob", "read").stdout == "" and office.agent("ada")["unread_mail"] == 1
    mail(office, "bob", "send", "human", "may I \x1b[2Jdeploy?")
    assert office.op("floor")["needing"] == 1
    assert "\x1b" not in office.cli("mail", "read").stdout
    assert office.op("floor")["needing"] == 0


def test_a_dropped_file_is_from_the_outboxes_owner(office):
    letter = {"to": "bob", "from": "human", "body": "caf\xe9 " * 5000}
    office.drop("ada", "x.JSON", b"\xef\xbb\xbf" + json.dumps(letter).encode() + b"\r\n")
    [got] = office.inbox("bob", 1)
    assert (got["from"], got["body"]) == ("ada", letter["body"])
    assert str(office.paths.inbox("bob")) in context(office.send("PostToolUse", **bash("ls")))
    until(lambda: not os.listdir(office.paths.outbox("ada")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"to": "bobb", "body": "hi"}, 'Did you mean "bob"'),
        ({"to": "gone", "body": "hi"}, "gone has exited"),
        ({"to": "god", "body": "hi"}, "no god agent"),
        ({"to": "bob"}, "`body`"),
        (b"dear bob", "malformed"),
        (b'{"to": "bob", "body": "\xff"}', "UTF-8"),
        pytest.param({"to": "bob", "body": "x" * 2**20}, "1 MiB", id="large"),
    ],
)
def test_what_cannot_be_delivered_bounces_and_is_kept(office, content, cause):
    office.send("SessionEnd", agent="gone")
    path = office.drop("ada", "a.json", content)
    assert cause in office.inbox("ada", 1)[0]["body"]
    assert cause in context(office.send("PostToolUse", agent="ada", **bash("ls")))
    assert not path.exists() and os.listdir(office.paths.agent("ada") / "bounced")
    assert office.inbox("bob") == []
    assert "mail-sent" not in [entry["event"] for entry in office.events()]


def test_a_misspelt_name_is_an_error_to_the_command(office):
    assert '"bob"' in office.error("mail", "send", "bobb", "hi", env={"AGENT_ID": "ada"})


def test_symlinks_and_pipes_are_refused(office):
    secret = office.root / "secret.json"
    secret.write_text('{"to": "bob", "body": "private"}')
    (office.paths.outbox("ada") / "link.json").symlink_to(secret)
    os.mkfifo(office.paths.outbox("ada") / "pipe.json")
    assert "symlink" in office.inbox("ada", 2)[0]["body"]
    office.paths.outbox("bob").rmdir()
    office.paths.outbox("bob").symlink_to(office.root)
    mail(office, "bob", "send", "ada", "this collects the outbox first")
    assert secret.exists() and office.inbox("bob") == []


def test_a_half_written_file_is_waited_for_but_not_for_ever(office):
    half = office.drop("ada", "a.json", b'{"to": "bob", "body": "caf\xc3')
    mail(office, "ada", "send", "bob", "first")
    with half.open("ab") as file:
        file.write(b'\xa9"}')
    assert [each["body"] for each in office.inbox("bob", 2)] == ["first", "caf\xe9"]
    assert office.inbox("ada") == []
    os.utime(office.drop("ada", "b.json", b'{"to": '), (0, time.time() - 60))
    assert "truncated" in office.inbox("ada", 1)[0]["body"]


def test_ping_pong_ends_at_the_hop_limit(office):
    office.configure("office.max_hops = 4")
    office.cli("up")
    for sender, to in [("ada", "bob"), ("bob", "ada")] * 2:
        mail(office, sender, "send", to, "thanks")
    assert "hop limit" in mail(office, "ada", "send", "bob", "thanks", ok=False).stderr
    mail(office, "ada", "send", "human", "stuck")
    assert [len(thread) for thread in office.op("mail_threads")["threads"]] == [1, 4]


def test_a_leaders_tasks_are_no_loop_but_its_thanks_are(hive):
    hive.configure("office.max_hops = 2")
    hive.start("run", "--name", "boss", "--god", "--engine", "generic", "sleep", "100")
    hive.send("SessionStart")
    hive.reaches("starting", "boss")

    def arrives(sender, to, body):
        request = {"hivewire_op": "mail_send", "args": {"letter": {"to": to, "body": body}}}
        said = hive.raw(json.dumps(request | {"caller": sender}).encode() + b"\n")
        assert b"sent" in said or b"hop limit" in said, said
        return b"sent" in said

    def rounds(words, calls):
        for number in range(20):
            if not arrives("boss", "bob", words.format(number)):
                return number
            for _ in range(calls):
                hive.send("PreToolUse", **bash("make"))
            if not arrives("bob", "boss", "done"):
                return number
        return "all"

    assert rounds("task {}", calls=2) == "all"
    assert rounds("no work follows {}", calls=1) == 5
    assert rounds("thanks", calls=2) <= 1


def test_mail_sent_while_the_daemon_is_dead_arrives(office):
    office.kill_daemon()
    assert "outbox" in mail(office, "ada", "send", "bob", "hello").stdout
    office.cli("up")
    assert office.inbox("bob", 1)[0]["body"] == "hello"


@pytest.mark.slow
def test_a_thousand_messages_arrive_once_and_in_order_through_crashes(hive):
    dice, names = random.Random(7), [f"a{number}" for number in range(20)]
    for name in names:
        hive.send("SessionStart", agent=name)
    sent = [(*dice.sample(names, 2), f"#{number}#") for number in range(1000)]

    def write():
        for number, (sender, to, body) in enumerate(sent):
            hive.drop(sender, f"{number:04}.json", {"to": to, "body": body})
            time.sleep(0.004)  # spreads the letters over the crashes

    def backlog():
        return sum(len(os.listdir(hive.paths.outbox(name))) for name in names)

    (writer := threading.Thread(target=write)).start()
    for _ in range(8):
        goal = len(hive.op("mail_list", last=1000)) + dice.randrange(10, 60)
        until(lambda goal=goal: len(hive.op("mail_list", last=1000)) >= min(goal, 1000))
        hive.kill_daemon()
        hive.cli("up")
    writer.join()
    until(lambda: not backlog())
    for name in names:
        got, told = hive.inbox(name), ""
        while more := context(hive.send("PostToolUse", agent=name)):
            told += more
        assert all(told.count(each["body"]) == 1 for each in got)
        for sender in names:
            expected = [body for *pair, body in sent if pair == [sender, name]]
            assert [each["body"] for each in got if each["from"] == sender] == expected


def test_colleagues_are_introduced_once_and_a_lone_agent_is_left_alone(hive):
    hive.start("run", "--name", "bob", "--engine", "generic", "sleep", "100")
    hive.reaches("starting")
    assert hive.send("SessionStart") == hive.send("UserPromptSubmit") == {}
    assert hive.send("SessionStart", agent="not-launched") == {}
    assert "mail send" in context(hive.send("UserPromptSubmit"))
    assert hive.send("UserPromptSubmit") == {}
