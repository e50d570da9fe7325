"""Moving a task from one state to the next, with all that follows from that."""

from hivewire.api.results import TaskState
from hivewire.core.agents import steering
from hivewire.core.agents.agent import Agent
from hivewire.core.breaker import counting as breaker
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind
from hivewire.core.spending import budgets
from hivewire.core.tasks.task import NEXT, Task
from hivewire.errors import HiveError
from hivewire.protocol.letters import POSTMASTER
from hivewire.protocol.tasks import GO_ON
from hivewire.protocol.workspace import Change

TOPIC = "task"  # of the steer that carries a task's message


def move(hive: Hive, task: Task, state: TaskState, reason: str | None, now: float) -> None:
    was, was_active = task.state, task.is_active
    if state != was and state not in NEXT[was]:
        raise HiveError(f"task {task.id} is {describe(was)}, so it cannot become {state}.")
    task.state, task.reason, task.updated = state, reason, now
    hive.touch_task(task)
    if state == was:
        return
    hive.log(Entry(now, task.agent_id, EntryKind.TASK, summary=f"{task.id} is {describe(state)}"))
    if not task.is_active:
        task.owner, task.prompted_in, task.is_landing = None, None, False
        task.is_untidy |= was_active or (task.is_over and task.agent_id is not None)
        _tell_its_adder(hive, task)
    if was_active and state in ("review", "merged") and (run := hive.runs.get(task.run or 0)):
        run.finished, run.finished_usd = run.finished + 1, run.finished_usd + task.usd_in_run
        hive.changes.runs.add(run.id)
    if task.is_over:
        _settle_dependants(hive, task, now)


def describe(state: TaskState) -> str:
    return "in review" if state == "review" else state


def _tell_its_adder(hive: Hive, task: Task) -> None:
    adder = hive.agents.get(task.added_by or "")
    if adder and adder.present and task.state != "ready":
        news = f"Task {task.id}, which you added, is {describe(task.state)}."
        hive.enqueue(adder, news, POSTMASTER, topic=f"news of task {task.id}")


def _settle_dependants(hive: Hive, task: Task, now: float) -> None:
    for other in [hive.tasks[id] for id in task.dependants if id in hive.tasks]:
        other.waits_for.remove(task.id)
        other.target = other.target or task.target
        hive.touch_task(other)
        if task.state == "dropped" and other.state == "ready":
            move(hive, other, "blocked", f"It comes after task {task.id}, which was dropped.", now)


def retry(hive: Hive, task: Task, words: str | None, now: float) -> None:
    """With fresh tries. Whatever has stopped its agent alone is lifted."""
    if task.is_active:
        way = f"To tell its agent something: hivewire steer {task.agent_id} TEXT"
        raise HiveError(f"task {task.id} is {task.state}. {way}")
    if task.is_over:
        raise HiveError(f"task {task.id} is {task.state}. For more, add a new task.")
    remark = words and steering.word(None, words)
    task.message = "\n\n".join(filter(None, [task.message, remark]))
    task.tries, task.question, task.verdict, task.adder_asks = 0, None, None, False
    task.target = task.target if task.was_launched else None
    move(hive, task, "ready", None, now)
    if agent := hive.agents.get(task.agent_id or ""):
        agent.tripped, agent.seen = None, True
        breaker.start_afresh(agent)
        hive.edit_gates(agent.scope).switches.clear()
        hive.touch(agent)


def send_message(hive: Hive, task: Task, agent: Agent, now: float) -> None:
    """To an agent that is still running. It is woken as for any steer."""
    words = steering.check_text(task.message or GO_ON, "steer", steering.MAX_STEER)
    steering.queue_steer(hive, agent, words, POSTMASTER, now, TOPIC)
    task.prompted_in = agent.turn.number
    hive.touch_task(task)
    budgets.review(hive, agent, now)


def claimed(hive: Hive, id: int, claim: int) -> Task:
    task = hive.tasks.get(id)
    if not (task and task.is_active and task.claim == claim):
        raise HiveError(f"task {id} has been dropped, or taken up elsewhere.")
    return task


def note_launch(hive: Hive, task: Task, agent: Agent) -> None:
    if agent.agent_id == task.agent_id:
        agent.drop_steers(TOPIC)  # its opening prompt carries that
        task.was_launched, task.prompted_in = True, agent.turn.number
        hive.touch_task(task)


def follow_agent(hive: Hive, task: Task, now: float) -> None:
    """The size of its change, and what the operator has done to its branch meanwhile."""
    agent = hive.agents.get(task.agent_id or "")
    if agent and agent.change and agent.change != task.change and not task.is_over:
        task.change = agent.change
        hive.touch_task(task)
    if task.is_active or task.is_over:
        return
    if (change := task.change or Change()).files and change.merged and task.state != "ready":
        move(hive, task, "merged", "It was merged outside the queue.", now)
    elif task.state == "review" and not agent:
        task.message = ""
        move(hive, task, "blocked", f"Its agent, {task.agent_id}, has been removed.", now)
