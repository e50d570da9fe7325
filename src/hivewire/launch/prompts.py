"""The opening prompt, and what the CLI's own arguments say of its conversation."""

import os
import re

from hivewire.engines.descriptor import Engine
from hivewire.engines.invocation import Invocation
from hivewire.engines.rights import TAKE_A_VALUE
from hivewire.errors import HiveError
from hivewire.launch.options import Options
from hivewire.protocol.events import Opening

MAX_PROMPT_BYTES = 120_000  # Linux takes 128 KiB in one argument
_SHOWN = 2000  # characters, from which the daemon takes the first line
_A_SESSION = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|ses_\w+")


class Prompting:
    def __init__(
        self, engine: Engine, invocation: Invocation, options: Options, has_terminal: bool
    ) -> None:
        prompt = options.prompt
        self._arguments: list[str] = []
        resumes = options.resume or continued(engine, invocation)
        on_screen = has_terminal and not set(engine.session_commands) & set(invocation.args)
        is_lost = bool(resumes and on_screen and not engine.resumes_with_a_prompt)
        self.as_steer = prompt is not None and (is_lost or engine.prompt_arguments is None)
        self.opening: Opening | None = None
        self.for_the_daemon = prompt and prompt[: None if self.as_steer else _SHOWN]
        if prompt is None:
            self.opening = "likely" if engine.release and _has_a_stray_word(invocation) else None
            return
        if not prompt.strip() or "\0" in prompt:
            raise HiveError(
                "the prompt is empty." if "\0" not in prompt else "the prompt is not text."
            )
        if len(os.fsencode(prompt)) > MAX_PROMPT_BYTES:
            raise HiveError("a prompt is at most 120 kB. Put it in a file, and name that.")
        if "--" in invocation.args:
            raise HiveError("--prompt cannot be used with a -- among the CLI's own arguments.")
        if is_lost and not options.in_background:
            raise HiveError(f"{engine.name} takes no prompt as it resumes. Type it, or use spawn.")
        if engine.prompt_arguments and not self.as_steer:
            self.opening = "given"
            self._arguments = engine.prompt_arguments(invocation, prompt, has_terminal)

    def added_to(self, command: list[str]) -> list[str]:
        return command + self._arguments


def _has_a_stray_word(invocation: Invocation) -> bool:
    """It may be a prompt, which only makes `wait` more patient."""
    pairs = zip(["", *invocation.args], invocation.args, strict=False)
    return any(
        (" " in word or not word.startswith("-")) and before not in TAKE_A_VALUE
        for before, word in pairs
    )


def continued(engine: Engine, invocation: Invocation) -> list[str]:
    """The ids of the sessions that it is told to go on with, or "latest"."""
    if any(word.lstrip("-").startswith("fork") for word in invocation.options):
        return []
    values = (word.rpartition("=")[2] for word in invocation.options)
    sessions = [value for value in values if _A_SESSION.fullmatch(value)]
    return sessions or ["latest"] * invocation.has_flag(*engine.continue_flags)
