"""What the bridge reports, and how it obeys."""

import json
import os
import signal
import threading
import time
from http.client import IncompleteRead

import pytest

from hivewire.demo.script import Step, call
from tests.support.bridge import STREAM_HEAD, Proxy, call_event, chat_event, chunk, whole
from tests.support.hive import until

RM = '{"command": "rm -rf x"}'
ASSISTANT = {"role": "assistant", "content": "ok"}


def result(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "output"}


@pytest.fixture
def proxy(hive, model):
    return Proxy(hive, model.url, env={"HIVE_PROXY_SESSION": "s1"})


def last_sent(model):
    return [message["content"] for message in model.exchanges[-1].body["messages"]]


def test_a_turn_as_the_hive_sees_it(hive, model, proxy):
    prompt = model.script("main", [call("Bash", command="make")])
    proxy.chat(prompt, stream=False).read()
    until(lambda: hive.agent()["usd"])
    assert (
        hive.agent().items()
        >= {
            "link": "bridge",
            "bridge_pid": proxy.process.pid,
            "state": "working",
            "doing": "Bash: make",
            "session_id": "s1",
            "model": "gpt-4o",
            "context": {"used": 1201, "size": 128_000},
        }.items()
    )
    proxy.chat(prompt, ASSISTANT, result("1"), stream=False).read()
    assert hive.reaches("idle")["stop_reason"] == "done"
    assert [entry["event"] for entry in hive.events()].count("UserPromptSubmit") == 1


def test_stop_comes_only_after_a_quiet_end_of_turn(model, proxy):
    def stays_quiet():
        deadline = time.monotonic() + 1.2
        until(lambda: proxy.named("Stop") or time.monotonic() > deadline)
        return not proxy.named("Stop")

    proxy.chat(model.script("main", [call("Bash", command="sleep 300")])).read()
    proxy.chat("a title, please", tools=[]).read()
    assert stays_quiet()

    release = threading.Event()
    model.takes_a_step = lambda request: True
    proxy.chat("finish").read()
    slow = model.script("side", [Step("a", call("x").calls, midway=release.wait)])
    in_flight = proxy.chat(slow, tools=[])
    assert stays_quiet()
    released = time.monotonic()
    release.set()
    in_flight.read()
    proxy.emits("Stop")
    assert time.monotonic() - released >= 0.79


def test_a_reply_without_usage_is_estimated_and_marked(hive, model, proxy):
    proxy.chat(model.script("main", [Step("word " * 400)]) + " x" * 2000).read()
    sample = proxy.emits("CostSample")
    assert sample["estimated"] and 1000 < sample["input"] < 1100 and sample["output"] == 500
    assert until(lambda: hive.op("cost"))[0]["estimated"] == 1


def test_a_steer_stays_in_place_and_skips_side_requests(hive, model, proxy):
    proxy.chat("yes").read()
    hive.cli("steer", "bob", "use v2")
    used = hive.agent()["context"]["used"]
    proxy.chat("a title, please " * 99, tools=[]).read()
    assert len(last_sent(model)) == 1
    until(lambda: hive.op("cost")[0]["requests"] == 2)
    assert hive.agent()["context"]["used"] == used

    proxy.chat("yes", ASSISTANT, "yes\n\na reminder", {"role": "system", "content": "s"}).read()
    assert "use v2" in last_sent(model)[3]
    steer = last_sent(model)[3]
    proxy.chat("yes", ASSISTANT, "yes", ASSISTANT, "yes").read()
    assert last_sent(model) == ["yes", "ok", "yes", steer, "ok", "yes"]
    proxy.chat("a new conversation").read()
    assert last_sent(model) == ["a new conversation"]


def test_a_steer_outlasts_a_failed_request(hive, model, proxy):
    proxy.chat("hello").read()
    hive.cli("steer", "bob", "use v2")
    hive.cli("goal", "bob", "ship it")
    assert proxy.chat(model.script("down", [Step(status=500)])).status == 500
    proxy.chat("something else").read()
    assert [str(last_sent(model)).count(text) for text in ("use v2", "ship it")] == [1, 1]


def test_halted_side_requests_pass_but_their_calls_do_not(hive, model, proxy):
    proxy.chat("hello").read()
    hive.cli("halt", "bob")
    model.takes_a_step = lambda request: True
    got = proxy.chat(model.script("side", [Step("a title", call("Bash").calls)]), tools=[]).read()
    assert b"a title" in got and b"denied_by_operator" in got


def test_a_gate_set_while_the_model_writes_catches_its_calls(hive, model, proxy):
    writing = threading.Event()
    step = Step("Let me see.", call("Bash", command="rm -rf x").calls, midway=writing.wait)
    response = proxy.chat(prompt := model.script("main", [step]))
    assert b"Let me see." in response.readline()
    hive.cli("deny", "bob", "Bash(rm *)")
    writing.set()
    rest = response.read()
    assert b"denied_by_operator" in rest and b"-rf" not in rest
    proxy.chat(prompt, ASSISTANT, result("1")).read()
    assert "was not run" in last_sent(model)[-1] and "Bash(rm *)" in last_sent(model)[-1]


def test_a_gate_set_in_mid_call_cuts_the_reply_before_it_is_runnable(hive, upstream):
    gated, opening = threading.Event(), call_event(RM, "Bash")

    def reply(request):
        yield STREAM_HEAD + chunk(opening)
        gated.wait(20)
        yield chunk(chat_event("tool_calls")) + chunk(b"")

    upstream.reply = reply
    response = Proxy(hive, upstream.url).chat("hi")
    assert response.read(len(opening)) == opening
    hive.cli("pause", "bob")
    gated.set()
    with pytest.raises(IncompleteRead) as cut:
        response.read()
    assert cut.value.partial == b""


def test_a_held_call_is_kept_alive(hive, upstream):
    alive = threading.Event()

    def reply(request):
        yield STREAM_HEAD + chunk(call_event(RM[:9], "Bash"))
        alive.wait(20)
        yield chunk(call_event(RM[9:]) + chat_event("tool_calls")) + chunk(b"")

    upstream.reply = reply
    hive.cli("deny", "--all", "WebFetch")
    response = Proxy(hive, upstream.url).chat("hi")
    assert json.loads(response.readline()[6:])["choices"][0]["delta"] == {}
    alive.set()
    assert call_event(RM[:9], "Bash") in response.read()


def test_an_unreadable_reply_passes_unless_a_rule_is_in_force(hive, upstream):
    proxy = Proxy(hive, upstream.url)
    broken = b'data: {"choices": [{"delta": {"tool_calls": [ oops\n\n'
    unknown = whole(b"\x01\x02", Content_Encoding="lzma")
    upstream.streams(broken)
    assert proxy.chat("hi").read() == broken
    upstream.reply = lambda request: [unknown]
    assert proxy.chat("hi", stream=False).read() == b"\x01\x02"

    hive.cli("deny", "bob", "Bash(rm *)")
    assert proxy.chat("hi", stream=False).status == 502
    upstream.streams(broken)
    with pytest.raises(IncompleteRead):
        proxy.chat("hi").read()


@pytest.mark.parametrize(
    "arguments",
    [RM[:-1], json.dumps({"command": "x" * 400_000 + "; rm x"}), '{"a":' * 200 + "1" + "}" * 200],
    ids=["malformed", "huge", "deep"],
)
def test_arguments_that_cannot_be_checked_are_denied(hive, upstream, arguments):
    hive.cli("deny", "--all", "Bash(rm *)")
    upstream.streams(call_event(arguments, "Bash"), chat_event("tool_calls"))
    assert b"denied_by_operator" in Proxy(hive, upstream.url).chat("hi").read()


def test_the_bridge_revives_a_crashed_daemon(hive, model, proxy):
    hive.cli("deny", "--all", "Bash(rm *)")
    hive.kill_daemon()
    assert b"Bash(rm *)" in proxy.chat(model.script("main", [call("Bash", command="rm x")])).read()


@pytest.mark.slow
def test_samples_wait_on_disk_and_count_once(hive, model, proxy):
    hive.cli("down")
    proxy.chat("one").read()
    until(lambda: list(hive.paths.home.glob("spool/*.json")))
    hive.cli("deny", "--all", "Bash(rm *)")
    assert hive.op("cost")[0]["requests"] == 1

    os.kill(pid := hive.pid, signal.SIGSTOP)
    got = proxy.chat(model.script("main", [call("Bash", command="ls")])).read()
    assert b"not answering" in got
    until(lambda: list(hive.paths.home.glob("spool/*.json")))
    os.kill(pid, signal.SIGCONT)
    until(lambda: not list(hive.paths.home.glob("spool/*.json")))
    assert hive.op("cost")[0]["requests"] == 2


def test_a_stored_conversation_goes_on_after_a_made_up_reply(hive, model, proxy):
    def respond(**request):
        return json.load(proxy.send("/v1/responses", json.dumps(request).encode()))["id"]

    real = respond(input="one")
    hive.cli("pause", "bob")
    ours = respond(
        input="three", previous_response_id=respond(input="two", previous_response_id=real)
    )
    hive.cli("resume", "bob")
    respond(input="four", previous_response_id=ours)
    sent = model.exchanges[-1].body
    assert sent["previous_response_id"] == real
    assert [item["content"][0]["text"] for item in sent["input"]] == ["two", "three", "four"]


def test_a_note_after_a_tool_goes_into_its_result_and_stays_in_replays(hive, model, proxy):
    """Some APIs refuse a user's message after a tool's."""
    result = {"role": "tool", "tool_call_id": "1", "content": "done"}
    proxy.chat(prompt := model.script("main", [call("Bash", command="ls")])).read()
    hive.cli("steer", "bob", "use v2")
    proxy.chat(prompt, ASSISTANT, result).read()
    sent = model.exchanges[-1].body["messages"]
    assert [each["role"] for each in sent] == ["user", "assistant", "tool"]
    assert sent[-1]["content"].startswith("done") and "use v2" in sent[-1]["content"]
    hive.cli("steer", "bob", "not yet read")
    proxy.chat(prompt, ASSISTANT, result, ASSISTANT, "sum this up", tools=[]).read()
    replayed = model.exchanges[-1].body["messages"]
    assert replayed[:3] == sent and "not yet read" not in str(replayed)
