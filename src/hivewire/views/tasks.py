"""A task and a run, as the operator sees them."""

from hivewire.api.results import RunView, TaskView
from hivewire.core.hive import Hive
from hivewire.core.tasks import moves, queue
from hivewire.core.tasks.task import Run, Task
from hivewire.protocol.workspace import Change


def describe(hive: Hive, task: Task, in_brief: bool = False) -> TaskView:
    change, agent = task.change or Change(), hive.agents.get(task.agent_id or "")
    return {
        "id": str(task.id),
        "title": task.title,
        "state": task.state,
        "reason": task.reason or _why_it_waits(hive, task),
        "project": task.project,
        "after": list(map(str, task.after)),
        "added_by": task.added_by,
        "agent_id": task.agent_id,
        "doing": agent.doing if agent and task.state == "working" else None,
        "branch": f"hivewire/{task.agent_id}" if task.was_launched else None,
        "target": task.target,
        "usd": None if task.usd is None else round(task.usd, 9),
        "unpriced": task.unpriced,
        "tries": task.tries,
        "result": None if in_brief else task.result,
        "files": change.files,
        "added": change.added,
        "removed": change.removed,
        "created": task.created,
        "updated": task.updated,
    }


def _why_it_waits(hive: Hive, task: Task) -> str | None:
    run = hive.runs.get(task.run or 0)
    if task.is_active and run and run.ended:
        return "Its run was killed. To go on, start work again."
    if task.state != "ready":
        return None
    if earlier := [hive.tasks[id] for id in task.waits_for if id in hive.tasks]:
        waits = (f"task {each.id}, which is {moves.describe(each.state)}" for each in earlier)
        return f"It waits for {' and '.join(waits)}."
    runs = (run for run in hive.runs.values() if run.project == task.project and not run.ended)
    if task.adder_asks and any(queue.needs_consent(task, run) for run in runs):
        way = f"hivewire task retry {task.id}"
        return f"It was added by {task.added_by}, which has fewer rights than the run. Allow: {way}"
    return None


def describe_run(run: Run) -> RunView:
    return {
        "started": run.started,
        "ended": run.ended,
        "pid": run.owner[0],
        "usd": round(run.spent, 9),
        "usd_cap": run.usd,
        "ending": run.ending,
    }
