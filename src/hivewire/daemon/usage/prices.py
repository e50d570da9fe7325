"""What a request costs: the user's price, else the reporter's own figure, else genai-prices."""

import asyncio
import logging
import time
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from hivewire.api.results import PriceView
from hivewire.config.settings import Config
from hivewire.platform.paths import HivePaths
from hivewire.protocol.usage import NO_USAGE, Rates, Sample

if TYPE_CHECKING:
    from hivewire.price_list import PriceList


Setting = TypeVar("Setting")


def _for_model(settings: dict[str, Setting], model: str | None) -> Setting | None:
    """By its name or else by a glob, in any letter case."""
    name, by_lower = (model or "").lower(), {key.lower(): value for key, value in settings.items()}
    matching = (value for glob, value in by_lower.items() if fnmatchcase(name, glob))
    return by_lower.get(name) or next(matching, None)


class Prices:
    """The list is slow to load, so that happens off the loop, and only when it is needed."""

    def __init__(self, paths: HivePaths) -> None:
        self._fetched = paths.price_list
        self._loading: asyncio.Task[None] | None = None
        self._list: PriceList | None = None
        self.list_is_gone = False  # hivewire's own files were removed before it was loaded
        self.configure(Config())

    def configure(self, config: Config) -> None:
        self._config = config
        self._own_rates = lru_cache(maxsize=1024)(self._find_own_rates)

    def _find_own_rates(self, model: str | None) -> Rates | None:
        if not (price := _for_model(self._config.prices, model)):
            return None
        read, written = (
            price.input if rate is None else rate
            for rate in (price.cache_read, price.cache_creation)
        )
        return Rates(price.input, price.output, read, written, written)

    def warm_up(self) -> asyncio.Task[None]:
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(self._load))
        return self._loading

    def _load(self) -> None:
        try:
            from hivewire.price_list import PriceList

            self._list = PriceList(self._fetched)
        except (ImportError, OSError) as error:
            logging.error("the price list cannot be loaded: %s", error)
            self.list_is_gone = True

    async def load_list(self, afresh: bool = False) -> None:
        if afresh:
            await self.settle()
            self._loading = None
        await asyncio.shield(self.warm_up())

    async def settle(self) -> None:
        """Let whatever waits for the list go first."""
        if self._loading and not self._loading.done():
            await self.load_list()

    async def prepare(self, samples: Iterable[Sample]) -> None:
        """Call this before `of`."""
        if not self._list and any(map(self.needs_list, samples)):
            await self.load_list()

    async def describe(self, model: str, upstream: str | None = None) -> PriceView:
        sample = Sample(time=time.time(), model=model, upstream=upstream)
        await self.prepare([sample])
        rates, source, provider = self._own_rates(model), "config.toml", None
        if not rates and self._list and (listing := self._list.find(model, upstream, None)):
            rates, source = self._list.rates_for(sample), listing.edition
            provider = listing.provider.id
        return {
            "model": model,
            "source": source if rates else None,
            "provider": provider,
            "input": rates.input if rates else None,
            "output": rates.output if rates else None,
            "cache_read": rates.cache_read if rates else None,
            "cache_creation": rates.cache_creation if rates else None,
        }

    async def window_of(self, model: str, upstream: str | None) -> int | None:
        if configured := _for_model(self._config.windows, model):
            return configured
        await self.load_list()
        return self._list.window_of(model, upstream) if self._list else None

    def is_configured(self, model: str) -> bool:
        return self._own_rates(model) is not None

    def needs_list(self, sample: Sample) -> bool:
        has_model = sample.model not in (None, NO_USAGE)
        return bool(
            sample.advisors or (has_model and not (sample.usd or self._own_rates(sample.model)))
        )

    def of(self, sample: Sample) -> float | None:
        if sample.model == NO_USAGE:
            return None
        if rates := self._own_rates(sample.model):
            return rates.price_of(sample)
        if sample.usd or (sample.usd == 0 and not sample.context_used + sample.output):
            return max(sample.usd - sample.advisors_usd, 0)
        # Beside real tokens, a CLI's or a gateway's 0 only says that it has no price.
        if (
            sample.usd == 0
            and sample.upstream
            and self._list
            and self._list.is_a_provider(sample.upstream)
        ):
            return 0
        return self._listed(sample)

    def _listed(self, sample: Sample) -> float | None:
        rates = self._list.rates_for(sample) if self._list else None
        return rates.price_of(sample) if rates else None

    def with_advisors(self, sample: Sample) -> list[Sample]:
        """Each gets a row of its own, though the CLI's figure for the request includes them."""
        if not sample.advisors:
            return [sample]
        share = sum(self._listed(advisor) or 0 for advisor in sample.advisors)
        return [replace(sample, advisors=None, advisors_usd=share), *sample.advisors]
