"""What the hive knows about one agent. These records are stored: new fields need defaults."""

from typing import Any, Literal

from msgspec import Struct, field

from hivewire.protocol.events import State

StopReason = Literal["done", "interrupted", "error", "quota", "budget", "breaker", "halted", "lost"]


class Gates(Struct, omit_defaults=True):
    """What the operator has set, for one agent or for the whole hive."""

    paused: bool = False
    halted: bool = False
    exempt: bool = False  # from a hive-wide pause
    deny: list[str] = []


class Steer(Struct, frozen=True):
    id: int
    text: str
    sender: str | None = None  # an agent's name; None is the operator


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


class Launch(Struct, omit_defaults=True):
    """A running CLI under an agent's name."""

    id: str
    pid: int
    birth: float  # tells the process from a later one with the same pid
    engine_home: str | None = None
    cli_pid: int | None = None  # the process that fires the hooks, perhaps under a wrapper

    @property
    def process(self) -> tuple[int, float]:
        return self.pid, self.birth


class Turn(Struct, omit_defaults=True):
    started: float = 0
    refusals: int = 0  # calls denied because of a pause
    waiting_subagent: str | None = None
    background: list[str] = []
    over: bool = False  # the main thread has stopped, but subagents had not


class Agent(Struct, omit_defaults=True):
    agent_id: str
    since: float  # when the state last changed
    heard: float = 0  # when the last hook came
    state: State = State.STARTING
    stop_reason: StopReason | None = None
    doing: str | None = None
    turn: Turn = field(default_factory=Turn)
    engine: str | None = None
    link: Literal["hooks", "bridge"] = "hooks"
    launch: Launch | None = None
    bridge: tuple[int, float] | None = None  # its pid and birth
    upstream: str | None = None  # the bridge's, as a host
    makes_tool_calls: bool = True
    session_id: str | None = None
    launched: float = 0  # usage from before this belongs to someone else
    program: str | None = None  # without its arguments, which may hold keys
    transcripts: list[str] = []  # the last few, since the one before a /clear may still grow
    model: str | None = None
    cwd: str | None = None
    project: str | None = None
    context_used: int | None = None
    context_size: int | None = None
    context_time: float = 0
    spend: Spend = Spend()
    subscription: bool = False
    goal: str | None = None
    god: bool = False
    gates: Gates = field(default_factory=Gates)
    steers: list[Steer] = []

    @property
    def present(self) -> bool:
        return self.state is not State.EXITED

    def move_gauge(self, used: int | None, size: int | None, time: float) -> None:
        self.context_size = size or self.context_size
        if used is not None and time >= self.context_time:  # sources lag by different amounts
            self.context_used, self.context_time = used, time


class Entry(Struct, omit_defaults=True):
    """A line of the journal. Nothing else that an agent says is kept or shown."""

    time: float
    agent_id: str | None
    event: str
    tool_name: str | None = None
    summary: str | None = None
    decision: str | None = None


Row = dict[str, Any]
