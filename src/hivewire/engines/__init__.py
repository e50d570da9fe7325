"""One module per CLI. Nothing outside this package knows an engine by name."""

import os
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib import import_module

from hivewire.config.settings import UserEngine
from hivewire.engines.descriptor import Bridge, Engine
from hivewire.errors import HiveError, did_you_mean

GENERIC = "generic"
BUILT_IN = (
    "claude",
    "codex",
    "gemini",
    "qwen",
    "opencode",
    "copilot",
    "pi",
    "aider",
    "agy",
    "grok",
    GENERIC,
)


@cache
def get(name: str) -> Engine:
    if name not in BUILT_IN:
        raise HiveError(f'no engine named "{name}".')
    engine: Engine = import_module(f"{__name__}.{name}").ENGINE
    return engine


def of(name: str | None) -> Engine:
    """For a running agent. One that is not built in reports in flat frames."""
    return get(name if name and name in BUILT_IN else GENERIC)


class Catalogue:
    """The engines that can be launched: the built-in ones, and the user's, which come first."""

    def __init__(self, users: Mapping[str, UserEngine]) -> None:
        self._own = {name: _from_config(name, entry) for name, entry in users.items()}

    def _each(self, first: str | None = None) -> Iterator[Engine]:
        """Each takes a while to load, so the likeliest goes first."""
        yield from self._own.values()
        names = sorted(BUILT_IN, key=lambda name: name != first)
        yield from (get(name) for name in names if name not in self._own)

    @cached_property
    def engines(self) -> dict[str, Engine]:
        return {engine.name: engine for engine in self._each()}

    def named(self, name: str) -> Engine:
        if not (found := next((each for each in self._each(name) if each.name == name), None)):
            hint = did_you_mean(name, self.engines)
            raise HiveError(f'no engine named "{name}".{hint} There are: {", ".join(self.engines)}')
        return found

    def running(self, program: str) -> Engine | None:
        name = os.path.basename(program)
        return next((engine for engine in self._each(name) if name in engine.programs), None)


def _from_config(name: str, entry: UserEngine) -> Engine:
    return Engine(
        name=name,
        title=name,
        programs=tuple(entry.programs or [name]),
        auto_flags=tuple(entry.auto_flags) or None,
        resume_flags=(lambda session_id: entry.resume_flags) if entry.resume_flags else None,
        prompt_arguments=None
        if (flags := entry.prompt_flags) is None
        else lambda invocation, prompt, has_terminal: [*(flags or ()), prompt],
        bridge=Bridge(
            api=entry.bridge.api,
            base_url_env=entry.bridge.base_url_env,
            inbox_delivery=entry.bridge.inbox_delivery,
            upstream=entry.bridge.upstream,
        ),
    )
