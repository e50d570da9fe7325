"""An agent's last prompt and answer, read from the end of its CLI's own record."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hivewire.engines.payloads import UNREADABLE
from hivewire.protocol import jsonio
from hivewire.protocol.events import WAKE_LINE

BLOCK = 256 * 1024
LOOK_BACK = 2 * 1024 * 1024
MAX_RECORDS = 400  # so that a long turn takes no longer than a short one
CLOCK_SECONDS = 2  # by which a CLI's record and its hooks can disagree
_NOT_TYPED = re.compile(r"\s*(<[a-z_-]+[ >]|\[Request interrupted|# AGENTS\.md instructions)")


Kind = Literal["prompt", "text", "call", "error"]  # `text` is part of a reply


class Record(NamedTuple):
    kind: Kind
    text: str = ""
    time: float | None = None
    reply: str | None = None  # the same for all parts of one reply


# From a transcript's path and the session's id. The latest record comes first.
ReadBackwards = Callable[[str, str | None], Iterable[Record]]


@dataclass
class LastWords:
    asked: str | None = None
    answer: str | None = None
    error: str | None = None
    is_final: bool = False  # the record ends as a turn does


def read_last_words(records: Iterable[Record], began: float, ended: float) -> LastWords:
    """The answer is the latest text of the turn in that span of time."""
    found, turn, is_over = LastWords(), [], False
    for record in islice(records, MAX_RECORDS):
        is_blank = record.kind in ("prompt", "text") and not record.text.strip()
        if is_blank or (record.time or 0) > ended + CLOCK_SECONDS:
            continue
        if record.kind != "prompt":
            is_over |= (record.time or began) < began - CLOCK_SECONDS
            turn += [record] * (not is_over)
        elif WAKE_LINE in record.text:
            is_over = True
        elif not _NOT_TYPED.match(record.text):
            found.asked = record.text
            break
    if texts := [record for record in turn if record.kind == "text"]:
        last = texts[0]
        parts = [each.text for each in texts if each is last or each.reply == (last.reply or "")]
        found.answer = "\n\n".join(reversed(parts))
    if turn:
        found.is_final = turn[0].kind != "call"
        found.error = turn[0].text.strip() if turn[0].kind == "error" else None
    return found


def lines_backwards(path: str) -> Iterator[bytes]:
    if not Path(path).is_file():
        return
    with open(path, "rb") as file:
        position = file.seek(0, 2)
        pieces: list[bytes] = []  # of the line that goes on from the block before
        while position:
            start = file.seek(max(position - BLOCK, 0))
            first, *lines = file.read(position - start).split(b"\n")
            position = start
            if lines:
                yield b"".join([lines.pop(), *reversed(pieces)])
                yield from reversed(lines)
                pieces = []
            pieces.append(first)
        yield b"".join(reversed(pieces))


def from_json_lines(read_row: Callable[[Any], Iterable[Record]]) -> ReadBackwards:
    """`read_row` gives a line's records in their own order."""

    def read(path: str, session_id: str | None) -> Iterator[Record]:
        passed = 0
        for line in lines_backwards(path):
            with suppress(*UNREADABLE):
                yield from reversed(list(read_row(jsonio.loads(line))))
            if (passed := passed + len(line)) > LOOK_BACK + len(line):
                return

    return read


def text_in(content: Any) -> str:
    """Of a message whose content is a string or a list of parts. Thoughts are left out."""
    if isinstance(content, str):
        return content
    parts = (part for part in jsonio.tables(content) if not part.get("thought"))
    return "\n\n".join(part["text"] for part in parts if isinstance(part.get("text"), str))
