"""Give earlier requests the price that is now known for them, a few at a time."""

import asyncio
import time

from hivewire.daemon.runtime import Runtime
from hivewire.store.database import StoreError

ROWS_AT_ONCE = 100


class Repricer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._done_for: object = ({}, 0)  # the user's prices, and how many lists were fetched
        self._lists_fetched = 0
        self._task: asyncio.Task[None] | None = None
        self.priced = 0  # requests, since the daemon's start

    def note_new_list(self) -> None:
        self._lists_fetched += 1

    async def finish(self, seconds: float) -> bool:
        """Start if the prices have changed, and wait that long. Returns whether all is done."""
        prices = self._runtime.hive.config.prices, self._lists_fetched
        if self._done_for != prices and not self._task:
            self._task = asyncio.create_task(self._run(prices))
        if self._task and seconds:
            await asyncio.wait([self._task], timeout=seconds)
        return self._done_for == prices

    async def _run(self, prices: object) -> None:
        runtime = self._runtime
        with runtime.failing_alone("repricing"):
            for model in await runtime.store.read(lambda tables: tables.ledger.unpriced_models()):
                after: int | None = 0
                if runtime.prices.is_configured(model) or self._lists_fetched:
                    while (after := self._price_some(model, after or 0)) is not None:
                        await runtime.give_way()
            if not runtime.store_failure:
                self._done_for = prices
            runtime.recount(time.time())
            runtime.commit()
        self._task = None

    def _price_some(self, model: str, after: int) -> int | None:
        """Returns the last row that was tried, or None if there is no more to do."""
        runtime, hive = self._runtime, self._runtime.hive
        if runtime.stopping.is_set() or not runtime.commit():
            return None
        try:
            last, additions = runtime.store.ledger.reprice(
                model, runtime.prices.of, after, ROWS_AT_ONCE
            )
        except StoreError as error:
            runtime.store.roll_back()
            runtime.note_failure(error)
            return None
        before = {
            name: hive.agents[name].spending.total for name, _ in additions if name in hive.agents
        }
        for name, added in additions:
            # The rows may be those of an earlier agent of that name.
            if (agent := hive.agents.get(name)) and agent.spending.total.unpriced:
                agent.spending.total += added
                hive.touch(agent)
        if runtime.commit():
            self.priced += len(additions)
            return last
        for name, total in before.items():
            hive.agents[name].spending.total = total
        return None
