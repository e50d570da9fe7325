"""Following the journal and the ledger for a collector of spans, off the loop."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

from hivewire import team as remote
from hivewire.config.settings import Otlp
from hivewire.core.journal import Notice
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.team.sharing import private_projects, project_name
from hivewire.errors import HiveError
from hivewire.platform.loops import aside
from hivewire.store.database import Tables

if TYPE_CHECKING:
    from hivewire.team.spans import Spans

AT_ONCE = 2000  # rows
SETTLING_ROUNDS = 3  # for which a request's counts may still grow
LATE_SECONDS = 60  # for which an exited agent's usage still joins its last turn
CLOSING_SECONDS = 2


class Tracer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._settings = runtime, Otlp()
        self._spans: Spans | None = None
        self._task: asyncio.Task[None] | None = None
        self._seq = self._id = 0  # up to which the journal and the ledger are done
        self._last_ids: deque[int] = deque(maxlen=SETTLING_ROUNDS)
        self.review()

    def review(self) -> None:
        if self._task and not self._task.done():
            return
        if (settings := self._runtime.hive.config.otlp) != self._settings:
            store, self._settings = self._runtime.store, settings
            if not self._spans:
                self._seq, self._id = store.journal.start_of_last(None, 0), store.ledger.last_id()
            self._task = asyncio.create_task(self._start(settings))
        elif self._spans:
            self._last_ids.append(self._runtime.store.ledger.last_id())
            self._task = asyncio.create_task(self._follow(self._spans, self._last_ids[0]))

    async def _start(self, settings: Otlp) -> None:
        with self._runtime.failing_alone("starting to send spans"):
            await self._close()
            try:
                if settings.endpoint:
                    self._spans = await aside(lambda: remote.spans.Spans(settings))
                self._note(None)
            except HiveError as error:
                self._note(str(error))

    async def _follow(self, spans: "Spans", last_id: int) -> None:
        hive, store = self._runtime.hive, self._runtime.store
        # With all stored, the journal is as far as the agents' states.
        last_seq = self._runtime.commit() and store.journal.start_of_last(None, 0)
        private = private_projects(self._runtime)
        agents = {
            agent.agent_id: remote.spans.Facts(
                agent.engine,
                agent.project and project_name(hive.projects.name_of(agent.project), private),
                agent.session.model,
                agent.turn.number if agent.in_turn else None,
            )
            for agent in hive.agents.values()
            if agent.present or time.time() - agent.since < LATE_SECONDS
        }

        def take_some(tables: Tables) -> bool:
            if self._seq < last_seq:
                most = min(AT_ONCE, last_seq - self._seq)
                entries = tables.journal.read(None, self._seq, most)
                self._seq = max(entries, default=last_seq)
                spans.take_entries(entries, agents)
            elif self._id < last_id:
                after, self._id = self._id, min(self._id + AT_ONCE, last_id)
                for payer, sample in tables.ledger.on_the_wire(after, self._id):
                    project = payer.project and project_name(payer.project, private)
                    spans.take_request(payer.agent_id, payer.engine, project, sample)
            else:
                spans.settle(agents)
                return False
            return True

        with self._runtime.failing_alone("making spans"):
            while await store.read(take_some):
                pass
        self._note(spans.failure)

    def _note(self, failure: str | None) -> None:
        if failure and not self._runtime.otlp_failure:
            logging.warning("cannot send spans: %s", failure)
            if not self._spans:
                words = "cannot send spans. See: hivewire doctor"
                self._runtime.hive.notices.append(Notice(None, "config", words))
        self._runtime.otlp_failure = failure

    async def _close(self) -> None:
        spans, self._spans = self._spans, None
        with suppress(TimeoutError):
            if spans:
                await asyncio.wait_for(aside(spans.close), CLOSING_SECONDS)

    async def aclose(self) -> None:
        if self._task:
            await self._task
        if self._spans:
            await self._follow(self._spans, self._runtime.store.ledger.last_id())
        await self._close()
