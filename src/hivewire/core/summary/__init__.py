"""The one line in which a call, a steer or a letter is kept.

A secret can have any shape, so nothing is kept for not looking like one. A word is kept only if
its place and its shape are both known to be harmless, and any other becomes `…`.
"""

import re
from collections.abc import Callable

from hivewire.core.summary import commands, words
from hivewire.protocol.effects import Call
from hivewire.text import printable, shorten

MAX_SUMMARY = 160
MAX_PATHS = 10
_LOOKED_AT = 400
_KEEPERS: dict[str, Callable[[str], str]] = {"shell": commands.shell_line, "url": words.url}


def _first_line(text: str) -> tuple[str, str]:
    """And a sign of any more: what follows is often a file's content, as in a here-document."""
    text = text.strip()
    line, _, rest = re.sub(r"\\\r?\n\s*", "", text[:_LOOKED_AT]).partition("\n")
    if not rest and len(text) > _LOOKED_AT:  # half a word can look harmless
        line, rest = line.rpartition(" ")[0], "more"
    return line.rstrip("\r"), f" {words.GAP}" if rest else ""


def _tidy(line: str) -> str:
    merged = re.sub(f"{words.GAP}(?: +{words.GAP})+", words.GAP, line.strip())
    return shorten(printable(merged), MAX_SUMMARY)


def summarise(text: str) -> str:
    line, more = _first_line(text)
    return _tidy(words.prose(line) + more)


def summarise_rule(text: str) -> str:
    """The operator wrote it to be shown, but may have pasted a key into it."""
    return _tidy(re.sub(r"[^\s()]+", lambda word: words.path(word[0]), text))


def summarise_call(call: Call, folder: str | None) -> str | None:
    if call.kind == "unknown" or not call.subjects:
        return None  # any field of a tool that we do not know may be content
    if call.kind == "path":
        inside = f"{folder}/" if folder else ""
        paths = [
            words.path(each.removeprefix(inside)[:_LOOKED_AT]) for each in call.subjects[:MAX_PATHS]
        ]
        return _tidy(", ".join(paths + [words.GAP] * (len(call.subjects) > MAX_PATHS)))
    line, more = _first_line(call.subjects[0])
    return _tidy(_KEEPERS.get(call.kind, words.prose)(line) + more)
