"""What a request costs: the user's price, else the reporter's own figure, else genai-prices."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from hivewire.config.settings import Config, Price
from hivewire.protocol.usage import Sample

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


Setting = TypeVar("Setting")


def _for_model(settings: dict[str, Setting], model: str | None) -> Setting | None:
    """By its name or else by a glob, in any letter case."""
    name, by_lower = (model or "").lower(), {key.lower(): value for key, value in settings.items()}
    matching = (value for glob, value in by_lower.items() if fnmatchcase(name, glob))
    return by_lower.get(name) or next(matching, None)


class Prices:
    """The list is slow to load, so that happens off the loop, and only when it is needed."""

    def __init__(self) -> None:
        self._config = Config()
        self._loading: asyncio.Task[None] | None = None
        self.list_is_gone = False  # hivewire's own files were removed before it was loaded

    def configure(self, config: Config) -> None:
        self._config = config

    def warm_up(self) -> asyncio.Task[None]:
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(self._load))
        return self._loading

    def _load(self) -> None:
        try:
            _from_list(Sample(time=0, model="gpt-4o", input=1))
        except (ImportError, OSError) as error:
            logging.error("the price list cannot be loaded: %s", error)
            self.list_is_gone = True

    async def load_list(self) -> None:
        await asyncio.shield(self.warm_up())

    async def settle(self) -> None:
        """Let whatever waits for the list go first."""
        if self._loading and not self._loading.done():
            await self.load_list()

    async def has_price(self, model: str, host: str | None) -> bool:
        sample = Sample(time=time.time(), model=model, input=1, upstream=host and f"https://{host}")
        if self.needs_list(sample):
            await self.load_list()
        return self.of(sample) is not None

    async def window_of(self, model: str, upstream: str | None) -> int | None:
        if configured := _for_model(self._config.windows, model):
            return configured
        await self.load_list()
        return None if self.list_is_gone else _listed_window(model, upstream)

    def configured(self, model: str | None) -> Price | None:
        return _for_model(self._config.prices, model)

    def needs_list(self, sample: Sample) -> bool:
        return bool(sample.model and not sample.usd and not self.configured(sample.model))

    def of(self, sample: Sample) -> float | None:
        if price := self.configured(sample.model):
            return _at(price, sample)
        if sample.usd or (sample.usd == 0 and not sample.context_used + sample.output):
            return sample.usd
        if self.list_is_gone:
            return None
        # Beside real tokens, a CLI's or a gateway's 0 only says that it has no price.
        if sample.usd == 0 and _provider_at(sample.upstream):
            return 0
        return _from_list(sample)


def _at(price: Price, sample: Sample) -> float:
    def or_input(rate: float | None) -> float:
        return price.input if rate is None else rate

    return (
        sample.input * price.input
        + sample.output * price.output
        + sample.cache_read * or_input(price.cache_read)
        + sample.cache_creation * or_input(price.cache_creation)
    ) / 1e6


@lru_cache(maxsize=1024)
def _look_up(model: str, upstream: str | None) -> "tuple[Provider, ModelInfo] | None":
    """At a provider that the list knows, only its own price counts. Any other host is taken
    for a gateway to the model's maker."""
    from genai_prices.data_snapshot import get_snapshot

    name = model.partition("[")[0].removeprefix("models/")  # `[1m]` is the same model
    with suppress(LookupError):
        return get_snapshot().find_provider_model(name, _provider_at(upstream), None, None)
    return None


def _provider_at(upstream: str | None) -> "Provider | None":
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider(None, None, upstream)
    return None


@lru_cache(maxsize=1024)
def _listed_window(model: str, upstream: str | None) -> int | None:
    from genai_prices.data_snapshot import get_snapshot

    for found in (_look_up(model, upstream), _look_up(model.rpartition("/")[2], None)):
        if found and found[1].context_window:
            return found[1].context_window
    providers = get_snapshot().providers
    listings = (each.find_model(model.lower(), all_providers=providers) for each in providers)
    windows = {listing.context_window for listing in listings if listing} - {None}
    return windows.pop() if len(windows) == 1 else None  # where hosts differ, we cannot tell


def _from_list(sample: Sample) -> float | None:
    if not (sample.model and (found := _look_up(sample.model, sample.upstream))):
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
    tier = {"service_tier": sample.service_tier} if sample.service_tier else None
    price = model.calc_price(usage, provider, genai_request_timestamp=when, price_context=tier)
    return float(price.total_price)
