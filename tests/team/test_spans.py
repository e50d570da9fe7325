"""OpenTelemetry export."""

import psutil
import pytest

from tests.support.collector import Collector, attributes
from tests.support.hive import bash, denial, until

pytestmark = pytest.mark.slow


@pytest.fixture
def collector():
    with Collector() as server:
        yield server


def test_a_turn_holds_its_calls_and_requests_and_none_of_their_words(hive, collector):
    hive.send("CostSample", model="earlier", input=1)
    collector.serve(hive, 'headers = {Authorization = "Bearer k3y"}')
    hive.cli("deny", "bob", "Bash(git push*)")
    for ending in ("Stop", "StopFailure"):
        hive.send("UserPromptSubmit", session_id="s1", prompt="my words", cwd=str(hive.project))
        hive.send("CostSample", model="claude-x", input=10, cache_read=5, output=2, usd=0.5)
        for event in ("PreToolUse", "PostToolUse"):
            hive.send(event, tool_use_id=f"c-{ending}", **bash("make deploy"))
        assert denial(hive.send("PreToolUse", **bash("git push")))
        hive.send(ending)
    turns, calls = collector.named("invoke_agent bob", 2), collector.named("execute_tool Bash", 4)
    requests = collector.named("chat", 2)
    assert [span.parent_span_id for span in requests] == [turn.span_id for turn in turns]
    assert [span.trace_id for span in calls] == [turn.trace_id for turn in turns for _ in "ab"]
    assert [attributes(span).get("error.type") for span in turns + calls[:2]] == [
        *(None, "error"),
        *(None, "denied"),
    ]
    assert attributes(calls[0])["gen_ai.tool.call.id"] == "c-Stop"
    assert calls[0].start_time_unix_nano < calls[0].end_time_unix_nano < turns[0].end_time_unix_nano
    assert attributes(requests[0]).items() >= EXPECTED.items()
    assert not any(words in str(collector.spans) for words in ("my words", "deploy", "/home"))
    path, headers = collector.requests[0]
    assert (path, headers["Authorization"]) == ("/v1/traces", "Bearer k3y")
    assert "k3y" not in hive.cli("config").stdout


EXPECTED = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.conversation.id": "s1",
    "gen_ai.usage.input_tokens": 15,
    "gen_ai.usage.cache_read.input_tokens": 5,
    "gen_ai.usage.output_tokens": 2,
    "hivewire.cost.usd": 0.5,
    "hivewire.project": "shop",
}


def test_a_collector_that_hangs_or_refuses_holds_nothing_up_and_is_told_of(hive, collector):
    collector.serve(hive)
    collector.may_answer.clear()
    hive.send("CostSample", model="m", input=1)
    until(lambda: collector.requests)
    assert not denial(hive.send("PreToolUse", **bash("ls")))
    hive.cli("restart")
    collector.status = 401
    collector.may_answer.set()
    hive.send("CostSample", model="m", input=1)
    until(lambda: hive.op("status")["otlp_failure"])
    assert "code: 401" in hive.cli("doctor", ok=False).stdout


def test_what_is_left_is_sent_at_the_end_and_a_private_project_stays_so(hive, collector):
    collector.serve(hive)
    hive.cli("team", "private", ".")
    hive.send("PreToolUse", cwd=str(hive.project), **bash("ls"))
    hive.send("CostSample", model="m", input=1)
    hive.cli("down", "--force")
    assert len(collector.spans) == 3
    assert not any(f'"{name}"' in str(collector.spans) for name in ("bob", "shop"))


def test_a_hive_that_uses_neither_extra_loads_neither(hive):
    hive.send("CostSample", model="m", input=1, usd=1)
    hive.cli("doctor", ok=None)
    loaded = str([each.path for each in psutil.Process(hive.pid).memory_maps()])
    assert "psycopg" not in loaded and "_upb" not in loaded
