"""The list of prices and windows. It is slow to load, so that happens off the loop, at need."""

import asyncio
import time

from hivewire.protocol.findings import Sample
from hivewire.store.prices import Prices, listed_window, load_catalogue


class PriceList:
    def __init__(self) -> None:
        self._loading: asyncio.Task[None] | None = None

    def warm_up(self) -> asyncio.Task[None]:
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(load_catalogue))
        return self._loading

    async def load(self) -> None:
        await asyncio.shield(self.warm_up())

    async def settle(self) -> None:
        """Let whatever waits for the list go first."""
        if self._loading and not self._loading.done():
            await self.load()

    async def has_price(self, prices: Prices, model: str, host: str | None) -> bool:
        sample = Sample(time=time.time(), model=model, input=1, upstream=host and f"https://{host}")
        if prices.needs_catalogue(sample):
            await self.load()
        return prices.of(sample) is not None

    async def window_of(self, prices: Prices, model: str, upstream: str | None) -> int | None:
        if configured := prices.configured_window(model):
            return configured
        await self.load()
        return listed_window(model, upstream)
