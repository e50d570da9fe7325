"""What the hive knows about one agent. These records are stored: new fields need defaults."""

from typing import Any, Literal

from msgspec import Struct, field

from hivewire.core.breaker.fingerprints import Nature
from hivewire.protocol.events import Abilities, State
from hivewire.protocol.rule import Action

FROM_HIVE = "*"  # the sender of hivewire's own warnings, which wake nobody
APPROVED = "approved"  # begins the topic of a late approval's steer

StopReason = Literal["done", "interrupted", "error", "quota", "budget", "breaker", "halted", "lost"]


class Spend(Struct, frozen=True, omit_defaults=True):
    usd: float | None = None
    tokens: int = 0  # leaves out cache reads
    unpriced: int = 0  # requests

    def __add__(self, other: "Spend") -> "Spend":
        priced = [usd for usd in (self.usd, other.usd) if usd is not None]
        return Spend(
            sum(priced) if priced else None,
            self.tokens + other.tokens,
            self.unpriced + other.unpriced,
        )


class Caps(Struct, frozen=True, omit_defaults=True):
    usd: float | None = None
    tokens: int | None = None
    quota: float | None = None  # percent of the plan
    since: float | None = None  # set by `--more`: only dollars from then on count
    before: Spend = Spend()  # an agent's spend at that time


class Gates(Struct, omit_defaults=True):
    """What the operator has set, for one agent or for the whole hive."""

    paused: bool = False
    halted: bool = False
    exempt: bool = False  # from a hive-wide pause
    deny: list[str] = []
    ask: list[str] = []
    caps: Caps = Caps()

    def rules(self, action: Action) -> list[str]:
        return self.deny if action == "deny" else self.ask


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


class Launch(Struct, omit_defaults=True):
    """A running CLI under an agent's name."""

    id: str
    pid: int
    birth: int  # tells the process from a later one with the same pid
    engine_home: str | None = None
    has_terminal: bool = False
    interactive: bool = False  # its dialogs can be answered from a hook
    wakeable: bool = False
    doomed: bool = False  # it is being ended on purpose
    spoke: bool = False
    suspended: str | None = None  # why
    frozen: bool = False  # its processes have been stopped, and not yet continued
    terminal_modes: list[int] | None = None  # as they were when it was frozen
    excused: bool = False  # the operator has let it go on, though its hooks are silent
    cli_pid: int | None = None  # the process that fires the hooks, perhaps under a wrapper

    @property
    def process(self) -> tuple[int, int]:
        return self.pid, self.birth


class Turn(Struct, omit_defaults=True):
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


class Agent(Struct, omit_defaults=True):
    agent_id: str
    since: float  # when the state last changed
    seen: bool = False  # the operator has taken note of how its last turn ended
    branch: str | None = None
    heard: float = 0  # when the last hook came
    state: State = State.STARTING
    stop_reason: StopReason | None = None
    doing: str | None = None
    turn: Turn = field(default_factory=Turn)
    engine: str | None = None
    link: Literal["hooks", "bridge"] = "hooks"
    launch: Launch | None = None
    bridge: tuple[int, int] | None = None  # its pid and birth
    upstream: str | None = None  # the bridge's, as a host
    can: Abilities = Abilities()
    link_lost: bool = False
    owed_since: float | None = None  # it was seen working then, and the link has not said so
    unheard_requests: int = 0
    session_id: str | None = None
    launched: float = 0  # usage from before this belongs to someone else
    program: str | None = None  # without its arguments, which may hold keys
    had_arguments: bool = False
    options: dict[str, Any] = {}  # those of `run` that `restore` gives again
    hivewire: str = "hivewire"  # the command, as this agent's shell would find it
    launcher: str | None = None  # the agent that started it
    tmux_session: str | None = None
    lost: bool = False  # it went down with its machine or its terminal
    introduced: bool = False  # it knows how to reach its colleagues
    unwoken: bool = False  # waking it has failed
    transcripts: list[str] = []  # the last few, since the one before a /clear may still grow
    subagent_transcripts: list[str] = []
    model: str | None = None
    cwd: str | None = None
    project: str | None = None
    context_used: int | None = None
    context_size: int | None = None
    context_time: float = 0
    spend: Spend = Spend()
    subscription: bool = False
    account: str | None = None  # whose plan its quota is, if it has one
    unpriced: tuple[str | None, float] | None = None  # the last such request's model and time
    over_budget: tuple[StopReason, str] | None = None
    warned_of: list[str] = []  # caps
    interrupted: bool = False  # until its turn has ended
    tripped: str | None = None
    traces: dict[str, Trace] = {}  # by subagent; "" is the main thread
    holds: list[Hold] = []
    goal: str | None = None
    goal_from: str | None = None  # an agent; None is the operator
    god: bool = False
    gates: Gates = field(default_factory=Gates)
    steers: list[Steer] = []

    @property
    def present(self) -> bool:
        return self.state is not State.EXITED

    @property
    def in_turn(self) -> bool:
        return self.state in (State.WORKING, State.WAITING)

    @property
    def has_gates(self) -> bool:
        return self.gates != Gates(exempt=self.gates.exempt) or bool(self.tripped)

    @property
    def is_held(self) -> bool:
        return any(hold.status == "held" for hold in self.holds)

    @property
    def awaited_steers(self) -> list[Steer]:
        """Our own warnings ride along, but are no reason to prolong or start a turn."""
        return [steer for steer in self.steers if steer.sender != FROM_HIVE]

    def drop_steers(self, topic: str) -> None:
        """Those whose topic begins with this."""
        self.steers = [steer for steer in self.steers if not (steer.topic or "").startswith(topic)]

    def move_gauge(self, used: int | None, size: int | None, time: float) -> None:
        self.context_size = size or self.context_size
        if used is not None and time >= self.context_time:  # sources lag by different amounts
            self.context_used, self.context_time = used, time


class Quota(Struct):
    """One window of a subscription's plan."""

    used_percentage: float
    resets_at: float | None
    time: float  # of the reading


Row = dict[str, Any]
