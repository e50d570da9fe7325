"""The circuit breaker: it counts repeats since anything new last happened, and failures in a row.

A call is new if the thread has not made it lately, or it gave another result. That finds cycles of
any shape, while a fresh edit between two runs of the same test starts the count again.
Only a cycle that keeps failing is surely a loop. Any other is given more rounds.
"""

from dataclasses import dataclass
from typing import Any, Literal

from hivewire.core.agents import colleagues
from hivewire.core.agents.agent import Agent, Repeat, Trace
from hivewire.core.breaker import fingerprints
from hivewire.core.breaker.fingerprints import Nature, Result
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.protocol.effects import Call
from hivewire.protocol.events import Event, Kind

TOPIC = "loop"  # of its warnings
REMEMBERED_CALLS = 24
MAX_THREADS = 16
MAX_AWAITED = 64
_FIRST = ""  # stands for the result of a call that is new anyway, to spare digesting it

# By how much the thresholds are multiplied.
SURE, LIKELY, UNLIKELY = 1, 3, 10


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
    return "warned" if any(trace.warned for trace in agent.launch.traces.values()) else "healthy"


def start_afresh(agent: Agent) -> None:
    agent.launch.traces, agent.turn.denials = {}, 0
    agent.drop_steers(TOPIC)


def take_call(hive: Hive, agent: Agent, event: Event, call: Call) -> Alarm | None:
    if not hive.config.breaker.enabled or agent.tripped or not agent.present:
        return None
    trace = _trace(agent, event.subagent or "")
    digest = fingerprints.of_input(event.tool_name, event.tool_input, call)[:12]
    nature = fingerprints.nature_of(call)
    if event.bridge_pid:  # its result comes with the next request
        awaited = (event.tool_use_id or event.tool_name or "", digest, nature)
        trace.unanswered = [*trace.unanswered[1 - MAX_AWAITED :], awaited]
        return None
    failed = event.hook_event_name == Kind.TOOL_FAILED
    return _step(hive, trace, digest, nature, event.tool_response, failed)


def take_results(
    hive: Hive, agent: Agent, thread: str, results: list[tuple[str, Any]]
) -> Alarm | None:
    trace, unclaimed, alarms = _trace(agent, thread), list(results), []
    awaited, trace.unanswered = trace.unanswered, []
    for call_id, digest, nature in awaited:
        found = next((pair for pair in unclaimed if pair[0] == call_id), None)
        if found:
            unclaimed.remove(found)
        elif thread and results:  # another subagent's: the bridge cannot tell them apart
            trace.unanswered.append((call_id, digest, nature))
            continue
        alarms.append(_step(hive, trace, digest, nature, found and found[1], failed=False))
    return max(filter(None, alarms), key=lambda alarm: alarm.trips, default=None)


def take_verdict(hive: Hive, agent: Agent, denied: bool) -> Alarm | None:
    """A denied call has no result, but a model that asks for nothing else costs money too."""
    limits, turn = hive.config.breaker, agent.turn
    turn.denials = turn.denials + 1 if denied else 0
    if limits.enabled and turn.denials in (limits.warn_failures, limits.stop_failures):
        return Alarm(f"{turn.denials} denied calls in a row", turn.denials == limits.stop_failures)
    return None


def _trace(agent: Agent, thread: str) -> Trace:
    if thread not in agent.launch.traces and len(agent.launch.traces) >= MAX_THREADS:
        del agent.launch.traces[next(name for name in agent.launch.traces if name)]
    return agent.launch.traces.setdefault(thread, Trace())


def _step(
    hive: Hive, trace: Trace, call: str, nature: Nature, response: Any, failed: bool
) -> Alarm | None:
    failed = nature != "waits" and (failed or fingerprints.is_failure(response))
    earlier = [seen for made, seen in trace.recent if made == call]
    if nature == "notes" and not earlier:
        trace.recent = [*trace.recent[1 - REMEMBERED_CALLS :], (call, _FIRST)]
        return None
    troubled = (
        nature == "acts" and not (failed or earlier) and fingerprints.is_short_error(response)
    )
    result = fingerprints.of_result(response, failed) if earlier or failed or troubled else None
    _count_failures(trace, result if failed or troubled else None)
    repeat = _as_repeat(result, earlier, nature) if result and earlier else None
    if repeat is None:
        trace.cycle = {}
    before = trace.cycle.get(call, Repeat())
    repeat = repeat or Repeat()
    trace.cycle[call] = Repeat(before.rounds + 1, max(before.slack, repeat.slack), repeat.fails)
    pair = (call, f"{result.rough} {result.exact}" if result else _FIRST)
    trace.recent = [*[each for each in trace.recent if each != pair][1 - REMEMBERED_CALLS :], pair]

    alarms = filter(None, [_cycle_alarm(hive, trace), _failure_alarm(hive, trace)])
    alarm = max(alarms, key=lambda each: each.trips, default=None)
    was_warned, trace.warned = trace.warned, alarm is not None
    return alarm if alarm and (alarm.trips or not was_warned) else None


def _as_repeat(result: Result, earlier: list[str], nature: Nature) -> Repeat | None:
    """None if the call has brought something new."""
    unknown = earlier == [_FIRST]
    if nature == "waits" or not (unknown or any(each.startswith(result.rough) for each in earlier)):
        return None
    same = unknown or any(each.endswith(result.exact) for each in earlier)
    match result.outcome:
        case "failed":
            return Repeat(slack=SURE, fails=True)
        case "troubled" if nature == "acts":
            return Repeat(slack=SURE if same else LIKELY, fails=True)
        case _ if not same and result.says_something:
            return None  # a cursor has moved on, or a new record has been made
        case _ if nature == "steps" or result.outcome in ("passed", "pending"):
            return Repeat(slack=UNLIKELY)
    return Repeat(slack=SURE if result.outcome == "unknown" else LIKELY)


def _count_failures(trace: Trace, failure: Result | None) -> None:
    if failure is None or failure.outcome == "pending":
        trace.failures, trace.same_failures, trace.errors = 0, 0, []
        return
    known = failure.says_something and failure.rough in trace.errors
    trace.failures += failure.outcome == "failed"
    trace.same_failures = trace.same_failures + 1 if known else 1
    trace.errors = trace.errors if known else [*trace.errors[-2:], failure.rough]


def _cycle_alarm(hive: Hive, trace: Trace) -> Alarm | None:
    limits, repeats = hive.config.breaker, trace.cycle.values()
    rounds = max(repeat.rounds for repeat in repeats)
    failing = [each.slack for each in repeats if each.fails and 2 * each.rounds >= rounds]
    slack = min(failing) if failing else max(repeat.slack for repeat in repeats)
    if rounds < limits.warn_repeats * (UNLIKELY // 2 if slack == UNLIKELY else 1):
        return None
    what = "the same call" if len(repeats) == 1 else f"the same {len(repeats)} calls"
    return Alarm(f"{what} {rounds} times with no progress", rounds >= limits.stop_repeats * slack)


def _failure_alarm(hive: Hive, trace: Trace) -> Alarm | None:
    """Failures that each say something new may be a survey, so they never stop an agent."""
    limits = hive.config.breaker
    if trace.same_failures >= limits.warn_failures:
        trips = trace.same_failures >= limits.stop_failures
        return Alarm(f"the same failure {trace.same_failures} times in a row", trips)
    if trace.failures >= limits.warn_failures * LIKELY:
        return Alarm(f"{trace.failures} failures in a row", trips=False)
    return None


def announce(hive: Hive, agent: Agent, alarm: Alarm, now: float) -> None:
    event = EntryKind.BREAKER_TRIPPED if alarm.trips else EntryKind.BREAKER_WARNED
    hive.log(Entry(now, agent.agent_id, event, summary=alarm.why))
    if alarm.trips:
        agent.tripped = alarm.why
        hive.changes.gates.add(agent.scope)
        words = f"was stopped by the circuit breaker: {alarm.why}"
        hive.notices.append(Notice(agent.agent_id, "tripped", words, agent.doing))
        colleagues.tell_gods(hive, agent, f"has tripped: it {words}.")
    elif not agent.turn.told_of_loop:
        agent.turn.told_of_loop = True
        words = f"may be in a loop, and has been warned: {alarm.why}"
        hive.notices.append(Notice(agent.agent_id, "looping", words, agent.doing))
