"""What the page shows of one agent, and what it can do with that agent's work."""

import asyncio
from hashlib import sha256
from pathlib import Path
from typing import Literal

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.results import AgentPage, Patch, Timeline
from hivewire.core.agents.agent import Agent
from hivewire.core.tasks.task import Task
from hivewire.daemon.operations import processes, tasks
from hivewire.daemon.operations.registry import Context, handles
from hivewire.daemon.work import errands
from hivewire.errors import HiveError
from hivewire.git import changes
from hivewire.protocol.values import Count, Label
from hivewire.store.database import Tables
from hivewire.views import agents, journal
from hivewire.views import tasks as task_views

MAX_PATCH = 5_000_000  # characters
OPEN_STEPS = 400  # in the latest turns, which are open unless they have been folded
TURN_STEPS = 200


def _task_of(context: Context, agent: Agent) -> Task | None:
    task = context.hive.tasks.get(agent.task or 0)
    return task if task and task.agent_id == agent.agent_id and not task.is_over else None


@handles(api.agent_page)
async def agent_page(context: Context, *, name: str) -> AgentPage:
    if name not in context.hive.agents and name.startswith("task-"):
        over = tasks.find(context, name.split("-")[1])
        where = f" into {over.target}" * (over.state == "merged")
        how = f" ({over.verdict})" * bool(over.verdict and where)
        raise HiveError(f"Task {over.id} is {over.state}{where}{how}, and this agent is gone.")
    hive, agent = context.hive, context.hive.find(name)
    await context.watcher.answers.known(agent)
    readings = await context.runtime.store.read(lambda tables: tables.history.contexts(name))
    top = agent.session.context_size or max((used for _, used in readings), default=0) or 1
    task, talk, result = _task_of(context, agent), hive.talk_of(agent), agents.result(hive, agent)
    check = talk.check
    if task and task.output and not (check and check["time"] > task.updated):
        verdict = task.verdict or task.reason or ""
        passed = task.state == "review"
        check = {"time": task.updated, "passed": passed, "verdict": verdict, "output": task.output}
    return {
        "agent": agents.card(hive, agent),
        "asked": context.runtime.store.tasks.text_of(task.id) if task else talk.first_prompt,
        "asked_last": talk.prompt if talk.prompt != talk.first_prompt else None,
        "answer": None if agent.in_turn else result["text"],
        "error": result["error"],
        "task": task_views.describe(hive, task, in_brief=True) if task else None,
        "has_diff": agent.workspace is not None,
        "target": agent.worktree.target or "its branch" if agent.worktree else None,
        "check": check,
        "errand": errand.view() if (errand := context.runtime.errands.get(name)) else None,
        "context": readings,
        "top": top,
        "top_text": text.tokens(top),
    }


@handles(api.timeline)
async def timeline(
    context: Context,
    *,
    name: str,
    until: Count | None = None,
    most: Count = 50,
    steps: dict[str, Count] | None = None,
    only_denials: bool = False,
) -> Timeline:
    agent = context.hive.find(name)
    running = agent.turn.number if agent.in_turn else None

    def read(tables: Tables) -> Timeline:
        latest = tables.journal.latest(name)
        found = tables.journal.turns(name, until or latest)
        found = [each for each in found if each.denials or not only_denials]
        room, turns = OPEN_STEPS, []
        for turn in found[:most]:
            wanted = (steps or {}).get(str(turn.number), TURN_STEPS * (room > 0))
            entries, is_whole = tables.journal.of_turn(name, turn, wanted, only_denials)
            ending = tables.journal.read(name, turn.ending - 1, 1) if turn.ending else {}
            is_on = turn.number == running or (
                until is not None and turn is found[0] and not ending
            )
            turns.append(journal.turn(turn, next(iter(ending.values()), None), entries, is_on))
            turns[-1]["is_open"], turns[-1]["is_whole"] = wanted > 0, is_whole
            room -= len(turns[-1]["steps"])
        return {"turns": turns, "total": len(found), "latest": latest}

    return await context.runtime.store.read(read)


async def _patch_of(agent: Agent) -> Patch:
    workspace, project = agent.workspace, Path(agent.project or "/")
    if not workspace:
        raise HiveError(f"{agent.agent_id} was not started by hivewire in a git repository.")

    def read() -> Patch:
        found = changes.survey(workspace, project)
        whole = "".join(changes.patch(workspace, found)).encode(errors="replace")
        size = text.change(found.size.files, found.size.added, found.size.removed)
        return {
            "text": whole[:MAX_PATCH].decode(errors="ignore"),
            "is_cut": len(whole) > MAX_PATCH,
            "digest": sha256(whole).hexdigest(),
            "size_text": size + ", merged" * found.merged,
            "can_merge": workspace.is_own and bool(found.files) and not found.merged,
        }

    return await asyncio.to_thread(read)


@handles(api.patch)
async def patch(context: Context, *, name: str) -> Patch:
    return await _patch_of(context.hive.find(name))


async def _as_shown(context: Context, name: str, digest: str) -> Agent:
    agent = context.hive.find(name)
    if (await _patch_of(agent))["digest"] != digest:
        raise HiveError(f"{name}'s work has changed since it was shown. Read the new diff first.")
    if agent.in_turn:
        raise HiveError(f"{name} is {agent.state}. Let it finish, or interrupt it.")
    errands.require_none(context.runtime, name)
    return agent


@handles(api.begin_errand, fresh=True)
async def begin_errand(
    context: Context, *, name: str, digest: Label, kind: Literal["check", "merge", "send"]
) -> None:
    agent = await _as_shown(context, name, digest)
    command = ["merge", name, *["--dry-run"] * (kind != "merge"), *["--send"] * (kind == "send")]
    if (task := _task_of(context, agent)) and kind == "merge":
        command = ["task", "merge", str(task.id)]
    errands.begin(context.runtime, agent, kind, command)


@handles(api.discard, writes=True, fresh=True)
async def discard(context: Context, *, name: str, digest: Label) -> list[str]:
    if task := _task_of(context, await _as_shown(context, name, digest)):
        return await tasks.drop_tasks(context, ids=[str(task.id)])
    return await processes.rm(context, name=name, force=True)
