"""Keep each project's rules in step with its `.hivewire.toml`.

They are the rules of every copy that is not a worker's: in the user's checkouts, and committed on
the branches that work is meant for. An agent in the user's checkout could edit those, so a rule
that has gone stays in force until the operator acts or the project's agents have exited.
"""

import asyncio
import logging
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hivewire.config.settings import Rules
from hivewire.core.gates.scopes import Scope
from hivewire.core.journal import Notice
from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.git.projects import branch_name, branch_stamp
from hivewire.protocol.workspace import Workspace
from hivewire.work import repository_file

Workspaces = Iterable[Workspace | None]


class _Copy(NamedTuple):
    folder: str
    branch: str | None = None  # None for the file in that folder

    def stamp(self) -> object:
        if self.branch:
            return branch_stamp(self.folder, self.branch)
        with suppress(OSError):
            found = os.stat(f"{self.folder}/{repository_file.NAME}")
            return found.st_ino, found.st_ctime_ns, found.st_size
        return None

    def read(self) -> Rules | HiveError:
        try:
            if self.branch:
                revision = f"refs/heads/{self.branch}"
                return repository_file.committed(Path(self.folder), revision).rules
            return repository_file.in_checkout(Path(self.folder)).rules
        except HiveError as error:
            return Rules() if self.branch and not shutil.which("git") else error


class RepositoryRules:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._read: dict[_Copy, tuple[object, Rules | HiveError]] = {}

    async def review(self, also: Iterable[str] = ()) -> None:
        """The projects that have agents, and those roots too."""
        places: dict[str, list[Workspace | None]] = defaultdict(list, {root: [] for root in also})
        for agent in self._runtime.hive.present():
            if agent.project:
                places[agent.project].append(agent.workspace)
        for root, workspaces in places.items():
            await self._update(root, workspaces, may_loosen=not workspaces)

    async def take_up(self, root: str, workspace: Workspace | None, may_loosen: bool) -> None:
        """For an agent that is to start there. Raises if a copy that it needs has a mistake."""
        agents = self._runtime.hive.members(Scope("project", root))
        await self._update(root, [workspace, *(each.workspace for each in agents)], may_loosen)
        for copy in _copies(root, [workspace]):
            if isinstance(mistake := self._read[copy][1], HiveError):
                raise mistake

    async def _update(self, root: str, workspaces: Workspaces, may_loosen: bool) -> None:
        hive, scope = self._runtime.hive, Scope("project", root)
        copies = _copies(root, workspaces)
        if current := branch_name(Path(root)):
            copies[_Copy(root, current)] = None
        found = [await self._rules_in(copy) for copy in copies]
        good = [each for each in found if isinstance(each, Rules)]
        before, written = hive.gates_of(scope).from_file, _union(good)
        rules = written if may_loosen and len(good) == len(found) else _union([before, written])
        gone = {*rules.deny, *rules.ask} - {*written.deny, *written.ask}
        hive.rules_gone_from_file[root] = gone
        if rules != before:
            self._runtime.add_project(root)
            hive.edit_gates(scope).from_file = rules

    async def _rules_in(self, copy: _Copy) -> Rules | HiveError:
        stamp, known = copy.stamp(), self._read.get(copy)
        if not known or known[0] != stamp:
            found = await asyncio.to_thread(copy.read) if stamp else Rules()
            if isinstance(found, HiveError) and known and str(known[1]) != str(found):
                logging.error("%s", found)
                words = f"keeps a project's old rules: its {repository_file.NAME} has a mistake"
                self._runtime.hive.notices.append(Notice(None, "config", words, str(found)))
            known = self._read[copy] = stamp, found
        return known[1]


def _copies(root: str, workspaces: Workspaces) -> dict[_Copy, None]:
    own = (
        _Copy(root, each.target) if each.is_own else _Copy(each.folder)
        for each in workspaces
        if each and (each.is_own or not each.is_anothers)
    )
    return dict.fromkeys([_Copy(root), *own])


def _union(rules: list[Rules]) -> Rules:
    deny = dict.fromkeys(rule for each in rules for rule in each.deny)
    return Rules(list(deny), list(dict.fromkeys(rule for each in rules for rule in each.ask)))
