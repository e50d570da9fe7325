"""Operations by which agents join the hive, and are looked at."""

import asyncio
import os
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from hivewire import engines
from hivewire.api import operations as api
from hivewire.api.results import Admission, AgentView, EarlierLaunch, JournalPage, Waited
from hivewire.core.agents import inference, launching
from hivewire.core.agents.agent import Agent, Process
from hivewire.core.spending import budgets, limits
from hivewire.daemon.mail import mailboxes
from hivewire.daemon.operations.registry import Context, Seconds, handles
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.work import ports
from hivewire.errors import HiveError
from hivewire.git.projects import branch_name, checkout_root, project_root
from hivewire.git.running import Git
from hivewire.platform import processes
from hivewire.platform.paths import HivePaths
from hivewire.platform.tmux import Tmux
from hivewire.protocol.events import LaunchOptions
from hivewire.protocol.values import Count, FilePath
from hivewire.protocol.workspace import Change, Workspace
from hivewire.store.tokens import digest
from hivewire.views import agents as views
from hivewire.views import journal

PAGE = 1000  # entries of the journal


@handles(api.ps, fresh=True)
async def ps(
    context: Context, *, project: FilePath | None = None, names: list[str] | None = None
) -> list[AgentView]:
    root, hive = project and context.project(project), context.hive
    agents = list(map(hive.find, names)) if names else views.by_urgency(hive)
    return [views.describe(hive, agent) for agent in agents if root in (None, agent.project)]


@handles(api.names)
async def names(context: Context) -> list[str]:
    return sorted(context.hive.agents)


@handles(api.events)
async def events(
    context: Context,
    *,
    name: str | None = None,
    last: Count = 100,
    after: Count | None = None,
    seconds: Seconds = 0,
) -> JournalPage:
    store = context.runtime.store
    if after is None:
        if name and not store.journal.read(name, 0, 1):
            context.hive.find(name)
        after = await store.read(lambda tables: tables.journal.start_of_last(name, last))
    entries = store.journal.read(name, after, PAGE)
    if not entries and seconds:
        await context.runtime.next_change(seconds)
        entries = store.journal.read(name, after, PAGE)
    return {
        "entries": [journal.describe(seq, entry) for seq, entry in entries.items()],
        "after": max(entries, default=after),
        "more": len(entries) == PAGE,
    }


@handles(api.wait, fresh=True)
async def wait(
    context: Context, *, names: list[str], state: str | None, seconds: Seconds
) -> list[Waited]:
    hive, deadline = context.hive, time.monotonic() + seconds

    def has_reached(agent: Agent) -> bool:
        if state in (None, "ended"):
            is_over = not (state and agent.in_turn)
            return is_over and inference.has_stopped(hive, agent, time.time())
        return agent.state == state

    while True:
        agents, left = list(map(hive.find, names)), deadline - time.monotonic()
        is_settled = any(has_reached(agent) or not agent.present for agent in agents)
        if is_settled or left <= 0 or context.runtime.stopping.is_set():
            break
        await context.runtime.next_change(min(left, inference.QUIET / 4))
    if is_settled and seconds and not state:  # a transcript may yet tell how the turn has ended
        await context.watcher.look_around(waiting=True)
    return [{"reached": has_reached(a), "agent": views.describe(hive, a)} for a in agents]


@handles(api.resumable, fresh=True)
async def resumable(
    context: Context, *, name: str | None, cwd: str, engine: str | None
) -> EarlierLaunch:
    agent = launching.resumable(context.hive, name, cwd, engine)
    return _earlier_launch(agent, agent.session.id)


@handles(api.restorable, fresh=True)
async def restorable(context: Context, *, who: str | None) -> list[EarlierLaunch]:
    hive = context.hive
    agents = [hive.find(who)] if who else [a for a in hive.agents.values() if a.launch.lost]
    if who and (agents[0].present or not agents[0].launch.program):
        problem = "is still running" if agents[0].present else "was not started by hivewire"
        raise HiveError(f"{who} {problem}. See: hivewire ps -a")
    return [_earlier_launch(agent, conversation_of(agent)) for agent in agents]


def conversation_of(agent: Agent) -> str | None:
    """A CLI names its session before the first prompt, but has none to open until then."""
    files = agent.launch.transcripts
    return agent.session.id if not files or any(map(os.path.exists, files)) else None


def _earlier_launch(agent: Agent, session_id: str | None) -> EarlierLaunch:
    return {
        "agent_id": agent.agent_id,
        "engine": agent.engine or "",
        "program": agent.launch.program or "",
        "cwd": agent.cwd or "",
        "session_id": session_id,
        "options": agent.launch.options,
        "had_arguments": agent.launch.had_arguments,
    }


@handles(api.claim_name, fresh=True)
async def claim_name(context: Context, *, name: str | None, cwd: str, engine: str, pid: int) -> str:
    name = _free_name(context, name, project_root(cwd), engine)
    if context.runtime.claims.get(name, (pid,))[0] != pid:
        raise HiveError(f"{name} is being started already. Choose another --name.")
    context.runtime.claims[name] = (pid, processes.birth(pid) or "")
    return name


def _free_name(context: Context, name: str | None, project: str, engine: str) -> str:
    runtime, hive = context.runtime, context.hive
    runtime.claims = {each: by for each, by in runtime.claims.items() if processes.lives(*by)}
    name = name or launching.fresh_name(
        hive.projects.name_of(runtime.find_project(project)), engine, taken_names(runtime)
    )
    launching.check_name(hive, name)
    return name


def taken_names(runtime: Runtime) -> Callable[[str], bool]:
    known = set(map(str.lower, [*runtime.hive.agents, *runtime.claims]))

    def is_taken(name: str) -> bool:  # a name in the ledger would bring its costs along
        in_use = name.lower() in known or runtime.paths.worktree(name).exists()
        return in_use or runtime.store.ledger.knows(name)

    return is_taken


@handles(api.launch, writes=True, fresh=True)
async def launch(context: Context, *, options: LaunchOptions) -> Admission:
    runtime, hive = context.runtime, context.hive
    runtime.reload_config()
    if (birth := processes.birth(options.pid)) is None:
        raise HiveError(f"the daemon cannot see process {options.pid}, so it could not watch it.")
    runtime.add_project(options.project)
    in_place = await asyncio.to_thread(_checkout_at, Path(options.cwd), runtime.paths, context.now)
    name = options.name or (None if context.caller else launching.continued(hive, options))
    tree = runtime.paths.worktree(name or "?")
    is_at_home = in_place and Path(in_place.folder) == tree.resolve()
    worktree = (
        _worktree(hive.agents.get(name or ""), options.worktree, tree) if is_at_home else None
    )
    rules = context.watcher.repository_rules
    await rules.take_up(options.project, worktree or in_place, may_loosen=not context.caller)
    name = _free_name(context, name, options.project, options.engine)
    earlier_terminal = hive.agents[name].launch.tmux_session if name in hive.agents else None
    process = Process(
        secrets.token_hex(8),
        options.pid,
        birth,
        options.engine_home,
        options.has_terminal,
        options.interactive,
        options.wakeable,
    )
    agent, remarks = launching.admit(hive, name, options, process, context.caller, context.now)
    token, has_tools = (
        secrets.token_urlsafe(32),
        options.takes_tools and (agent.god or options.task),
    )
    process.token_digest = digest(token) if has_tools else None
    agent.branch = branch_name(Path(options.cwd))
    if worktree:
        worktree.port = worktree.port or ports.claim(runtime, options.pid)
        agent.worktree, agent.in_place = worktree, None
    elif not (options.resume and agent.in_place):
        agent.in_place = in_place
    if not (options.resume or (worktree and agent.change)):
        agent.change = Change() if agent.workspace else None
    if has_tools or engines.of(options.engine).read_log_record:
        runtime.port_is_needed.set()  # before its first request comes
    if has_tools:
        runtime.tools_are_needed.set()
    await mailboxes.make(runtime.paths, name)
    await asyncio.to_thread(Tmux(runtime.paths).close, earlier_terminal)
    in_dollars = any(limit.unit == "usd" for limit in limits.limits_on(hive, agent, context.now))
    model = options.model if in_dollars else None
    upstream = options.upstream and f"https://{options.upstream}"
    if model and not (await runtime.prices.describe(model, upstream))["source"]:
        advice = budgets.price_advice(model)
        remarks.append(f"unless the API gives costs, the dollar cap will stop it: {advice}")
    return {
        "agent_id": name,
        "launch_id": process.launch_id,
        "remarks": remarks,
        "goal": agent.goal,
        "port": worktree.port if worktree else None,
        "telemetry_url": f"{runtime.url}/otlp/{quote(name)}/v1/logs",
        "telemetry_secret": runtime.secret,
        "tools_url": f"{runtime.url}/mcp" if has_tools else None,
        "tools_token": token,
    }


def _checkout_at(cwd: Path, paths: HivePaths, now: float) -> Workspace | None:
    """A home folder under git is left alone: looking through all of it would take too long."""
    if (root := checkout_root(cwd)) and root != Path.home():
        with suppress(HiveError):
            base, is_anothers = (
                Git(root).commit_of("HEAD"),
                root.parent == paths.worktrees.resolve(),
            )
            return Workspace(folder=str(root), base=base, since=now, is_anothers=is_anothers)
    return None


def _worktree(earlier: Agent | None, given: Workspace | None, tree: Path) -> Workspace:
    if given and given.base:  # it is new
        return given
    return (earlier and earlier.worktree) or given or Workspace(folder=str(tree), is_own=True)
