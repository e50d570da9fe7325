import json
from pathlib import Path

import pytest

from hivewire.core.breaker import counting as breaker
from hivewire.core.events.dispatch import EventContext, decide
from hivewire.core.hive import Hive
from hivewire.engines.tools import describe_call
from hivewire.protocol.events import Event
from tests.support.hive import bash, context, denial
from tests.support.traces import HEALTHY, LOOPS, PROMPT, Failed, sh

CASES = list(
    map(json.loads, (Path(__file__).parent / "cases/breaker.jsonl").read_text().splitlines())
)
LINKS = pytest.mark.parametrize("link", ["hooks", "bridge"])


def conditions(trace, link):
    hive = Hive()
    agent, seen = hive.join("bob", 0), ["healthy"]

    def send(name, **fields):
        event = Event(hook_event_name=name, bridge_pid=2 if link == "bridge" else None, **fields)
        call = describe_call(event.tool_name, event.tool_input)
        decide(EventContext(hive, agent, event, 0, call, carries_context=True))

    for step in trace:
        tool, tool_input, result = step
        failed = isinstance(result, Failed)
        if step is PROMPT:
            send("UserPromptSubmit")
        elif link == "hooks":
            name = "PostToolUseFailure" if failed else "PostToolUse"
            send(
                name,
                tool_name=tool,
                tool_input=tool_input,
                tool_response=result.text if failed else result,
            )
        else:
            send("ToolUse", tool_name=tool, tool_input=tool_input, tool_use_id="1")
            send("ModelRequest", tool_results=[("1", {"error": result.text} if failed else result)])
        if breaker.condition(agent) != seen[-1]:
            seen.append(breaker.condition(agent))
    return seen


@LINKS
@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_is_warned_and_then_stopped(name, link):
    assert conditions(LOOPS[name], link) == ["healthy", "warned", "tripped"]


@LINKS
@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_work_gets_not_even_a_warning(name, link):
    assert conditions(HEALTHY[name], link) == ["healthy"]


@LINKS
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_labelled_runs(case, link):
    trace = [
        (
            each["tool_name"],
            each["tool_input"],
            Failed(each["tool_response"]) if each.get("failed") else each.get("tool_response"),
        )
        for each in case["calls"]
    ]
    assert conditions(trace, link) == ["healthy", *["warned", "tripped"] * case["loop"]]


@LINKS
def test_failures_that_each_say_something_new_are_only_warned_of(link):
    survey = [sh(f"ssh host{n} uptime", Failed(f"host{n}: no route")) for n in range(200)]
    assert conditions(survey, link) == ["healthy", "warned"]


def test_a_model_that_asks_only_for_what_is_denied_is_stopped(hive):
    hive.cli("deny", "--all", "Bash(rm *)")
    for number in range(30):
        assert hive.agent().get("breaker") != "tripped"
        assert denial(hive.send("PreToolUse", **bash(f"rm {number}")))
    assert hive.agent()["breaker"] == "tripped"


@pytest.mark.parametrize("event", ["PostToolUse", "ToolUse"])
def test_the_count_and_the_trip_survive_restarts_until_resume(hive, event):
    said = [context(hive.send(event, **bash("make all"))) for _ in range(9)]
    assert hive.agent()["breaker"] == "warned"
    if event == "PostToolUse":
        assert ["loop" in text and "make all" in text for text in said].count(True) == 1
    hive.kill_daemon()
    hive.cli("up")
    hive.send(event, **bash("make all"))
    hive.cli("restart")
    assert "circuit breaker" in denial(hive.send("PreToolUse", **bash("ls")))
    assert hive.send("UserPromptSubmit")["continue"] is False
    assert (hive.agent()["breaker"], hive.agent()["stop_reason"]) == ("tripped", "breaker")
    hive.cli("resume", "bob")
    assert hive.send(event, **bash("make all")) == {} and hive.agent()["breaker"] == "healthy"


def test_denials_amid_work_compactions_and_other_threads_do_not_count(hive):
    hive.cli("deny", "--all", "Bash(rm *)")
    for number in range(40):
        assert denial(hive.send("ToolUse", **bash("rm x")))
        hive.send("ToolUse", **bash(f"cat {number}"))
        hive.send("CostSample", output=30_000, usd=0.1)
        hive.shim("PostToolUse", bash("git status") | {"agent_id": f"subagent{number}"})
    assert hive.agent()["breaker"] == "healthy"


def test_thresholds_come_from_the_config(hive):
    hive.configure("[breaker]\nwarn_repeats = 2\nstop_repeats = 3\n")
    hive.cli("up")
    assert ["continue" in hive.send("PostToolUse", **bash("ls")) for _ in range(3)] == [0, 0, 1]
    hive.configure("[breaker]\nenabled = false\n")
    hive.cli("up")
    assert not any(hive.send("PostToolUse", agent="eve", **bash("ls")) for _ in range(25))


def test_the_warning_comes_with_the_answer_to_a_failed_call(hive):
    said = [context(hive.send("PostToolUseFailure", **bash("make"))) for _ in range(5)]
    assert "in a loop" in said[-1]
