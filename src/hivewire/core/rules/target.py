"""One call's effects, worked out once and only as far as a rule asks."""

import posixpath
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from hivewire.core.rules.commands import Commands
from hivewire.core.rules.disk import Disk
from hivewire.core.rules.lazy import lazy
from hivewire.core.rules.paths import Names, names_of, portable
from hivewire.core.shell.script import Script
from hivewire.core.shell.syntax import Parse
from hivewire.protocol.effects import Call, FileUse, Sweep
from hivewire.protocol.rule import Rule

SECONDS = 3.0  # for all the checks of one call
MAX_WORK = 50_000_000  # characters compared for one call, in the worst case
QUICK_WORK = 300_000
AT_ONCE = 200  # of a glob's files
QUICK_TEXT = 3_000  # characters of a call that take no time to speak of


class Slow(Exception):
    """The check would hold up other agents, so it must go on in a thread."""


class OutOfTime(Exception):
    pass


class Match(NamedTuple):
    rule: Rule
    effect: str  # what the call would do, as in "run git push"; empty if the tool itself is named
    in_passing: bool = False  # the call names a folder or a glob, and the file is among the rest
    unchecked: str | None = None  # why the rule could not be tried, which denies the call


class Target:
    def __init__(
        self,
        call: Call,
        cwd: str | None,
        home: str,
        root: str | None = None,
        disk: Disk | None = None,
    ) -> None:
        self.call, self.home, self.disk = call, home, disk or Disk()
        self.cwd, self.root = (
            posixpath.normpath(portable(each or "/", home)) for each in (cwd or root, root or cwd)
        )
        self.verdicts: dict[object, Match | None] = {}  # by set of rules
        self.start_clock(hurried=False)

    def start_clock(self, hurried: bool) -> None:
        self.hurried, self._work, self._deadline = hurried, 0, time.monotonic() + SECONDS

    def take_time(self) -> None:
        """Before each step that may be slow."""
        if self.hurried:
            raise Slow
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > QUICK_WORK:
            self.take_time()
        if self._work > MAX_WORK:
            raise OutOfTime

    @lazy
    def script(self) -> Script:
        call, script = self.call, Script(Parse(take_time=self.take_time))
        if sum(len(text) + 20 for text in call.lines + call.guesses) > QUICK_TEXT:
            self.take_time()
        for line in call.lines:
            script.add_line(line, call.folder)
        for text in call.guesses:
            script.add_guess(text, call.folder)
        return script

    @lazy
    def commands(self) -> Commands:
        return Commands(self.script)

    @property
    def files(self) -> list[FileUse]:
        local = [unquote(url[7:]) for url in self.call.urls if url.lower().startswith("file://")]
        return [*self.call.files, *self.script.files, *(FileUse("read", path) for path in local)]

    def url_spellings(self) -> Iterator[tuple[str, list[str]]]:
        for url in (*self.call.urls, *self.script.urls, *self.script.possible_urls):
            rest = re.sub(r"^\w+://([^/?#]*@)?", "", url.strip().lower().replace("\\", "/"))
            host = rest
            with suppress(ValueError):
                host = unquote(urlsplit(f"//{rest}").hostname or "").rstrip(".")
            tails = (rest, rest.rstrip("/"), host, f"{host}/")
            spellings = [start + tail for start in ("", "http://", "https://") for tail in tails]
            yield url, [url.lower(), f"domain:{host}", *spellings]

    def _absolute(self, use: FileUse) -> str:
        return posixpath.join(
            self.cwd, portable(use.folder, self.home), portable(use.path, self.home)
        )

    def named_by(self, use: FileUse) -> set[str]:
        """The paths that a use names outright, as they are written and with symlinks followed."""
        self.spend(3000)
        path = self._absolute(use)
        like_a_path = re.search("[./]", use.path) and not re.search(" |://", use.path)
        if use.guessed and not (like_a_path or self.disk.exists(path)):
            return set()
        if use.copy_of and (use.path.endswith("/") or self.disk.is_folder(path)):
            path = posixpath.join(path, use.copy_of)
        paths = {posixpath.normpath(path), self.disk.resolved(path)}
        filters = use.sweep.include if use.sweep else ()
        return paths | {
            posixpath.normpath(f"{path}/{glob.lstrip('*/') if '/' in glob else glob}")
            for glob in filters
        }

    def reached_by(self, use: FileUse, wanted: Callable[[str], bool]) -> Iterator[str]:
        """The files that a use reaches through a glob or a folder."""
        path, sweep = posixpath.normpath(self._absolute(use)), use.sweep
        tops: Iterator[str] = iter([path])
        if use.is_glob:
            top, deep, rest = path.partition("**")
            self.take_time()
            if deep:
                tops = self.disk.expanded(posixpath.dirname(top))
                sweep = (sweep or Sweep(skips_hidden=True))._replace(
                    include=(rest.lstrip("/") or "*",)
                )
            else:
                tops = self.disk.expanded(path)
        while use.is_glob and not sweep and (some := list(islice(tops, AT_ONCE))):
            paths = dict.fromkeys([*some, *self.disk.all_resolved(some)])
            yield from paths if wanted("\n".join(paths)) else ()
        for top in tops:
            if sweep and self.disk.is_folder(top):
                self.take_time()
                yield from self.disk.swept(self.disk.resolved(top), sweep, wanted)
            elif use.is_glob:
                self.take_time()
                yield from {top, self.disk.resolved(top)}

    def names(self, path: str) -> list[Names]:
        roots = {self.root, self.disk.resolved(self.root)}
        roots = {root for root in roots if path.startswith(f"{root}/")} or roots
        return [names_of(path, self.cwd, root, self.disk) for root in roots]

    def shown(self, path: str) -> str:
        return path.removeprefix(f"{self.cwd}/")
