"""A held call's input, laid out for the operator to read."""

import json
from itertools import takewhile
from operator import eq

from hivewire.core.agent import Hold, Row


def readable_fields(hold: Hold) -> list[Row]:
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
    fields = [
        {"name": name, "text": text, "is_diff": text.startswith("*** Begin Patch")}
        for name, text in texts.items()
    ]
    return fields + [{"name": "change", "text": diff, "is_diff": True}] * (diff is not None)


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
