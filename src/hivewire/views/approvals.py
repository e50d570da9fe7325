"""The calls that wait for the operator, each with its input laid out for reading."""

import json
from itertools import takewhile
from operator import eq

from hivewire.api.results import Approval, InputField
from hivewire.core import approvals
from hivewire.core.agents.agent import Hold
from hivewire.core.hive import Hive


def listing(hive: Hive) -> list[Approval]:
    return [
        {
            "id": hold.id,
            "agent_id": agent.agent_id,
            "status": hold.status,
            "since": hold.since,
            "expires_at": hold.expires_at,
            "answerable": hold.expires_at is not None,
            "whole": approvals.is_whole(hold),
            "rule": hold.rule,
            "tool_name": hold.tool_name,
            "tool_input": hold.tool_input,
            "summary": hold.summary,
            "fields": _readable_fields(hold),
        }
        for agent, hold in approvals.open_holds(hive)
    ]


def _readable_fields(hold: Hold) -> list[InputField]:
    """The whole input, for reading: an edit as a diff, and all else as it is."""
    given = dict(hold.tool_input or ({"summary": hold.summary} if hold.summary else {}))
    diff = None
    for old, new in (
        ("old_string", "new_string"),
        ("oldString", "newString"),
        ("old_str", "new_str"),
    ):
        if isinstance(given.get(old), str) and isinstance(given.get(new), str):
            diff = _diff(given.pop(old), given.pop(new))
    texts = {
        name: v if isinstance(v, str) else json.dumps(v, indent=2, ensure_ascii=False)
        for name, v in given.items()
    }
    fields: list[InputField] = [
        {"name": name, "text": text, "is_diff": text.startswith("*** Begin Patch")}
        for name, text in texts.items()
    ]
    return fields if diff is None else [*fields, {"name": "change", "text": diff, "is_diff": True}]


def _diff(old: str, new: str) -> str:
    """Only the shared ends are matched up: a real diff can take quadratic time."""
    before, after = old.split("\n"), new.split("\n")
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    marked = [
        (" ", before[:start]),
        ("-", before[start : len(before) - end]),
        ("+", after[start : len(after) - end]),
        (" ", before[len(before) - end :]),
    ]
    return "\n".join(f"{mark} {line}" for mark, lines in marked for line in lines)


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
