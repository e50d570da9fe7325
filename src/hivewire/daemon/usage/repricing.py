"""Give earlier requests the price that config.toml now has for them, a few at a time."""

import asyncio
import time

from hivewire.daemon.runtime import Runtime
from hivewire.store.database import StoreError

ROWS_AT_ONCE = 100


class Repricer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._done_for: object = {}  # the prices
        self._task: asyncio.Task[None] | None = None

    async def finish(self, seconds: float) -> None:
        """Start if the prices have changed, and wait that long for the end."""
        if self._done_for != self._runtime.hive.config.prices and not self._task:
            self._task = asyncio.create_task(self._run())
        if self._task and seconds:
            await asyncio.wait([self._task], timeout=seconds)

    async def _run(self) -> None:
        runtime = self._runtime
        with runtime.failing_alone("repricing"):
            prices = runtime.hive.config.prices
            for model in await runtime.store.read(lambda tables: tables.ledger.unpriced_models()):
                while runtime.prices.configured(model) and self._price_some(model):
                    await runtime.give_way()
            if not runtime.store_failure:
                self._done_for = prices
            runtime.recount(time.time())
            runtime.commit()
        self._task = None

    def _price_some(self, model: str) -> bool:
        runtime, hive = self._runtime, self._runtime.hive
        if runtime.stopping.is_set() or not runtime.commit():
            return False
        try:
            additions = runtime.store.ledger.reprice(model, runtime.prices.of, ROWS_AT_ONCE)
        except StoreError as error:
            runtime.store.roll_back()
            runtime.note_failure(error)
            return False
        before = {
            name: hive.agents[name].spending.total for name, _ in additions if name in hive.agents
        }
        for name, added in additions:
            # The rows may be those of an earlier agent of that name.
            if (agent := hive.agents.get(name)) and agent.spending.total.unpriced:
                agent.spending.total += added
                hive.touch(agent)
        if runtime.commit():
            return bool(additions)
        for name, total in before.items():
            hive.agents[name].spending.total = total
        return False
