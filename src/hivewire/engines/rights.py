"""What a CLI's own arguments say of its rights, so that a worker gets no more than its launcher."""

import re
from pathlib import Path

from hivewire.engines.descriptor import Engine
from hivewire.engines.invocation import Invocation
from hivewire.errors import HiveError

VARIABLE = "HIVE_ARGUMENTS"  # a god's own, which may hold keys and so are not stored

TAKE_A_VALUE = """
    -m --model -c --config -s --sandbox -a --ask-for-approval --approval-mode --permission-mode
    --settings --agent --effort --profile --provider --allowedTools --add-dir --mcp-config
    --append-system-prompt -r --resume --session --session-id
""".split()
_TAKE_SEVERAL = """
    --allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --exclude-tools
    --allow-tool --deny-tool --add-dir --mcp-config
""".split()
_OF_ONE_CONVERSATION = """
    -p --print --prompt -i --interactive --prompt-interactive -r --resume --continue --last
    --session --session-id --fork-session --fork --output-format -o --json --format --verbose
    --skip-git-repo-check
""".split()
_HARMLESS = ("-m", "--model", "--effort")


def has_all_rights(engine: Engine, invocation: Invocation, auto: bool) -> bool:
    """Whether it may do anything without asking."""
    has_flags = set(engine.auto_flags or ()) <= set(invocation.options)
    return auto or has_flags or _has(invocation, engine.like_auto)


def never_asks(engine: Engine, invocation: Invocation, auto: bool) -> bool:
    return has_all_rights(engine, invocation, auto) or _has(invocation, engine.never_asks)


def _has(invocation: Invocation, pattern: str) -> bool:
    line = " ".join(word for word in invocation.options if " " not in word).replace("=", " ")
    return bool(pattern and re.search(rf"(^| )({pattern})( |$)", line))


def for_a_worker(own: Engine, arguments: list[str], wanted: Engine, all_rights: bool) -> list[str]:
    """The launcher's flags, without those of its conversation. An unknown one is passed on too."""
    groups = _grouped(own, Invocation(arguments, {}, Path()).options)
    if wanted.name == own.name:
        return [word for group in groups for word in group]
    asking = own.asking_flags or ()
    limits = [
        group[0]
        for group in groups
        if group[0].partition("=")[0] not in (*_HARMLESS, *(own.auto_flags or ()))
        and not {*"=".join(group).split("=")} <= {*asking, "default"}
    ]
    if limits or not (all_rights or wanted.asking_flags is not None):
        why = f"cannot be given your {limits[0]}" if limits else "would not ask for permission"
        raise HiveError(
            f"{wanted.title} {why}, so it could have more rights than you. "
            f"Use {own.name}, or ask the human."
        )
    return [] if all_rights else list(wanted.asking_flags or ())


def _grouped(engine: Engine, words: list[str]) -> list[list[str]]:
    groups: list[list[str]] = []
    for word in words:
        if word.startswith("-"):
            groups.append([word])
        elif groups:
            groups[-1].append(word)
    kept = []
    for flag, *values in groups:
        name = flag.partition("=")[0]
        if (
            name in (*_OF_ONE_CONVERSATION, *engine.continue_flags)
            and name not in engine.keeps_flags
        ):
            continue
        if "=" in flag or flag in (engine.auto_flags or ()):
            values = []
        elif flag not in _TAKE_SEVERAL:
            if values and flag not in (*TAKE_A_VALUE, *engine.keeps_flags):
                raise HiveError(
                    f"you were started with {flag}, which hivewire cannot pass on to a worker. "
                    f"Ask the human to write it as {flag}=VALUE, or to put it last."
                )
            values = values[:1]
        kept.append([flag, *values])
    return kept
