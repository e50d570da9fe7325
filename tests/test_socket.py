"""The public dispatch table, in flat frames."""

import json
import socket
import sqlite3

import pytest

from tests.support.hive import bash, context, denial, until


def state(hive):
    agent = hive.agent()
    return agent["state"], agent["stop_reason"]


def test_an_unknown_agent_joins_and_goes_through_a_turn(hive):
    assert hive.send("SessionStart", session_id="s1", cwd=str(hive.project)) == {}
    agent = hive.agent()
    assert (agent["session_id"], agent["project"], agent["branch"]) == ("s1", "shop", "main")
    assert (agent["usd"], agent["context"]) == (None, {"used": None, "size": None})
    hive.send("UserPromptSubmit", prompt="a private prompt")
    assert hive.send("PreToolUse", **bash("ls")) == {}
    assert (state(hive), hive.agent()["doing"]) == (("working", None), "Bash: ls")
    hive.send("Notification", notification_type="permission_prompt", message="a private note")
    assert state(hive) == ("waiting", None)
    hive.send("PostToolUse", **bash("ls"), tool_response="a private output")
    assert state(hive) == ("working", None)
    hive.send("Stop")
    hive.send("PostToolUse", **bash("ls"))
    hive.send("SomethingNew", session_id="s2")
    assert (state(hive), hive.agent()["session_id"]) == (("idle", "done"), "s1")
    assert hive.events()[-1]["event"] == "SomethingNew"
    assert not hive.files_containing("a private")


def test_a_frame_without_an_agent_is_ignored(hive):
    assert hive.raw(b'{"hook_event_name": "Stop"}\n') == b"{}\n"
    assert hive.op("ps") == hive.events() == []


def test_halted(hive):
    hive.send("UserPromptSubmit")
    hive.cli("halt", "bob")
    hive.cli("steer", "bob", "later")
    for event in ("PreToolUse", "ToolUse", "PostToolUse", "UserPromptSubmit", "Stop"):
        reply = hive.send(event, **bash("ls"))
        assert reply["continue"] is False and "halted" in reply["stopReason"]
        assert bool(denial(reply)) == (event in ("PreToolUse", "ToolUse"))
        assert state(hive) == ("idle", "halted")
    window = {"total_input_tokens": 5, "context_window_size": 10}
    assert hive.send("Status", context_window=window) == {}
    assert hive.send("CostSample", model="m", input=1, usd=2) == {}
    assert (hive.agent()["context"], hive.agent()["usd"]) == ({"used": 5, "size": 10}, 2)
    hive.cli("resume", "bob")
    assert "later" in context(hive.send("UserPromptSubmit"))


def test_a_hive_wide_pause_covers_newcomers_but_not_those_resumed_by_name(hive):
    hive.cli("pause", "--all")
    reply = hive.send("PreToolUse", **bash("ls"))
    assert "wait" in denial(reply) and "continue" not in reply
    hive.cli("resume", "bob")
    assert hive.send("PreToolUse", **bash("ls")) == {}
    assert denial(hive.send("PreToolUse", agent="eve", **bash("ls")))
    hive.cli("pause", "--all")
    assert denial(hive.send("PreToolUse", **bash("ls")))
    hive.cli("resume", "--all")
    assert hive.send("PreToolUse", agent="eve", **bash("ls")) == {}


def test_halt_and_steer_for_all_reach_present_agents_only(hive):
    hive.send("SessionStart")
    hive.cli("halt", "--all")
    hive.cli("steer", "--all", "hello")
    assert hive.send("UserPromptSubmit", agent="eve") == {}
    assert hive.agent()["halted"]


def test_a_steer_comes_once_and_the_goal_every_time(hive):
    hive.send("SessionStart")
    hive.cli("goal", "bob", "ship it")
    hive.cli("steer", "bob", "first")
    hive.cli("steer", "bob", "second")
    assert hive.send("PreToolUse", **bash("ls")) == hive.send("Stop") == {}
    said = context(hive.send("PostToolUse", **bash("ls")))
    assert said.index("first") < said.index("second") and "ship it" not in said
    for event in ("SessionStart", "UserPromptSubmit"):
        said = context(hive.send(event))
        assert "ship it" in said and "first" not in said
    hive.cli("goal", "bob", "--clear")
    assert hive.send("UserPromptSubmit") == {}


def test_long_steers_are_spread_over_replies_that_a_cli_shows_whole(hive):
    hive.send("SessionStart")
    for letter in "XY":
        hive.cli("steer", "bob", letter * 6000)
    assert "6000" in hive.error("steer", "bob", "Z" * 6001)
    said = [context(hive.send("PostToolUse")) for _ in range(2)]
    assert [(text.count("X"), text.count("Y")) for text in said] == [(6000, 0), (0, 6000)]


def test_a_steer_is_kept_if_its_reply_cannot_be_sent(hive):
    hive.send("SessionStart")
    hive.cli("steer", "bob", "keep me")
    with hive.connect() as client:
        client.shutdown(socket.SHUT_RD)
        client.sendall(b'{"hook_event_name": "UserPromptSubmit", "agent_id": "bob"}\n')
        hive.reaches("working")
    # Until that reply has failed, the steer counts as on its way, and is not handed out twice.
    until(lambda: "keep me" in str(hive.send("PostToolUse")))


def test_everything_acknowledged_survives_kill_9(hive):
    hive.send("UserPromptSubmit", session_id="s1")
    hive.send("CostSample", model="m", input=5, usd=3, sample_id="a")
    for command in (["deny", "bob", "Edit"], ["steer", "bob", "hi"], ["pause", "--all"]):
        hive.cli(*command)
    before = hive.op("ps"), hive.op("rules"), hive.events(), hive.op("cost")
    hive.kill_daemon()
    hive.cli("up")
    assert (hive.op("ps"), hive.op("rules"), hive.events(), hive.op("cost")) == before
    hive.send("CostSample", model="m", input=5, usd=3, sample_id="a")
    hive.send("CostSample", model="m", input=5, usd=2, sample_id="b")
    assert hive.agent()["usd"] == 5


def test_a_session_id_is_written_only_when_it_changes(hive):
    def writes():  # each one replaces the row, under a new rowid
        with sqlite3.connect(hive.paths.database) as database:
            return database.execute("SELECT rowid, session_id FROM sessions").fetchall()

    hive.send("SessionStart", session_id="s1")
    hive.send("SessionStart", agent="eve", session_id="other")
    first = writes()
    hive.send("Stop", session_id="s1")
    assert writes() == first
    hive.send("SessionStart", session_id="s2")
    assert writes()[-1] == (3, "s2")


def test_a_decision_is_given_even_if_it_cannot_be_stored(hive):
    hive.cli("deny", "--all", "Bash")
    with sqlite3.connect(hive.paths.database) as rival:
        rival.execute("BEGIN IMMEDIATE")
        assert denial(hive.send("PreToolUse", **bash("ls")))
        assert "not stored" in hive.error("pause", "--all")
    until(lambda: "pause" in [entry["event"] for entry in hive.events()])
    assert hive.events("bob")[0]["decision"] == "deny"


def frame(**fields):
    return json.dumps({"hook_event_name": "PreToolUse", "agent_id": "bob", **fields}).encode()


BAD_FRAMES = {
    "too long": frame(tool_input={"command": "x" * 300_000}),
    "not JSON": b"hello",
    "not text": b"\xff\xfe\x00",
    "blank": b"",
    "cut short": frame()[:-5],
    "not an object": b"[1, 2]",
    "absurdly nested": b"[" * 200_000,
    "nested in a field": frame(tool_input={"a": "@"}).replace(b'"@"', b"[" * 500 + b"]" * 500),
    "no event": b'{"agent_id": "bob"}',
    "a number for a name": frame(agent_id=7),
    "a path for a name": frame(agent_id="../../etc"),
    "a newline after a name": frame(agent_id="bob\n"),
    "a list for a tool": frame(tool_name=["Bash"]),
    "text for tokens": frame(hook_event_name="CostSample", input="12"),
    "negative tokens": frame(hook_event_name="CostSample", output=-1),
    "too many tokens": frame(hook_event_name="CostSample", output=10**30),
    "NaN dollars": frame(hook_event_name="CostSample", usd=float("nan")),
    "a broken envelope": b"hivewire/1\tbob",
    "an unknown engine": b"hivewire/1\tbob\t\tnope\tStop\t1\t{}",
}


def test_bad_frames_change_nothing(hive):
    for number, (name, bad) in enumerate(BAD_FRAMES.items(), start=1):
        assert hive.raw(bad + b"\n") in (b"{}\n", b""), name
        assert [entry["event"] for entry in hive.events()] == ["hook-frame-rejected"] * number, name
    assert hive.op("ps") == hive.op("cost") == []


@pytest.mark.parametrize("spare", [0, -1])
def test_the_limit_is_256_kib(hive, spare):
    padding = "x" * (256 * 1024 - len(frame(padding="")) - spare)
    hive.raw(frame(padding=padding) + b"\n")
    assert bool(hive.op("ps")) == (spare == 0)


def test_half_a_surrogate_pair_is_still_gated(hive):
    hive.cli("deny", "--all", "Bash(rm *)")
    assert denial(hive.send("PreToolUse", **bash("rm \ud83d")))


def test_slow_clients_delay_nobody(hive):
    stalled = [hive.connect() for _ in range(200)]
    for client in stalled:
        client.sendall(b'{"agent_id": "eve", ')
    with hive.connect() as slow:
        for byte in frame(agent_id="zoë", tool_name="é").replace(b"\\u00e9", "é".encode()):
            slow.sendall(bytes([byte]))
            assert hive.send("Stop") == {}
        slow.sendall(b"\n")
        assert slow.recv(9) == b"{}\n"
    for client in stalled:
        client.close()
    assert [agent["agent_id"] for agent in hive.op("ps")] == ["zoë", "bob"]
