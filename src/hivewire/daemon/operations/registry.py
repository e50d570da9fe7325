"""How a declared operation gets its handler. The handler's signature, which mypy compares with
the declaration, is also the schema against which a request is checked."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Concatenate

import msgspec

from hivewire.api.client import LONG_POLL
from hivewire.api.operations import Arguments, Operation, Result
from hivewire.core.agents.agent import Agent
from hivewire.core.gates.scopes import HIVE, Scope
from hivewire.core.hive import Hive
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.git.projects import named_root

Seconds = Annotated[float, msgspec.Meta(ge=0, le=LONG_POLL)]


@dataclass(frozen=True)
class Context:
    runtime: Runtime
    watcher: Watcher
    caller: Agent | None  # None is the operator
    claimed_name: str | None  # the caller's AGENT_ID, which may be one of another hive
    now: float

    @property
    def hive(self) -> Hive:
        return self.runtime.hive

    @property
    def sender(self) -> str | None:
        """Whose words a text is: an agent's name, or None for the operator."""
        return self.caller.agent_id if self.caller else None

    def project(self, folder: str) -> str:
        """The root of the project that the folder belongs to. A known one may be gone by now."""
        if folder in self.hive.projects.names:
            return folder
        return self.runtime.find_project(named_root(folder))

    def scope(self, who: str | None, project: str | None) -> Scope:
        if who and project:
            raise HiveError("give a name or a project, not both.")
        if project:
            return Scope("project", self.runtime.add_project(self.project(project)))
        return self.hive.find(who).scope if who else HIVE


@dataclass(frozen=True)
class Handler:
    run: Callable[..., Awaitable[Any]]
    arguments: type[msgspec.Struct]
    writes: bool  # it fails if its effect cannot be stored
    fresh: bool  # processes and transcripts are looked at first


HANDLERS: dict[str, Handler] = {}
Run = Callable[Concatenate[Context, Arguments], Awaitable[Result]]


def handles(
    operation: Operation[Arguments, Result], *, writes: bool = False, fresh: bool = False
) -> Callable[[Run[Arguments, Result]], Run[Arguments, Result]]:
    def register(run: Run[Arguments, Result]) -> Run[Arguments, Result]:
        HANDLERS[operation.name] = Handler(run, schema_of(operation.name, run), writes, fresh)
        return run

    return register


def schema_of(name: str, function: Callable[..., Any]) -> type[msgspec.Struct]:
    """Of its parameters after the first."""
    _first, *parameters = inspect.signature(function).parameters.values()
    fields = [
        (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in parameters
    ]
    return msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
