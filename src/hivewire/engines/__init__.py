"""One module per CLI. Nothing outside this package knows an engine by name."""

import os
from functools import cache
from importlib import import_module

from hivewire.engines.descriptor import Engine
from hivewire.protocol.errors import HiveError, did_you_mean

GENERIC = "generic"
BUILT_IN = ("claude", GENERIC)


@cache
def get(name: str) -> Engine:
    if name not in BUILT_IN:
        hint = did_you_mean(name, BUILT_IN)
        raise HiveError(f'no engine named "{name}".{hint} There are: {", ".join(BUILT_IN)}')
    engine: Engine = import_module(f"{__name__}.{name}").ENGINE
    return engine


def named_by(program: str) -> Engine | None:
    name = os.path.basename(program)
    return next((engine for engine in map(get, BUILT_IN) if name in engine.programs), None)


def for_program(program: str) -> Engine:
    if engine := named_by(program):
        return engine
    raise HiveError(f'"{program}" is not a CLI that hivewire knows. Say which it is with --engine.')
