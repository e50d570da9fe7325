"""Short, safe wording for figures and for text that an agent wrote."""

import re
from collections.abc import Iterator, Mapping

# C0 and C1 controls, line separators, bidi overrides and halves of surrogate pairs.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """One line that a terminal will show and not obey."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\n\t" else "\ufffd", text)


def expand_braces(text: str) -> Iterator[str]:
    """`a.{b,c}` gives `a.b` and `a.c`. There can be very many, so take only what is needed."""
    waiting = [text]
    while waiting:
        text = waiting.pop()
        if found := len(text) < 4096 and re.search(r"\{([^{},]*+,[^{}]*+)\}", text):
            head, tail = text[: found.start()], text[found.end() :]
            waiting += [head + choice + tail for choice in reversed(found[1].split(","))]
        else:
            yield text


def utf16_length(text: str) -> int:
    """As the CLIs count."""
    return len(text.encode("utf-16-le")) // 2


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def some(texts: list[str]) -> str:
    return ", ".join(texts[:8]) + (f" and {len(texts) - 8} more" if len(texts) > 8 else "")


def tokens(count: int) -> str:
    if count < 1000:
        return str(count)
    if count < 999_500:
        return f"{count / 1000:.{0 if count >= 9950 else 1}f}".removesuffix(".0") + "k"
    return f"{count / 1e6:.1f}".removesuffix(".0") + "M"


def dollars(usd: float | None, unpriced: int = 0, estimated: int = 0) -> str:
    """`?` marks requests that have no price, which are never shown as free. `~` marks estimates."""
    if estimated:
        return f"~{dollars(usd, unpriced)}"
    if usd is None:
        return "?" if unpriced else "-"
    return ("<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}") + ("+?" if unpriced else "")


def gauge(used: int | None, size: int | None, joint: str = " ") -> str:
    if used is None:
        return "-"
    return f"{round(100 * used / size)}%{joint}{tokens(size)}" if size else tokens(used)


def change(files: int, added: int, removed: int) -> str:
    return f"{files:,} file{'s' * (files != 1)} +{added:,} -{removed:,}" if files else "no change"


def task_counts(counts: Mapping[str, int]) -> str:
    order = ("merged", "review", "blocked", "working", "checking", "ready", "dropped")
    found = (f"{counts[state]:,} {state}" for state in order if counts.get(state))
    return ", ".join(found).replace("review", "in review")


def hours(seconds: float) -> str:
    """For a sum, which is not told in days."""
    return duration(seconds) if seconds < 86400 else f"{seconds // 3600:,.0f}h"


def duration(seconds: float) -> str:
    """The page has a twin of this, for the times that it keeps ticking. A test compares them."""
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 24:
        return f"{hours // 24}d"
    return f"{hours}h {minutes}m" if hours else f"{minutes}m" if minutes else f"{seconds}s"
