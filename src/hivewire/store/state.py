"""Agents, their session ids, gates and queued steers."""

import sqlite3

import msgspec
from msgspec.structs import replace

from hivewire.core.agent import Agent, Gates, Quota, Steer
from hivewire.core.hive import EVERYONE, Hive

_TABLES = ("agents", "sessions", "gates", "steers", "cursors")


class StateStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        # What the tables hold, so that a session id or a steer is written only when it changes.
        self._sessions: dict[str, str | None] = {}
        self._steers: dict[str, list[Steer]] = {}

    def load(self) -> Hive:
        hive = Hive()
        for name, record in self._run("SELECT agent_id, record FROM agents"):
            hive.agents[name] = msgspec.json.decode(record, type=Agent)
        for name, session_id in self._run("SELECT agent_id, session_id FROM sessions"):
            hive.agents[name].session_id = session_id
        for name, *steer in self._run("SELECT agent_id, id, text, sender FROM steers ORDER BY id"):
            hive.agents[name].steers.append(Steer(*steer))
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
            self._sessions.pop(name, None)
            self._steers.pop(name, None)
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
        self._sessions[agent.agent_id] = agent.session_id
        self._steers[agent.agent_id] = list(agent.steers)

    def _write_agent(self, agent: Agent) -> None:
        name = agent.agent_id
        holds = [replace(hold, tool_input=None) for hold in agent.holds]
        record = _json(replace(agent, session_id=None, gates=Gates(), steers=[], holds=holds))
        self._run(
            "INSERT INTO agents VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record",
            [name, record],
        )
        if agent.session_id != self._sessions.get(name):
            self._run("REPLACE INTO sessions VALUES (?, ?)", [name, agent.session_id])
        if agent.steers != self._steers.get(name, []):
            self._run("DELETE FROM steers WHERE agent_id = ?", [name])
            for steer in agent.steers:
                row = [steer.id, name, steer.text, steer.sender]
                self._run("INSERT INTO steers VALUES (?, ?, ?, ?)", row)

    def cursors(self, agent_id: str) -> dict[str, tuple[int, int]]:
        """For each transcript, its inode and how far it has been read."""
        rows = self._run("SELECT path, inode, position FROM cursors WHERE agent_id = ?", [agent_id])
        return {path: (inode, position) for path, inode, position in rows}

    def move_cursor(self, agent_id: str, path: str, inode: int, position: int) -> None:
        self._run("REPLACE INTO cursors VALUES (?, ?, ?, ?)", [agent_id, path, inode, position])


def _json(record: object) -> str:
    return msgspec.json.encode(record).decode()
