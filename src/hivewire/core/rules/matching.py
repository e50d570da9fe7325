"""A set of rules, and the first of them that a call matches."""

import fnmatch
from collections.abc import Iterable
from functools import lru_cache

from hivewire.core.rules.commands import CommandMatcher
from hivewire.core.rules.disk import Disk
from hivewire.core.rules.globs import Index, compiled, literals
from hivewire.core.rules.lazy import lazy
from hivewire.core.rules.paths import PathMatcher, path_matchers
from hivewire.core.rules.target import Match, OutOfTime, Target
from hivewire.core.shell.syntax import TooComplex
from hivewire.protocol.effects import FileUse
from hivewire.protocol.rule import MAX_RULES, Rule, parse_rule
from hivewire.protocol.tools import CLASS_OF, names_of

QUICK_RULES = 50  # more take a moment to prepare

TOO_LARGE = "it is too large or malformed. Send it again, smaller"
TOO_WIDE = "it reaches too many files. Name a narrower folder"
UNSEEN = "what is typed into a shell cannot be seen. Run each command as a call of its own"

# The effects that each class of known tools can have. An unknown tool can have any.
_POSSIBLE_EFFECTS = {
    "bash": {"bash", "read", "edit", "write", "webfetch"},
    "read": {"read"},
    "grep": {"read"},
    "edit": {"edit", "write"},
    "write": {"edit", "write"},
    "webfetch": {"webfetch"},
}
_VERBS = {"read": "read", "edit": "change", "write": "write"}
_command_matcher = lru_cache(maxsize=2 * MAX_RULES)(CommandMatcher)


class _TextMatcher:
    def __init__(self, rule: Rule) -> None:
        self.rule, self.glob = rule, (rule.glob or "*").lower()
        self.needle = literals(self.glob)[0]

    def matches(self, texts: Iterable[str]) -> bool:
        return any(map(compiled(self.glob).match, texts))


class RuleSet:
    def __init__(self, texts: Iterable[str], home: str, disk: Disk | None = None) -> None:
        self.rules = [parse_rule(text) for text in texts]
        self._home, self._disk = home, disk or Disk()
        self._by_tool: dict[tuple[tuple[str, ...], str], tuple[Rule | None, _Patterns]] = {}

    @lazy
    def _by_effect(self) -> "_Patterns":
        with_effects = ((rule, rule.effect) for rule in self.rules if rule.effect)
        return _Patterns(with_effects, self._home, self._disk)

    @lazy
    def _by_name(self) -> list[Rule]:
        return [rule for rule in self.rules if not (rule.effect and rule.glob)]

    @lazy
    def spared_tools(self) -> set[str]:
        """The known tools that no rule here could catch."""
        effects = {rule.effect for rule in self.rules}
        patterns = {pattern for rule in self._by_name for pattern in rule.tool_patterns}
        servers = any(pattern.startswith("mcp__") for pattern in patterns)
        named = [pattern for pattern in patterns if not pattern.startswith("mcp__")]
        wild, plain = [each for each in named if "*" in each], set(named)
        return {
            tool
            for tool, tool_class in CLASS_OF.items()
            if not effects & _POSSIBLE_EFFECTS.get(tool_class, set())
            and not (servers and tool_class == "resource")
            and not plain & set(names_of(tool))
            and not any(fnmatch.filter(names_of(tool), pattern) for pattern in wild)
        }

    def first_match(self, target: Target) -> Match | None:
        """Raises Slow if the target is hurried and this would take time."""
        if self not in target.verdicts:
            target.verdicts[self] = self._first_match(target)
        return target.verdicts[self]

    def _first_match(self, target: Target) -> Match | None:
        call = target.call
        if (key := (call.names, call.kind)) not in self._by_tool:
            if len(self.rules) > QUICK_RULES:
                target.take_time()
            if len(self._by_tool) > 512:
                self._by_tool.clear()
            self._by_tool[key] = self._naming(*key)
        outright, named = self._by_tool[key]
        if call.any_server:
            outright = outright or next((r for r in self._by_name if r.names_a_server), None)
        if outright:
            return Match(outright, "")
        return named.first_match(target) or self._by_effect.first_match(target)

    def _naming(self, names: tuple[str, ...], kind: str) -> "tuple[Rule | None, _Patterns]":
        """The rules that name this tool. Their patterns are read as suits it."""
        rules = [
            rule
            for rule in self._by_name
            if any(
                fnmatch.filter(names, pattern) if "*" in pattern else pattern in names
                for pattern in rule.tool_patterns
            )
        ]
        effect = {"shell": "bash", "path": "edit", "url": "webfetch"}.get(kind, "text")
        patterns = _Patterns(
            ((rule, effect) for rule in rules if rule.glob), self._home, self._disk
        )
        return next((rule for rule in rules if rule.glob is None), None), patterns


class _Patterns:
    def __init__(self, rules: Iterable[tuple[Rule, str]], home: str, disk: Disk) -> None:
        by_effect: dict[str, list[Rule]] = {}
        self._whole: dict[str, Rule] = {}  # rules with no pattern, such as `Edit`
        self._any: dict[str, Rule] = {}
        for rule, effect in rules:
            self._any.setdefault(effect, rule)
            if rule.glob:
                by_effect.setdefault(effect, []).append(rule)
            else:
                self._whole[effect] = rule
        self._commands = Index(map(_command_matcher, by_effect.get("bash", [])))
        self._urls = Index(map(_TextMatcher, by_effect.get("webfetch", [])))
        self._texts = Index(map(_TextMatcher, by_effect.get("text", [])))
        paths = [
            matcher
            for effect in _VERBS
            for rule in by_effect.get(effect, [])
            for matcher in path_matchers(rule, home, disk)
        ]
        self._paths = {
            access: Index(each for each in paths if access in each.accesses) for access in _VERBS
        }

    def first_match(self, target: Target) -> Match | None:
        if not (rule := self._one_that_applies(target)):
            return None
        try:
            found = (
                self._whole_effect(target)
                or self._command(target)
                or self._file(target)
                or self._url(target)
                or self._text(target)
            )
        except (TooComplex, OutOfTime):
            return Match(rule, "", unchecked=TOO_LARGE)
        if found is None and target.call.was_cut(with_texts="text" in self._any):
            return Match(rule, "", unchecked=TOO_LARGE)
        if found is None and target.call.unseen_input and target.script.opens_shell:
            return Match(rule, "", unchecked=UNSEEN)
        return found

    def _one_that_applies(self, target: Target) -> Rule | None:
        call = target.call
        if call.lines or call.guesses:
            return next(iter(self._any.values()), None)
        effects = ["text", *["webfetch", "read"] * bool(call.urls)]
        for access in {use.access for use in call.files}:
            effects += ["edit", "write"] if access != "read" else ["read"]
        named = call.kind == "path" and any(rule.effect is None for rule in self._any.values())
        return next((self._any[e] for e in [*effects, *["edit"] * named] if e in self._any), None)

    def _whole_effect(self, target: Target) -> Match | None:
        if not self._whole:
            return None
        effects = [("bash", f"run {line}") for line in target.call.lines]
        effects += [
            ("webfetch", f"fetch {url}") for url in (*target.call.urls, *target.script.urls)
        ]
        for use in target.files:
            for effect in () if use.guessed else {use.access, use.access.replace("write", "edit")}:
                effects.append((effect, f"{_VERBS[use.access]} {use.path}"))
        return next((Match(self._whole[e], what) for e, what in effects if e in self._whole), None)

    def _command(self, target: Target) -> Match | None:
        if not (self._commands.all and target.script.commands):
            return None
        commands = target.commands
        size = len(commands.haystack) + 300 * len(commands.script.commands)
        for matcher in self._commands.candidates(commands.haystack):
            target.spend(size * len(matcher.glob))
            if (caught := matcher.match(commands)) is not None:
                return Match(matcher.rule, f"run {caught}")
        return None

    def _file(self, target: Target) -> Match | None:
        if not any(index.all for index in self._paths.values()):
            return None
        uses = [use for use in dict.fromkeys(target.files) if self._paths[use.access].all]
        for use in uses:
            for path in sorted(target.named_by(use), key=len):
                if matcher := self._matcher_of(path, use, target):
                    return Match(matcher.rule, f"{_VERBS[use.access]} {target.shown(path)}")
        for use in uses:
            if (use.is_glob or use.sweep) and (found := self._among_many(use, target)):
                return found
        return None

    def _among_many(self, use: FileUse, target: Target) -> Match | None:
        index = self._paths[use.access]

        def wanted(paths: str) -> bool:
            target.take_time()
            return bool(index.candidates(paths.lower()))

        tops = target.named_by(use._replace(sweep=None))
        if not (possible := next((m for m in index.all if any(map(m.may_lie_under, tops))), None)):
            return None
        try:
            for path in target.reached_by(use, wanted):
                matcher = self._matcher_of(path, use, target)
                if matcher and (not use.sweep or target.disk.would_show(path, use.sweep)):
                    effect = f"{_VERBS[use.access]} {target.shown(path)}"
                    return Match(matcher.rule, effect, in_passing=True)
        except OutOfTime:
            return Match(possible.rule, "", unchecked=TOO_WIDE)
        return None

    def _matcher_of(self, path: str, use: FileUse, target: Target) -> PathMatcher | None:
        if not (candidates := self._paths[use.access].candidates(path.lower())):
            return None
        if len(path) * len(candidates) > 20_000:
            target.spend(len(path) * sum(len(each.glob) for each in candidates))
        names = target.names(path)
        return next((each for each in candidates if any(map(each.matches, names))), None)

    def _url(self, target: Target) -> Match | None:
        for url, spellings in target.url_spellings() if self._urls.all else ():
            for matcher in self._urls.candidates(" ".join(spellings)):
                target.spend(len(url) * len(matcher.glob))
                if matcher.matches(spellings):
                    return Match(matcher.rule, f"fetch {url}")
        return None

    def _text(self, target: Target) -> Match | None:
        texts = [text.lower() for text in target.call.subjects] if self._texts.all else []
        target.spend(20 * len(haystack := "\n".join(texts)))
        for matcher in self._texts.candidates(haystack):
            target.spend((len(haystack) + 50 * len(texts)) * len(matcher.glob))
            if matcher.matches(texts):
                return Match(matcher.rule, "")
        return None
