"""A god's way to start a worker without a shell, and so without asking anyone."""

import asyncio
import json
import shutil
import sys
from asyncio.subprocess import PIPE
from typing import Annotated

import psutil
from msgspec import Meta

from hivewire import engines
from hivewire.api import operations as api
from hivewire.core.agents.agent import Agent
from hivewire.daemon.operations.registry import Context, handles
from hivewire.engines import rights
from hivewire.errors import HiveError
from hivewire.protocol.values import Dollars, Label

Model = Annotated[str, Meta(pattern=r"^\w[\w.:/@\[\]-]{0,200}$")]


@handles(api.spawn_worker, writes=True)
async def spawn_worker(
    context: Context,
    *,
    prompt: str,
    name: Label | None = None,
    engine: Label | None = None,
    model: Model | None = None,
    worktree: bool = True,
    usd: Dollars | None = None,
) -> list[str]:
    god = context.caller
    if not (god and god.god and god.process):
        raise HiveError("that is for a god that hivewire has started. Use: hivewire spawn")
    if name in context.hive.agents and context.hive.agents[name].launcher != god.agent_id:
        raise HiveError(f"{name} is not an agent of yours. Choose another name.")
    try:  # the daemon has no keys of its own, and keeps none of these
        env = psutil.Process(god.process.pid).environ()
    except psutil.Error:
        raise HiveError("your environment cannot be read. Use: hivewire spawn") from None
    options = [f"--name={name}"] * bool(name) + ([] if usd is None else [f"--usd={usd:f}"])
    options += ["--worktree"] * worktree + ["--auto"] * bool(god.launch.options.get("auto"))
    command = _command(context, god, engine, env) + [f"--model={model}"] * bool(model)
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "hivewire", "spawn", "--prompt=-", *options, *command),
        cwd=god.cwd,
        env=env,
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
    )
    out, errors = (
        each.decode(errors="replace") for each in await child.communicate(prompt.encode())
    )
    if child.returncode:
        raise HiveError(errors[-2000:].strip().replace("Error: ", "", 1))
    remarks = [line for line in errors.splitlines()[-20:] if line.startswith("hivewire: ")]
    return [f"{out.strip()} has started", *remarks]


def _command(context: Context, god: Agent, name: str | None, env: dict[str, str]) -> list[str]:
    """Only a CLI that we know, with the god's own flags, or the tool could run anything."""
    catalogue = engines.Catalogue(context.hive.config.engines)
    own, wanted = catalogue.named(god.engine or ""), catalogue.named(name or god.engine or "")
    flags = rights.for_a_worker(
        own, json.loads(env.get(rights.VARIABLE, "[]")), wanted, god.launch.has_all_rights
    )
    programs = (shutil.which(each, path=env.get("PATH", "")) for each in wanted.programs)
    program = god.launch.program if wanted.name == own.name else next(filter(None, programs), None)
    if not program:
        raise HiveError(f"{wanted.title} is not installed.")
    return [f"--engine={wanted.name}", "--", program, *flags]
