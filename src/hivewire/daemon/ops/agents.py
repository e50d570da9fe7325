"""Operations by which agents join and leave the hive."""

import asyncio
import secrets
import shutil
from pathlib import Path
from urllib.parse import quote

from hivewire.background import worktrees
from hivewire.background.tmux import Tmux
from hivewire.core import budgets, launching, limits
from hivewire.core.agent import Launch, Row
from hivewire.core.news import Entry
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol import processes
from hivewire.protocol.errors import HiveError
from hivewire.protocol.project import project_name
from hivewire.store import ledger


@operation(fresh=True)
async def resumable(context: Context, name: str | None, cwd: str, engine: str | None) -> Row:
    agent = launching.resumable(context.hive, name, cwd, engine)
    wanted = ("agent_id", "engine", "program", "cwd", "session_id")
    return {field: getattr(agent, field) for field in wanted}


@operation(fresh=True)
async def claim_name(context: Context, name: str | None, cwd: str, engine: str, pid: int) -> str:
    """No other launch gets the name, or its worktree, while that process lives."""
    name = _free_name(context, name, cwd, engine)
    if name in context.hub.claims:
        raise HiveError(f"{name} is being started already. Choose another --name.")
    context.hub.claims[name] = (pid, processes.birth(pid) or 0)
    return name


def _free_name(context: Context, name: str | None, cwd: str, engine: str) -> str:
    hub = context.hub
    hub.claims = {
        each: process for each, process in hub.claims.items() if processes.lives(*process)
    }
    known = set(map(str.lower, [*context.hive.agents, *hub.claims]))

    def taken(name: str) -> bool:  # a name in the ledger would bring its costs along
        in_use = name.lower() in known or hub.paths.worktree(name).exists()
        return in_use or ledger.knows(hub.database, name)

    name = name or launching.fresh_name(project_name(Path(cwd)), engine, taken)
    launching.check_name(context.hive, name)
    return name


@operation(writes=True, fresh=True)
async def launch(
    context: Context,
    wishes: launching.Wishes,
    pid: int,
    engine_home: str | None,
    has_terminal: bool,
    interactive: bool,
    wakeable: bool,
) -> Row:
    hub, hive = context.hub, context.hive
    hub.reload_config()
    if (birth := processes.birth(pid)) is None:
        raise HiveError(f"the daemon cannot see process {pid}, so it could not watch it.")
    name = _free_name(context, wishes.name, wishes.cwd, wishes.engine)
    earlier_terminal = hive.agents[name].tmux_session if name in hive.agents else None
    process = Launch(
        secrets.token_hex(8), pid, birth, engine_home, has_terminal, interactive, wakeable
    )
    agent, remarks = launching.admit(hive, name, wishes, process, context.caller, context.now)
    agent.project = project_name(Path(wishes.cwd))
    await hub.open_mailbox(name)
    await asyncio.to_thread(Tmux(hub.paths).close, earlier_terminal)
    in_dollars = any(limit.unit == "usd" for limit in limits.limits_on(hive, agent, context.now))
    model = wishes.model if in_dollars else None
    if model and not await hub.price_list.has_price(hub.prices, model, wishes.upstream):
        advice = budgets.price_advice(model)
        remarks.append(f"unless the API gives costs, the dollar cap will stop it: {advice}")
    return {
        "agent_id": name,
        "launch": process.id,
        "remarks": remarks,
        "goal": agent.goal,
        "telemetry_url": f"{hub.url}/otlp/{quote(name)}/v1/logs",
        "telemetry_secret": hub.secret,
    }


@operation(writes=True, loosens=True, fresh=True)
async def rm(context: Context, name: str | None) -> list[str]:
    """Forget one agent, or all that have exited."""
    hive, paths, lines = context.hive, context.hub.paths, []
    agents = [hive.find(name)] if name else [a for a in hive.agents.values() if not a.present]
    for agent in agents:
        if agent.launch:
            pid = agent.launch.pid
            raise HiveError(f"{name} is still running (pid {pid}). End it: hivewire kill {name}")
        if agent.present and agent.has_gates:
            raise HiveError(
                f"{name} has not exited, and forgetting it would lift its gates. "
                "Lift them first: hivewire resume, unrule or budget --off"
            )
        tree = paths.worktree(agent.agent_id)
        try:
            for other in hive.present() if tree.exists() else ():
                if Path(other.cwd or "/").is_relative_to(tree.resolve()):
                    raise HiveError(f"{other.agent_id} is at work in {tree}.")
            await asyncio.to_thread(worktrees.remove, tree)
        except HiveError as error:
            if name:
                raise
            lines.append(f"kept {agent.agent_id}: {error}")
            continue
        await asyncio.to_thread(Tmux(paths).close, agent.tmux_session)
        if hive.agents.get(agent.agent_id) is agent and not agent.launch:  # still, after the wait
            hive.remove(agent)
            hive.log(Entry(context.now, agent.agent_id, "removed"))
            shutil.rmtree(paths.agent(agent.agent_id), ignore_errors=True)
            lines.append(f"forgot {agent.agent_id}")
    return lines or ["no agent has exited"]
