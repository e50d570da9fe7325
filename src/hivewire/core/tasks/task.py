"""A task, and a run of `work`. These records are stored: new fields need defaults."""

from msgspec import Struct

from hivewire.api.results import TaskState
from hivewire.protocol.rule import Action
from hivewire.protocol.workspace import Change

# Every move that a task can make. Only hivewire's own code makes one, and never an agent.
NEXT: dict[TaskState, tuple[TaskState, ...]] = {
    "ready": ("working", "checking", "merged", "blocked", "dropped"),
    "working": ("checking", "blocked", "ready", "dropped"),
    "checking": ("working", "review", "merged", "blocked", "ready", "dropped"),
    "review": ("checking", "merged", "ready", "blocked", "dropped"),
    "blocked": ("checking", "merged", "ready", "dropped"),
    "merged": (),
    "dropped": (),
}


class Task(Struct, omit_defaults=True, kw_only=True):
    """Its text is stored beside this record, and is read only when it is needed."""

    id: int = 0
    project: str  # its name, which follows a repository that is moved
    title: str
    created: float
    updated: float  # when its state or its reason last changed
    state: TaskState = "ready"
    reason: str | None = None
    after: list[int] = []
    waits_for: list[int] = []  # those of them that are not merged yet
    dependants: list[int] = []

    added_by: str | None = None  # an agent; None is the operator
    adder_asks: bool = False  # that agent needs permission for what it does
    rules: list[tuple[Action, str]] = []  # that agent's own

    agent_id: str | None = None
    reviewer: str | None = None  # while one exists
    target: str | None = None  # the branch that it is for
    was_launched: bool = False
    change: Change | None = None
    usd: float | None = None  # of its agent and its reviewers
    unpriced: int = 0

    run: int | None = None
    usd_before_run: float = 0
    owner: tuple[int, str] | None = None  # the pid and birth of the process that has claimed it
    claim: int = 0  # counts them, so that an earlier owner is refused
    is_landing: bool = False
    is_untidy: bool = False  # it has come to rest, and its agents are yet to be cleared away

    message: str | None = ""  # for its agent, which owes a turn unless this is None
    prompted_in: int | None = None  # the number of the agent's turn before it was given that
    tries: int = 0  # times that it has been sent back
    question: str | None = None  # that its agent has put to the operator
    result: str | None = None
    output: str | None = None  # of its last check, set-up or review
    verdict: str | None = None  # on its last merged result
    reviewed: str | None = None  # the commit that a reviewer has approved

    @property
    def is_active(self) -> bool:
        return self.state in ("working", "checking")

    @property
    def is_over(self) -> bool:
        return not NEXT[self.state]

    @property
    def usd_in_run(self) -> float:
        return (self.usd or 0) - self.usd_before_run


class Run(Struct, omit_defaults=True, kw_only=True):
    id: int = 0
    project: str
    owner: tuple[int, str]
    started: float
    ended: float | None = None
    was_killed: bool = False
    ending: str | None = None  # why it has left tasks that were ready

    target: str
    parallel: int = 1
    is_unattended: bool = False  # its CLI asks for no permission
    usd: float | None = None
    usd_each: float | None = None

    spent: float = 0
    finished: int = 0  # tasks that have passed their check
    finished_usd: float = 0  # and what they have cost
    failed_starts: int = 0  # in a row
