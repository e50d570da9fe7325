"""Usage from every source, into the one ledger."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from hivewire import text
from hivewire.core.agents import inference, links
from hivewire.core.agents.agent import Agent
from hivewire.core.journal import Entry, EventName
from hivewire.core.spending import budgets, metering, quotas
from hivewire.daemon.commits import Undo
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.usage.spool import Spool
from hivewire.git.projects import branch_name
from hivewire.protocol.events import Kind
from hivewire.protocol.usage import (
    NO_USAGE,
    Answered,
    Finding,
    Gauge,
    OnSubscription,
    QuotaReading,
    Reviewer,
    Sample,
    TurnEnded,
)
from hivewire.store.ledger import Payer

MAX_UNSTORED = 50_000


class Usage:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._spool = runtime, Spool(runtime.paths)
        self._unstored: deque[tuple[str, Sample]] = deque(maxlen=MAX_UNSTORED)
        self._emptying_spool = asyncio.Lock()

    async def record(
        self,
        agent: Agent,
        findings: list[Finding],
        also: Callable[[], None] = lambda: None,
        is_shared: bool = False,
    ) -> bool:
        """Store all of the findings or none, with `also` in the same transaction."""
        runtime, prices = self._runtime, self._runtime.prices
        await prices.prepare(each for each in findings if isinstance(each, Sample))
        gauged = next((f for f in findings if isinstance(f, Sample) and f.moves_gauge), None)
        if gauged and gauged.model and not (agent.session.context_size or gauged.context_size):
            gauged.context_size = await prices.window_of(gauged.model, None)
        hive = runtime.hive

        def write(undos: list[Undo]) -> None:
            total, spent, entries = (
                agent.spending.total,
                dict(hive.spent_since),
                len(hive.changes.entries),
            )

            def undo() -> None:  # its sender will offer it again
                agent.spending.total, hive.spent_since = total, spent
                budgets.pass_on(hive, agent)
                del hive.changes.entries[entries:]

            undos.append(undo)
            levels = budgets.shared_levels(hive, agent)
            for finding in findings:
                self._apply(agent, finding)
            budgets.pass_on(hive, agent)
            if budgets.shared_levels(hive, agent) != levels or hive.changes.quotas:
                budgets.review_all(hive, time.time())
            budgets.review(hive, agent, time.time())
            also()

        return (
            await runtime.shared_commits.join(write) if is_shared else runtime.commit_with([write])
        )

    def _apply(self, agent: Agent, finding: Finding) -> None:
        hive = self._runtime.hive
        hive.touch(agent)
        match finding:
            case OnSubscription() if not agent.launch.subscription:
                agent.launch.subscription = True
                self._runtime.store.ledger.mark_subscription(agent)
            case QuotaReading():
                quotas.take_reading(hive, agent, finding.limits, finding.time)
                self._apply(agent, OnSubscription())
            case TurnEnded():
                inference.turn_ended(hive, agent, finding, time.time())
            case Answered():
                inference.prompt_answered(hive, agent, finding.time, time.time())
            case Gauge():
                agent.session.move_gauge(finding.used, finding.size, finding.time)
            case Reviewer():
                agent.launch.reviews_itself = finding.is_automatic
            case Sample():
                for sample in self._runtime.prices.with_advisors(finding):
                    self._add_to_ledger(agent, sample)

    def _add_to_ledger(self, agent: Agent, sample: Sample) -> None:
        hive, prices, ledger = self._runtime.hive, self._runtime.prices, self._runtime.store.ledger
        sample.session_id = sample.session_id or agent.session.id
        if prices.list_is_gone and prices.needs_list(sample):
            sample.sample_id = sample.sample_id or secrets.token_hex(8)
            self._spool.keep_for_the_next_daemon(agent.agent_id, sample)
        project = agent.project and hive.projects.name_of(agent.project)
        payer = Payer(agent.agent_id, project, agent.engine, agent.launch.subscription)
        own_branch = agent.branch or (branch_name(Path(agent.cwd)) if agent.cwd else None)
        sample.branch = own_branch or sample.branch
        added, is_new = ledger.record(payer, sample, prices.of)
        is_real = sample.model != NO_USAGE
        if is_real and (turn := metering.note_usage(agent, sample.time, time.time())) is not None:
            agent.spending.total += ledger.remove(agent.agent_id, _unknown_id(agent, turn))
        budgets.count(hive, agent, added, sample.time)
        if added.unpriced > 0:
            agent.spending.last_unpriced = (sample.model, sample.time)
        if sample.moves_gauge:
            agent.session.move_gauge(sample.context_used, sample.context_size, sample.time)
            agent.session.model = sample.model or agent.session.model
            if is_new:
                links.saw_request(agent, sample.time, time.time())
        if is_new and is_real:
            summary = _describe(sample, added.usd)
            hive.log(Entry(sample.time, agent.agent_id, EventName(Kind.COST), summary=summary))

    async def record_or_keep(self, agent: Agent, sample: Sample, is_shared: bool = False) -> bool:
        """On a full disk its sender cannot keep it either. Its id makes a second copy harmless."""
        if (
            not (stored := await self.record(agent, [sample], is_shared=is_shared))
            and sample.sample_id
        ):
            self._unstored.append((agent.agent_id, sample))
        return stored

    async def catch_up(self) -> None:
        """Take in the samples that waited: for the price list, for room, or for a daemon."""
        hive = self._runtime.hive
        await self._runtime.prices.settle()
        async with self._emptying_spool:
            while self._unstored:
                name, sample = self._unstored.popleft()
                if not await self.record_or_keep(hive.join(name, time.time()), sample):
                    return
            for path, event, sample in self._spool.waiting():
                sample.moves_gauge = False
                if not await self.record_or_keep(hive.join(event.agent_id, time.time()), sample):
                    return
                path.unlink(missing_ok=True)
                await asyncio.sleep(0)

    async def record_unknown_turn(self, agent: Agent) -> None:
        """A row with no price stands for the turn's requests, until their usage comes."""
        metering.give_up(agent, time.time())
        await self.record_unknown(agent, _unknown_id(agent, agent.turn.number))

    async def record_unknown(self, agent: Agent, sample_id: str) -> None:
        await self.record_or_keep(
            agent, Sample(time=time.time(), sample_id=sample_id, model=NO_USAGE)
        )


def _unknown_id(agent: Agent, turn: int) -> str:
    return f"unknown {agent.launch.time} {turn}"


def _describe(sample: Sample, usd: float | None) -> str:
    counts = f"{text.tokens(sample.context_used)} in, {text.tokens(sample.output)} out"
    model = text.shorten(text.printable(sample.model or "unknown model"), 80)
    return f"{model}: {counts}, {'no price' if usd is None else text.dollars(usd)}"
