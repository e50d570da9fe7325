"""The events of a tool call: gating it, holding it, and counting it for the breaker."""

from hivewire.core import approvals, gating, steering
from hivewire.core.agent import FROM_HIVE
from hivewire.core.breaker import counting as breaker
from hivewire.core.news import Entry
from hivewire.core.report import Report
from hivewire.core.states import Signal, move
from hivewire.protocol.bridging import SIDE
from hivewire.protocol.events import NO_OPINION, Decision, Kind, State
from hivewire.protocol.rule import Rule


def _show_call(report: Report) -> None:
    if report.event.tool_name and not report.foreign:
        report.agent.doing = ": ".join(filter(None, [report.event.tool_name, report.summary]))


def before_tool(report: Report) -> Decision:
    report.progress(Signal.TURN_STARTED)
    return gate(report, approved=False)


def gate(report: Report, approved: bool) -> Decision:
    hive, agent, event = report.hive, report.agent, report.event
    decision = gating.gate_call(hive, agent, report.target())
    if isinstance(decision, Rule):
        asked = approvals.Asked(event, report.call, report.summary, report.patience)
        decision = (
            NO_OPINION
            if approved
            else approvals.hold_call(hive, agent, asked, decision, report.now)
        )
    if decision.hold or (not decision.deny and agent.state is State.WORKING):
        _show_call(report)
    if event.hook_event_name == Kind.TOOL_USE and decision == NO_OPINION:
        _count_call(report)
    if decision == NO_OPINION and event.tool_name and not report.foreign:
        agent.turn.open_calls = [*agent.turn.open_calls[-31:], event.tool_name]
        if report.on_main_thread:
            agent.turn.call_times = [*agent.turn.call_times[-1:], report.now]
        if event.opens_dialog:
            needs_operator(report)
    if decision.stop and (stop := gating.turn_stop(hive, agent)):
        report.stopping(stop)
        agent.turn.stop_refusals += not (report.ends_turn or report.foreign)
    elif not (report.foreign or hive.is_paused(agent)):
        sound(report, breaker.take_verdict(hive, agent, denied=bool(decision.deny)))
    return decision


def conclude_hold(report: Report, hold_id: str) -> Decision:
    """The answer to an event whose hold has been answered, overtaken or left too long."""
    hive, agent, event = report.hive, report.agent, report.event
    outcome = approvals.close(hive, agent, hold_id, report.now)
    if event.hook_event_name == Kind.PERMISSION:
        return outcome
    if not outcome.allow and not gating.must_stop(hive, agent):
        decision = Decision(deny=outcome.deny or approvals.WITHDRAWN)
    else:
        decision = gate(report, approved=True)  # other gates may have shut meanwhile
    verdict = "deny" if decision.deny else "allow"
    hive.log(
        Entry(report.now, agent.agent_id, "released", event.tool_name, report.summary, verdict)
    )
    return decision


def _count_call(report: Report) -> str | None:
    """Feed the breaker. Returns a warning that only this reply can carry."""
    event = report.event
    if report.foreign or not event.tool_name or event.subagent == SIDE:
        return None
    return sound(report, breaker.take_call(report.hive, report.agent, event, report.call))


def sound(report: Report, alarm: breaker.Alarm | None) -> str | None:
    if alarm is None:
        return None
    breaker.announce(report.hive, report.agent, alarm, report.now)
    if alarm.trips:
        return None
    warning = alarm.warning(report.agent.doing)
    if report.event.subagent and report.carries_context and not report.event.bridge_pid:
        return steering.word(FROM_HIVE, warning)
    steering.queue_steer(report.hive, report.agent, warning, FROM_HIVE, report.now, breaker.TOPIC)
    return None


def after_tool(report: Report) -> Decision:
    report.progress(Signal.PROGRESSED)
    if not report.foreign and report.event.tool_name in report.agent.turn.open_calls:
        report.agent.turn.open_calls.remove(report.event.tool_name)
    # Copilot's stand-in for this event comes before the call runs, and carries no context.
    ends_batch = report.event.hook_event_name == Kind.BATCH_DONE and report.carries_context
    if report.on_main_thread and ends_batch:
        report.agent.turn.open_calls = []
    if report.agent.state is State.WORKING:
        _show_call(report)
    for_a_subagent = _count_call(report)
    if stop := gating.turn_stop(report.hive, report.agent):
        return report.stopping(stop)
    return Decision(context=for_a_subagent) if for_a_subagent else report.context(opening=False)


def needs_operator(report: Report) -> Decision:
    hive, agent, event = report.hive, report.agent, report.event
    if report.foreign:
        return NO_OPINION
    if move(hive, agent, Signal.NEEDS_OPERATOR, report.now):
        agent.turn.waiting_subagent = event.subagent
    _show_call(report)
    # Held in the CLI's hook, a prompt can be answered from here as well as in its dialog.
    answerable = report.on_main_thread and agent.launch and agent.launch.interactive
    asked = approvals.Asked(
        event, report.call, report.summary, report.patience if answerable else 0
    )
    return Decision(hold=approvals.show_prompt(hive, agent, report.now, asked))
