"""What a tool call would do, in no engine's own terms. Rules are tried on this."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hivewire.protocol.shrink import CUT_MARK

# To write is to make or replace a whole file. Any other change is an edit.
Access = Literal["read", "edit", "write"]

_PATCHED = re.compile(r"^\s?\*\*\* (Add File|Update File|Delete File|Move to): (.+)", re.MULTILINE)
_DIFFED = re.compile(r"^(?:\+\+\+|---) (?:[ab]/)?([^\t\r\n]+)", re.MULTILINE)
_RG_TYPES = {"rust": "rs", "ruby": "rb", "python": "py", "yaml": "y*ml"}
_RG_TYPES |= {name: name for name in ("py js ts go java md json toml html css sql").split()}


class Sweep(NamedTuple):
    """Which of the files under a folder a call reaches."""

    include: tuple[str, ...] = ()  # globs; none means all files
    exclude: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()  # of a search, which reads out only the files that they match
    ignore_case: bool = False
    skips_hidden: bool = False
    skips_ignored: bool = False  # by git
    follows_links: bool = False  # to files


class FileUse(NamedTuple):
    access: Access
    path: str
    folder: str = ""  # that the path starts from, itself from where the call is made
    sweep: Sweep | None = None  # None if the files under the path are left alone
    is_glob: bool = False
    guessed: bool = False  # the text may be no path at all
    copy_of: str | None = None  # if the path is a folder, the file of that name in it is meant


@dataclass(frozen=True, slots=True)
class Call:
    names: tuple[str, ...]  # lower case: its own, and those that also cover it
    kind: Literal["shell", "path", "url", "text", "unknown"]
    subjects: tuple[str, ...]  # the command lines, paths or other texts that it names
    lines: tuple[str, ...] = ()  # for a shell
    folder: str = ""  # in which they run
    files: tuple[FileUse, ...] = ()
    urls: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()  # an unknown tool's texts, which may be any of the above
    any_server: bool = False  # it reaches an MCP server, but does not say which
    unseen_input: bool = False  # what is later typed into its command fires no hook

    def was_cut(self, with_texts: bool) -> bool:
        """Whether a part that rules look at is missing."""
        texts = (*self.lines, *self.urls, *(use.path for use in self.files))
        return any(CUT_MARK in text for text in (*texts, *self.subjects * with_texts))


def patched_files(patch: str) -> Iterator[FileUse]:
    """Those of a patch in OpenAI's form, or else of a unified diff."""
    changes = _PATCHED.findall(patch) or [("", path) for path in _DIFFED.findall(patch)]
    for change, path in changes:
        yield FileUse("write" if change in ("Add File", "Move to") else "edit", path.strip())


def globs_of_types(types: list[str]) -> list[str]:
    """For ripgrep's file types. One that is not known narrows nothing."""
    return [f"*.{_RG_TYPES[name]}*" for name in types] if set(types) <= set(_RG_TYPES) else []
