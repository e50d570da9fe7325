"""The dispatch table: what each event does to its agent, and what it is answered."""

from collections.abc import Callable

from hivewire.core.agents import links, outcomes
from hivewire.core.agents.agent import Agent
from hivewire.core.agents.states import Signal, begin_interlude, end_interlude
from hivewire.core.breaker import counting as breaker
from hivewire.core.events import calls
from hivewire.core.events.context import EventContext
from hivewire.core.gates import decisions
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EventName, Notice
from hivewire.core.summary import summarise, summarise_call
from hivewire.protocol.bridging import SIDE
from hivewire.protocol.events import NO_OPINION, Decision, Event, Kind, State


def decide(context: EventContext) -> Decision:
    agent, event = context.agent, context.event
    name = event.hook_event_name
    if not context.foreign and name in _HANDLERS:
        _note_facts(context.hive, agent, event, context.now)
    if name in (Kind.STATUS, Kind.COST):
        context.hive.touch(agent)
        return NO_OPINION
    if not context.foreign and name in _HANDLERS and name != Kind.BRIDGE_STARTED:
        agent.heard = context.now
        links.heard(agent)
    context.summary = summarise_call(context.call, agent.cwd)
    decision = _HANDLERS.get(name, _no_effect)(context)
    context.hive.touch(agent)
    verdict = "deny" if decision.deny else "stop" if decision.stop else None
    if decision.hold and name != Kind.PERMISSION:
        verdict = "ask"
    if verdict or name not in (Kind.BATCH_DONE, Kind.MODEL_REQUEST):
        entry = Entry(
            context.now,
            agent.agent_id,
            EventName(name),
            event.tool_name,
            context.summary,
            verdict,
            event.tool_use_id,
            verdict and decisions.cause_of(decision),
        )
        context.hive.log(entry)
    return decision


def decide_beside_bridge(context: EventContext) -> Decision:
    """A bridged agent's hooks add only what traffic cannot show, so that nothing counts twice."""
    hive, agent, event = context.hive, context.agent, context.event
    name = event.hook_event_name
    _note_facts(hive, agent, event, context.now)
    hive.touch(agent)
    context.summary = summarise_call(context.call, agent.cwd)
    goes_round = (
        agent.launch.unreported_since
    )  # the user has switched to a model that is not bridged
    if name == Kind.SESSION_START:
        context.move(Signal.READY)
    elif goes_round and name in (Kind.PROMPT, Kind.BATCH_DONE, Kind.STOP):
        context.move(Signal.TURN_STARTED)  # its first prompt was left to the bridge
        return _HANDLERS[name](context)
    elif name == Kind.PROMPT:
        links.saw_work(agent, context.now)
    elif name in (Kind.PERMISSION, Kind.NOTIFICATION) and agent.state is not State.STARTING:
        _HANDLERS[name](context)
    elif name == Kind.PRE_TOOL:
        if goes_round:
            return calls.before_tool(context)
        context.progress(Signal.PROGRESSED)
        verdict = decisions.gate_call(hive, agent, context.target())
        if isinstance(verdict, Decision):
            return verdict
    return NO_OPINION


def _note_facts(hive: Hive, agent: Agent, event: Event, now: float) -> None:
    path = event.transcript_path
    new_path = (
        path
        and path not in agent.launch.transcripts
        and path not in agent.launch.subagent_transcripts
    )
    if event.subagent:
        if path and new_path:
            agent.launch.subagent_transcripts = [*agent.launch.subagent_transcripts[-15:], path]
        return
    outcomes.note_words(hive, agent, event)
    agent.session.id = event.session_id or agent.session.id
    if path and (new_path or path in agent.launch.transcripts[:-1]):  # the one in use comes last
        others = [each for each in agent.launch.transcripts if each != path]
        agent.launch.transcripts = [*others[-2:], path]
    if (
        event.hook_event_name != Kind.COST or not agent.session.model
    ):  # side requests use other models
        agent.session.model = event.model or agent.session.model
    if window := event.context_window:
        agent.session.move_gauge(window.total_input_tokens, window.context_window_size, now)


def _no_effect(context: EventContext) -> Decision:
    return NO_OPINION


def _session_start(context: EventContext) -> Decision:
    context.move(Signal.READY)
    if context.on_main_thread:
        context.agent.launch.introduced = False
    agent = context.agent
    if decisions.standing_stop(context.hive, agent):
        return NO_OPINION
    # Handed over now, a steer would lie in the conversation, and nothing would start a turn.
    for_its_wake_up = (
        agent.process and agent.process.wakeable and agent.launch.can.greet and not agent.in_turn
    )
    return context.added_text(opening=True, steers=not for_its_wake_up)


def _prompt(context: EventContext) -> Decision:
    context.move(Signal.TURN_STARTED)
    hive, agent = context.hive, context.agent
    if context.event.is_automatic and agent.launch.interrupted:
        return context.stopping(("interrupted", decisions.INTERRUPTED))
    if context.on_main_thread:
        agent.launch.interrupted, agent.turn.refusals, agent.turn.stop_refusals = False, 0, 0
    stop = (
        decisions.request_stop(hive, agent)
        if context.event.bridge_pid
        else decisions.standing_stop(hive, agent)
    )
    if stop:
        return context.stopping(stop)
    if context.on_main_thread:
        breaker.start_afresh(agent)
        agent.turn.prompted, agent.turn.id = context.now, context.event.turn_id
        context.agent.turn.over = False
        context.agent.doing = None
    return context.added_text(opening=True)


def _model_request(context: EventContext) -> Decision:
    if context.event.subagent == SIDE:
        over = context.agent.spending.over_budget
        return Decision(deny=over[1]) if over else NO_OPINION
    context.progress(Signal.TURN_STARTED)
    if not context.foreign:
        if context.on_main_thread:
            context.agent.turn.open_calls = []
        thread, results = context.event.subagent or "", context.event.tool_results or []
        calls.raise_alarm(
            context, breaker.take_results(context.hive, context.agent, thread, results)
        )
    if stop := decisions.request_stop(context.hive, context.agent):
        return context.stopping(stop)
    return context.added_text(opening=False)


def _answered(context: EventContext) -> Decision:
    context.move(Signal.PROGRESSED)
    return NO_OPINION


def _notification(context: EventContext) -> Decision:
    kind = context.event.notification_type
    context.summary = summarise(kind) if kind else None
    if kind == "idle_prompt" and not (context.foreign or context.agent.turn.idle_noticed):
        context.agent.turn.idle_noticed = True
        context.hive.notices.append(Notice(context.agent.agent_id, "idle", "is idle at its prompt"))
    if kind == "idle_prompt" and context.agent.in_turn and not context.agent.turn.background:
        context.move(Signal.TURN_ENDED)  # its end fired no hook, so we do not know the reason
    return calls.needs_operator(context) if kind == "permission_prompt" else NO_OPINION


def _stop(context: EventContext) -> Decision:
    if context.event.turn_id and context.agent.turn.id not in (None, context.event.turn_id):
        return NO_OPINION  # of an earlier turn
    if context.event.stop_reason and context.agent.turn.over:
        return NO_OPINION  # it has stopped already, and its subagents have not
    if (
        stop := decisions.turn_stop(context.hive, context.agent)
        if context.agent.launch.interrupted
        else decisions.standing_stop(context.hive, context.agent)
    ):
        return context.stopping(stop)
    if not context.on_main_thread:
        return NO_OPINION
    context.summary = context.event.stop_reason
    unread = context.agent.awaited_steers and not context.hive.is_paused(context.agent)
    if (
        unread
        and not context.event.stop_reason
        and (decision := context.added_text(opening=False)).context
    ):
        return decision  # the turn goes on, to read it
    if context.event.background:
        context.agent.turn.background, context.agent.turn.over = context.event.background, True
    else:
        ending = context.event.stop_reason or "done"
        context.move(Signal.TURN_ENDED, "halted" if context.agent.turn.refusals else ending)
    return NO_OPINION


def _stop_failed(context: EventContext) -> Decision:
    if context.on_main_thread:
        context.move(Signal.TURN_ENDED, "error")
        if context.agent.stop_reason == "interrupted":  # hooks can overtake each other
            context.agent.stop_reason = "error"
            context.hive.ended.add(context.agent.agent_id)
    return NO_OPINION


def _compacting(context: EventContext) -> Decision:
    if context.on_main_thread:
        begin_interlude(context.hive, context.agent, State.WORKING, "compacting", context.now)
    return NO_OPINION


def _compacted(context: EventContext) -> Decision:
    if context.on_main_thread:
        end_interlude(context.hive, context.agent, context.now)
    return NO_OPINION


def _subagent_stop(context: EventContext) -> Decision:
    if context.event.subagent:
        context.agent.launch.traces.pop(context.event.subagent, None)
    if not context.foreign and context.event.subagent in context.agent.turn.background:
        context.agent.turn.background.remove(context.event.subagent)
    return NO_OPINION


def _session_end(context: EventContext) -> Decision:
    if not context.on_main_thread:
        return NO_OPINION
    if context.agent.process:  # its process, which is watched, may go on with another session
        if context.agent.state is not State.STARTING:
            stop = decisions.standing_stop(context.hive, context.agent)
            context.move(Signal.TURN_ENDED, stop[0] if stop else "interrupted")
    else:
        context.move(Signal.EXITED, "interrupted")
    return NO_OPINION


_HANDLERS: dict[str, Callable[[EventContext], Decision]] = {
    Kind.STATUS: _no_effect,
    Kind.COST: _no_effect,
    Kind.SESSION_START: _session_start,
    Kind.PROMPT: _prompt,
    Kind.MODEL_REQUEST: _model_request,
    Kind.BRIDGE_STARTED: _no_effect,
    Kind.PRE_TOOL: calls.before_tool,
    Kind.TOOL_USE: calls.before_tool,
    Kind.POST_TOOL: calls.after_tool,
    Kind.TOOL_FAILED: calls.after_tool,
    Kind.BATCH_DONE: calls.after_tool,
    Kind.PERMISSION: calls.needs_operator,
    Kind.NOTIFICATION: _notification,
    Kind.ANSWERED: _answered,
    Kind.STOP: _stop,
    Kind.STOP_FAILED: _stop_failed,
    Kind.SUBAGENT_START: _no_effect,
    Kind.SUBAGENT_STOP: _subagent_stop,
    Kind.COMPACTING: _compacting,
    Kind.COMPACTED: _compacted,
    Kind.SESSION_END: _session_end,
}
