"""Whether an agent's link holds: whether all that it does reaches us.

Signs of work without events only flag the agent. Proof that a call went unreported suspends it,
if it has a gate or a cap that the call has passed by.
"""

from collections import deque
from typing import NamedTuple

from hivewire.core.agents.agent import Agent
from hivewire.core.agents.states import Signal, move
from hivewire.core.gates import decisions
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.core.spending import limits
from hivewire.protocol.rule import ACTIONS
from hivewire.protocol.tools import CLASS_OF, WRAPPER

HEADLESS_SECONDS = 30  # for a CLI with no terminal, and so no dialog to sit in, to say something
OWED_SECONDS = 10  # for the link to confirm what another source has shown
UNHEARD_REQUESTS = 3

OFF_THE_WIRE = "it made a tool call that no hook reported, so its rules and caps do not hold"
KEPT_ASKING = "it is stopped but kept asking its model, and its turn could not be ended"

# Every CLI fires a hook for these. It need not for its own bookkeeping tools.
_ALWAYS_HOOKED = ("bash", "read", "edit", "write", "webfetch", "grep", "glob", "agent")


class Reported(NamedTuple):
    """A call that a hook or a bridge has reported. Kept in memory only."""

    time: float
    id: str | None
    words: frozenset[str]  # of its command, by which its process can be told


def new_reports() -> deque[Reported]:
    return deque(maxlen=512)


def is_unreported(reports: deque[Reported], call_id: str, tool: str, asked: float) -> bool:
    tool = tool.lower()
    hooked = CLASS_OF.get(tool) in _ALWAYS_HOOKED or tool.startswith(("mcp_", WRAPPER))
    return hooked and not any(each.id == call_id or each.time >= asked for each in reports)


def needs_proof(hive: Hive, agent: Agent, now: float) -> bool:
    process = agent.process
    return bool(
        process and not (process.suspended or process.excused) and is_gated(hive, agent, now)
    )


def is_gated(hive: Hive, agent: Agent, now: float) -> bool:
    return bool(
        decisions.is_blocked(hive, agent)
        or any(hive.rule_sets(agent, action) for action in ACTIONS)
        or limits.limits_on(hive, agent, now)
    )


def suspend(hive: Hive, agent: Agent, why: str, now: float) -> None:
    assert agent.process
    agent.process.suspended = why
    agent.launch.link_lost |= why == OFF_THE_WIRE
    move(hive, agent, Signal.NEEDS_OPERATOR, now)
    hive.touch(agent)
    hive.log(Entry(now, agent.agent_id, EntryKind.SUSPENDED, summary=why))
    hive.notices.append(Notice(agent.agent_id, "link", f"is suspended: {suspension(agent)}"))


def suspension(agent: Agent) -> str | None:
    """Why it is suspended, and how to go on."""
    if not (agent.process and agent.process.suspended):
        waits = agent.process and agent.process.frozen and agent.process.terminal_modes
        return "its shell has the terminal. To let it go on, type there: fg" if waits else None
    name, why = agent.agent_id, agent.process.suspended
    on = "go on all the same" if why == OFF_THE_WIRE else "go on"
    how = (
        f"hivewire budget {name} --help"
        if agent.spending.over_budget and why == KEPT_ASKING
        else f"hivewire resume {name}"
    )
    return f"{why}. To end it: hivewire kill {name}. To let it {on}: {how}"


def lift_suspension(hive: Hive, agent: Agent, now: float) -> str | None:
    """On the operator's word. Returns what they must know."""
    process = agent.process
    if not (process and process.suspended):
        return None
    if process.suspended == KEPT_ASKING and decisions.is_blocked(hive, agent):
        return None
    agent.launch.interrupted, agent.turn.stop_refusals = False, 0
    process.excused, process.suspended = process.suspended == OFF_THE_WIRE, None
    move(hive, agent, Signal.PROGRESSED, now)
    hive.touch(agent)
    hive.log(Entry(now, agent.agent_id, EntryKind.CONTINUED))
    words = f"{agent.agent_id} is no longer suspended"
    words += ", and no rule or cap holds it until its hooks report again" * process.excused
    in_a_shell = process.has_terminal and not agent.launch.tmux_session
    return words + ". If its shell has taken the terminal back, type there: fg" * in_a_shell


def heard(agent: Agent) -> None:
    agent.launch.link_lost, agent.launch.unreported_requests, agent.launch.unreported_since = (
        False,
        0,
        None,
    )
    if agent.process:
        agent.process.has_reported = True


def saw_work(agent: Agent, now: float) -> None:
    """Something other than the link has shown that it is working."""
    agent.launch.unreported_since = agent.launch.unreported_since or now


def saw_request(agent: Agent, time: float, now: float) -> None:
    """Between any two requests of the main conversation, a hook fires."""
    if time > agent.heard:
        agent.launch.unreported_requests += 1
        if agent.launch.unreported_requests >= (
            UNHEARD_REQUESTS if agent.process and agent.process.has_reported else 1
        ):
            saw_work(agent, now)


def review(hive: Hive, agent: Agent, now: float) -> None:
    if not (process := agent.process):
        return
    if process.suspended == KEPT_ASKING and not decisions.must_stop(hive, agent):
        lift_suspension(hive, agent, now)  # its cap was raised, or the day has ended
    mute = (
        not (process.has_reported or process.has_terminal)
        and now - agent.launch.time > HEADLESS_SECONDS
    )
    overdue = agent.launch.unreported_since and now - agent.launch.unreported_since > OWED_SECONDS
    hooks_stand_in = agent.launch.link == "bridge" and process.cli_pid
    if (mute or overdue) and not (agent.launch.link_lost or hooks_stand_in):
        agent.launch.link_lost = True
        hive.touch(agent)
        hive.log(Entry(now, agent.agent_id, EntryKind.LINK_LOST))
        words = (
            "seems to be working, but no event reaches us, so no gate holds. See: hivewire doctor"
        )
        hive.notices.append(Notice(agent.agent_id, "link", words))
