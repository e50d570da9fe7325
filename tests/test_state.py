"""Agent states from Claude Code's payloads, on the core alone with a clock of the test's own."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivewire import engines
from hivewire.core.agents import inference
from hivewire.core.events.dispatch import EventContext, decide
from hivewire.core.hive import Hive
from hivewire.engines.claude.hooks import EVENTS
from hivewire.engines.tools import describe_call
from hivewire.protocol.events import State
from tests.support.hive import CAPTURES


class Played:
    def __init__(self):
        self.hive, self.now = Hive(), 1000.0
        self.agent = self.hive.join("bob", self.now)

    def hook(self, name, **payload):
        event = engines.get("claude").translate(name, payload)
        call = describe_call(event.tool_name, event.tool_input)
        decide(EventContext(self.hive, self.agent, event, self.now, call, True))
        return self.agent.state

    def quiet(self, seconds, seen=None):
        self.now += seconds
        inference.observe(self.hive, self.agent, seen, self.now)
        return self.agent.state


@pytest.fixture
def played():
    played = Played()
    played.hook("UserPromptSubmit")
    return played


@pytest.mark.parametrize("seen", [None, State.WORKING])
def test_a_silent_tool_stays_working(played, seen):
    played.hook("PreToolUse", tool_name="Bash")
    assert played.quiet(8 * 3600, seen) == "working"


def test_a_stale_second_signal_does_not_undo_a_fresh_hook(played):
    assert played.quiet(0.1, State.IDLE) == "working"
    assert (played.quiet(1, State.IDLE), played.agent.stop_reason) == ("idle", "interrupted")


def test_a_subagents_prompt_is_not_answered_by_other_threads(played):
    assert played.hook("PermissionRequest", agent_id="a") == "waiting"
    assert played.hook("PostToolUse") == played.hook("PreToolUse", agent_id="b") == "waiting"
    assert played.hook("PostToolUse", agent_id="a") == "working"


def test_working_until_the_last_background_subagent_ends(played):
    tasks = [{"id": name, "type": "subagent", "status": "running"} for name in "ab"]
    assert played.hook("Stop", background_tasks=tasks) == "working"
    played.hook("SubagentStop", agent_id="a")
    assert played.quiet(60) == "working"
    played.hook("SubagentStop", agent_id="b")
    assert (played.quiet(1), played.agent.stop_reason) == ("idle", "done")
    for late in ("SubagentStop", "PreToolUse", "PostToolUse"):
        assert played.hook(late, agent_id="b") == played.quiet(5) == "idle"
    assert [entry.event for entry in played.hive.changes.entries].count("idle") == 1


def test_a_background_shell_does_not_hold_the_turn_open(played):
    task = {"id": "s", "type": "shell", "status": "running"}
    assert played.hook("Stop", background_tasks=[task]) == "idle"


@given(st.lists(st.tuples(st.sampled_from(EVENTS), st.sampled_from([None, "a"]))))
def test_whatever_came_before_a_whole_turn_ends_idle(history):
    played = Played()
    for name, subagent in history:
        played.hook(name, agent_id=subagent)
    assert played.hook("UserPromptSubmit") == "working"
    assert (played.hook("Stop"), played.agent.stop_reason) == ("idle", "done")


def test_captured_payloads_are_understood(played):
    for line in (CAPTURES / "claude.jsonl").read_text().splitlines():
        payload = json.loads(line)
        played.hook(payload.get("hook_event_name", "--status"), **payload)
    assert (played.agent.session.context_used, played.agent.session.context_size) == (
        150_230,
        1_000_000,
    )
    assert "Bash: touch one; echo hi" in [
        f"{entry.tool_name}: {entry.summary}" for entry in played.hive.changes.entries
    ]
