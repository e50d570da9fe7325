"""How an operation is declared. Its signature is the schema for its arguments."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from hivewire.core.agent import Agent
from hivewire.core.hive import Hive
from hivewire.daemon.hub import Hub
from hivewire.daemon.watcher import Watcher

Run = TypeVar("Run", bound=Callable[..., Awaitable[Any]])


@dataclass(frozen=True)
class Context:
    hub: Hub
    watcher: Watcher
    caller: Agent | None  # None is the operator
    now: float

    @property
    def hive(self) -> Hive:
        return self.hub.hive

    @property
    def sender(self) -> str | None:
        """Whose words a text is: an agent's name, or None for the operator."""
        return self.caller.agent_id if self.caller else None


@dataclass(frozen=True)
class Operation:
    run: Callable[..., Awaitable[Any]]
    arguments: type[msgspec.Struct]
    writes: bool  # it fails if its effect cannot be stored
    loosens: bool  # it could open a gate, so agents may not use it
    fresh: bool  # processes and transcripts are looked at first


OPERATIONS: dict[str, Operation] = {}


def operation(
    *, writes: bool = False, loosens: bool = False, fresh: bool = False
) -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        _context, *parameters = inspect.signature(run).parameters.values()
        fields = [
            (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
            for p in parameters
        ]
        arguments = msgspec.defstruct(run.__name__, fields, forbid_unknown_fields=True)
        OPERATIONS[run.__name__] = Operation(run, arguments, writes, loosens, fresh)
        return run

    return register
