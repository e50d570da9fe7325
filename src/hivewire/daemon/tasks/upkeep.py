"""What the daemon does for tasks by itself, so that it is done even if `work` is killed."""

import asyncio
import time
from collections import Counter
from pathlib import Path

from hivewire import text
from hivewire.core.agents.agent import Agent
from hivewire.core.hive import Hive
from hivewire.core.journal import Notice
from hivewire.core.spending import budgets
from hivewire.core.tasks import moves
from hivewire.core.tasks.task import Run, Task
from hivewire.daemon.agents import removal
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.git import removing
from hivewire.platform.processes import lives

STILL_THERE = "its worktree is still there"
AT_ONCE = 4  # tasks whose agents are being cleared away


def review(runtime: Runtime, watcher: Watcher) -> None:
    """A chore."""
    hive, now = runtime.hive, time.time()
    for run in hive.runs.values():
        if not (run.ended or lives(*run.owner)):
            run.was_killed = True
            end_run(runtime, run, "it was killed", now)
    for task in list(hive.started_tasks.values()):
        moves.follow_agent(hive, task, now)
        if task.is_untidy and task.id not in runtime.tidying and len(runtime.tidying) < AT_ONCE:
            runtime.tidying[task.id] = asyncio.create_task(_tidy(runtime, watcher, task))
    runtime.commit()


async def all_tidy(runtime: Runtime, watcher: Watcher, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    review(runtime, watcher)
    while runtime.tidying and (left := deadline - time.monotonic()) > 0:
        await asyncio.wait(runtime.tidying.values(), timeout=left, return_when="FIRST_COMPLETED")
        review(runtime, watcher)


async def _tidy(runtime: Runtime, watcher: Watcher, task: Task) -> None:
    """Its agent is ended. Once the task is over, the agent and its worktree go too."""
    hive, was_over = runtime.hive, task.is_over
    with runtime.failing_alone(f"clearing up after task {task.id}"):
        await clear_away(runtime, watcher, task, task.reviewer)
        if was_over and (kept := await clear_away(runtime, watcher, task, task.agent_id)):
            note = "; ".join(kept)
            if task.state == "merged" and STILL_THERE not in note:  # as after a squash
                task.output = "\n".join(filter(None, [task.output, note]))
            else:
                task.reason = " ".join(filter(None, [task.reason, f"({note})"]))
        elif agent := hive.agents.get(task.agent_id or ""):
            await _end(runtime, watcher, agent)
            await watcher.surveys.measure_if_stale(agent)
    del runtime.tidying[task.id]
    if not runtime.stopping.is_set():  # or the next daemon goes on with it
        if was_over:
            runtime.paths.task_lock(task.id).unlink(missing_ok=True)
        task.is_untidy, task.reviewer = task.is_over != was_over, None
        hive.touch_task(task)
        runtime.commit()


async def _end(runtime: Runtime, watcher: Watcher, agent: Agent) -> None:
    """And count the last of what it has spent."""
    await removal.end(runtime, watcher, agent)
    await watcher.logs.read(agent)
    budgets.pass_on(runtime.hive, agent)


async def clear_away(runtime: Runtime, watcher: Watcher, task: Task, name: str | None) -> list[str]:
    """One of its agents, with its worktree. Returns lines that tell what has been kept."""
    if not name:
        return []
    try:
        if not (agent := runtime.hive.agents.get(name)):  # its launch was cut short
            where = (runtime.paths.worktree(name), Path(root_of(runtime.hive, task.project)))
            return await asyncio.to_thread(removing.remove, *where, None, runtime.paths, True)
        await _end(runtime, watcher, agent)
        lines = await removal.remove(runtime, watcher, agent, force=True)
        return [line for line in lines if line != f"forgot {name}"]
    except HiveError as error:
        return [f"{STILL_THERE}: {error}"]


def root_of(hive: Hive, project: str) -> str:
    return next((root for root, name in hive.projects.names.items() if name == project), "/")


def end_run(runtime: Runtime, run: Run, ending: str | None, now: float) -> None:
    """With its one notification. The tasks of a killed run stay as they are, for the next."""
    hive = runtime.hive
    run.ended, run.ending = now, ending
    hive.changes.runs.add(run.id)
    tasks = [task for task in hive.tasks.values() if task.project == run.project]
    for task in tasks:
        if task.owner == run.owner and not run.was_killed:
            moves.move(hive, task, "ready", "Its run was stopped. Its work is kept.", now)
    runtime.commit()
    counts: Counter[str] = Counter(task.state for task in tasks if not task.is_over)
    counts["merged"] = runtime.store.tasks.tally(run.project, "merged", run.started).tasks
    how = f"stopped, since {ending.partition('. ')[0]}" if ending else "finished"
    words = (
        f"has a report: work on {run.project} has {how}. {text.task_counts(counts) or 'No task'}"
        f", for {text.dollars(run.spent)}. See: hivewire report"
    )
    hive.notices.append(Notice(None, "report", words))
