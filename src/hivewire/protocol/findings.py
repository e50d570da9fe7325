"""What a transcript, telemetry or a bridge can tell of an agent, besides its events."""

from typing import Literal

from msgspec import Struct

from hivewire.protocol.events import Count, Dollars, Label, RateLimits


class Sample(Struct, kw_only=True):
    """One model request, in four disjoint token buckets."""

    time: float
    sample_id: Label | None = None
    session_id: Label | None = None
    model: Label | None = None
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_creation: Count = 0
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
