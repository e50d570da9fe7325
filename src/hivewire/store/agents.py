"""The hive's live state: agents, their queued steers, gates, projects, quotas and the team."""

import logging
import re
import sqlite3
import time
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from hivewire.core.agents.agent import Agent, Steer
from hivewire.core.gates.scopes import Gates, Scope
from hivewire.core.hive import Hive
from hivewire.core.spending.spend import Quota
from hivewire.core.team.membership import Membership
from hivewire.store.history import History

Record = TypeVar("Record")

_TABLES = ("agents", "sessions", "steers", "cursors", "contexts")


class Garbled(Exception):
    """SQLite can read the tables, but what they hold makes no sense."""


class _Stored(NamedTuple):
    """What the tables hold of an agent, so that each part is written only when it changes."""

    session_id: str | None = None
    steers: tuple[Steer, ...] = ()
    since: float | None = None
    context_used: int | None = None


class Agents:
    def __init__(self, database: sqlite3.Connection, history: History) -> None:
        self._run, self._history = database.execute, history
        self._stored: dict[str, _Stored] = {}
        self.deleted_steers = 0

    def load(self) -> Hive:
        try:
            return self._load()
        except (msgspec.DecodeError, LookupError, TypeError) as error:
            raise Garbled from error

    def _load(self) -> Hive:
        hive = Hive()
        for [record] in self._run("SELECT record FROM agents"):
            hive.add(understood(record, Agent)[0])
        for name, session_id in self._run("SELECT agent_id, session_id FROM sessions"):
            hive.agents[name].session.id = session_id
        for id, name, *rest in self._run("SELECT * FROM steers ORDER BY id"):
            hive.agents[name].steers.append(Steer(id, *rest))
        for kind, name, record in self._run("SELECT kind, name, gates FROM scopes"):
            gates, is_whole = understood(record, Gates)
            if not is_whole:  # a gate that we do not know must not stand open
                gates.switches.add("paused")
            if kind == "agent":
                hive.agents[name].gates = gates
            else:
                hive.shared_gates[Scope(kind, name)] = gates
        for root, name, mark in self._run("SELECT root, name, mark FROM projects"):
            hive.projects.names[root] = name
            hive.projects.marks |= {root: mark} if mark else {}
        for [record] in self._run("SELECT value FROM settings WHERE name = 'quotas'"):
            hive.quotas = understood(record, dict[str, dict[str, Quota]])[0]
        for [record] in self._run("SELECT value FROM settings WHERE name = 'team'"):
            hive.set_team(understood(record, Membership)[0], time.time())
        for agent in hive.agents.values():
            self._remember(agent)
        return hive

    def write(self, hive: Hive) -> None:
        """Inside the caller's transaction. Call `committed` once that has succeeded."""
        for name in hive.changes.removed:
            for table in _TABLES:
                self._run(f"DELETE FROM {table} WHERE agent_id = ?", [name])
            self._run("DELETE FROM scopes WHERE kind = 'agent' AND name = ?", [name])
            self._stored.pop(name, None)
            self._history.add_end(name)  # the time that it has worked still counts
        for agent in hive.changed_agents():
            self._write_agent(agent)
        if hive.changes.quotas:
            self._run("REPLACE INTO settings VALUES ('quotas', ?)", [as_json(hive.quotas)])
        if hive.changes.team and hive.team:
            self._run("REPLACE INTO settings VALUES ('team', ?)", [as_json(hive.team)])
        elif hive.changes.team:
            self._run("DELETE FROM settings WHERE name = 'team'")
        for scope in hive.changed_scopes():
            self._run(
                "REPLACE INTO scopes VALUES (?, ?, ?)", [*scope, as_json(hive.gates_of(scope))]
            )
        for root in hive.projects.unstored:
            row = [root, hive.projects.names[root], hive.projects.marks.get(root)]
            self._run("REPLACE INTO projects VALUES (?, ?, ?)", row)

    def committed(self, hive: Hive) -> None:
        hive.projects.unstored.clear()
        for agent in hive.changed_agents():
            self._remember(agent)

    def _remember(self, agent: Agent) -> None:
        session = agent.session
        stored = _Stored(session.id, tuple(agent.steers), agent.since, session.context_used)
        self._stored[agent.agent_id] = stored

    def _write_agent(self, agent: Agent) -> None:
        name, launch = agent.agent_id, agent.launch
        if launch.holds:
            launch = replace(launch, holds=[replace(h, tool_input=None) for h in launch.holds])
        self._run(
            "INSERT INTO agents VALUES (?, ?)"
            " ON CONFLICT (agent_id) DO UPDATE SET record = excluded.record",
            [name, as_json(replace(agent, gates=Gates(), steers=[], launch=launch))],
        )
        stored = self._stored.get(name, _Stored())
        if agent.since != stored.since:
            self._history.add_state(agent)
        if agent.session.context_used not in (None, stored.context_used):
            self._history.add_context(agent)
        if agent.session.id != stored.session_id:
            self._run("REPLACE INTO sessions VALUES (?, ?)", [name, agent.session.id])
        if tuple(agent.steers) != stored.steers:
            before, now = set(stored.steers), set(agent.steers)
            self.deleted_steers += len(before - now)
            for steer in before - now:
                self._run("DELETE FROM steers WHERE id = ? AND agent_id = ?", [steer.id, name])
            for steer in now - before:
                row = [steer.id, name, steer.text, steer.sender, steer.mail, steer.topic]
                self._run("REPLACE INTO steers VALUES (?, ?, ?, ?, ?, ?)", row)


def understood(record: str, shape: type[Record]) -> tuple[Record, bool]:
    """The record, and whether all of it was understood. A value that a later version has written
    is no damage: its field takes the default, and the rest stands."""
    try:
        return msgspec.json.decode(record, type=shape), True
    except msgspec.ValidationError:
        fields = msgspec.json.decode(record)
    while True:
        try:
            return msgspec.convert(fields, shape), False
        except msgspec.ValidationError as error:
            logging.warning("part of a stored record is not understood: %s", error)
            _drop(fields, str(error).rpartition("`$")[2])


def _drop(holder: Any, path: str) -> None:
    """`path` is as msgspec gives it: `.launch.holds[0].status`. A key of a table is `[...]`."""
    steps = re.findall(r"\.(\w+)|\[(\d+)\]", path.partition("[...]")[0])
    *above, last = (name or int(index) for name, index in steps or [("", "0")])
    for step in above:
        holder = holder[step]
    del holder[last]


def as_json(record: object) -> str:
    return msgspec.json.encode(record).decode()
