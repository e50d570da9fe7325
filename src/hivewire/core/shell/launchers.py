"""The commands and scripts that a command runs in its turn."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hivewire.core.shell import inline
from hivewire.core.shell.arguments import Arguments, program_name, split
from hivewire.core.shell.files import FILE_PROGRAMS, Found
from hivewire.core.shell.options import OPTIONS
from hivewire.core.shell.syntax import ASSIGNMENT, Output, Simple

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish"}
MAX_GUESSES = 12  # of where a command might begin among an unknown program's arguments

# By how many operands of their own come before the command that they run.
_LAUNCHERS_BY_OPERANDS = {
    0: "sudo, doas, env, xargs, nice, ionice, stdbuf, time, watch, exec, command, builtin, nohup,"
    " setsid, caffeinate, busybox, chronic, unbuffer, strace, ltrace, xvfb-run, parallel, coproc,"
    " trap, dotenv, cross-env, env-cmd, corepack, npx, bunx, pnpx, uvx, npm exec, pnpm, pnpm exec,"
    " pnpm dlx, yarn, yarn exec, yarn dlx, yarn run, bun, bun x, bun run, uv run, uv tool run,"
    " poetry run, pipenv run, pipx run, pdm run, hatch run, rye run, pixi run, conda run,"
    " mamba run, micromamba run, bundle exec, composer exec, git submodule foreach,"
    " git bisect run, python, dotenv run",
    1: "timeout, flock, ssh, chroot, taskset, chrt, direnv exec, yarn workspace, docker exec,"
    " docker run, docker compose exec, docker compose run, podman exec, podman run, kubectl exec",
}
_LAUNCHERS = {
    tuple(command.split()): operands
    for operands, commands in _LAUNCHERS_BY_OPERANDS.items()
    for command in commands.split(",")
}
# These run a command only in the ways above, so `uv add pytest` does not run pytest.
_KNOWN = {
    *(command[0] for command in _LAUNCHERS),
    *(command for command in OPTIONS if " " not in command),
    *FILE_PROGRAMS,
    *("apt apt-get brew dnf yum apk gem go gsutil gcloud az systemctl pytest hivewire").split(),
}
_INTRODUCTIONS = ("--", "exec", "run", "x", "foreach", "-m")
_PROGRAM = re.compile(r"[\w./@][\w./@+-]*")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")


class Launched(NamedTuple):
    what: list[str] | str  # a command's words, or a script
    guessed: bool = False


def launched_by(command: Simple, given: Arguments, may_guess: bool) -> Iterator[Launched]:
    words, program = command.words, given.program
    for code in inline.code_of(command, given):
        yield from map(Launched, inline.commands_of(code))
    if program in SHELLS:
        yield from map(Launched, _scripts_of_shell(command, given))
        if given.operands and not given.has("--command", "-s", "-n"):
            yield Launched(words[given.places[0] :])
    elif program == "eval":
        yield Launched(" ".join(words[1:]))
    elif program == "find":
        yield from map(Launched, _run_by_find(command))
    elif isinstance(words[0], Output) and words[0].source.words[:1] in (["which"], ["command"]):
        yield Launched([words[0].source.words[-1], *words[1:]])
    elif program not in _KNOWN:
        yield from _guesses(words) if may_guess else ()
    else:
        yield from map(Launched, given.values("--command"))
        for start in _starts(command, given):
            rest = words[start:]
            if program in ("xargs", "parallel"):
                rest = _filled(rest, next(iter(given.values("-I")), "{}"), _piped_names(command))
            yield Launched(" ".join(rest) if " " in rest[0] else rest)


def is_open_shell(command: Simple, given: Arguments) -> bool:
    """Whether it would wait for commands to be typed."""
    fed = command.stdin or command.piped_from or any("<" in way for way, _ in command.redirects)
    only_asks = given.has("--version", "--help", "--command")
    return given.program in SHELLS and not (given.operands or fed or only_asks)


def _scripts_of_shell(command: Simple, given: Arguments) -> list[str]:
    if given.has("--command"):
        return given.operands[:1]
    source = command.piped_from
    if source and source.words[:1] in (["echo"], ["printf"]):
        return [" ".join(split(source.words).operands).replace("\\n", "\n")]
    return command.stdin + (source.stdin if source else [])


def _starts(command: Simple, given: Arguments) -> Iterator[int]:
    """The places among a launcher's words at which its command may begin."""
    if given.program == "python" and given.has("-c"):
        return
    if given.program == "command" and command.words[1:2] in (["-v"], ["-V"]):
        return
    launcher: tuple[str, ...] = (given.program,)
    skipped = 0
    for index, (word, place) in enumerate(zip(given.operands, given.places, strict=True)):
        doubtful = index in given.doubtful and program_name(word) not in _KNOWN
        longer = (*launcher, word)
        if not skipped and longer in _PREFIXES:
            launcher = longer
        elif longer == ("uv", "pip"):
            yield place
            return
        elif ASSIGNMENT.match(word) or word == "--":
            continue
        elif launcher not in _LAUNCHERS:
            if not doubtful:
                return
        elif skipped < _LAUNCHERS[launcher]:
            skipped += not doubtful
            if doubtful and index + 1 < len(given.places):  # that may have been its operand
                yield given.places[index + 1]
        else:
            yield place
            if not doubtful:
                return


_PREFIXES = {command[:length] for command in _LAUNCHERS for length in range(2, len(command) + 1)}


def _guesses(words: list[str]) -> Iterator[Launched]:
    """A program that we do not know may be a launcher."""
    places = (at for at in range(1, len(words)) if words[at][:1] != "-")
    for _, at in zip(range(MAX_GUESSES), places, strict=False):
        introduced = words[at - 1] in _INTRODUCTIONS and at > 1
        if " " in words[at] and (introduced or words[at - 1] in ("-c", "--command", "--exec")):
            yield Launched(words[at], guessed=True)
        elif _PROGRAM.fullmatch(words[at]) and (introduced or at + 1 < len(words)):
            yield Launched(words[at:], guessed=not introduced)


def _run_by_find(command: Simple) -> Iterator[list[str]]:
    words, start = command.words, None
    for at, word in enumerate([*words, ";"]):
        if start is None and word in _FIND_ACTIONS:
            start = at + 1
        elif start is not None and (word == ";" or (word == "+" and words[at - 1] == "{}")):
            if at > start:
                yield _filled(words[start:at], "{}", [Found.by(command)] * ("{}" in words))
            start = None


def _piped_names(command: Simple) -> list[str]:
    source = command.piped_from
    while source and source.words[:1] in (["sort"], ["head"], ["tail"], ["uniq"]):
        source = source.piped_from
    return [Found.by(source)] if source else []


def _filled(words: list[str], mark: str, names: list[str]) -> list[str]:
    """The names go in the place of the mark, or else last."""
    if not any(mark in word for word in words):
        return words + names
    return [name for word in words for name in (names or [word] if word == mark else [word])]
