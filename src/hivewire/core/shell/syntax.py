"""Split a shell line into simple commands, in one pass.

This is not a library's grammar because those for bash lose commands that agents really write:
after a here-document, between two backticks, or in `time { … }`. No text is an error here.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from hivewire.text import expand_braces

MAX_STEPS = 60_000  # words, operators and quoted parts in one call
QUICK_STEPS = 1_000
MAX_DEPTH = 24

_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\r?\n)*+(?:
        (?P<comment>\#[^\n]*)
      | (?P<redirect>(?:\d{1,3}|&)?(?:<<<|<<-?|>>|>[|&]|<[&>]|[<>](?!\()))
      | (?P<operator>&&|\|[|&]?|;;&?|;&|[;&\n()])
      | (?P<plain>[^ \t\r\n;&|()<>'"\\$`*?\[{]++(?![<>]\(|['"\\$`*?\[{]))
    )?""",
    re.VERBOSE,
)
_BLANKS = re.compile(r"[ \t]*")
_BETWEEN_ITEMS = re.compile(r"(?:\s|#[^\n]*)*")
_WILDCARD = re.compile(r"[*?]|\[[^\[\]]+\]")
_UNQUOTED = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
_QUOTED = re.compile(r'[^"\\$`]+')
_SINGLE_QUOTED = re.compile(r"'([^']*)('?)|\$'((?:[^'\\]|\\.)*+)('?)", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`?", re.DOTALL)
_WITH_DEFAULT = re.compile(r"\$\{(\w+):?[-=]([\w./:~@-]+)\}")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_ARITHMETIC = re.compile(r"\(\(((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+)\)\)")
_CASE_PATTERN = re.compile(r"\s*+(?!esac\b)[^)\n]*+\)")
_KEYWORDS = {"if", "then", "elif", "else", "fi", "do", "done", "while", "until", "esac", *"!{}"}
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
_HERE = ("$(pwd)", "`pwd`")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")


class TooComplex(Exception):
    """The line is past a limit, so not all of its commands are known."""


class Glob(str):
    """A word that the shell expands to file names."""


class Output(str):
    """A word that stands for what a command prints."""

    source: "Simple"


@dataclass(slots=True)
class Simple:
    """A command with its redirections. Its words have lost their quotes."""

    words: list[str] = field(default_factory=list)
    text: str = ""  # as it was written
    folder: str = ""  # after any `cd`, from where the line starts
    redirects: list[tuple[str, str]] = field(default_factory=list)
    stdin: list[str] = field(default_factory=list)  # here-documents and here-strings
    piped_from: "Simple | None" = None


@dataclass(slots=True)
class Scope:
    folder: str = ""
    earlier_folder: str = ""
    variables: dict[str, list[str]] = field(default_factory=lambda: {"HOME": ["~"], "PWD": ["."]})

    def copy(self) -> "Scope":
        return Scope(self.folder, self.earlier_folder, dict(self.variables))


@dataclass(slots=True)
class Parse:
    """The state that a line shares with the scripts inside it."""

    take_time: Callable[[], None] = lambda: None  # called at each step of a long line
    steps: int = 0
    unbalanced: bool = False  # a quote or bracket was left open, so it may be another shell's

    def commands(self, line: str, folder: str = "", depth: int = 0) -> list[Simple]:
        reader = _Reader(line, self, [], depth)
        reader.script(Scope(folder, folder))
        return reader.found

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > QUICK_STEPS:
            self.take_time()
            if self.steps > MAX_STEPS:
                raise TooComplex


def entered(folder: str, path: str) -> str:
    """Where `cd path` leads. The output of a command is most often the top of the project."""
    if isinstance(path, Output):
        return ""
    return path if path.startswith("~") else posixpath.join(folder, path)


class _Reader:
    def __init__(self, text: str, parse: Parse, found: list[Simple], depth: int) -> None:
        self.text, self.at, self.parse, self.found, self.depth = text, 0, parse, found, depth
        self._documents: list[tuple[Simple, str, bool, bool]] = []  # those whose text is to come

    def script(self, scope: Scope, nested: bool = False) -> None:
        """Read to the end or, if nested, past the closing bracket."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooComplex
        command = Simple()
        while operator := self._command(command, scope):
            if operator == ")" and nested:
                break
            if operator == "\n":
                self._read_documents(scope)
            elif operator == "(":
                self.script(scope.copy(), nested=True)
            elif operator in (";;", ";&", ";;&"):
                self._skip(_CASE_PATTERN)
            if operator in ("|", "|&"):
                command = Simple(piped_from=self.found[-1] if self.found else None)
            else:  # a pipe may end a line
                command = Simple(piped_from=None if command.text else command.piped_from)
        else:
            self.parse.unbalanced |= nested
        self.depth -= 1

    def _command(self, command: Simple, scope: Scope) -> str:
        """Read one command, and return the operator after it: none at the end of the text."""
        words, start, end = command.words, -1, 0
        while True:
            self.parse.step()
            token = _TOKEN.match(self.text, self.at)
            assert token
            kind, self.at = token.lastgroup, token.end()
            begin, operator = token.start(kind) if kind else self.at, token["operator"] or ""
            in_test = words[:1] == ["[["] and words[-1] != "]]" and operator != "\n"
            if kind == "comment" or (in_test and (operator or kind == "redirect")):
                continue
            if operator == "(" and self._skip_bracket(words, scope):
                continue
            if operator or (not kind and self.at >= len(self.text)):
                break
            if kind == "redirect":
                self._redirect(command, token[kind].lstrip("0123456789"), scope)
            else:
                words += [token[kind]] if kind else self._word(scope)
            start, end = begin if start < 0 else start, self.at
            if len(words) < 4 and self._is_only_syntax(words):
                words.clear()
                start = -1
        if start >= 0:
            command.text, command.folder = self.text[start:end], scope.folder
            _take_effect(command, scope)
            self.found.append(command)
        return operator

    def _is_only_syntax(self, words: list[str]) -> bool:
        match words:
            case [word] | ["time", word] if word in _KEYWORDS:
                return True
            case ["function", _]:
                return True
            case ["case", _, "in"]:
                self._skip(_CASE_PATTERN)
                return True
        return False

    def _skip_bracket(self, words: list[str], scope: Scope) -> bool:
        """For a bracket that opens no subshell: of a function, of arithmetic or of an array."""
        if self.text.startswith(")", self.at):
            self.at += 1
            words.clear()
        elif arithmetic := _ARITHMETIC.match(self.text, self.at - 1):
            self.at = arithmetic.end()
            self._inner(arithmetic[1]).quoted(scope, closed=False)
        elif words and self.text[self.at - 2] == "=" and ASSIGNMENT.fullmatch(words[-1]):
            while self._skip(_BETWEEN_ITEMS) and self._word(scope) != [""]:
                continue
            self.at += self.text.startswith(")", self.at)
        else:
            return False
        return True

    def _skip(self, pattern: re.Pattern[str]) -> bool:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found is not None

    def _inner(self, text: str) -> "_Reader":
        if self.depth >= MAX_DEPTH:
            raise TooComplex
        return _Reader(text, self.parse, self.found, self.depth + 1)

    def _redirect(self, command: Simple, operator: str, scope: Scope) -> None:
        self._skip(_BLANKS)
        start, targets = self.at, self._word(scope)
        if operator == "<<<":
            command.stdin += targets
        elif operator.startswith("<<"):
            delimiter = re.sub(r"""['"\\]""", "", written := self.text[start : self.at])
            self._documents.append((command, delimiter, operator == "<<-", delimiter == written))
        else:
            command.redirects += [(operator, target) for target in targets]

    def _read_documents(self, scope: Scope) -> None:
        documents, self._documents = self._documents, []
        for command, delimiter, indented, expands in documents:
            line = "^" + r"\t*" * indented + re.escape(delimiter) + r"(?:\r?$\n?|(?=\)))"
            end = re.compile(line, re.MULTILINE).search(self.text, self.at)
            body = self.text[self.at : end.start() if end else None]
            self.at = end.end() if end else len(self.text)
            command.stdin.append(body)
            if expands and ("$(" in body or "`" in body):
                self._inner(body).quoted(scope, closed=False)

    def _word(self, scope: Scope) -> list[str]:
        """It may stand for several, through braces or a variable."""
        text, start, readings, bare = self.text, self.at, [""], ""
        while self.at < len(text):
            self.parse.step()
            if found := _UNQUOTED.match(text, self.at):
                self.at, parts, bare = found.end(), [found[0]], bare + found[0]
            elif found := _SINGLE_QUOTED.match(text, self.at):
                self.at, parts = found.end(), [found[1] or found[3] or ""]
                self.parse.unbalanced |= not (found[2] or found[4])
            elif text[self.at] == '"':
                self.at += 1
                parts = self.quoted(scope, closed=True)
            elif text[self.at] == "\\":
                parts, self.at = [text[self.at + 1 : self.at + 2].strip("\n")], self.at + 2
            elif text[self.at] in "$`" or text.startswith(("<(", ">("), self.at):
                parts = self._expansion(scope)
            else:
                break
            readings = self._joined(readings, parts)
        if _VARIABLE.fullmatch(text, start, self.at):  # unquoted, so split at its spaces
            return [
                word
                for each in readings
                for word in (each.split() if type(each) is str else [each])
            ]
        if "{" in bare and "," in bare:
            self.parse.step(bare.count("{") * len(bare) // 100)
            readings = [word for each in readings for word in self._braces(each)]
        return list(map(Glob, readings)) if _WILDCARD.search(bare) else readings

    def _braces(self, word: str) -> Iterator[str]:
        for each in expand_braces(word):
            self.parse.step(1 + len(word) // 20)
            yield each

    def _joined(self, readings: list[str], parts: list[str]) -> list[str]:
        self.parse.step(len(readings) * len(parts) - 1 + sum(map(len, parts)) // 1000)
        if readings == [""]:
            return parts
        return [
            Glob(one + other) if Glob in (type(one), type(other)) else one + other
            for one in readings
            for other in parts
        ]

    def quoted(self, scope: Scope, closed: bool) -> list[str]:
        """Text in double quotes or, if it is not closed by one, in a here-document."""
        text, readings = self.text, [""]
        while self.at < len(text):
            self.parse.step()
            if found := _QUOTED.match(text, self.at):
                self.at, parts = found.end(), [found[0]]
            elif text[self.at] == '"':
                self.at, parts = self.at + 1, ['"']
                if closed:
                    return readings
            elif text[self.at] == "\\":
                escaped, self.at = text[self.at + 1 : self.at + 2], self.at + 2
                parts = [escaped.strip("\n") if escaped in '$`"\\\n' else f"\\{escaped}"]
            else:
                parts = self._expansion(scope)
            if closed:
                readings = self._joined(readings, parts)
        self.parse.unbalanced |= closed
        return readings

    def _expansion(self, scope: Scope) -> list[str]:
        """What is not known stays as it was written."""
        text, start, before = self.text, self.at, len(self.found)
        if found := _VARIABLE.match(text, start):
            self.at = found.end()
            return scope.variables.get(found[1] or found[2], [found[0]])
        if found := _WITH_DEFAULT.match(text, start):
            self.at = found.end()
            return scope.variables.get(found[1], [found[2]])
        if found := _BACKTICKS.match(text, start):
            self.at = found.end()
            self._inner(re.sub(r"\\([$`\\])", r"\1", found[1])).script(scope.copy())
        elif found := _ARITHMETIC.match(text, start + 1):
            self.at = found.end()
            self._inner(found[1]).quoted(scope, closed=False)
        elif text.startswith("(", start + 1):
            self.at += 2
            self.script(scope.copy(), nested=True)
        else:
            self.at += 1
        if (written := text[start : self.at]) in _HERE or len(self.found) == before:
            return ["." if written in _HERE else written]
        output = Output(written)
        output.source = self.found[-1]
        return [output]


def _take_effect(command: Simple, scope: Scope) -> None:
    """Drop the assignments before a command, and follow what it changes in the shell itself."""
    words = command.words
    assigned = list(takewhile(ASSIGNMENT.match, words))
    del words[: len(assigned)]
    match words:
        case []:
            _assign(assigned, scope)
        case [program, *rest] if program in _DECLARATIONS:
            _assign(list(filter(ASSIGNMENT.match, rest)), scope)
        case ["for" | "select", name, "in", *values]:
            scope.variables[name], command.words = values or [""], []
        case ["cd", "-"] | ["popd", *_]:
            scope.folder, scope.earlier_folder = scope.earlier_folder, scope.folder
        case ["cd" | "pushd", *rest]:
            scope.earlier_folder = scope.folder
            scope.folder = entered(scope.folder, rest[-1] if rest else "~")


def _assign(words: list[str], scope: Scope) -> None:
    for word in words:
        name, _, value = word.partition("=")
        scope.variables[name] = [Glob(value) if isinstance(word, Glob) else value]
