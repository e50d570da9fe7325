"""Which task a run gets next, and why it gets none."""

from collections.abc import Callable
from typing import NamedTuple

from hivewire import text
from hivewire.core.agents.agent import Agent
from hivewire.core.hive import Hive
from hivewire.core.spending import limits
from hivewire.core.tasks import moves
from hivewire.core.tasks.task import Run, Task

MAX_FAILED_STARTS = 3  # in a row, after which the fault is not the tasks'

Lives = Callable[[int, str], bool]


class Offer(NamedTuple):
    task: Task | None = None
    more_may_come: bool = True
    hindrance: str | None = None  # to starting a task that is ready


def next_for(hive: Hive, run: Run, root: str, lives: Lives, now: float) -> Offer:
    of_project = [task for task in hive.tasks.values() if task.project == run.project]
    tasks = [task for task in of_project if task.target in (None, run.target)]
    active = [task for task in tasks if task.is_active]
    own = [task for task in active if task.owner == run.owner]
    if len(own) >= run.parallel:
        return Offer()
    if orphan := next((t for t in active if not (t.owner and lives(*t.owner))), None):
        return Offer(orphan)
    ready = [task for task in tasks if task.state == "ready" and not needs_consent(task, run)]
    free = [task for task in ready if not task.waits_for]
    if not (task := next((each for each in free if not each.is_untidy), None)):
        return Offer(None, bool(own or free or (ready and active)), _elsewhere(of_project, run))
    newcomer = Agent("", now, project=root)
    if hive.is_paused(newcomer):
        return Offer(None, True, "the agents are paused. To go on: hivewire resume --all")
    if hindrance := _hindrance(hive, run, own, newcomer, now):
        return Offer(None, bool(own), hindrance)
    return Offer(task)


def _elsewhere(tasks: list[Task], run: Run) -> str | None:
    """A run never touches another branch than its own."""
    for task in tasks:
        if task.state == "ready" and task.target not in (None, run.target):
            fresh = f", or give it to any branch: hivewire task retry {task.id}"
            way = f"Run work with that checked out{fresh * (not task.was_launched)}"
            return f"task {task.id} is for {task.target}. {way}"
    return None


def needs_consent(task: Task, run: Run) -> bool:
    """Or an agent that must ask could have anything done, by adding it to an unattended run."""
    return task.adder_asks and run.is_unattended and task.created > run.started


def _hindrance(hive: Hive, run: Run, own: list[Task], newcomer: Agent, now: float) -> str | None:
    if run.failed_starts >= MAX_FAILED_STARTS:
        return f"{run.failed_starts} tasks in a row could not start, or not be checked"
    if hive.switched_on_by(newcomer, "halted"):
        return "the project is halted. To go on: hivewire resume --project ."
    for limit in limits.limits_on(hive, newcomer, now):
        if limit.is_at(1):
            return f"{limit} is spent"
    if run.usd is None:
        return None
    left = run.usd - run.spent
    needed = run.usd_each or run.finished_usd / (run.finished or 1)
    promised = sum(max(needed - task.usd_in_run, 0) for task in own)
    if left - promised >= max(needed - 1e-9, 1e-9):
        return None
    if left <= 1e-9:
        return f"the run's {text.dollars(run.usd)} is spent"
    how = "may take" if run.usd_each else "has taken about"
    return (
        f"{text.dollars(left)} of the run's {text.dollars(run.usd)} is left, "
        f"and a task {how} {text.dollars(needed)}"
    )


def claim(hive: Hive, task: Task, owner: tuple[int, str], run: Run | None, now: float) -> None:
    """With no run, only to merge it."""
    owes_a_turn = run and task.message is not None
    if not (run and run.id == task.run and task.is_active):
        task.usd_before_run = task.usd or 0
    moves.move(hive, task, "working" if owes_a_turn else "checking", None, now)
    task.owner, task.claim, task.run = owner, task.claim + 1, run.id if run else None
    task.target, task.is_landing = task.target or (run.target if run else None), False
