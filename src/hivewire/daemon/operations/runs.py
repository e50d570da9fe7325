"""The steps by which `work` and `task merge` take a task through its states."""

import asyncio
import time
from itertools import count, filterfalse

from hivewire.api import operations as api
from hivewire.api.results import Assignment, Claims, RunPlan, RunView, TaskNotes, TaskState, TurnEnd
from hivewire.core.agents import inference
from hivewire.core.agents.agent import Agent
from hivewire.core.spending import budgets
from hivewire.core.tasks import moves, queue, turns
from hivewire.core.tasks.task import Run, Task
from hivewire.daemon.operations import tasks
from hivewire.daemon.operations.agents import conversation_of, taken_names
from hivewire.daemon.operations.registry import Context, Seconds, handles
from hivewire.daemon.tasks import upkeep
from hivewire.errors import HiveError
from hivewire.platform import processes
from hivewire.platform.tmux import Tmux
from hivewire.protocol.events import State
from hivewire.protocol.values import FilePath, Label
from hivewire.views import tasks as views

GOES_ON_SECONDS = 86400  # within which a run that was killed goes on with what it had left
HANDS_ON_SECONDS = 600  # since someone pressed a key in an agent's terminal


def _identity(pid: int) -> tuple[int, str]:
    if (birth := processes.birth(pid)) is None:
        raise HiveError(f"the daemon cannot see process {pid}, so it could not watch it.")
    return pid, birth


@handles(api.begin_run, writes=True, fresh=True)
async def begin_run(
    context: Context, *, project: FilePath, pid: int, plan: RunPlan
) -> tuple[int, RunView]:
    runtime, hive, owner = context.runtime, context.hive, _identity(pid)
    name = hive.projects.name_of(runtime.add_project(context.project(project)))
    await tasks.catch_up(context)
    run = Run(project=name, owner=owner, started=context.now, **plan)
    last = runtime.store.tasks.last_run(name)
    was_cut_short = last and last.was_killed and context.now - (last.ended or 0) < GOES_ON_SECONDS
    if last and (last.owner == owner or (was_cut_short and last.usd == run.usd)):
        run.id, run.started, run.spent = last.id, last.started, last.spent
        run.finished, run.finished_usd = last.finished, last.finished_usd
    else:
        runtime.store.tasks.add_run(run)
    hive.runs[run.id] = run
    hive.changes.runs.add(run.id)
    return run.id, views.describe_run(run)


def _run(context: Context, id: int) -> Run:
    if not (run := context.hive.runs.get(id)):
        raise HiveError("the daemon no longer knows this run.")
    return run


@handles(api.claim_tasks, writes=True)
async def claim_tasks(context: Context, *, run: int) -> Claims:
    hive, own = context.hive, _run(context, run)
    upkeep.review(context.runtime, context.watcher)
    root = upkeep.root_of(hive, own.project)
    while task := (offer := queue.next_for(hive, own, root, processes.lives, context.now)).task:
        task.agent_id = task.agent_id or _free_name(context, f"task-{task.id}")
        queue.claim(hive, task, own.owner, own, context.now)
        hive.touch_task(task)
        if agent := hive.agents.get(task.agent_id):
            budgets.review(hive, agent, context.now)  # it is under this run's caps now
    held = [(t.id, t.claim) for t in hive.started_tasks.values() if t.owner == own.owner]
    return {"held": held, "more_may_come": offer.more_may_come, "hindrance": offer.hindrance}


def _free_name(context: Context, stem: str) -> str:
    names = (stem + f"-{number}" * (number > 1) for number in count(1))
    return next(filterfalse(taken_names(context.runtime), names))


@handles(api.end_run, writes=True)
async def end_run(context: Context, *, run: int, ending: Label | None) -> None:
    if (own := context.hive.runs.get(run)) and not own.ended:
        await upkeep.all_tidy(context.runtime, context.watcher, tasks.TIDY_SECONDS)
        upkeep.end_run(context.runtime, own, ending, time.time())


@handles(api.await_tidying)
async def await_tidying(context: Context) -> None:
    await upkeep.all_tidy(context.runtime, context.watcher, tasks.TIDY_SECONDS)


@handles(api.claim_for_merging, writes=True, fresh=True)
async def claim_for_merging(context: Context, *, id: Label, pid: int) -> Assignment:
    await upkeep.all_tidy(context.runtime, context.watcher, tasks.TIDY_SECONDS / 2)
    task = tasks.find(context, id)
    is_orphan = task.state == "checking" and not (task.owner and processes.lives(*task.owner))
    if (task.is_active and not is_orphan) or task.is_over:
        raise HiveError(f"task {task.id} is {task.state}.")
    if task.is_untidy or task.agent_id not in context.hive.agents:
        raise HiveError(f"task {task.id} has no work to merge yet.")
    queue.claim(context.hive, task, _identity(pid), None, context.now)
    return _assignment(context, task)


def _assignment(context: Context, task: Task) -> Assignment:
    return {
        **tasks.details(context, task),
        "number": task.id,
        "claim": task.claim,
        "project_root": upkeep.root_of(context.hive, task.project),
        "rules": list(task.rules),
        "prompted_in": task.prompted_in,
        "was_launched": task.was_launched,
        "reviewed": task.reviewed,
    }


@handles(api.advance_task, writes=True)
async def advance_task(
    context: Context,
    *,
    id: int,
    claim: int,
    state: TaskState | None = None,
    reason: str | None = None,
    notes: TaskNotes | None = None,
    failed_to_start: bool = False,
) -> Assignment:
    hive = context.hive
    task = moves.claimed(hive, id, claim)
    moves.follow_agent(hive, task, context.now)
    if state and (state, reason) != (task.state, task.reason):
        moves.move(hive, task, state, reason, context.now)
    for name, value in (notes or {}).items():
        setattr(task, name, value)
    hive.touch_task(task)
    if state not in (None, "working", "checking") and (run := hive.runs.get(task.run or 0)):
        run.failed_starts = run.failed_starts + 1 if failed_to_start else 0
        hive.changes.runs.add(run.id)
    return _assignment(context, task)


@handles(api.send_task_message, writes=True)
async def send_task_message(context: Context, *, id: int, claim: int) -> None:
    task = moves.claimed(context.hive, id, claim)
    moves.send_message(context.hive, task, context.hive.find(task.agent_id or ""), context.now)


@handles(api.new_reviewer, writes=True)
async def new_reviewer(context: Context, *, id: int, claim: int) -> str:
    task = moves.claimed(context.hive, id, claim)
    await upkeep.clear_away(context.runtime, context.watcher, task, task.reviewer)
    task.reviewer = _free_name(context, f"{task.agent_id}-review")
    context.hive.touch_task(task)
    return task.reviewer


@handles(api.await_turn)
async def await_turn(
    context: Context, *, id: int, claim: int, name: str, after: int, seconds: Seconds
) -> TurnEnd:
    hive, watcher, deadline = context.hive, context.watcher, time.monotonic() + seconds
    await watcher.notice_exits()
    while True:
        task = moves.claimed(hive, id, claim)
        if not (agent := hive.agents.get(name)):
            return _turn_end(
                context, task, Agent(name, 0, State.EXITED), turns.Verdict("unprompted")
            )
        verdict = turns.judge(hive, agent, after, False, time.time())
        if verdict.kind != "busy":
            await watcher.look_around(waiting=True)  # a transcript may yet tell how it has ended
            await watcher.logs.await_what_is_owed(agent)
            await watcher.answers.known(agent)
            verdict = turns.judge(
                hive, agent, after, await _is_hands_on(context, agent), time.time()
            )
        left = deadline - time.monotonic()
        has_news = verdict.kind != "busy" or (
            task.state == "working" and verdict.words != task.reason
        )
        if has_news or left <= 0 or context.runtime.stopping.is_set():
            return _turn_end(context, task, agent, verdict)
        await context.runtime.next_change(min(left, inference.QUIET / 4))


async def _is_hands_on(context: Context, agent: Agent) -> bool:
    if not agent.present or agent.stop_reason == "done":
        return False
    pane = await asyncio.to_thread(Tmux(context.runtime.paths).look, agent.launch.tmux_session)
    return bool(pane and pane.last_key > max(agent.launch.time + 1, time.time() - HANDS_ON_SECONDS))


def _turn_end(context: Context, task: Task, agent: Agent, verdict: turns.Verdict) -> TurnEnd:
    talk = context.hive.talks.get(agent.agent_id)
    answer = talk.answer if talk and talk.turn == agent.turn.number else None
    has_begun = agent.spending.total.tokens and conversation_of(agent)
    return {
        "kind": verdict.kind,
        "words": verdict.words,
        "until": verdict.until,
        "turn": agent.turn.number,
        "answer": answer,
        "question": task.question or (answer if agent.turn.asks else None),
        "is_running": agent.present,
        "can_resume": agent.engine if has_begun else None,
    }
