"""The calls that wait for the operator, each with its input laid out for reading."""

import json
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Any

from hivewire.api.results import Approval, InputField
from hivewire.core import approvals
from hivewire.core.agents.agent import Hold
from hivewire.core.hive import Hive

MAX_COMPARISONS = 20_000  # of lines
_EDITS = (
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
)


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
    return _fields(hold.tool_input or ({"summary": hold.summary} if hold.summary else {}))


def _fields(tool_input: dict[str, Any], of: str = "") -> list[InputField]:
    given, diffs = dict(tool_input), list[InputField]()
    for old, new in _EDITS:
        if isinstance(given.get(old), str) and isinstance(given.get(new), str):
            diff = _diff(given.pop(old), given.pop(new))
            diffs.append({"name": f"change{of}", "text": diff, "is_diff": True})
    edits = given.get("edits")
    if edits and isinstance(edits, list) and all(isinstance(each, dict) for each in edits):
        for number, edit in enumerate(given.pop("edits"), start=1):
            diffs += _fields(edit, f" {number} of {len(edits)}")
    texts = {
        name: v if isinstance(v, str) else json.dumps(v, indent=2, ensure_ascii=False)
        for name, v in given.items()
    }
    return [
        InputField(name=name + of, text=text, is_diff=text.startswith("*** Begin Patch"))
        for name, text in texts.items()
    ] + diffs


def _diff(old: str, new: str) -> str:
    before, after = old.split("\n"), new.split("\n")
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    gone, come = before[start : len(before) - end], after[start : len(after) - end]
    marked = [(" ", before[:start])]
    # Matching takes quadratic time or more, so a large change is shown as one block.
    is_small = len(gone) * len(come) <= MAX_COMPARISONS
    blocks = SequenceMatcher(None, gone, come).get_opcodes() if is_small else []
    for kind, a, b, c, d in blocks or [("replace", 0, len(gone), 0, len(come))]:
        marked += [(" ", gone[a:b])] if kind == "equal" else [("-", gone[a:b]), ("+", come[c:d])]
    marked.append((" ", before[len(before) - end :]))
    return "\n".join(f"{mark} {line}" for mark, lines in marked for line in lines)


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
