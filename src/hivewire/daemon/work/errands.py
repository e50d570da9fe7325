"""Checks and merges that the page has asked for. Each is the usual command, in its own process."""

import asyncio
import sys
import time
from collections import deque
from dataclasses import dataclass, field
from subprocess import DEVNULL, PIPE, STDOUT
from typing import TYPE_CHECKING

from hivewire.api.results import ErrandView
from hivewire.core.agents.agent import Agent
from hivewire.errors import HiveError
from hivewire.platform import system

if TYPE_CHECKING:
    from hivewire.daemon.runtime import Runtime

KEPT_PARTS = 16
PART_BYTES = 4096
KEPT_ERRANDS = 200


@dataclass
class Errand:
    kind: str
    time: float
    output: deque[bytes] = field(default_factory=lambda: deque(maxlen=KEPT_PARTS))
    ended: float | None = None
    status: int | None = None
    task: asyncio.Task[None] | None = None

    def view(self) -> ErrandView:
        cut = "…" * (len(self.output) == KEPT_PARTS)
        output = cut + b"".join(self.output).decode(errors="replace")
        return {
            "kind": self.kind,
            "time": self.time,
            "ended": self.ended,
            "status": self.status,
            "output": output,
        }


def require_none(runtime: "Runtime", name: str) -> None:
    if (errand := runtime.errands.get(name)) and errand.status is None:
        raise HiveError(f"a check or a merge of {name} is under way.")


def begin(runtime: "Runtime", agent: Agent, kind: str, command: list[str]) -> None:
    for name in [n for n, each in runtime.errands.items() if each.status is not None][
        :-KEPT_ERRANDS
    ]:
        del runtime.errands[name]
    runtime.errands[agent.agent_id] = errand = Errand(kind, time.time())
    errand.task = asyncio.create_task(_run(runtime, agent, errand, command))


async def _run(runtime: "Runtime", agent: Agent, errand: Errand, command: list[str]) -> None:
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "hivewire", *command),
            cwd=agent.project,
            env=system.clean_environment()
            | {"HIVE_HOME": str(runtime.paths.home), "PYTHONUNBUFFERED": "1"},
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
        )
        while child.stdout and (part := await child.stdout.read(PART_BYTES)):
            has_room = errand.output and len(errand.output[-1]) < PART_BYTES
            errand.output.append(errand.output.pop() + part if has_room else part)
        errand.status = await child.wait()
    except OSError as error:
        errand.output.append(str(error).encode(errors="replace"))
        errand.status = 1
    errand.ended = time.time()
