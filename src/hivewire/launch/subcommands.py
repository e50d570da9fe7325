"""Tell a CLI's own subcommands, such as `claude mcp list`, from a command that starts an agent."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hivewire.engines.descriptor import Engine

HELP_SECONDS = 60  # on a busy machine, some CLIs take 15 to start
_PLAIN_FLAGS = {"--version", "-v", "-V", "--help", "-h"}
_WORD = re.compile(r"[a-z][a-z-]*")


def starts_no_agent(engine: Engine, command: list[str]) -> bool:
    args, known = command[1:], set(engine.plain_commands.split())
    if known & set(args[:1]) or _PLAIN_FLAGS & set(args[:2]):
        return True
    for at, word in enumerate(args):
        if word in ("--", "-p", "--print", "--prompt") or word in (
            *engine.session_commands,
            *engine.agent_commands,
        ):
            break
        if not _WORD.fullmatch(word):
            continue
        before, after = args[at - 1] if at else "", next(iter(args[at + 1 :]), "")
        may_be_a_value = before.startswith("-") and "=" not in before
        if not may_be_a_value:
            return word in known or _has_help_of_its_own(command[: at + 2])
        # Only the CLI knows whether that flag takes a value.
        if (word in known or _WORD.fullmatch(after)) and _has_help_of_its_own(command[: at + 2]):
            return True
    return False


def _has_help_of_its_own(command: list[str]) -> bool:
    """No list of subcommands stays complete, so the CLI is asked. A prompt gets the main help."""

    def help_of(words: list[str]) -> bytes:
        with suppress(OSError, subprocess.TimeoutExpired):
            said = subprocess.run(
                [*words, "--help"], input=b"", capture_output=True, timeout=HELP_SECONDS
            )
            return said.stdout + said.stderr
        return b""

    with ThreadPoolExecutor() as pool:
        main, own = pool.map(help_of, [command[:1], command])
    word = re.escape(command[-1]).encode()
    names_it = rb"(?i)\w %b\b" % word
    return bool(main and own != main and re.search(names_it, own[:1000]))
