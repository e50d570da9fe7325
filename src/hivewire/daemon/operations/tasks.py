"""Operations on the task queue, for the operator."""

import asyncio
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from hivewire.api import operations as api
from hivewire.api.results import TaskBoard, TaskDetails, TaskList, TaskState, TaskView
from hivewire.core.agents import launching, outcomes, steering
from hivewire.core.tasks import moves
from hivewire.core.tasks.task import NEXT, Task
from hivewire.daemon.operations.registry import Context, handles
from hivewire.daemon.tasks import upkeep
from hivewire.errors import HiveError
from hivewire.git.projects import checkout_root
from hivewire.platform.processes import lives
from hivewire.protocol.tasks import MAX_REMARK, QUESTION, check_task_text, refuse_keys
from hivewire.protocol.values import Count, FilePath, Label, Time
from hivewire.views import task_wording
from hivewire.views import tasks as views

BATCH = 300  # tasks, after which hooks get their turn
MAX_OPEN = 20_000
TIDY_SECONDS = 15
MERGES_SECONDS = 5  # for which merges that were made elsewhere are looked for
REPORT_SECONDS = 86400
_ENDED: tuple[TaskState, ...] = ("merged", "dropped")


def find(context: Context, id: str) -> Task:
    digits = id.strip().lower().removeprefix("#").removeprefix("task-")
    number = int(digits) if digits.isdecimal() and len(digits) < 15 else 0
    if not (task := context.hive.tasks.get(number) or context.runtime.store.tasks.get(number)):
        raise HiveError(f'there is no task "{id}". See: hivewire task list')
    return task


@handles(api.add_tasks, writes=True)
async def add_tasks(
    context: Context,
    *,
    project: FilePath,
    texts: list[str],
    after: Annotated[list[Label], Meta(max_length=100)] | None = None,
) -> list[TaskView]:
    hive, caller, now = context.hive, context.caller, context.now
    if caller and not caller.god:
        raise HiveError(f"only the operator or a god may add tasks, and this is {caller.agent_id}.")
    if len(hive.tasks) + len(texts) > MAX_OPEN:
        raise HiveError(f"at most {MAX_OPEN:,} tasks can be open. Merge or drop some first.")
    root = context.runtime.add_project(context.project(project))
    if not (caller or checkout_root(Path(root)) or Path(root, "HEAD").exists()):
        raise HiveError(f"tasks need a git repository, and {root} is none.")
    name, texts = hive.projects.name_of(root), list(map(check_task_text, texts))
    earlier = {task.id: task for task in (find(context, id) for id in after or ())}.values()
    for task in earlier:
        if task.state == "dropped" or task.project != name:
            problem = "was dropped" if task.project == name else f"is of {task.project}"
            raise HiveError(f"task {task.id} {problem}, so nothing here can come after it.")
    added = []
    for text in texts:
        task = Task(project=name, title=outcomes.title(text), created=now, updated=now)
        task.after = [each.id for each in earlier]
        task.waits_for = [each.id for each in earlier if not each.is_over]
        task.target = next((each.target for each in earlier if each.is_over), None)
        if caller:
            task.added_by, task.adder_asks = caller.agent_id, not caller.launch.has_all_rights
            task.rules = launching.inherited_rules(hive, caller, root)
        context.runtime.store.tasks.add(task, text)
        hive.keep_task(task)
        for each in (hive.tasks[id] for id in task.waits_for):
            each.dependants.append(task.id)
            hive.touch_task(each)
        added.append(views.describe(hive, task))
    return added


@handles(api.task_board)
async def task_board(
    context: Context, *, project: FilePath | None = None, most: Count = 30
) -> TaskBoard:
    found = await tasks(context, project=project, most=dict.fromkeys(NEXT, most), in_brief=True)
    recent = await tasks(context, project=project, since=None, most=task_wording.REPORTED)
    return {
        "tasks": [{**each, "facts": task_wording.facts_of(each)} for each in found["tasks"]],
        "counts": found["counts"],
        "report": task_wording.report(recent),
        "is_running": any(not run["ended"] for run in found["runs"]),
    }


@handles(api.task_in_words)
async def task_in_words(context: Context, *, id: Label) -> list[str]:
    return task_wording.in_full(details(context, find(context, id)))


@handles(api.tasks, fresh=True)
async def tasks(
    context: Context,
    *,
    project: FilePath | None,
    since: Time | None = 0,
    most: dict[str, Count] | None = None,
    in_brief: bool = False,
) -> TaskList:
    hive, store, most = context.hive, context.runtime.store.tasks, most or {}
    name = project and hive.projects.name_of(context.project(project))
    await catch_up(context)
    runs = [run for run in hive.runs.values() if name in (None, run.project) and not run.ended]
    runs = runs or list(filter(None, [store.last_run(name)]))
    if since is None:
        since = min([context.now - REPORT_SECONDS, *(run.started for run in runs)])
    by_state: dict[str, list[Task]] = {state: [] for state in NEXT}
    for each in hive.tasks.values():
        if name in (None, each.project) and not each.is_over:
            by_state[each.state].append(each)
    counts = {state: len(found) for state, found in by_state.items()}
    recent = (t for found in by_state.values() for t in found if t.updated >= since or t.is_active)
    usd = sum(each.usd or 0 for each in recent)
    for state in _ENDED:
        by_state[state] = store.latest(name, state, since, most.get(state, -1))
        counts[state], cost = store.tally(name, state, since)
        usd += cost
    shown = (each for state, found in by_state.items() for each in found[: most.get(state)])
    listed = []
    for each in sorted(shown, key=lambda each: each.id):
        listed.append(views.describe(hive, each, in_brief))
        if not len(listed) % BATCH:
            await asyncio.sleep(0)
    return {
        "since": since,
        "tasks": listed,
        "counts": counts,
        "usd": round(usd, 9),
        "runs": list(map(views.describe_run, runs)),
    }


async def catch_up(context: Context) -> None:
    if any(task.state in ("review", "blocked") for task in context.hive.started_tasks.values()):
        await context.watcher.surveys.catch_up_on_merges(MERGES_SECONDS)
    upkeep.review(context.runtime, context.watcher)


def details(context: Context, task: Task) -> TaskDetails:
    return {
        **views.describe(context.hive, task),
        "text": context.runtime.store.tasks.text_of(task.id),
        "question": task.question,
        "output": task.output,
        "verdict": task.verdict,
        "message": task.message,
    }


@handles(api.task, fresh=True)
async def task(context: Context, *, id: Label) -> TaskDetails:
    await catch_up(context)
    return details(context, find(context, id))


@handles(api.retry_task, writes=True, fresh=True)
async def retry_task(context: Context, *, id: Label, text: str | None) -> list[str]:
    await catch_up(context)
    hive, task = context.hive, find(context, id)
    words = text and refuse_keys(steering.check_text(text, "remark", MAX_REMARK), "remark")
    moves.retry(hive, task, words, context.now)
    is_on = any(run.project == task.project and not run.ended for run in hive.runs.values())
    then = "The run that is going on gets it next" if is_on else "To go on: hivewire work CMD"
    _settle_questions(context, task)
    return [f"task {task.id} is ready{', with your words' * bool(words)}. {then}"]


def _settle_questions(context: Context, task: Task) -> None:
    mail = context.runtime.store.mail
    own = (each for each in mail.for_the_operator() if each.sender == task.agent_id)
    mail.mark_seen([each.id for each in own if each.subject == QUESTION])


@handles(api.drop_tasks, writes=True, fresh=True)
async def drop_tasks(
    context: Context, *, ids: list[Label], state: TaskState | None = None
) -> list[str]:
    await catch_up(context)
    hive = context.hive
    found = {task.id: task for task in (find(context, id) for id in ids)}
    for task in found.values():
        task.is_landing &= bool(task.owner and lives(*task.owner))
        if task.state == "merged" or task.is_landing:
            now_is = "merged" if task.is_over else "being merged"
            raise HiveError(f"task {task.id} is {now_is}. Nothing was dropped.")
        if state not in (None, task.state):
            raise HiveError(f"task {task.id} is {task.state} by now. Nothing was dropped.")
    others = [t for t in hive.tasks.values() if not found.keys().isdisjoint(t.waits_for)]
    for task in found.values():
        if not (task.is_over or task.is_landing):
            moves.move(hive, task, "dropped", None, context.now)
            if task.question:
                _settle_questions(context, task)
        if len(hive.changes.tasks) >= BATCH:
            context.runtime.commit_or_raise()
            await context.runtime.give_way()
    await upkeep.all_tidy(context.runtime, context.watcher, TIDY_SECONDS)
    lines = [f"task {t.id} is {t.state} {t.reason or ''}".strip() for t in found.values()]
    return lines + [f"task {t.id} is {t.state}: {t.reason}" for t in others if t.id not in found]
