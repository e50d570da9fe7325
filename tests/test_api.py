"""The declared operations: each has a handler, and only the listed ones are open to agents."""

import inspect
import json

from hivewire.api.operations import BY_NAME
from hivewire.api.results import TokenCounts
from hivewire.daemon.operations import HANDLERS
from hivewire.protocol.usage import TOKEN_FIELDS, ReportedUsage
from tests.support.hive import HIVEWIRE, bash, denial

FOR_AGENTS = {
    # They only look.
    *"status ps names events wait peek bridges rules try_rules approvals cost caps quota".split(),
    *"resumable restorable mail_list prices outsiders team_standing".split(),
    *"result workplace targets trusted mail_get tasks task".split(),
    # They only tighten.
    *"pause halt interrupt deny ask reject".split(),
    # They speak in the agent's own name, or act on agents that it has started.
    *"steer goal mail_send mail_read claim_name claim_ports launch kill await_wake".split(),
    *"ask_human add_tasks spawn_worker".split(),
    # Any command may have to start or replace the daemon.
    *"reload make_way".split(),
}


def test_each_operation_has_a_handler_with_the_same_arguments():
    assert set(HANDLERS) == set(BY_NAME)
    for name, operation in BY_NAME.items():
        declared = inspect.signature(operation.declaration).parameters
        assert set(declared) == set(HANDLERS[name].arguments.__struct_fields__), name


def test_an_agent_may_call_only_those_that_are_declared_for_it(hive):
    hive.send("SessionStart")

    def is_refused(name):
        request = {"hivewire_op": name, "args": {"no such argument": 1}, "caller": "bob"}
        return b"only the operator" in hive.raw(json.dumps(request).encode() + b"\n")

    assert {name for name in BY_NAME if not is_refused(name)} == FOR_AGENTS


def test_an_agent_is_known_by_its_process_whatever_it_says(hive):
    line = f"unset AGENT_ID; {HIVEWIRE} unrule bob Bash; {HIVEWIRE} steer bob hi; true"
    run = ("run", "--name", "bob", "--deny", "Bash", "--engine", "generic", "sh", "-c", line)
    assert "this is agent bob" in hive.cli(*run).stderr
    assert "agent bob (not the operator)" in str(hive.send("UserPromptSubmit"))
    assert denial(hive.send("PreToolUse", **bash("ls")))


def test_the_kinds_of_token_are_the_same_everywhere():
    assert tuple(TokenCounts.__annotations__) == TOKEN_FIELDS
    assert set(TOKEN_FIELDS) <= set(ReportedUsage.__struct_fields__)


def test_journal_entries_name_their_session_turn_and_call(hive):
    for call in ("first", "second"):
        hive.shim("UserPromptSubmit", {"session_id": "s1"})
        for event in ("PreToolUse", "PostToolUse"):
            hive.shim(event, bash("ls") | {"session_id": "s1", "tool_use_id": call})
        hive.shim("Stop", {"session_id": "s1"})
    ids = [(e["session_id"], e["turn"], e["call_id"]) for e in hive.events() if "call_id" in e]
    assert ids == [("s1", 1, "first")] * 2 + [("s1", 2, "second")] * 2
