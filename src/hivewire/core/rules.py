"""Rules such as `Bash(git push*)`, and the tool calls that they match."""

import fnmatch
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from hivewire.core import shell
from hivewire.protocol.events import Call
from hivewire.protocol.rule import Rule, parse_rule
from hivewire.protocol.shrink import CUT_MARK
from hivewire.protocol.system import WINDOWS

MAX_WORK = 50_000_000  # characters compared for one call, in the worst case

_WILDCARD = re.compile(r"\*+/?|\?|\[.*\]")


class Uncheckable(Exception):
    """A rule might match, but the call is too large to tell."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule


class _Matcher:
    """One rule's glob, read for one kind of call."""

    def __init__(self, rule: Rule, kind: str, home: str) -> None:
        self.rule = rule
        glob = rule.glob or "*"
        if kind == "path":
            self.globs = _path_globs(glob, home.lower())
        elif kind == "shell":
            glob = " ".join(glob.split())
            stem = glob[:-2] if glob.endswith((":*", " *")) else None
            self.globs = [stem, f"{stem} *", glob] if stem else [glob]
        else:
            self.globs = [glob]
        # Text that every match must contain: a quick way to pass over most rules.
        self.needle = max(_WILDCARD.split(self.globs[0]), key=len)

    @cached_property
    def whole(self) -> re.Pattern[str]:
        return _compile(self.globs)

    @cached_property
    def anywhere(self) -> re.Pattern[str]:
        return _compile(f"*{glob}*" for glob in self.globs)


def _compile(globs: Iterable[str]) -> re.Pattern[str]:
    # fnmatch's patterns do not backtrack. Brackets are tried as text too, for `app/[id]/*`.
    spellings = {spelt for glob in globs for spelt in (glob, glob.replace("[", "[[]"))}
    return re.compile("|".join(map(fnmatch.translate, spellings)))


def _path_globs(glob: str, home: str) -> list[str]:
    path = posixpath.normpath(re.sub(r"^//", "/", _expand(glob, home)))
    shallow = path.replace("**/", "")  # `**/` also stands for no folder at all
    return [shallow, path, f"{shallow}/*"]  # a folder covers what is in it


def _expand(path: str, home: str) -> str:
    return _portable(home + path[1:] if path[:2] in ("~", "~/", "~\\") else path)


def _portable(path: str) -> str:
    """`C:\\a` becomes `/C:/a`, so that one set of path functions serves everywhere."""
    return re.sub(r"^(?=[A-Za-z]:)", "/", path.replace("\\", "/")) if WINDOWS else path


class Target:
    """The texts of one call that globs are tried on. Worked out once, and only if a rule asks."""

    def __init__(self, call: Call, cwd: str | None, home: str, root: str | None = None) -> None:
        self.call, self.home = call, home
        self.cwd, self.root = (each and _portable(each) for each in (cwd or root, root or cwd))
        self.as_text = False
        self.work = 0

    @cached_property
    def was_cut(self) -> bool:
        return any(CUT_MARK in subject for subject in self.call.subjects)

    @cached_property
    def texts(self) -> list[str]:
        return list({text.lower() for each in self.call.subjects for text in self._readings(each)})

    @cached_property
    def haystack(self) -> str:
        return "\n".join(self.texts)

    def _readings(self, subject: str) -> Iterable[str]:
        match self.call.kind:
            case "shell":
                try:
                    return shell.commands_in(subject)
                except shell.Unparsable:
                    self.as_text = True
                    return [" ".join(subject.split())]
            case "path":
                expanded = _expand(subject, self.home)
                path = posixpath.normpath(posixpath.join(self.cwd or "", expanded))
                bases = {self.cwd, self.root} if path.startswith("/") else set()
                relative = [posixpath.relpath(path, base) for base in bases if base]
                return [path, posixpath.basename(path), *relative]
            case "url":
                host = re.match(r"\w+://(?:[^/?#]*@)?([^/:?#]+)", subject)
                return [subject, f"domain:{host[1]}"] if host else [subject]
        return [subject]


class RuleSet:
    def __init__(self, texts: Iterable[str], home: str) -> None:
        self.rules = [parse_rule(text) for text in texts]
        self.tool_patterns = {pattern for rule in self.rules for pattern in rule.tool_patterns}
        self._home = home
        self._indexes = lru_cache(maxsize=256)(self._index)

    def first_match(self, target: Target) -> Rule | None:
        index = self._indexes(target.call.names, target.call.kind)
        if index.outright or not index.matchers:
            return index.outright
        size = len(target.haystack) + 50 * len(target.texts)
        for matcher in index.candidates(target.haystack):
            target.work += size * len(matcher.globs[0])
            if target.work > MAX_WORK:
                raise Uncheckable(matcher.rule)
            pattern = matcher.anywhere if target.as_text else matcher.whole
            if any(map(pattern.match, target.texts)):
                return matcher.rule
        if target.was_cut:
            raise Uncheckable(index.matchers[0].rule)
        return None

    def _index(self, names: tuple[str, ...], kind: str) -> "_Index":
        def names_it(rule: Rule) -> bool:
            return any(fnmatch.filter(names, pattern) for pattern in rule.tool_patterns)

        rules = [rule for rule in self.rules if names_it(rule)]
        outright = next((rule for rule in rules if rule.glob is None), None)
        return _Index(outright, [_Matcher(rule, kind, self._home) for rule in rules])


class _Index:
    """The rules for one tool, filed under the rarest few characters of their needles, so that
    the cost of a call follows its length and not the number of rules."""

    GRAM = 4

    def __init__(self, outright: Rule | None, matchers: list[_Matcher]) -> None:
        self.outright, self.matchers = outright, matchers
        self._short = [matcher for matcher in matchers if len(matcher.needle) < self.GRAM]
        self._by_gram: dict[str, list[_Matcher]] = {}
        for matcher in matchers:
            if grams := sorted(self._grams(matcher.needle)):
                rarest = min(grams, key=lambda gram: len(self._by_gram.get(gram, ())))
                self._by_gram.setdefault(rarest, []).append(matcher)

    def _grams(self, text: str) -> set[str]:
        return {text[at : at + self.GRAM] for at in range(len(text) - self.GRAM + 1)}

    def candidates(self, haystack: str) -> Iterable[_Matcher]:
        likely = self.matchers
        if len(likely) > 100:
            shared = sorted(self._by_gram.keys() & self._grams(haystack))
            likely = self._short + [each for gram in shared for each in self._by_gram[gram]]
        return (matcher for matcher in likely if matcher.needle in haystack)
