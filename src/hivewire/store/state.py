"""Agents, their session ids, gates and queued steers."""

import sqlite3
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from hivewire.core.agent import Agent, Gates, Quota, Steer
from hivewire.core.hive import EVERYONE, Hive
from hivewire.store import history

_TABLES = ("agents", "sessions", "gates", "steers", "cursors", "states", "contexts")


class Garbled(Exception):
    """SQLite can read the tables, but what they hold makes no sense."""


class _Stored(NamedTuple):
    """What the tables hold of an agent, so that each part is written only when it changes."""

    session_id: str | None = None
    steers: tuple[Steer, ...] = ()
    since: float | None = None
    context_used: int | None = None


class StateStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._database = database
        self._stored: dict[str, _Stored] = {}
        self.deleted_steers = 0

    def load(self) -> Hive:
        try:
            return self._load()
        except (msgspec.DecodeError, KeyError) as error:
            raise Garbled from error

    def _load(self) -> Hive:
        hive = Hive()
        for name, record in self._run("SELECT agent_id, record FROM agents"):
            hive.agents[name] = msgspec.json.decode(record, type=Agent)
        for name, session_id in self._run("SELECT agent_id, session_id FROM sessions"):
            hive.agents[name].session_id = session_id
        for id, name, *rest in self._run("SELECT * FROM steers ORDER BY id"):
            hive.agents[name].steers.append(Steer(id, *rest))
        for scope, record in self._run("SELECT agent_id, record FROM gates"):
            holder = hive if scope == EVERYONE else hive.agents[scope]
            holder.gates = msgspec.json.decode(record, type=Gates)
        for [record] in self._run("SELECT value FROM settings WHERE name = 'quotas'"):
            hive.quotas = msgspec.json.decode(record, type=dict[str, dict[str, Quota]])
        for agent in hive.agents.values():
            self._remember(agent)
        return hive

    def write(self, hive: Hive) -> None:
        """Inside the caller's transaction. Call `committed` once that has succeeded."""
        for name in hive.changes.removed:
            for table in _TABLES:
                self._run(f"DELETE FROM {table} WHERE agent_id = ?", [name])
            self._stored.pop(name, None)
        for agent in hive.changed_agents():
            self._write_agent(agent)
        if hive.changes.quotas:
            self._run("REPLACE INTO settings VALUES ('quotas', ?)", [_json(hive.quotas)])
        for scope in hive.changed_scopes():
            self._run("REPLACE INTO gates VALUES (?, ?)", [scope, _json(hive.gates_of(scope))])

    def committed(self, hive: Hive) -> None:
        for agent in hive.changed_agents():
            self._remember(agent)

    def _remember(self, agent: Agent) -> None:
        stored = _Stored(agent.session_id, tuple(agent.steers), agent.since, agent.context_used)
        self._stored[agent.agent_id] = stored

    def _write_agent(self, agent: Agent) -> None:
        name = agent.agent_id
        holds = [replace(hold, tool_input=None) for hold in agent.holds]
        record = _json(replace(agent, session_id=None, gates=Gates(), steers=[], holds=holds))
        self._run(
            "INSERT INTO agents VALUES (?, ?)"
            " ON CONFLICT (agent_id) DO UPDATE SET record = excluded.record",
            [name, record],
        )
        stored = self._stored.get(name, _Stored())
        if agent.since != stored.since:
            history.add_state(self._database, agent)
        if agent.context_used not in (None, stored.context_used):
            history.add_context(self._database, agent)
        if agent.session_id != stored.session_id:
            self._run("REPLACE INTO sessions VALUES (?, ?)", [name, agent.session_id])
        if tuple(agent.steers) != stored.steers:
            before, now = set(stored.steers), set(agent.steers)
            self.deleted_steers += len(before - now)
            for steer in before - now:
                self._run("DELETE FROM steers WHERE id = ? AND agent_id = ?", [steer.id, name])
            for steer in now - before:
                row = [steer.id, name, steer.text, steer.sender, steer.mail, steer.topic]
                self._run("REPLACE INTO steers VALUES (?, ?, ?, ?, ?, ?)", row)

    def cursors(self, agent_id: str) -> dict[str, tuple[int, int]]:
        """For each transcript, a checksum of what was last read, and how far that was."""
        rows = self._run(
            "SELECT path, checksum, position FROM cursors WHERE agent_id = ?", [agent_id]
        )
        return {path: (checksum, position) for path, checksum, position in rows}

    def move_cursor(self, agent_id: str, path: str, checksum: int, position: int) -> None:
        self._run("REPLACE INTO cursors VALUES (?, ?, ?, ?)", [agent_id, path, checksum, position])


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()
