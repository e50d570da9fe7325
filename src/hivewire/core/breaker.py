"""The circuit breaker: it counts repeats since anything new last happened, and failures in a row.

A call is new if the thread has not made it lately, or it gave another result. That finds cycles of
any shape, while a fresh edit between two runs of the same test starts the count again.
"""

from dataclasses import dataclass
from typing import Any, Literal

from hivewire.core import fingerprints, team
from hivewire.core.agent import Agent, Trace
from hivewire.core.hive import Hive
from hivewire.core.news import Entry, Notice
from hivewire.protocol.events import Call, Event, Kind

TOPIC = "loop"  # of its warnings
REMEMBERED_CALLS = 24
MAX_THREADS = 16
MAX_AWAITED = 64
_FIRST = ""  # stands for the result of a call that is new anyway, to spare digesting it


@dataclass(frozen=True)
class Alarm:
    why: str
    trips: bool

    def warning(self, last_call: str | None) -> str:
        named = f" (the last: {last_call})" if last_call else ""
        return (
            f"You seem to be in a loop: {self.why}{named}. Try another approach, or stop and say "
            "what blocks you. If you are waiting for something, sleep between checks. "
            "If this goes on you will be stopped."
        )


def condition(agent: Agent) -> Literal["healthy", "warned", "tripped"]:
    if agent.tripped:
        return "tripped"
    return "warned" if any(trace.warned for trace in agent.traces.values()) else "healthy"


def start_afresh(agent: Agent) -> None:
    agent.traces = {}
    agent.drop_steers(TOPIC)


def take_call(hive: Hive, agent: Agent, event: Event, call: Call) -> Alarm | None:
    if not hive.config.breaker.enabled or agent.tripped or not agent.present:
        return None
    trace = _trace(agent, event.subagent or "")
    digest = fingerprints.of_input(event.tool_name, event.tool_input, call)[:12]
    waits = fingerprints.is_waiting(call)
    if event.bridge_pid:  # its result comes with the next request
        awaited = (event.tool_use_id or event.tool_name or "", digest, waits)
        trace.awaited = [*trace.awaited[1 - MAX_AWAITED :], awaited]
        return None
    failed = event.hook_event_name == Kind.TOOL_FAILED
    return _step(hive, trace, digest, waits, event.tool_response, failed)


def take_results(
    hive: Hive, agent: Agent, thread: str, results: list[tuple[str, Any]]
) -> Alarm | None:
    trace, unclaimed, alarms = _trace(agent, thread), list(results), []
    awaited, trace.awaited = trace.awaited, []
    for call_id, digest, waits in awaited:
        found = next((pair for pair in unclaimed if pair[0] == call_id), None)
        if found:
            unclaimed.remove(found)
        elif thread and results:  # another subagent's: the bridge cannot tell them apart
            trace.awaited.append((call_id, digest, waits))
            continue
        alarms.append(_step(hive, trace, digest, waits, found and found[1], failed=False))
    return max(filter(None, alarms), key=lambda alarm: alarm.trips, default=None)


def _trace(agent: Agent, thread: str) -> Trace:
    if thread not in agent.traces and len(agent.traces) >= MAX_THREADS:
        del agent.traces[next(name for name in agent.traces if name)]
    return agent.traces.setdefault(thread, Trace())


def _step(
    hive: Hive, trace: Trace, call: str, waits: bool, result: Any, failed: bool
) -> Alarm | None:
    earlier = {outcome for made, outcome in trace.recent if made == call}
    outcome = fingerprints.of_result(result) if earlier else _FIRST
    if waits or not (outcome in earlier or earlier == {_FIRST}):
        trace.repeats = {}
    trace.repeats[call] = trace.repeats.get(call, 0) + 1
    others = [pair for pair in trace.recent if pair != (call, outcome)]
    trace.recent = [*others[1 - REMEMBERED_CALLS :], (call, outcome)]
    failed = not waits and (failed or fingerprints.is_failure(result))
    trace.failures = trace.failures + 1 if failed else 0

    limits, rounds = hive.config.breaker, max(trace.repeats.values())
    if rounds < limits.warn_repeats and trace.failures < limits.warn_failures:
        trace.warned = False
        return None
    what = "the same call" if len(trace.repeats) == 1 else f"the same {len(trace.repeats)} calls"
    looping = rounds >= limits.warn_repeats
    why = (
        f"{what} {rounds} times with no progress"
        if looping
        else f"{trace.failures} failures in a row"
    )
    trips = rounds >= limits.stop_repeats or trace.failures >= limits.stop_failures
    was_warned, trace.warned = trace.warned, True
    return Alarm(why, trips) if trips or not was_warned else None


def announce(hive: Hive, agent: Agent, alarm: Alarm, now: float) -> None:
    event = "breaker-tripped" if alarm.trips else "breaker-warned"
    hive.log(Entry(now, agent.agent_id, event, summary=alarm.why))
    if alarm.trips:
        agent.tripped = alarm.why
        hive.changes.gates.add(agent.agent_id)
        words = f"was stopped by the circuit breaker: {alarm.why}"
        hive.notices.append(Notice(agent.agent_id, "tripped", words, agent.doing))
        team.tell_gods(hive, agent, f"has tripped: it {words}.")
