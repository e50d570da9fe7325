"""What the core leaves behind for the journal and for the operator."""

from typing import Literal

from msgspec import Struct


class Entry(Struct, omit_defaults=True):
    """A line of the journal. Nothing else that an agent says is kept or shown."""

    time: float
    agent_id: str | None
    event: str
    tool_name: str | None = None
    summary: str | None = None
    decision: str | None = None


class Notice(Struct):
    """Something that the operator should hear of."""

    agent_id: str | None
    cause: Literal[
        "waiting", "idle", "finished", "looping", "tripped", "budget", "config", "link", "mail"
    ]
    text: str  # our own words
    detail: str | None = None  # the agent's
