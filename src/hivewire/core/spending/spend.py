"""Amounts that have been spent, and caps on them. These records are stored."""

from msgspec import Struct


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

    def __neg__(self) -> "Spend":
        return Spend(self.usd and -self.usd, -self.tokens, -self.unpriced)


class Caps(Struct, frozen=True, omit_defaults=True):
    usd: float | None = None
    tokens: int | None = None
    quota: float | None = None  # percent of the plan
    since: float | None = None  # set by `--more`: only dollars from then on count
    before: Spend = Spend()  # an agent's spend at that time


class Quota(Struct):
    """One window of a subscription's plan."""

    used_percentage: float
    resets_at: float | None
    time: float  # of the reading
