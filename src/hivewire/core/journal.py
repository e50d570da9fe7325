"""What the core has to say: entries for the journal, and notices for the operator."""

from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct


class EntryKind(StrEnum):
    """The hive's own entries. An agent's event is entered under the event's name instead."""

    LAUNCHED = "launched"
    KILLED = "killed"
    REMOVED = "removed"
    IDLE = "idle"
    WORKING = "working"
    WAITING = "waiting"
    EXITED = "exited"
    PAUSE = "pause"
    HALT = "halt"
    INTERRUPT = "interrupt"
    RESUME = "resume"
    GOAL = "goal"
    DENY = "deny"
    ASK = "ask"
    UNRULE = "unrule"
    BUDGET = "budget"
    OVER_BUDGET = "over-budget"
    IN_BUDGET = "in-budget"
    APPROVED = "approved"
    REJECTED = "rejected"
    RELEASED = "released"
    BREAKER_WARNED = "breaker-warned"
    BREAKER_TRIPPED = "breaker-tripped"
    LINK_LOST = "link-lost"
    RESIDENT_RESTARTED = "resident-restarted"
    SUSPENDED = "suspended"
    CONTINUED = "continued"
    STEER_QUEUED = "steer-queued"
    STEER_DELIVERED = "steer-delivered"
    MERGED = "merged"
    TASK = "task"
    OVERLAP = "overlap"
    MAIL_SENT = "mail-sent"
    MAIL_READ = "mail-read"
    MAIL_BOUNCED = "mail-bounced"
    WAKE_UP = "wake-up"
    NOT_WOKEN = "not-woken"
    FRAME_REJECTED = "hook-frame-rejected"
    DATABASE_DAMAGED = "database-damaged"


class EventName(str):
    """The name of an event that an agent has sent. It may be one that we do not know."""


class Entry(Struct):
    """A line of the journal. Nothing else that an agent says is kept or shown."""

    time: float
    agent_id: str | None
    event: EntryKind | EventName
    tool_name: str | None = None
    summary: str | None = None
    decision: str | None = None
    call_id: str | None = None
    cause: str | None = None  # of a denial or a stop, in our own words
    # `Hive.log` fills in these two.
    session_id: str | None = None
    turn: int | None = None


class TurnSpan(NamedTuple):
    """Where one turn lies in the journal, with all up to the next one."""

    number: int
    first: int  # `seq`
    last: int
    ending: int | None  # that of the entry which tells how it ended
    time: float
    calls: int
    denials: int


class Notice(Struct):
    """Something that the operator should hear of."""

    agent_id: str | None
    cause: Literal[
        "waiting",
        "idle",
        "finished",
        "looping",
        "tripped",
        "budget",
        "config",
        "link",
        "mail",
        "overlap",
        "report",
    ]
    text: str  # our own words
    detail: str | None = None  # the agent's
