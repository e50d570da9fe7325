"""The shapes and defaults of the hive's config.toml, and of a repository's .hivewire.toml."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from hivewire.protocol.bridging import Api
from hivewire.protocol.rule import MAX_RULES
from hivewire.protocol.values import Count, Dollars, Percent

Threshold = Annotated[int, Meta(ge=2)]


class Price(Struct):
    """Dollars per million tokens. A cache price that is left out is the input price."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_creation: Dollars | None = None


class UserBridge(Struct):
    api: Api
    base_url_env: Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")]
    inbox_delivery: Literal["terminal"] = "terminal"
    upstream: str | None = None


class UserEngine(Struct):
    bridge: UserBridge
    programs: list[str] = []
    auto_flags: list[str] = []
    resume_flags: list[str] = []
    prompt_flags: list[str] | None = None  # that come before an opening prompt


class Rules(Struct):
    deny: Annotated[list[str], Meta(max_length=MAX_RULES)] = []
    ask: Annotated[list[str], Meta(max_length=MAX_RULES)] = []


class Budget(Struct):
    agent_usd: Dollars | None = None
    agent_tokens: Count | None = None
    daily_usd: Dollars | None = None
    daily_tokens: Count | None = None
    quota: Percent | None = None


class Breaker(Struct):
    enabled: bool = True
    warn_repeats: Threshold = 5
    stop_repeats: Threshold = 10
    warn_failures: Threshold = 12
    stop_failures: Threshold = 30

    def __post_init__(self) -> None:
        if self.warn_repeats >= self.stop_repeats or self.warn_failures >= self.stop_failures:
            raise ValueError("each warn_ threshold must be below its stop_ threshold")


class Approvals(Struct):
    seconds: Annotated[float, Meta(gt=0)] = 570


class Notify(Struct):
    desktop: bool = True
    urls: list[str] = []
    details: bool = False
    long_turn_seconds: Annotated[float, Meta(ge=0)] = 30


class Office(Struct):
    max_agents: Annotated[int, Meta(ge=1)] = 8
    max_hops: Annotated[int, Meta(ge=1)] = 30
    wake_seconds: Annotated[float, Meta(gt=0)] = 10


class Tasks(Struct):
    tries: Annotated[int, Meta(ge=1)] = 3
    dialog_seconds: Annotated[float, Meta(ge=0)] = 30
    silent_seconds: Annotated[float, Meta(gt=0)] = 3600
    backoff_seconds: Annotated[float, Meta(gt=0)] = 10


class Journal(Struct):
    days: Annotated[float, Meta(gt=0)] = 90
    rows: Annotated[int, Meta(ge=1000, le=10**12)] = 2_000_000


class Web(Struct):
    public_url: Annotated[str, Meta(pattern=r"^https://[\w.-]+(:\d+)?/?$")] | None = None


class Team(Struct):
    sync_seconds: Annotated[float, Meta(ge=0.1, le=15)] = 15


class Otlp(Struct):
    endpoint: str | None = None
    headers: dict[
        Annotated[str, Meta(pattern=r"^[\w-]+\Z")], Annotated[str, Meta(pattern=r"^[!-~][ -~]*\Z")]
    ] = {}

    def __post_init__(self) -> None:
        if self.endpoint is not None and not re.fullmatch(
            r"https?://[^\s/@]+(/\S*)?", self.endpoint
        ):
            raise ValueError("the endpoint must be a URL like http://localhost:4318, with no login")


class Config(Struct):
    hosts: list[Annotated[str, Meta(pattern=r"^[^-\s]\S*$")]] = []
    rules: Rules = field(default_factory=Rules)
    budget: Budget = field(default_factory=Budget)
    breaker: Breaker = field(default_factory=Breaker)
    approvals: Approvals = field(default_factory=Approvals)
    notify: Notify = field(default_factory=Notify)
    office: Office = field(default_factory=Office)
    tasks: Tasks = field(default_factory=Tasks)
    journal: Journal = field(default_factory=Journal)
    web: Web = field(default_factory=Web)
    team: Team = field(default_factory=Team)
    otlp: Otlp = field(default_factory=Otlp)
    prices: dict[str, Price] = {}
    windows: dict[str, Annotated[int, Meta(gt=0, le=10**12)]] = {}
    engines: dict[Annotated[str, Meta(pattern=r"^\w[\w-]{0,23}$")], UserEngine] = {}


class Worktree(Struct):
    setup: str = ""


class Check(Struct):
    command: str = ""


class RepositoryFile(Struct):
    rules: Rules = field(default_factory=Rules)
    worktree: Worktree = field(default_factory=Worktree)
    check: Check = field(default_factory=Check)
