"""Operations on an agent's work: its answer, its change, and its repository's commands."""

import asyncio
import json

import msgspec

from hivewire.api import operations as api
from hivewire.api.results import CheckView, Result, Workplace
from hivewire.core.agents import overlaps
from hivewire.core.agents.agent import Agent
from hivewire.core.gates import decisions
from hivewire.core.journal import Entry, EntryKind
from hivewire.core.summary import summarise
from hivewire.daemon.agents.removal import worktree_of
from hivewire.daemon.operations.registry import Context, handles
from hivewire.daemon.work import ports
from hivewire.errors import HiveError
from hivewire.git.projects import project_root
from hivewire.protocol.values import FilePath, Label
from hivewire.protocol.workspace import Workspace
from hivewire.views import agents as views

SURVEY_SECONDS = 12  # after which the last known size has to do
MAX_TRUSTED = 100  # commands of one project


@handles(api.result, fresh=True)
async def result(context: Context, *, name: str) -> Result:
    agent, watcher = context.hive.find(name), context.watcher
    await asyncio.gather(
        watcher.answers.known(agent), watcher.surveys.measure(agent, SURVEY_SECONDS)
    )
    await watcher.logs.await_what_is_owed(agent)
    await watcher.answers.known(agent)  # that may have told how its turn ended
    return views.result(context.hive, agent)


def _workplace(context: Context, agent: Agent, workspace: Workspace | None) -> Workplace:
    talk = context.hive.talk_of(agent)
    return {
        "stop_reason": agent.stop_reason,
        "cwd": agent.cwd,
        "project": agent.project or "/",
        "workspace": msgspec.to_builtins(workspace) if workspace else {},
        "asked": (talk.task or talk.asked or "").removesuffix(" …") or None,
    }


@handles(api.workplace)
async def workplace(context: Context, *, name: str, cwd: FilePath) -> Workplace:
    context.runtime.find_project(project_root(cwd))
    agent = context.hive.find(name)
    return _workplace(context, agent, agent.workspace or worktree_of(context.runtime, agent))


@handles(api.begin_exec)
async def begin_exec(context: Context, *, name: str) -> Workplace:
    return _workplace(context, agent := context.hive.find(name), agent.workspace)


@handles(api.begin_merge, fresh=True)
async def begin_merge(context: Context, *, name: str, cwd: FilePath) -> Workplace:
    context.runtime.find_project(project_root(cwd))
    agent = context.hive.find(name)
    if not (worktree := worktree_of(context.runtime, agent)):
        raise HiveError(f"{name} has no worktree, so its work is in {agent.cwd} already.")
    if agent.in_turn or (agent.present and agent.launch.opening == "given"):
        raise HiveError(f"{name} is {agent.state}. Let it finish: hivewire wait {name}")
    will_wake = agent.process and agent.process.wakeable and not agent.launch.waking_failed
    if will_wake and decisions.wants_waking(context.hive, agent):
        raise HiveError(f"{name} has a message to read. Let it finish: hivewire wait {name}")
    await context.watcher.answers.known(agent)
    return _workplace(context, agent, worktree)


@handles(api.note_merge)
async def note_merge(
    context: Context, *, name: str, target: Label, base: Label | None = None
) -> None:
    if agent := context.hive.agents.get(name):
        context.hive.log(Entry(context.now, name, EntryKind.MERGED, summary=summarise(target)))
        if worktree := worktree_of(context.runtime, agent):
            agent.worktree, worktree.target, agent.seen = worktree, target, True
            worktree.base = base or worktree.base
        context.hive.talk_of(agent).task = None
        agent.drop_steers(overlaps.TOPIC)
        context.hive.touch(agent)
        await context.watcher.surveys.measure(agent, SURVEY_SECONDS)
        context.runtime.commit()


@handles(api.note_check)
async def note_check(context: Context, *, name: str, check: CheckView) -> None:
    if agent := context.hive.agents.get(name):
        context.hive.talk_of(agent).check = check
        context.hive.touch(agent)
        context.runtime.commit()


@handles(api.claim_ports)
async def claim_ports(context: Context, *, pid: int) -> int:
    return ports.claim(context.runtime, pid)


def _setting(context: Context, project: str) -> str:
    """By its name, which follows a project that is moved."""
    root = context.runtime.add_project(context.project(project))
    mark = context.hive.projects.marks.get(root)  # a later clone in its place is not trusted
    return f"trusted {context.hive.projects.name_of(root)} {mark}"


def _trusted(context: Context, project: str) -> list[str]:
    return list(json.loads(context.runtime.store.settings.get(_setting(context, project)) or "[]"))


@handles(api.trusted)
async def trusted(context: Context, *, project: FilePath) -> list[str]:
    return _trusted(context, project)


@handles(api.trust, writes=True)
async def trust(context: Context, *, project: FilePath, digests: list[Label]) -> None:
    known = list(dict.fromkeys([*digests, *_trusted(context, project)]))
    context.runtime.store.settings.set(_setting(context, project), json.dumps(known[:MAX_TRUSTED]))
    await context.watcher.repository_rules.take_up(context.project(project), None, may_loosen=True)


@handles(api.targets)
async def targets(context: Context, *, project: FilePath) -> list[str]:
    root, agents = context.project(project), context.hive.agents.values()
    return sorted(
        {a.worktree.target or "" for a in agents if a.worktree and a.project == root} - {""}
    )
