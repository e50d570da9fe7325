"""Agents' states and contexts over time, for charts."""

import sqlite3

from hivewire.api.results import Span
from hivewire.core.agents.agent import Agent

MAX_POINTS = 500
MAX_SPANS = 400  # for one agent; the latest


class History:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add_state(self, agent: Agent) -> None:
        self._database.execute(
            "INSERT INTO states VALUES (?, ?, ?)", [agent.agent_id, agent.since, agent.state]
        )

    def add_context(self, agent: Agent) -> None:
        row = [agent.agent_id, agent.session.context_time, agent.session.context_used]
        self._database.execute("INSERT INTO contexts VALUES (?, ?, ?)", row)

    def contexts(self, agent_id: str) -> list[tuple[float, int]]:
        query = "SELECT time, used FROM contexts WHERE agent_id = ? ORDER BY time DESC LIMIT ?"
        return [
            (time, used) for time, used in self._database.execute(query, [agent_id, MAX_POINTS])
        ][::-1]

    def spans(self, agent_id: str, start: float, end: float) -> list[Span]:
        query = "SELECT time, state FROM states WHERE agent_id = ? ORDER BY time DESC LIMIT ?"
        found: list[Span] = []
        for time, state in self._database.execute(query, [agent_id, MAX_SPANS]):
            if state != "exited":
                found.append({"state": state, "start": max(time, start), "end": end})
            if (end := time) <= start:
                break
        return found[::-1]
