"""What a script that is given on the command line, in Python, JavaScript or Ruby, plainly does.

Only a text that is written out can be known: where it is used, or in a variable that is used.
"""

import re
from collections.abc import Iterator

from hivewire.core.shell.arguments import Arguments
from hivewire.core.shell.syntax import Simple
from hivewire.protocol.effects import FileUse

INTERPRETERS = ("python", "node", "perl", "ruby")

_TEXT = r"""[rf]?(?P<quote>['"`])(?P<text>[^'"`\n]{1,300})(?P=quote)"""
_ASSIGNED = re.compile(rf"\b(?P<name>\w{{1,40}}) ?= ?(?:(?:pathlib\.)?Path\()?{_TEXT}")
_CALLED = re.compile(
    rf"""\b(?P<function>\w{{1,30}})\(\s*(?:{_TEXT}|(?P<name>\w{{1,40}})(?=\s*[,)]))"""
    r"""(?:\s*,\s*(?:mode\s*=\s*)?['"](?P<mode>[wax]|r\+)|\)\.(?P<method>\w+))?"""
)
_METHOD = re.compile(r"""\b(?P<name>\w{1,40})\.(?P<method>\w+)\(\s*(?:['"](?P<mode>[wax])['"])?""")
_RUN = re.compile(
    r"""\b(?:system|popen|run|call|check_call|check_output|Popen|exec|execSync)\(\s*"""
    rf"""(?:{_TEXT}|\[(?P<words>[^\]\n]{{1,500}})\])"""
)
_READS = re.compile(r"open|read|read_(text|bytes|csv)|readFile(Sync)?|(load_)?dotenv(_values)?")
_WRITES = re.compile(r"write_(text|bytes)|touch|(write|append)File(Sync)?")
_REMOVES = re.compile(r"(unlink|rename|rm)(Sync)?|remove|rmtree|move")
_FETCHES = re.compile(r"get|post|put|patch|delete|head|fetch|urlopen|urlretrieve|Request")


def code_of(command: Simple, given: Arguments) -> list[str]:
    if given.program not in INTERPRETERS:
        return []
    return command.stdin + given.values("-c", "-E", "--eval", "--print")


def _uses(code: str) -> Iterator[tuple[str, str, str | None]]:
    """Each text that is given to a function, with the function's name and any mode of writing."""
    variables = {found["name"]: found["text"] for found in _ASSIGNED.finditer(code)}
    for found in _CALLED.finditer(code):
        if text := found["text"] or variables.get(found["name"]):
            function = found["function"]
            is_file = code.endswith("File.", 0, found.start()) and function == "write"
            yield text, found["method"] or function, found["mode"] or "w" * is_file
            if function == "open":
                yield text, function, found["mode"]
    for found in _METHOD.finditer(code) if variables else ():
        if text := variables.get(found["name"]):
            yield text, found["method"], found["mode"]


def files_of(code: str) -> Iterator[FileUse]:
    for path, function, mode in _uses(code):
        if _WRITES.fullmatch(function) or (mode and function in ("open", "write")):
            yield FileUse("write", path)
        elif _REMOVES.fullmatch(function):
            yield FileUse("edit", path, guessed=True)
        elif _READS.fullmatch(function) or function == "Path":
            yield FileUse("read", path, guessed=function == "Path")


def urls_of(code: str) -> list[str]:
    fetched = (
        text
        for text, function, _ in _uses(code.replace(").", ") ."))
        if _FETCHES.fullmatch(function)
    )
    return [text for text in fetched if "://" in text]


def commands_of(code: str) -> Iterator[list[str] | str]:
    for found in _RUN.finditer(code):
        words = [word["text"] for word in re.finditer(_TEXT, found["words"] or "")]
        if command := found["text"] or words:
            yield command
