"""When two calls, or two results, count as the same; and what a call or a result amounts to."""

import re
from hashlib import blake2b
from typing import Any

import msgspec

from hivewire.protocol.events import Call
from hivewire.protocol.shrink import CUT_MARK

_EDGE = 16_000  # of a long result, only this much at each end is freed of timings
_TIMING_KEY = re.compile(
    r"(?i)duration|elapsed|timestamp|^took|_at$|time(_?(ms|s|seconds))?$|^pid$"
)
_TIMING = re.compile(
    r"""(?ix)
      \d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*z? | \b\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?
    | \b(?:\d[\d.,]{0,20}\s?(?:[nuµm]?s|secs?|(?:milli)?seconds?|m|mins?|minutes?|h)(?![a-z])\s?)+
    | \b\d[\d.,]{0,20}\s?[a-z]{0,4}/s\b
    | (?:duration|elapsed|took|time)\w{0,10}\W{1,4}[\d.]+
    | \b(?:p(?:g)?id|process|chunk\ id|request.?id|seed)\W{1,3}[\w-]*\d[\w-]* | chunk\ id:\ \w+
    | \b0x[0-9a-f]{6,} | \b1\d{9}(?:\d{3})?\b | /tmp/(?:tmp\w+|pytest-of-[\w/]+-\d+)
    """
)
_CUT_DIGEST = re.compile(re.escape(CUT_MARK) + r" \w+")
_WAITING_TOOLS = {
    "taskoutput",
    "monitor",
    "sleep",
    "wait",
    "wait_agent",
    "collaborationwait_agent",
    "command_status",
    "read_bash",
    "write_stdin",
}
_WAITING_COMMAND = re.compile(
    r"""(?ix)
      (?:^|[;&|({\n'"]|\bdo\b|\bthen\b|\btimeout\s\S+)\s{0,9}(?:/\S{1,20}/)?(?:start-)?sleep[\s(]+[\d$.-]
    | \.sleep\( | \b(?:hivewire|kubectl|docker|aws\s\S+)\swait\b
    | \bgh\s(?:run\swatch|pr\schecks.{0,80}--watch)
    """
)
_FAILURE = re.compile(
    r"""(?ix)
      \A\W{0,3}(?:tool_use_error|error\b) | \b(?:exit(?:ed\ with)?[ _]?(?:code|status))\W{1,3}[1-9]
    """
)


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=6).hexdigest()


def of_input(tool_name: str | None, tool_input: dict[str, Any] | None, call: Call) -> str:
    """The whole input, but for a command's description, which models reword at will."""
    fields = dict(tool_input or {})
    if call.kind == "shell":
        fields.pop("description", None)
    whole = msgspec.json.encode([tool_name, fields], order="sorted")
    return blake2b(whole, digest_size=12).hexdigest()


def of_result(result: Any) -> str:
    text = _CUT_DIGEST.sub("", "\n".join(_texts(result)))
    if len(text) <= 2 * _EDGE:
        return _digest(_TIMING.sub("", text).encode())
    # Cut at line ends, which a timing of another length does not move.
    lines = text.splitlines()
    head, middle, tail = "\n".join(lines[:100]), "\n".join(lines[100:-100]), "\n".join(lines[-100:])
    shape = middle.encode().translate(None, b"0123456789")
    return _digest(_TIMING.sub("", head[:_EDGE] + tail[-_EDGE:]).encode() + shape)


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        kept = (item for key, item in sorted(value.items()) if not _TIMING_KEY.search(key))
        return [text for item in kept for text in _texts(item)]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [str(value)]


def is_waiting(call: Call) -> bool:
    if call.names and call.names[0] in _WAITING_TOOLS:
        return True
    return call.kind == "shell" and any(
        _WAITING_COMMAND.search(line[:4000]) for line in call.subjects
    )


def is_failure(result: Any) -> bool:
    """For CLIs that report a failed call like any other."""
    if isinstance(result, dict):
        said = (
            result.get(key) for key in ("is_error", "isError", "error", "exit_code", "exitCode")
        )
        return any(said) or result.get("success") is False or is_failure(result.get("output"))
    if isinstance(result, list):
        return any(is_failure(part.get("text")) for part in result[:3] if isinstance(part, dict))
    return isinstance(result, str) and bool(_FAILURE.search(f"{result[:200]}\n{result[-200:]}"))
