"""Agents' states and contexts over time, for charts."""

import sqlite3

from hivewire.core.agent import Agent, Row

MAX_POINTS = 500
MAX_SPANS = 400  # for one agent; the latest


def add_state(database: sqlite3.Connection, agent: Agent) -> None:
    database.execute(
        "INSERT INTO states VALUES (?, ?, ?)", [agent.agent_id, agent.since, agent.state]
    )


def add_context(database: sqlite3.Connection, agent: Agent) -> None:
    row = [agent.agent_id, agent.context_time, agent.context_used]
    database.execute("INSERT INTO contexts VALUES (?, ?, ?)", row)


def contexts(database: sqlite3.Connection, agent_id: str) -> list[tuple[float, int]]:
    query = "SELECT time, used FROM contexts WHERE agent_id = ? ORDER BY time DESC LIMIT ?"
    return [(time, used) for time, used in database.execute(query, [agent_id, MAX_POINTS])][::-1]


def spans(database: sqlite3.Connection, agent_id: str, start: float, end: float) -> list[Row]:
    query = "SELECT time, state FROM states WHERE agent_id = ? ORDER BY time DESC LIMIT ?"
    found = []
    for time, state in database.execute(query, [agent_id, MAX_SPANS]):
        if state != "exited":
            found.append({"state": state, "start": max(time, start), "end": end})
        if (end := time) <= start:
            break
    return found[::-1]
