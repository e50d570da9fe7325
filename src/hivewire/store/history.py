"""Agents' states and contexts over time, for charts."""

import sqlite3
import time

from hivewire.api.results import Span
from hivewire.core.agents.agent import Agent

MAX_POINTS = 500


class History:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add_state(self, agent: Agent) -> None:
        self._database.execute(
            "INSERT INTO states VALUES (?, ?, ?)", [agent.agent_id, agent.since, agent.state]
        )

    def add_end(self, agent_id: str) -> None:
        self._database.execute(
            "INSERT INTO states VALUES (?, ?, 'exited')", [agent_id, time.time()]
        )

    def names_since(self, start: float) -> list[str]:
        query = "SELECT DISTINCT agent_id FROM states WHERE time > ?"
        return [name for [name] in self._database.execute(query, [start])]

    def add_context(self, agent: Agent) -> None:
        row = [agent.agent_id, agent.session.context_time, agent.session.context_used]
        self._database.execute("INSERT INTO contexts VALUES (?, ?, ?)", row)

    def contexts(self, agent_id: str) -> list[tuple[float, int]]:
        """From the first to the last, thinned out to the highest of each stretch."""
        query = "SELECT time, used FROM contexts WHERE agent_id = ? ORDER BY time"
        found = [(at, used) for at, used in self._database.execute(query, [agent_id])]
        step = len(found) // MAX_POINTS + 1
        stretches = (
            found[at : min(at + step, len(found) - 1)] for at in range(0, len(found) - 1, step)
        )
        return [max(each, key=lambda point: point[1]) for each in stretches] + found[-1:]

    def seconds(self, start: float, end: float) -> dict[str, float]:
        """That all agents together have spent working, and waiting."""
        query = """
            SELECT state, sum(max(0, min(?2, coalesce((
                SELECT time FROM states WHERE agent_id = own.agent_id
                AND (time, rowid) > (own.time, own.rowid) ORDER BY time LIMIT 1
            ), ?2)) - max(?1, time)))
            FROM states AS own WHERE state IN ('working', 'waiting')
            AND time BETWEEN ?1 - 7 * 86400 AND ?2 GROUP BY state
        """
        return dict(map(tuple, self._database.execute(query, [start, end])))

    def spans(self, agent_id: str, start: float, end: float) -> list[Span]:
        query = "SELECT time, state FROM states WHERE agent_id = ? ORDER BY time DESC"
        found: list[Span] = []
        for at, state in self._database.execute(query, [agent_id]):
            if state != "exited":
                found.append({"state": state, "start": max(at, start), "end": end})
            if (end := at) <= start:
                break
        return found[::-1]
