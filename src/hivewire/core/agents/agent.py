"""What the hive knows about one agent. These records are stored: new fields need defaults."""

from typing import Any, Literal

from msgspec import Struct, field

from hivewire.api.results import CheckView
from hivewire.core.breaker.fingerprints import Nature
from hivewire.core.gates.scopes import Gates, Scope
from hivewire.core.spending.spend import Spend
from hivewire.protocol.events import Abilities, Opening, State
from hivewire.protocol.workspace import Change, Workspace

FROM_HIVE = "*"  # the sender of hivewire's own warnings, which wake nobody
APPROVED = "approved"  # begins the topic of a late approval's steer

StopReason = Literal["done", "interrupted", "error", "quota", "budget", "breaker", "halted", "lost"]


class Steer(Struct, frozen=True):
    id: int
    text: str
    sender: str | None = None  # an agent's name; None is the operator
    mail: int | None = None  # the message that it carries
    topic: str | None = None  # a later one on the same topic takes its place


class Hold(Struct, omit_defaults=True, kw_only=True):
    """A call that waits for the operator.

    held: by an `ask` rule. prompt: the CLI's own dialog is open. lapsed: denied for want of an
    answer. allowed: approved after that, for one identical retry.
    """

    id: str
    status: Literal["held", "prompt", "lapsed", "allowed"]
    since: float
    expires_at: float | None = None  # None if it cannot be answered from here
    tool_name: str | None = None
    summary: str | None = None
    fingerprint: str = ""
    rule: str | None = None
    tool_input: dict[str, Any] | None = None  # never stored
    verdict: Literal["approved", "rejected"] | None = None
    reason: str | None = None  # for the model, with who gave it
    folder: str | None = None


class Repeat(Struct, frozen=True, array_like=True):
    """One call of a cycle."""

    rounds: int = 0
    slack: int = 1  # by which the breaker's threshold is multiplied
    fails: bool = False


class Trace(Struct, omit_defaults=True):
    """What the breaker remembers of one thread's calls, as digests."""

    recent: list[tuple[str, str]] = []  # calls and their results
    cycle: dict[str, Repeat] = {}  # the calls since anything new happened
    failures: int = 0  # in a row
    same_failures: int = 0  # of those, since one said something new
    errors: list[str] = []
    warned: bool = False
    unanswered: list[tuple[str, str, Nature]] = []  # bridged calls: id, digest and nature


class Process(Struct, omit_defaults=True):
    """A CLI that hivewire has started, for as long as it runs."""

    launch_id: str  # its hooks carry this, so that those of an earlier launch can be told apart
    pid: int
    birth: str  # tells the process from a later one with the same pid
    engine_home: str | None = None
    has_terminal: bool = False
    interactive: bool = False  # its dialogs can be answered from a hook
    wakeable: bool = False
    being_killed: bool = False
    has_reported: bool = False
    suspended: str | None = None  # why
    frozen: bool = False  # its processes have been stopped, and not yet continued
    terminal_modes: list[int] | None = None  # as they were when it was frozen
    excused: bool = False  # the operator has let it go on, though its hooks are silent
    last_told: tuple[int, str] | None = None  # on its standard error, and in which turn
    token_digest: str | None = None  # of the token with which it reaches our MCP tools
    cli_pid: int | None = None  # the process that fires the hooks, perhaps under a wrapper

    @property
    def identity(self) -> tuple[int, str]:
        return self.pid, self.birth


class Meter(Struct, omit_defaults=True):
    """Whether a launch's usage is reaching us."""

    is_expected: bool = False
    last_usage: float = 0  # when it came
    newest_request: float = 0  # of those that usage has come for, by the CLI's own record
    last_go_ahead: float = 0  # when the hook before its latest request was answered
    earlier_go_ahead: float = 0  # and the one before that, in this turn
    calls: int = 0  # one after another, since then
    owed_since: float | None = None
    unknown_turn: int | None = None  # the latest for which none came, unless some has come since
    unknown_since: float = 0


class Launch(Struct, omit_defaults=True):
    """All that holds for one launch. It outlasts the process, and the next launch replaces it."""

    time: float = 0  # usage from before this belongs to someone else
    program: str | None = None  # without its arguments, which may hold keys
    had_arguments: bool = False
    has_all_rights: bool = False  # its CLI does anything without asking
    options: dict[str, Any] = {}  # those of `run` that `restore` gives again
    hivewire: str = "hivewire"  # the command, as this agent's shell would find it
    tmux_session: str | None = None
    lost: bool = False  # it went down with its machine or its terminal
    link: Literal["hooks", "bridge"] = "hooks"
    bridge: tuple[int, str] | None = None  # its pid and birth
    upstream: str | None = None  # the bridge's, as a host
    can: Abilities = Abilities()
    link_lost: bool = False
    unreported_since: float | None = None  # it was seen working then, and the link has not said so
    unreported_requests: int = 0
    subscription: bool = False
    account: str | None = None  # whose plan its quota is, if it has one
    transcripts: list[str] = []  # the last few, since the one before a /clear may still grow
    subagent_transcripts: list[str] = []
    meter: Meter = field(default_factory=Meter)
    reviews_itself: bool = False  # a model, and not the user, answers its permission requests
    introduced: bool = False  # it knows how to reach its colleagues
    waking_failed: bool = False
    interrupted: bool = False  # until its next prompt
    traces: dict[str, Trace] = {}  # the breaker's, by subagent; "" is the main thread
    holds: list[Hold] = []
    opening: Opening | None = None  # a prompt that it was started with, until that is taken up
    is_ready: bool = False  # it has shown its prompt or begun a turn, so its start-up is over
    before_interlude: State | None = None  # to which it returns after a dialog or a compaction


class Session(Struct, omit_defaults=True):
    """The conversation. A launch with `--resume` goes on with it."""

    id: str | None = None
    model: str | None = None
    context_used: int | None = None
    context_size: int | None = None
    context_time: float = 0

    def move_gauge(self, used: int | None, size: int | None, time: float) -> None:
        self.context_size = size or self.context_size
        if used is not None and time >= self.context_time:  # sources lag by different amounts
            self.context_used, self.context_time = used, time


class Spending(Struct, omit_defaults=True):
    """Over all of an agent's launches."""

    total: Spend = Spend()
    by_workers: Spend = Spend()  # those that it has started, and theirs
    passed_on: Spend = Spend()  # how much of its total its launcher and its task know of
    before_team: Spend = Spend()  # its total when the hive joined, which the team is not told
    last_unpriced: tuple[str | None, float] | None = None  # that request's model and time
    over_budget: tuple[StopReason, str] | None = None
    warned_of: list[str] = []  # caps

    @property
    def with_workers(self) -> Spend:
        return self.total + self.by_workers


class Turn(Struct, omit_defaults=True):
    number: int = 0  # counted over all of the agent's launches
    started: float = 0
    prompted: float = 0
    id: str | None = None
    open_calls: list[str] = []  # by tool name
    refusals: int = 0  # calls denied because of a pause
    stop_refusals: int = 0  # calls denied to a stopped agent, by a reply that cannot end its turn
    denials: int = 0  # calls in a row that rules have denied
    call_times: list[float] = []  # of the last two that the main thread has made
    waiting_subagent: str | None = None
    background: list[str] = []
    over: bool = False  # the main thread has stopped, but subagents had not
    idle_noticed: bool = False
    told_of_loop: bool = False
    seconds: float = 0  # that it took
    concluded: StopReason | None = None  # the ending of which the operator has been told
    failure: str | None = None  # the cause of an error, in our own words
    asks: bool = False  # its answer ends with a question


class Talk(Struct):
    """An agent's last words. Unlike the other records here, this one is never stored."""

    asked: str | None = None  # the first line
    prompt: str | None = None  # and all of it
    first_prompt: str | None = None  # with which its unmerged work began
    task: str | None = None  # the first line of that
    check: CheckView | None = None  # the last one of its work
    turn: int = -1  # of the rest
    answer: str | None = None
    line: str | None = None  # its first
    error: str | None = None
    is_read: bool = False  # from the CLI's own record


class Agent(Struct, omit_defaults=True):
    agent_id: str
    since: float  # when the state last changed
    state: State = State.STARTING
    stop_reason: StopReason | None = None
    seen: bool = False  # the operator has taken note of how its last turn ended
    heard: float = 0  # when the last hook came
    doing: str | None = None
    engine: str | None = None
    cwd: str | None = None
    project: str | None = None  # the root folder of its repository
    branch: str | None = None
    launcher: str | None = None  # the agent that started it
    task: int | None = None  # that it works on or reviews
    goal: str | None = None
    goal_from: str | None = None  # an agent; None is the operator
    god: bool = False
    tripped: str | None = None  # why the breaker has stopped it
    steers: list[Steer] = []
    gates: Gates = field(default_factory=Gates)
    spending: Spending = field(default_factory=Spending)
    launch: Launch = field(default_factory=Launch)
    process: Process | None = None
    session: Session = field(default_factory=Session)
    turn: Turn = field(default_factory=Turn)
    worktree: Workspace | None = None
    in_place: Workspace | None = None  # if its last launch was in another checkout than that
    change: Change | None = None
    overlaps: dict[str, list[str]] = {}  # the files of which it has been told, by other agent

    @property
    def workspace(self) -> Workspace | None:
        return self.in_place or self.worktree

    @property
    def scope(self) -> Scope:
        return Scope("agent", self.agent_id)

    @property
    def present(self) -> bool:
        return self.state is not State.EXITED

    @property
    def in_turn(self) -> bool:
        return self.state in (State.WORKING, State.WAITING)

    @property
    def has_gates(self) -> bool:
        return self.gates.any_set or bool(self.tripped)

    @property
    def is_held(self) -> bool:
        return any(hold.status == "held" for hold in self.launch.holds)

    @property
    def awaited_steers(self) -> list[Steer]:
        """Our own warnings ride along, but are no reason to prolong or start a turn."""
        return [steer for steer in self.steers if steer.sender != FROM_HIVE]

    def drop_steers(self, topic: str) -> None:
        """Those whose topic begins with this."""
        self.steers = [steer for steer in self.steers if not (steer.topic or "").startswith(topic)]
