"""The short, masked form in which calls and steers are kept."""

import re

from hivewire.protocol.events import Call
from hivewire.protocol.text import printable, shorten

MAX_SUMMARY = 160
_LOOKED_AT = 600  # more than is kept, so that a secret on the edge is still recognised

_VALUE = r"""(?:"[^"]*"?|'[^']*'?|[^\s"'&;]+)"""
_SECRET_WORD = r"(?:key|token|secret|passw(?:or)?d|pwd|pass|credentials?|cookie|authorization)"
_LABELLED = re.compile(
    rf"""(
        \b(?:bearer|basic)\s+
      | {_SECRET_WORD}(?:[_-]\w{{1,20}})?["']?\s*[=:]\s*(?:(?:bearer|basic|token)\s+)?
      | (?:--[\w-]{{0,30}}|_){_SECRET_WORD}\s+
      | \s(?:-u|--user)\s+[^\s:]+:
      | \b(?:sshpass|login)\b[^;|&]*?\s-p\s*
      | \bmysql\w*\b[^;|&]*?\s-p
    ){_VALUE}""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_URL = re.compile(r"(?<=://)[^\s/@]+(?=@)")
_BY_SHAPE = re.compile(
    r"\b(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xai-|gsk_|hf_|npm_|pypi-|AKIA|ASIA"
    r"|AIza|ya29\.|eyJ)[\w.+/=-]{12,}"
)


def summarise(text: str) -> str:
    """The first line only: what follows is often a file's content, as in a here-document."""
    line, _, rest = text.strip()[:_LOOKED_AT].partition("\n")
    masked = _BY_SHAPE.sub("***", _IN_URL.sub("***", _LABELLED.sub(r"\1***", line)))
    return shorten(printable(masked.rstrip("\r")) + (" …" if rest else ""), MAX_SUMMARY)


def summarise_call(call: Call, folder: str | None) -> str | None:
    if call.kind == "unknown" or not call.subjects:
        return None  # any field of a tool that we do not know may be content
    if call.kind == "path":
        inside = f"{folder}/" if folder else ""
        return summarise(", ".join(path.removeprefix(inside) for path in call.subjects[:10]))
    return summarise(call.subjects[0])
