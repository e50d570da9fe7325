"""A command's words as a program, its options and its operands."""

import re
from dataclasses import dataclass, field
from functools import cache

from hivewire.core.shell import options as known
from hivewire.core.shell.syntax import Glob

_VERSION = re.compile(r"(?<=^python)[\d.]+$|(?<=^pip)[\d.]+$|(?<=.)@[\w.^~-]+$|\.exe$")
_CLUSTER = re.compile(r"-[A-Za-z.]")
_SURELY_SUBCOMMANDS = ("run", "exec", "help")

# A spelling to the option's name, and whether it takes a value: None if that is not known.
Table = dict[str, tuple[str, bool | None]]


@dataclass(slots=True)
class Arguments:
    program: str
    command: str  # the program, with those of its subcommands that have options of their own
    options: list[tuple[str, str | None]] = field(default_factory=list)
    leading: int = 0  # how many of the options come before the first operand
    operands: list[str] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # of the operands among the words
    # Operands that may instead be the value of the option before them, with that option's name.
    doubtful: dict[int, str] = field(default_factory=dict)

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names and value is not None]


def program_name(word: str) -> str:
    return _VERSION.sub("", word.rpartition("/")[2].lower())


@cache
def _table(command: str) -> Table:
    parent, _, _ = command.rpartition(" ")
    inherits = parent and command.partition(" ")[0] not in known.SEPARATE_LEVELS
    table = dict(_table(parent)) if inherits else {}
    for entry in (known.USUAL if not inherits else "").split() + known.OPTIONS.get(
        command, ""
    ).split():
        spellings = entry.removesuffix("=").split(",")
        table |= dict.fromkeys(spellings, (spellings[-1], entry.endswith("=")))
    if not command:  # another program's `-f` or `-a` may well take one
        table |= {key: (table[key][0], None) for key in ("-f", "-a", "-r", "-R", "-g")}
    return table


def split(words: list[str]) -> Arguments:
    """Options get one name each, in whatever cluster or synonym they were written."""
    program = program_name(words[0])
    program, *implied = known.SAME_PROGRAM.get(program, program).split() or [""]
    found = Arguments(program, program)
    table = _table(program if program in known.OPTIONS else "")
    at, options_ended, unsure = 1, False, ""
    for word in implied:
        table = _add_operand(found, word, 0) or table
    while at < len(words):
        word, at = words[at], at + 1
        if word == "--" and not options_ended:
            options_ended, unsure = True, ""
            found.options.append((word, None))  # `git checkout --` is not `git checkout`
        elif word[:1] == "-" and len(word) > 1 and not options_ended:
            name, wants_value = _add_options(found, word, table)
            if wants_value and at < len(words):
                found.options[-1], at = (name, words[at]), at + 1
            unsure = name if wants_value is None and program not in known.COMPLETE else ""
        else:
            if unsure and word not in _SURELY_SUBCOMMANDS:
                found.doubtful[len(found.operands)] = unsure
            table, unsure = _add_operand(found, word, at - 1) or table, ""
    if found.command == "git push":
        _read_refspecs(found)
    elif found.program == "cargo" and found.operands[:1] and found.operands[0][:1] == "+":
        found.doubtful[0] = "+toolchain"
    elif found.program == "chmod" and found.operands:
        found.operands[0] = re.sub(r"^0(?=\d{3})", "", found.operands[0])
    return found


def _add_operand(found: Arguments, word: str, place: int) -> Table | None:
    """Returns the options of the subcommand that the word names, if it has any."""
    table = None
    if not found.operands:
        found.leading = len(found.options)
    if len(found.operands) < 4:
        stem = word.lower().rstrip("*")  # a rule's words come this way too
        stars = word[len(stem) :]
        if same := known.SAME_SUBCOMMAND.get(f"{found.program} {stem}"):
            stem, word = same, same + stars
        if same := known.SAME_COMMAND.get(" ".join([found.program, *found.operands, stem])):
            found.operands = (same + stars).split()[1:]
            found.places = [place] * len(found.operands)
            return None
        is_next = len(found.operands) - len(found.doubtful) <= found.command.count(" ")
        if is_next and (command := f"{found.command} {stem}") in known.OPTIONS:
            found.command, table = command, _table(command)
            found.doubtful.pop(len(found.operands), None)
        elif is_next and found.program in known.SEPARATE_LEVELS:
            table = _table("")
    found.operands.append(word)
    found.places.append(place)
    return table


def _add_options(found: Arguments, word: str, table: Table) -> tuple[str, bool | None]:
    """Returns the last one's name, and whether the next word is its value: None if unknown."""

    def add(spelling: str, value: str | None) -> tuple[str, bool | None]:
        name, takes_value = table.get(spelling, (spelling, None))
        for each in known.IMPLIES.get(f"{found.command} {name}", (name,)):
            found.options.append((each, Glob(value) if value and isinstance(word, Glob) else value))
        return name, False if value is not None else takes_value

    if found.program in known.ONE_DASH or not _CLUSTER.match(word):
        spelling, equals, value = word.partition("=")
        if found.program in known.ONE_DASH and len(spelling) > 2:
            spelling = "--" + spelling.lstrip("-")
        return add(spelling.lower() if len(spelling) > 2 else spelling, value if equals else None)
    for at, letter in enumerate(word[1:-1], start=2):
        if table.get(f"-{letter}", ("", False))[1] or not word[at].isalpha() or at > 20:
            return add(f"-{letter}", word[at:].removeprefix("="))
        add(f"-{letter}", None)
    return add(f"-{word[-1]}", None)


def _read_refspecs(found: Arguments) -> None:
    """`+main` forces, `:main` deletes, and `HEAD:main` pushes to main."""
    for at, refspec in enumerate(found.operands[2:], start=2):
        if name := {"+": "--force", ":": "--delete"}.get(refspec[:1]):
            found.options.append((name, None))
        found.operands[at] = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
