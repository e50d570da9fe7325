"""What a transcript, telemetry or a bridge can tell of an agent, besides its events."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, field

from hivewire.protocol.values import Count, Dollars, FilePath, Label, Time


class Tokens(Struct, kw_only=True, omit_defaults=True, gc=False):
    """The disjoint kinds of token that the ledger counts. `ReportedUsage` lists them again."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_creation: Count = 0


TOKEN_FIELDS = Tokens.__struct_fields__
CAPPED_TOKENS = tuple(kind for kind in TOKEN_FIELDS if kind != "cache_read")


class ReportedUsage(Struct, kw_only=True, omit_defaults=True):
    """The fields of a `CostSample` frame that become those of a `Sample`."""

    input: Count | None = None
    output: Count | None = None
    cache_read: Count | None = None
    cache_creation: Count | None = None
    usd: Dollars | None = None
    estimated: bool | None = None
    sample_id: Label | None = None
    # The rest is internal.
    time: Time | None = None
    upstream: Label | None = None
    provider: Label | None = None
    service_tier: Label | None = None
    speed: Label | None = None
    region: Label | None = None
    web_searches: Count | None = None
    cache_creation_1h: Count | None = None
    source: Label | None = None
    moves_gauge: bool | None = None


class QuotaWindow(Struct):
    used_percentage: Annotated[float, Meta(ge=0, le=10**4)] | None = None
    resets_at: Time | None = None


class RateLimits(Struct):
    """How much of a subscription's plan is used."""

    five_hour: QuotaWindow | None = None
    seven_day: QuotaWindow | None = None


class Sample(Tokens, kw_only=True):
    """One model request."""

    time: Time
    sample_id: Label | None = None
    session_id: Label | None = None
    folder: FilePath | None = None
    branch: Label | None = None
    model: Label | None = None
    usd: Dollars | None = None
    estimated: bool = False
    moves_gauge: bool = False
    context_size: Count | None = None
    source: Label | None = None  # set when another source may report this request under another id
    # These are the TERMS.
    upstream: Label | None = None  # who was paid, as a URL
    provider: Label | None = None  # or by name
    service_tier: Label | None = None
    speed: Label | None = None
    region: Label | None = None
    web_searches: Count = 0
    cache_creation_1h: Count = 0  # the part of cache_creation that is priced higher
    advisors_usd: Dollars = 0  # the part of a CLI's figure that has rows of its own
    advisors: "list[Sample] | None" = None

    @property
    def context_used(self) -> int:
        return self.input + self.cache_read + self.cache_creation


# What a price depends on, besides the model, the time and the tokens.
TERMS = (
    *("upstream", "provider", "service_tier", "speed", "region", "web_searches"),
    *("cache_creation_1h", "advisors_usd"),
)
FROM_LOG = "transcript"  # the source whose ids are those of the CLI's own history
FROM_EXACT_TELEMETRY = "exact telemetry"  # whose counts of output always equal those in the log
NO_USAGE = "(no usage reported)"  # the model of a row that stands for an unknown amount


class TurnEnded(Struct):
    time: float
    reason: Literal["interrupted", "error"]


class Answered(Struct):
    """The CLI's own prompt."""

    time: float


class Gauge(Struct):
    time: float
    used: int | None = None
    size: int | None = None


class OnSubscription(Struct):
    pass


class Reviewer(Struct):
    """Who answers the CLI's permission requests from now on."""

    time: float
    is_automatic: bool


class QuotaReading(Struct):
    time: float
    limits: RateLimits


Finding = Sample | Gauge | TurnEnded | Answered | OnSubscription | QuotaReading | Reviewer


Total = Annotated[int, Meta(ge=0, le=10**18)]


class LogFacts(Struct, omit_defaults=True):
    """What a log's earlier lines have said that its later ones do not repeat."""

    session_id: Label | None = None
    folder: FilePath | None = None
    branch: Label | None = None
    model: Label | None = None
    provider: Label | None = None
    service_tier: Label | None = None
    turn: Label | None = None
    subscription: bool = False
    last_seen: tuple[bytes, bytes] | None = None  # a request's id and usage, if they are repeated
    itemised: bool = False  # it has a record of each request, so its running totals add nothing
    totals: dict[str, list[Total]] = {}  # the last running totals, by model
    replies: int = 0  # since those totals
    read_until: float = 0  # for a log that is not made of lines
    unfinished: bool = False  # it must be read again, even if it looks unchanged
    # What could not be read.
    bad_lines: int = 0
    is_cut: bool = False
    has_replies: bool = False
    has_usage: bool = False


class Cursor(Struct, omit_defaults=True):
    """How far a log has been read. This record is stored."""

    position: int = 0
    checksum: int = 0  # of what lies just before the position
    stamp: str | None = None  # the file's size and time, if it was read to its end
    facts: LogFacts = field(default_factory=LogFacts)


class Rates(NamedTuple):
    """In dollars for a million tokens, or for a thousand searches or requests."""

    input: float
    output: float
    cache_read: float
    cache_creation: float
    cache_creation_1h: float
    web_searches: float = 0
    requests: float = 0

    def price_of(self, sample: Sample) -> float:
        lasting = min(sample.cache_creation_1h, sample.cache_creation)
        tokens = (
            sample.input * self.input
            + sample.output * self.output
            + sample.cache_read * self.cache_read
            + (sample.cache_creation - lasting) * self.cache_creation
            + lasting * self.cache_creation_1h
        )
        return tokens / 1e6 + (sample.web_searches * self.web_searches + self.requests) / 1e3
