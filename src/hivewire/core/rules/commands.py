"""A `Bash(…)` rule, tried on the commands of a shell line: as words and options, and as text."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

from hivewire.core.rules.globs import compiled, literals
from hivewire.core.rules.lazy import lazy
from hivewire.core.shell.arguments import Arguments, split
from hivewire.core.shell.files import FILE_PROGRAMS
from hivewire.core.shell.launchers import SHELLS
from hivewire.core.shell.options import TASK_RUNNERS
from hivewire.core.shell.script import Command, Script
from hivewire.core.shell.syntax import ASSIGNMENT, Output, Parse, Simple, TooComplex
from hivewire.protocol.rule import SHORT_OPTIONS, Rule

MAX_DOUBTS = 5  # words of one command whose readings are tried in every combination

_SPANS_COMMANDS = re.compile(r"[|;&]|^(for|while|until|if|case|function)\s|^[({#]|^\*[^*]*\*$")
_LONG_OPTION = re.compile(r"(?<=[\s*])--[\w-]+")
# `python manage.py flush` is the same as `./manage.py flush`, and `npx jest -u` as `jest -u`.
_INTERPRETER = re.compile(r"^(?:python3? (?=[\w./-]+\.py\b)|npx (?=\w[\w-]* [\w-]))")
_PROSE = ("--message", "--title", "--body", "--description")
_STORES_ITS_INPUT = ("cat", "tee", "git", "gh")


class Commands:
    """A script in the forms that rules are tried on."""

    def __init__(self, script: Script) -> None:
        self.script = script
        words = list(script.lines)
        for command in script.commands:
            words += command.simple.words
            if given := command.given:
                words += (given.program, *given.operands, *(name for name, _ in given.options))
        self.haystack = " ".join(words).lower()

    @lazy
    def texts(self) -> list[tuple[str, Command | None]]:
        """Each command and each pipeline, with single spaces."""
        sure = [command for command in self.script.commands if not command.guessed]
        texts: list[tuple[str, Command | None]] = []
        for command in sure:
            texts += [(text, command) for text in _spellings(command)]
        feeders = {id(command.simple.piped_from) for command in sure}
        for command in sure:
            last = command.simple
            if last.piped_from and last is command.written and id(last) not in feeders:
                stages = [*reversed(list(_upstream(last))), last]
                parts = [" ".join([stage.text, *stage.stdin]) for stage in stages]
                texts += [(_squeezed(pipe.join(parts)), None) for pipe in ("|", " | ")]
        return texts


def _spellings(command: Command) -> set[str]:
    simple, given = command.simple, command.given
    spellings = {_squeezed(simple.text)} if simple is command.written else set()
    if given:
        arguments = simple.words[1:]
        program = simple.words[0].rpartition("/")[2]
        spellings |= {" ".join(simple.words), " ".join([program, *arguments])}
        source = simple.piped_from.words if simple.piped_from else []
        fed = simple.stdin + (source[1:] if source[:1] in (["echo"], ["printf"]) else [])
        if fed and given.program not in _STORES_ITS_INPUT:
            spellings.add(_squeezed(" ".join([*simple.words, *fed])))
    return spellings


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _upstream(simple: Simple) -> Iterator[Simple]:
    while simple.piped_from:
        yield (simple := simple.piped_from)


class CommandMatcher:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        glob = self.glob = _squeezed(rule.glob or "*")
        stem = glob[:-2] if glob.endswith((":*", " *")) else None
        self._globs = [each.lower() for each in ([stem, f"{stem} *", glob] if stem else [glob])]
        self._options = SHORT_OPTIONS.findall(glob) + _LONG_OPTION.findall(glob)
        self._stages = _stages(_INTERPRETER.sub("", f"{stem} *" if stem else glob))
        # A synonym may stand for any other piece.
        kept = self._stages[-1].spelt if self._stages else self._globs[0]
        self.needle = next((piece for piece in literals(self._globs[0]) if piece in kept), "")

    def match(self, commands: Commands) -> str | None:
        """What it catches."""
        script = commands.script
        for command in script.commands if self._stages else ():
            if self._matches_words(command, script):
                return " ".join(command.simple.words)
        pattern, anywhere = compiled(*self._globs), self.glob.startswith("*")
        for text, whose in commands.texts:
            if pattern.match(text.lower()) and self._has_options(text, None if anywhere else whose):
                return text
        spans = _SPANS_COMMANDS.search(self.glob)
        for line in map(_squeezed, script.lines if spans else ()):
            if pattern.match(line.lower()) and self._has_options(line, None):
                return line
        if anywhere:
            documents = (_squeezed(text) for c in script.commands for text in c.simple.stdin)
            if found := next((text for text in documents if pattern.match(text.lower())), None):
                return found
        for line in script.unclear:
            words = " " + _squeezed(re.sub(r"""[;&|()`'"]""", " ", line.lower()))
            if compiled(*(f"* {glob}*" for glob in self._globs)).match(words):
                return line
        return None

    def _has_options(self, text: str, command: Command | None) -> bool:
        """The rule's options must be options there: not part of a name, or of a message."""
        for prose in command.given.values(*_PROSE) if command and command.given else ():
            text = text.replace(prose, "").replace(_squeezed(prose), "")
        text = " " + re.sub("""['"=]""", " ", text)
        return all(
            f" {option}" in (text.lower() if option.startswith("--") else text)
            for option in self._options
        )

    def _matches_words(self, command: Command, script: Script) -> bool:
        *earlier, last = self._stages
        if (command.guessed and not last.is_specific) or not last.matches(command, bool(earlier)):
            return False
        sources = [word.source for word in command.simple.words if isinstance(word, Output)]
        feeders = {id(each) for each in (*sources, *_upstream(command.written))} if earlier else ()
        return all(
            any(
                id(other.written) in feeders and stage.matches(other, True)
                for other in script.commands
            )
            for stage in earlier
        )


def _stages(glob: str) -> "list[_Words]":
    """Those of a pipeline, or the one command. None if the rule is more than words and options."""
    spaced = re.sub(r"(?<=\*)(?=--\w|-[A-Za-z](?![\w-]))", " ", re.sub(r"^\*+(?=[\w./])", "", glob))
    parse = Parse()
    with suppress(TooComplex):
        stages = parse.commands(spaced)
        plain = all(each.words and not (each.redirects or each.stdin) for each in stages)
        piped = all(each.piped_from for each in stages[1:])
        if plain and piped and not (parse.unbalanced or ASSIGNMENT.match(spaced)):
            return [_Words(stage.words) for stage in stages]
    return []


class _Words:
    """One command of a rule. Its options may come anywhere, and its operands in their order."""

    def __init__(self, words: list[str]) -> None:
        starred = [word for word in words[1:] if re.fullmatch(r"-[\w-]+\*+", word)]
        given = self._given = split([w.rstrip("*") if w in starred else w for w in words])
        self._open, self._exact = words[-1].endswith("*"), "*" not in "".join(words)
        self._more = "*" * bool(starred)  # `--force*` is `--force-with-lease` too
        folder = posixpath.dirname(posixpath.normpath(words[0].lower()))
        self._folder = "" if folder.endswith("bin") and "*" not in given.program[:1] else folder
        self.is_specific = sum(bool(word.strip("*")) for word in words) > 1
        named = [text for option in given.options for text in option if text]
        self.spelt = " ".join([given.program, *given.operands, *named]).lower()

    def matches(self, command: Command, in_pipeline: bool) -> bool:
        wanted, given = self._given, command.given
        if given is None or not self._is_program(command, given.program, in_pipeline):
            return False
        further_options = len(given.options) - given.has("--") > given.leading * bool(
            wanted.operands
        )
        if further_options and self._exact and not (wanted.options or in_pipeline):
            return False
        if not all(self._has(given, name, value) for name, value in wanted.options):
            return False
        for values in _subsets(wanted):
            if all(self._has(given, wanted.doubtful[at], wanted.operands[at]) for at in values):
                words = _without(wanted, values)
                pattern = compiled(_marked(words) + "*" * (self._open or in_pipeline))
                readings = [_without(given, skipped) for skipped in _subsets(given)]
                readings += _each_alone(given)
                if any(pattern.match(_marked(each, literal=True)) for each in readings):
                    return True
        return False

    def _is_program(self, command: Command, program: str, in_pipeline: bool) -> bool:
        if in_pipeline and {program, self._given.program} <= SHELLS:
            return True
        if not compiled(self._given.program).match(program):
            return False
        path = posixpath.normpath(posixpath.join(command.simple.folder, command.simple.words[0]))
        folder = posixpath.dirname(path).lower()
        return not self._folder or bool(compiled(self._folder, f"*/{self._folder}").match(folder))

    def _has(self, given: Arguments, name: str, value: str | None) -> bool:
        is_it = compiled(name + self._more * name.startswith("--")).match
        if value is None:
            return any(is_it(each) for each, _ in given.options)
        values = [text for each, text in given.options if text is not None and is_it(each)]
        values += [given.operands[at] for at, each in given.doubtful.items() if is_it(each)]
        return any(compiled(value.lower()).match(text.lower()) for text in values)


def _each_alone(given: Arguments) -> list[list[str]]:
    """A command with several files, targets or branches does to each what it would do to one."""
    if given.command == "git push":
        return [[*given.operands[:2], branch] for branch in given.operands[3:]]
    if given.program in TASK_RUNNERS:
        tasks = given.operands + [
            task.rpartition(":")[2] for task in given.operands if given.program == "gradle"
        ]
        return [[task] for task in tasks]
    if given.program in FILE_PROGRAMS and given.program != "git":
        return [[word] for word in given.operands]
    return []


def _subsets(given: Arguments) -> list[tuple[int, ...]]:
    """The ways in which its doubtful operands may be options' values."""
    doubts = tuple(given.doubtful)
    first = doubts[:MAX_DOUBTS]
    subsets = [each for size in range(len(first) + 1) for each in combinations(first, size)]
    return subsets if first == doubts else [*subsets, doubts]


def _without(given: Arguments, places: tuple[int, ...]) -> list[str]:
    skipped = set(places)
    return [word for at, word in enumerate(given.operands) if at not in skipped]


def _marked(words: list[str], literal: bool = False) -> str:
    """With each word's ends marked, so that a rule's lone `*` can stand for no word at all."""
    plain = (re.sub(r"^\./(?=.)|(?<=.)/$", "", word.lower()) for word in words)
    return "".join("*" if word == "*" and not literal else f"\x02{word}\x03" for word in plain)
