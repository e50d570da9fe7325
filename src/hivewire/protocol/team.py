"""What a hive and its team's database say to each other. Either side may know more fields."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hivewire.protocol.values import Count, Dollars

MAX_NAME = 200  # characters of a project's, a model's or a host's name
MAX_AGENTS = 300  # that one hive shows
PRIVATE = "(private)"

Name = Annotated[str, Meta(max_length=MAX_NAME)]
CapKind = Literal["team", "member", "each", "offline"]


class Hello(Struct):
    team: str
    format: int
    oldest_client: int
    zone: str
    member: str
    is_admin: bool


class SharedAgent(Struct):
    """All that the team learns of an agent."""

    agent_id: Name
    project: Name | None
    engine: Name | None
    model: Name | None
    state: Name
    seconds: Annotated[float, Meta(ge=0, le=10**10)]  # in that state, since clocks differ
    marks: Annotated[list[Name], Meta(max_length=20)]
    usd: Dollars | None
    unpriced: Count
    context_used: Count | None
    context_size: Count | None


class SharedFloor(Struct):
    agents: Annotated[list[SharedAgent], Meta(max_length=MAX_AGENTS)]
    left_out: Count


class SharedRequest(Struct):
    """All that the team learns of a model request. Its time and id name it."""

    time: float
    id: int
    requests: int  # 0 withdraws the row that stood in for unknown usage
    project: str
    engine: str
    model: str
    input: int
    output: int
    cache_read: int
    cache_creation: int
    usd: float | None
    estimated: bool
    subscription: bool


class Report(Struct):
    hive: str
    host: str
    release: str
    day: str  # for which the totals are wanted
    agents: SharedFloor
    usage: list[SharedRequest]
    has_left: bool


class Cap(Struct):
    kind: str
    member: str
    unit: str
    amount: float


class Spent(Struct):
    usd: float | None
    tokens: int


class Policy(Struct):
    is_paused: bool
    rules: list[tuple[str, str]]
    caps: list[Cap]
    spent: dict[str, Spent]  # by the kind of scope


class HeardHive(Struct):
    host: str
    release: str
    agents: str  # should be a `SharedFloor`, but a colleague has written it
    has_left: bool
    age: float


class Member(Struct):
    name: str
    is_removed: bool
    usd: float  # today
    unpriced: int
    tokens: int
    hives: list[HeardHive]  # the last one heard comes first


class Overview(Struct):
    caps: list[Cap]
    members: list[Member]
