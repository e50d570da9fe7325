"""What a request costs: the user's price, else the reporter's own figure, else genai-prices."""

from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from hivewire.protocol.config import Price
from hivewire.protocol.events import Sample

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


class Prices:
    def __init__(self, configured: dict[str, Price]) -> None:
        self._configured = {model.lower(): price for model, price in configured.items()}

    def configured(self, model: str | None) -> Price | None:
        name = (model or "").lower()
        matching = (price for glob, price in self._configured.items() if fnmatchcase(name, glob))
        return self._configured.get(name) or next(matching, None)

    def needs_catalogue(self, sample: Sample) -> bool:
        return bool(sample.model and not sample.usd and not self.configured(sample.model))

    def of(self, sample: Sample) -> float | None:
        if price := self.configured(sample.model):
            return _at(price, sample)
        if sample.usd or (sample.usd == 0 and not sample.context_used + sample.output):
            return sample.usd  # 0 beside real tokens only says that the CLI has no price
        return _from_catalogue(sample)


def _at(price: Price, sample: Sample) -> float:
    def or_input(rate: float | None) -> float:
        return price.input if rate is None else rate

    return (
        sample.input * price.input
        + sample.output * price.output
        + sample.cache_read * or_input(price.cache_read)
        + sample.cache_creation * or_input(price.cache_creation)
    ) / 1e6


def load_catalogue() -> None:
    """Half a second of imports, for the daemon to do off its loop before the first look-up."""
    _from_catalogue(Sample(time=0, model="gpt-4o", input=1))


@lru_cache(maxsize=1024)
def _look_up(model: str) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    name = model.partition("[")[0]  # `[1m]` asks for the long window of the same model
    try:
        return get_snapshot().find_provider_model(name, None, None, None)
    except LookupError:
        return None


def _from_catalogue(sample: Sample) -> float | None:
    if not (sample.model and (found := _look_up(sample.model))):
        return None
    from genai_prices import Usage

    provider, model = found
    usage = Usage(
        input_tokens=sample.context_used,  # here it includes the cache buckets
        output_tokens=sample.output,
        cache_read_tokens=sample.cache_read,
        cache_write_tokens=sample.cache_creation,
        cache_write_1h_tokens=min(sample.cache_creation_1h, sample.cache_creation) or None,
    )
    when = datetime.fromtimestamp(sample.time, UTC)
    return float(model.calc_price(usage, provider, genai_request_timestamp=when).total_price)
