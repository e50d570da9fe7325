"""Learn an agent's last words when its turn has ended. They are kept in memory only."""

import asyncio
import time
from contextlib import suppress

from hivewire import engines
from hivewire.core.agents import outcomes
from hivewire.core.agents.agent import Agent
from hivewire.daemon.runtime import Runtime
from hivewire.engines.last_words import LastWords, read_last_words
from hivewire.protocol.shrink import CUT_MARK

LAG_SECONDS = 1.5  # by which a transcript can follow the end of the turn
_BY_THE_CLI = ("done", "error", "interrupted")
RECALLED_AT_START = 200  # the agents that have changed state last


class Answers:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, hive = runtime, runtime.hive
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._readers = asyncio.Semaphore(2)
        known = (agent for agent in hive.agents.values() if agent.turn.number)
        latest = sorted(known, key=lambda agent: (agent.present, agent.since))
        hive.ended.update(agent.agent_id for agent in latest[-RECALLED_AT_START:])

    def review(self) -> None:
        hive = self._runtime.hive
        for name in hive.ended - self._tasks.keys():
            hive.ended.remove(name)
            if agent := hive.agents.get(name):
                self._tasks[name] = asyncio.create_task(self._learn(agent))

    async def known(self, agent: Agent) -> None:
        hive, name = self._runtime.hive, agent.agent_id
        if name not in self._tasks and not hive.talk_of(agent).is_read:
            hive.ended.add(name)
        while name in hive.ended or name in self._tasks:
            self.review()
            if task := self._tasks.get(name):
                await asyncio.wait([task])

    async def all_known(self, seconds: float) -> None:
        self.review()
        if self._tasks and seconds:
            await asyncio.wait(self._tasks.values(), timeout=seconds)

    async def _learn(self, agent: Agent) -> None:
        runtime, turn = self._runtime, agent.turn
        with runtime.failing_alone(f"reading the answer of {agent.agent_id}"):
            found = await self._read(agent)
            if agent.turn is turn and runtime.hive.agents.get(agent.agent_id) is agent:
                self._take(agent, found)
                runtime.commit()
        del self._tasks[agent.agent_id]

    def _take(self, agent: Agent, found: LastWords) -> None:
        hive = self._runtime.hive
        talk = hive.talk_of(agent)
        outcomes.note_asked(hive, agent, None if talk.asked else found.asked)
        talk.is_read = True
        if agent.in_turn:
            return
        outcomes.begin_answer(hive, agent)
        is_cut = CUT_MARK in (talk.answer or "")[-100:]
        if found.answer and (not talk.answer or (is_cut and found.is_final)):
            outcomes.set_answer(talk, found.answer)
        if found.error and found.error not in (talk.error or ""):
            status = talk.error if agent.launch.link == "bridge" else None  # all that it knows
            talk.error = " ".join(filter(None, [status, found.error]))
        if found.error and agent.stop_reason == "interrupted" and not agent.launch.interrupted:
            agent.stop_reason = "error"  # some CLIs say only that they are at their prompt again
        outcomes.conclude(hive, agent)

    async def _read(self, agent: Agent) -> LastWords:
        found, read = LastWords(), engines.of(agent.engine).read_backwards
        while read and agent.launch.transcripts:
            # The conversation may have gone on outside the hive.
            span = agent.turn.started, time.time() if agent.present else agent.since
            async with self._readers:
                with suppress(OSError):
                    records = read(agent.launch.transcripts[-1], agent.session.id)
                    found = await asyncio.to_thread(read_last_words, records, *span)
            was_stopped = agent.launch.interrupted or agent.stop_reason not in _BY_THE_CLI
            is_due = not (was_stopped or found.is_final)
            if not (is_due and 0 <= time.time() - agent.since < LAG_SECONDS):
                break
            await asyncio.sleep(0.05)
        return found
