"""Weave our flags into the user's command line."""

import os
from pathlib import Path

from hivewire.engines.descriptor import Attachment, Engine


def with_attachment(command: list[str], engine: Engine, attachment: Attachment) -> list[str]:
    """Flags go right after the CLI's name or, behind a wrapper that hides it, last."""
    names = (at + 1 for at, word in enumerate(command) if Path(word).name in engine.programs)
    start = next(names, None)
    first = command[start:][:1] if start else []
    if start and first and first[0] in engine.session_commands:
        start += 1
    after = command[start or 0 :]
    end = (start or 0) + (after.index("--") if "--" in after else len(after))
    start = end if start is None else start
    options = _without(command[start:end], attachment.dropped_flags)
    return [*command[:start], *attachment.flags, *options, *attachment.last_flags, *command[end:]]


def without_our_flags(command: list[str], our_folder: Path) -> list[str]:
    """A CLI's resume line repeats our flags, with which each hook would fire twice."""

    def is_ours(word: str, following: str) -> bool:
        flag, equals, value = word.partition("=")
        path = os.path.expanduser(value if equals else following)
        return flag in ("--settings", "--plugin-dir", "--mcp-config") and Path(path).is_relative_to(
            our_folder
        )

    kept, words = [], iter(zip(command, [*command[1:], ""], strict=False))
    for word, following in words:
        if not is_ours(word, following):
            kept.append(word)
        elif "=" not in word:
            next(words)
    return kept


def _without(options: list[str], flags: tuple[str, ...]) -> list[str]:
    """Each of these flags takes a value."""
    return [
        word
        for before, word in zip(["", *options], options, strict=False)
        if before not in flags and word.partition("=")[0] not in flags
    ]
