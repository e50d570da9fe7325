"""What a task's text may be, and keeping keys out of the texts that are stored with it."""

import os
import re
from collections.abc import Mapping

from hivewire.errors import HiveError
from hivewire.text import printable

MAX_TEXT_BYTES = 60_000  # half of what a prompt can hold
GO_ON = "Go on with the task."
QUESTION = "A question"  # the subject of a letter
MAX_REMARK = 1500  # characters; with a check's output, it must still fit in a steer

_A_KEY = re.compile(
    r"(?<![\w-])(?:(?:sk|pk|rk)[-_](?=[\w-]*\d)[\w-]{24,}|gh[pousr]_\w{30,}|github_pat_\w{30,}"
    r"|glpat-[\w-]{20,}|xox[a-z]-[\w-]{20,}|xai-\w{30,}|gsk_\w{30,}|hf_\w{30,}|npm_\w{30,}"
    r"|AIza[\w-]{30,}|ya29\.[\w.-]{30,}|(?:AKIA|ASIA)[A-Z\d]{16}|eyJ[\w-]{10,}\.eyJ[\w.-]{20,})"
    r"|(?<=[Bb]earer )(?=[\w.~+/=-]*\d)[\w.~+/=-]{20,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=]+"
)
_A_SECRETS_NAME = re.compile(r"(?i)(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIALS?)$")
_SHORTEST_SECRET = 12


def without_keys(words: str, env: Mapping[str, str] = os.environ) -> str:
    """Those of the usual shapes, and the values of this process's own secret variables."""
    for name, value in env.items():
        if len(value) >= _SHORTEST_SECRET and _A_SECRETS_NAME.search(name):
            words = words.replace(value, f"[{name}]")
    return _A_KEY.sub("[a key]", words)


def plain_lines(words: str) -> str:
    """Without what a terminal would obey."""
    lines = words.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def check_task_text(words: str) -> str:
    words = plain_lines(words).strip()
    if not words:
        raise HiveError("the task is empty.")
    if len(words.encode()) > MAX_TEXT_BYTES:
        raise HiveError("a task is at most 60 kB. Put the rest in a file, and name that.")
    return refuse_keys(words, "task")


def refuse_keys(words: str, what: str) -> str:
    if _A_KEY.search(words):
        raise HiveError(
            f"the {what} holds what looks like a key, and would be stored. "
            "Name the variable or the file that has the key instead."
        )
    return words
