"""When two calls, or two results, count as the same; and what a call or a result amounts to."""

import re
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

import msgspec

from hivewire.protocol.effects import Call
from hivewire.protocol.shrink import CUT_MARK
from hivewire.protocol.tools import CLASS_OF

# waits: it passes time on purpose. steps: repeating it is how it is used, as with a key press.
# notes: it only keeps a list of things to do, so a new one is no progress.
Nature = Literal["acts", "waits", "steps", "notes"]
# troubled: the call succeeded, but its result speaks of an error.
Outcome = Literal["failed", "troubled", "pending", "passed", "done", "unknown"]

_EDGE = 8_000  # of a long result, only this much at each end is freed of noise
_TIMING_KEY = re.compile(r"(?i)duration|elapsed|^took|time_?(ms|s|seconds)$|^pid$")
# What differs between any two runs of one command.
_TIMING = re.compile(
    r"""(?ix)
      \b(?:\d[\d.,]{0,20}\s?(?:[nuµm]?s|secs?|(?:milli)?seconds?|m|mins?|minutes?|h)(?![a-z])\s?)+
    | \b\d[\d.,]{0,20}\s?[a-z]{0,4}/s\b
    | (?:duration|elapsed|took|time)\w{0,10}\W{1,4}[\d.]+(?![\d:-])
    | \b(?:p(?:g)?id|seed)\W{1,3}\d+ | chunk.id\W{1,3}\w+ | original.token.count\W{1,3}\d+
    """
)
# What is noise in an error, but in a success may be a cursor or a new record's id.
_STAMP = re.compile(
    r"""(?ix)
      \d{4}[-/]\d\d[-/]\d\d(?:[T\ _]\d\d[\d:.,_-]*z?)? | \b\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | \b0x[0-9a-f]{6,} | \b[0-9a-f]{10,}\b
    | (?:localhost|\d\.\d{1,3}|\]|port\ |node):?\d{3,7}\b | \[\d{3,7}\]
    | \b(?:process|thread|(?:request|trace).?id)\W{1,3}[\w-]*\d[\w-]*
    | (?:/tmp|/var/folders)/[^\s:'"]+
    """
)
_CUT_DIGEST = re.compile(re.escape(CUT_MARK) + r" \w+")
_WAITING_TOOL = re.compile(
    r"wait|sleep|poll|watch|^(taskoutput|bashoutput|monitor|command_status|read_bash|read_agent|write_stdin"
    r"|read_background_output|schedulewakeup)$"
)
_STEPPING = re.compile(r"press|click|scroll|swipe|step|next|send.keys|xdotool|keyevent|undo")
_WAITING_COMMAND = re.compile(
    r"""(?ix)
      (?:^|[;|({\n'"]|&&|\bdo\b|\bthen\b|\btimeout\s\S+)\s{0,9}(?:/\S{1,20}/)?(?:start-)?sleep[\s(]+[\d$.-]
    | \.sleep\( | (?<![\w./])(?:--)?(?:wait|watch)(?![\w./]) | \bwait-(?:on|for) | \brollout\sstatus
    """
)
_EXIT_CODE = r"\b(?:exit(?:ed\ with)?[ _]?(?:code|status))\W{1,3}"
_FAILED = re.compile(rf"(?i)\A\W{{0,3}}tool_use_error|{_EXIT_CODE}[1-9]")
_TROUBLE = re.compile(
    r"""(?ix) (?<!\b0\ )(?<!\bno\ )\b(?:errors?|fail(?:ed|ures?|s)?)\b(?!\W{1,3}(?:0|none|null)\b)
    | \b(?:panic|fatal|traceback|exception|refused|denied|not\ found|no\ such|cannot|no\ rule)\b
    | (?-i:\bE(?:CONN|ADDR|NOENT|ACCES|RESOLVE)) | \bHTTP/[\d.]+\ [45]\d\d | ✕"""
)
_PENDING = re.compile(
    r"(?i)timed out waiting|waiting for|\b(pending|in.progress|queued|not ready|still running)\b"
)
_PASSED = re.compile(
    r"(?im)\b(pass(ed|ing)?|tests? ok|result: ok|0 failures)\b|^ok\s+\S|^Ran \d+ test"
)


class Result(NamedTuple):
    exact: str  # a digest, without timings
    rough: str  # and also without stamps, ids and the order of lines
    outcome: Outcome
    says_something: bool  # beyond an id or an exit code


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def of_input(tool_name: str | None, tool_input: dict[str, Any] | None, call: Call) -> str:
    """The whole input, but for a command's description, which models reword at will."""
    fields = dict(tool_input or {})
    if call.kind == "shell":
        fields.pop("description", None)
    whole = msgspec.json.encode([tool_name, fields], order="sorted")
    return blake2b(whole, digest_size=12).hexdigest()


def nature_of(call: Call) -> Nature:
    tool = call.names[0].rpartition("__")[2] if call.names else ""
    lines = [line[:4000] for line in call.lines]
    if _WAITING_TOOL.search(tool) or any(map(_WAITING_COMMAND.search, lines)):
        return "waits"
    if re.search("todo|update_plan|update_topic|report_intent", tool) and tool in CLASS_OF:
        return "notes"
    return "steps" if _STEPPING.search(tool) else "acts"


def of_result(result: Any, failed: bool) -> Result:
    text, middle = _CUT_DIGEST.sub("", "\n".join(_texts(result))), ""
    if len(text) > 2 * _EDGE:
        # Cut at line ends, which a timing of another length does not move.
        lines = text.splitlines()
        text = "\n".join(lines[:100])[:_EDGE] + "\n" + "\n".join(lines[100:][-100:])[-_EDGE:]
        middle = "\n".join(lines[100:-100]) if len(lines) > 1 else lines[0][_EDGE:]
    text = _TIMING.sub("", text)
    rough = "\n".join(sorted(_STAMP.sub("", text).splitlines()))
    shape = middle.translate(dict.fromkeys(b"0123456789"))
    says_something = bool(re.search(r"\w", re.sub(rf"(?i){_EXIT_CODE}\d+", "", rough)))
    outcome = _outcome(text, failed) if failed or result is not None else "unknown"
    return Result(_digest(text + middle), _digest(rough + shape), outcome, says_something)


def _outcome(text: str, failed: bool) -> Outcome:
    if _PENDING.search(text) and not re.search(r"(?i)\d fail", text):
        return "pending"
    if failed or _TROUBLE.search(text):
        return "failed" if failed else "troubled"
    return "passed" if _PASSED.search(text) else "done"


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        kept = (item for key, item in sorted(value.items()) if not _TIMING_KEY.search(key))
        return [text for item in kept for text in _texts(item)]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [str(value)]


def is_short_error(result: Any) -> bool:
    """As from `make | tail`, whose exit code is that of `tail`."""
    text = "\n".join(_texts(result)) if isinstance(result, str | list) else ""
    return len(text) < 2000 and bool(_TROUBLE.search(text))


def is_failure(result: Any) -> bool:
    """For CLIs that report a failed call like any other."""
    if isinstance(result, dict):
        said = (
            result.get(key) for key in ("is_error", "isError", "error", "exit_code", "exitCode")
        )
        return any(said) or result.get("success") is False or is_failure(result.get("output"))
    if isinstance(result, list):
        return any(is_failure(part.get("text")) for part in result[:3] if isinstance(part, dict))
    return isinstance(result, str) and bool(_FAILED.search(f"{result[:200]}\n{result[-200:]}"))
