"""The events of a tool call: gating it, holding it, and counting it for the breaker."""

from hivewire.core import approvals
from hivewire.core.agents import steering
from hivewire.core.agents.agent import FROM_HIVE
from hivewire.core.agents.states import Signal, move
from hivewire.core.breaker import counting as breaker
from hivewire.core.events.context import EventContext
from hivewire.core.gates import decisions
from hivewire.core.journal import Entry, EntryKind
from hivewire.protocol.bridging import SIDE
from hivewire.protocol.events import NO_OPINION, Decision, Kind, State
from hivewire.protocol.rule import Rule


def _show_call(context: EventContext) -> None:
    if context.event.tool_name and not context.foreign:
        context.agent.doing = ": ".join(filter(None, [context.event.tool_name, context.summary]))


def before_tool(context: EventContext) -> Decision:
    context.progress(Signal.TURN_STARTED)
    return gate(context, approved=False)


def gate(context: EventContext, approved: bool) -> Decision:
    hive, agent, event = context.hive, context.agent, context.event
    decision = decisions.gate_call(hive, agent, context.target())
    if isinstance(decision, Rule):
        asked = approvals.Asked(event, context.call, context.summary, context.patience)
        decision = (
            NO_OPINION
            if approved
            else approvals.hold_call(hive, agent, asked, decision, context.now)
        )
    if decision.hold or (not decision.deny and agent.state is State.WORKING):
        _show_call(context)
    if event.hook_event_name == Kind.TOOL_USE and decision == NO_OPINION:
        _count_call(context)
    if decision == NO_OPINION and event.tool_name and not context.foreign:
        agent.turn.open_calls = [*agent.turn.open_calls[-31:], event.tool_name]
        if context.on_main_thread:
            agent.turn.call_times = [*agent.turn.call_times[-1:], context.now]
        if event.opens_dialog:
            needs_operator(context)
    if decision.stop and (stop := decisions.turn_stop(hive, agent)):
        context.stopping(stop)
        agent.turn.stop_refusals += not (context.ends_turn or context.foreign)
    elif not (context.foreign or hive.is_paused(agent)):
        raise_alarm(context, breaker.take_verdict(hive, agent, denied=bool(decision.deny)))
    return decision


def conclude_hold(context: EventContext, hold_id: str) -> Decision:
    """The answer to an event whose hold has been answered, overtaken or left too long."""
    hive, agent, event = context.hive, context.agent, context.event
    outcome = approvals.close(hive, agent, hold_id, context.now)
    if event.hook_event_name == Kind.PERMISSION:
        if not (decision := outcome).deny:
            return outcome
        if event.tool_name in agent.turn.open_calls:
            agent.turn.open_calls.remove(event.tool_name)
    elif not outcome.allow and not decisions.must_stop(hive, agent):
        decision = Decision(deny=outcome.deny or approvals.WITHDRAWN)
    else:
        decision = gate(context, approved=True)  # other gates may have shut meanwhile
    if decision.deny and not agent.is_held:
        agent.doing = None
    _log_release(context, "deny" if decision.deny else "allow", decisions.cause_of(decision))
    return decision


def abandon_hold(context: EventContext, hold_id: str) -> None:
    """Its client has hung up, as after Esc. What the CLI then does with the call is not known."""
    approvals.withdraw(context.hive, context.agent, hold_id, context.now)
    if context.event.hook_event_name != Kind.PERMISSION:
        _log_release(context, None, "The agent stopped waiting for an answer")


def _log_release(context: EventContext, verdict: str | None, cause: str | None) -> None:
    event, name = context.event, context.agent.agent_id
    call = event.tool_name, context.summary, verdict, event.tool_use_id
    context.hive.log(Entry(context.now, name, EntryKind.RELEASED, *call, cause))


def _count_call(context: EventContext) -> str | None:
    """Feed the breaker. Returns a warning that only this reply can carry."""
    event = context.event
    if context.foreign or not event.tool_name or event.subagent == SIDE:
        return None
    return raise_alarm(context, breaker.take_call(context.hive, context.agent, event, context.call))


def raise_alarm(context: EventContext, alarm: breaker.Alarm | None) -> str | None:
    if alarm is None:
        return None
    breaker.announce(context.hive, context.agent, alarm, context.now)
    if alarm.trips:
        return None
    warning = alarm.warning(context.agent.doing)
    if context.event.subagent and context.carries_context and not context.event.bridge_pid:
        return steering.word(FROM_HIVE, warning)
    steering.queue_steer(
        context.hive, context.agent, warning, FROM_HIVE, context.now, breaker.TOPIC
    )
    return None


def after_tool(context: EventContext) -> Decision:
    context.progress(Signal.PROGRESSED)
    if not context.foreign and context.event.tool_name in context.agent.turn.open_calls:
        context.agent.turn.open_calls.remove(context.event.tool_name)
    # Copilot's stand-in for this event comes before the call runs, and carries no context.
    ends_batch = context.event.hook_event_name == Kind.BATCH_DONE and context.carries_context
    if context.on_main_thread and ends_batch:
        context.agent.turn.open_calls = []
    if context.agent.state is State.WORKING:
        _show_call(context)
    for_a_subagent = _count_call(context)
    if stop := decisions.turn_stop(context.hive, context.agent):
        return context.stopping(stop)
    if context.event.is_last_chance and not context.agent.awaited_steers:
        return NO_OPINION
    return Decision(context=for_a_subagent) if for_a_subagent else context.added_text(opening=False)


def needs_operator(context: EventContext) -> Decision:
    hive, agent, event = context.hive, context.agent, context.event
    if context.foreign or agent.launch.reviews_itself:
        return NO_OPINION
    if move(hive, agent, Signal.NEEDS_OPERATOR, context.now):
        agent.turn.waiting_subagent = event.subagent
    _show_call(context)
    # Held in the CLI's hook, a prompt can be answered from here as well as in its dialog.
    answerable = context.on_main_thread and agent.process and agent.process.interactive
    asked = approvals.Asked(
        event, context.call, context.summary, context.patience if answerable else 0
    )
    return Decision(hold=approvals.show_prompt(hive, agent, context.now, asked))
