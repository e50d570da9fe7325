"""What a transcript, telemetry or a bridge can tell of an agent, besides its events."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hivewire.protocol.values import Count, Dollars, Label, Time


class Tokens(Struct, kw_only=True):
    """The disjoint kinds of token that the ledger counts. `ReportedUsage` lists them again."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_creation: Count = 0


TOKEN_FIELDS = Tokens.__struct_fields__
CAPPED_TOKENS = tuple(field for field in TOKEN_FIELDS if field != "cache_read")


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
    service_tier: Label | None = None
    cache_creation_1h: Count | None = None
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

    time: float
    sample_id: Label | None = None
    session_id: Label | None = None
    model: Label | None = None
    cache_creation_1h: Count = 0  # the part of cache_creation that is priced higher
    usd: Dollars | None = None
    estimated: bool = False
    upstream: Label | None = None  # who was paid, as a URL
    service_tier: Label | None = None
    moves_gauge: bool = False
    context_size: Count | None = None
    source: str | None = None  # set when another source may report this request under another id

    @property
    def context_used(self) -> int:
        return self.input + self.cache_read + self.cache_creation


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


class QuotaReading(Struct):
    time: float
    limits: RateLimits


Finding = Sample | Gauge | TurnEnded | Answered | OnSubscription | QuotaReading
