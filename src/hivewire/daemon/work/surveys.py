"""Keep the size of each agent's change up to date, in the background, so that `ps` runs no git."""

import asyncio
import os
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from hivewire.core.agents import overlaps
from hivewire.core.agents.agent import Agent
from hivewire.core.rules.target import OutOfTime, Slow, Target
from hivewire.core.shell.syntax import TooComplex
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.git import changes, worktrees
from hivewire.git.projects import branch_stamp
from hivewire.git.running import Git
from hivewire.text import printable

REST_SECONDS = 1.0  # between two surveys of agents that are in mid-turn
REST_FACTOR = 10  # or that many times as long as the last one took
MAX_CALLS = 200  # of one agent, between two surveys


class Surveys:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._due = runtime, 0.0
        self._stale = dict.fromkeys(a.agent_id for a in runtime.hive.present() if a.workspace)
        self._owners = {a.agent_id for a in runtime.hive.agents.values() if a.worktree}
        self._calls: dict[str, list[Target]] = defaultdict(list)
        self._written: dict[str, set[str]] = defaultdict(set)  # by agents without a worktree
        self._changed: dict[str, set[str]] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}  # of each agent's target
        self._worker: asyncio.Task[None] | None = None
        self._running: dict[str, asyncio.Task[None]] = {}

    def note_activity(self, agent: Agent, call: Target | None = None) -> None:
        if workspace := agent.workspace:
            self._stale[name := agent.agent_id] = None
            if workspace.is_own:
                self._owners.add(name)
            elif (
                call and call.call.kind in ("shell", "path") and len(self._calls[name]) < MAX_CALLS
            ):
                self._calls[name].append(call)

    def review(self) -> None:
        """A chore."""
        hive = self._runtime.hive
        for name in hive.to_survey:
            if agent := hive.agents.get(name):
                self.note_activity(agent)
        hive.to_survey.clear()
        if (self._stale or self._owners) and (not self._worker or self._worker.done()):
            self._worker = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        hive = self._runtime.hive
        with self._runtime.failing_alone("measuring agents' changes"):
            await self._notice_merges()
            for name in list(self._stale):
                if not (agent := hive.agents.get(name)):
                    self._stale.pop(name, None)
                elif name in self._stale and (not agent.in_turn or time.monotonic() > self._due):
                    began = time.monotonic()
                    await self.measure(agent)
                    took = time.monotonic() - began
                    self._due = time.monotonic() + max(REST_SECONDS, REST_FACTOR * took)

    async def catch_up_on_merges(self, seconds: float) -> None:
        """So that an answer does not lag behind a merge that the operator has just made."""
        for _ in range(2):  # one that is under way may have looked too early
            self.review()
            if self._worker:
                await asyncio.wait([self._worker], timeout=seconds / 2)

    async def _notice_merges(self) -> None:
        agents, stamp_of = self._runtime.hive.agents, cache(branch_stamp)
        self._owners &= agents.keys()
        for agent in [agents[name] for name in self._owners]:
            if agent.worktree and agent.project and (target := agent.worktree.target):
                name, stamp = agent.agent_id, stamp_of(agent.project, target)
                if self._stamps.get(name) != stamp and agent.change and agent.change.files:
                    self._stamps[name], tree = stamp, agent.worktree
                    is_merged = await asyncio.to_thread(_is_merged, tree.folder, tree.base, target)
                    if is_merged != agent.change.merged:
                        self._stale[name] = None

    async def measure(self, agent: Agent, seconds: float | None = None) -> None:
        """As it is now, so a survey that is under way will not do."""
        name, deadline = agent.agent_id, seconds and time.monotonic() + seconds
        for is_last in (False, True):
            if is_last and name not in self._running:
                self._running[name] = asyncio.create_task(self._survey(agent))
            if task := self._running.get(name):
                await asyncio.wait([task], timeout=deadline and max(deadline - time.monotonic(), 0))

    async def measure_if_stale(self, agent: Agent) -> None:
        self.review()
        if agent.agent_id in self._stale or agent.agent_id in self._running:
            await self.measure(agent)

    async def _survey(self, agent: Agent) -> None:
        runtime, name, workspace = self._runtime, agent.agent_id, agent.workspace
        self._stale.pop(name, None)
        calls, project = self._calls.pop(name, []), Path(agent.project or "/")

        def look() -> changes.Survey | None:
            with suppress(HiveError, OSError):  # its last known size stays
                if workspace and (not workspace.is_own or worktrees.is_linked(tree, project)):
                    self._written[name] |= _written_by(calls, workspace.folder)
                    return changes.survey(workspace, project)
            return None

        tree = Path(workspace.folder if workspace else "/")
        with runtime.failing_alone(f"measuring the change of {name}"):
            found = await asyncio.to_thread(look)
            if found and workspace and agent.workspace is workspace:
                self._take(agent, found, workspace.is_own)
        del self._running[name]

    def _take(self, agent: Agent, found: changes.Survey, is_own: bool) -> None:
        hive, name = self._runtime.hive, agent.agent_id
        if hive.agents.get(name) is not agent:
            return
        paths = {each.path for each in found.files if not found.merged}
        # In a shared checkout, git cannot tell who has changed a file.
        self._changed[name] = set(map(printable, paths if is_own else paths & self._written[name]))
        if not agent.present:
            del self._changed[name]
            self._written.pop(name, None)
        if agent.change != (size := found.size):
            agent.change = size
            hive.touch(agent)
        overlaps.review(hive, agent, self._changed, time.time())
        self._runtime.commit()


def _is_merged(tree: str, base: str | None, target: str) -> bool:
    with suppress(HiveError, OSError), Git(Path(tree)).only_looking() as git:
        tip = git.commit_of("HEAD")
        return bool(tip and tip != base and changes.is_merged(git, tip, target))
    return False


def _written_by(calls: list[Target], checkout: str) -> set[str]:
    paths: set[str] = set()
    for call in calls:
        call.start_clock(hurried=False)
        with suppress(Slow, OutOfTime, TooComplex):
            paths.update(*(call.named_by(use) for use in call.files if use.access != "read"))
    return {os.path.relpath(path, checkout).replace(os.sep, "/") for path in paths}
