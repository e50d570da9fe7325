"""The real disk, for rules: symlinks, checkouts, and the files that a search would reach."""

import glob
import os
import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from hivewire.core.rules.disk import Disk
from hivewire.core.rules.globs import compiled
from hivewire.core.rules.paths import portable
from hivewire.git.projects import DISPOSABLE_FOLDERS, checkout_root
from hivewire.platform.system import WINDOWS
from hivewire.protocol.effects import Sweep
from hivewire.text import expand_braces

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_SEARCHED_BYTES = 16 * 1024 * 1024  # a larger file is taken to hold what is searched for
SEARCH_SECONDS = 0.5

Ignores = list[
    tuple[str, "GitIgnoreSpec"]
]  # each folder that has a .gitignore, the outermost first


def _native(path: str) -> str:
    path = path.replace("\0", "")
    return re.sub(r"^/(?=[A-Za-z]:)", "", path) if WINDOWS else path


class RealDisk(Disk):
    def resolved(self, path: str) -> str:
        if len(path) > 4096:
            return posixpath.normpath(path)
        return portable(os.path.realpath(_native(path)), "")

    def all_resolved(self, paths: list[str]) -> Iterator[str]:
        """Each folder is resolved only once."""
        real = cache(self.resolved)
        for path in paths:
            folder, name = posixpath.split(path)
            is_plain = not (WINDOWS or os.path.islink(_native(path)))  # which misses a junction
            yield posixpath.join(real(folder), name) if is_plain else self.resolved(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(_native(path))

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(_native(path))

    def checkout_of(self, path: str) -> str | None:
        with suppress(OSError):
            root = checkout_root(Path(_native(path[:4096])))
            return portable(str(root), "") if root else None
        return None

    def expanded(self, pattern: str) -> Iterator[str]:
        if self.exists(pattern):  # as with `app/[id]`
            yield pattern
        yield from (portable(path, "") for path in glob.iglob(_native(pattern)))

    def swept(self, top: str, sweep: Sweep, wanted: Callable[[str], bool]) -> Iterator[str]:
        """The nearest first. Folders of dependencies and caches are not entered."""
        included, excluded = _filter(sweep.include, top), _filter(sweep.exclude, top)
        waiting = deque([(top, self._ignores_above(top) if sweep.skips_ignored else [])])
        while waiting:
            folder, ignores = waiting.popleft()
            entries: list[os.DirEntry[str]] = []
            with suppress(OSError), os.scandir(_native(folder)) as listing:
                entries = list(listing)
            if sweep.skips_ignored and any(entry.name == ".gitignore" for entry in entries):
                ignores = ignores + _ignores_in(folder)
            files = {}
            for entry in entries:
                path = posixpath.join(folder, entry.name)
                if not entry.is_dir(follow_symlinks=False):
                    files[path] = (
                        self.resolved(path) if sweep.follows_links and entry.is_symlink() else path
                    )
                elif entry.name in (".git", *DISPOSABLE_FOLDERS) or excluded(path):
                    continue
                elif not _is_skipped(f"{path}/", sweep, ignores):
                    waiting.append((path, ignores))
            for path in files if wanted("\n".join({*files, *files.values()})) else ():
                # A file that a filter asks for is searched even if it is hidden or ignored.
                reached = included(path) if sweep.include else not _is_skipped(path, sweep, ignores)
                if reached and not excluded(path):
                    yield from {path, files[path]}

    def _ignores_above(self, folder: str) -> Ignores:
        root = self.checkout_of(folder)
        above = (portable(str(each), "") for each in reversed(Path(_native(folder)).parents))
        return [
            pair for each in above if root and each.startswith(root) for pair in _ignores_in(each)
        ]

    def would_show(self, path: str, sweep: Sweep) -> bool:
        if not sweep.patterns:
            return True
        import regex  # unlike `re`, it takes a time limit, and lets other threads run

        flags = regex.MULTILINE | regex.IGNORECASE * sweep.ignore_case
        try:
            if not (file := Path(_native(path))).is_file():
                return False
            if file.stat().st_size > MAX_SEARCHED_BYTES:
                return True
            text = file.read_text("utf-8", errors="replace")
            patterns = (line for pattern in sweep.patterns for line in pattern.split("\n"))
            return any(
                len(pattern) > 2000
                or re.search(r"\$[\w({]|`|\{\d{4}", pattern)  # what the shell fills in is not known
                or regex.search(
                    re.sub(r"\\[<>]", r"\\b", pattern),
                    text,
                    flags,
                    timeout=SEARCH_SECONDS,
                    concurrent=True,
                )
                for pattern in patterns
            )
        except (OSError, regex.error, RecursionError):
            return True


def _filter(globs: tuple[str, ...], top: str) -> Callable[[str], bool]:
    """Search tools try their globs on a file's name, or on the end of its path."""
    plain = {
        re.sub(r"^\./|\*\*/", "", each).rstrip("/").lower()
        for glob in globs
        for each in islice(expand_braces(glob), 256)
    }
    deep = {each.replace("**", "*") for glob in globs for each in [glob.lower()] if "**/" in glob}
    match = compiled(*(f"*/{each}" for each in plain | deep), *plain).match
    return lambda path: bool(globs and (match(path.lower()) or match(f"{path.lower()}/")))


def _ignores_in(folder: str) -> Ignores:
    from pathspec import GitIgnoreSpec

    with suppress(OSError, ValueError):
        lines = Path(_native(folder), ".gitignore").read_text("utf-8-sig").splitlines()
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    return []


def _is_skipped(path: str, sweep: Sweep, ignores: Ignores) -> bool:
    if sweep.skips_hidden and posixpath.basename(path.rstrip("/")).startswith("."):
        return True
    for folder, spec in reversed(ignores):
        if (ignored := spec.check_file(path[len(folder) + 1 :]).include) is not None:
            return ignored
    return False
