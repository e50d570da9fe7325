"""The dispatch table: what each event does to its agent, and what it is answered."""

from collections.abc import Callable
from dataclasses import dataclass

from hivewire.core import approvals, breaker, gating, links, steering
from hivewire.core.agent import FROM_HIVE, Agent, Entry, Notice, StopReason
from hivewire.core.hive import Hive
from hivewire.core.rules import Target
from hivewire.core.states import Signal, move
from hivewire.core.summary import summarise, summarise_call
from hivewire.protocol.bridging import SIDE
from hivewire.protocol.events import NO_OPINION, Call, Decision, Event, Kind, State
from hivewire.protocol.rule import Rule


@dataclass(slots=True)
class Report:
    """An event with what the daemon has worked out about it."""

    hive: Hive
    agent: Agent
    event: Event
    now: float
    call: Call
    carries_context: bool  # on this engine, a reply to this event reaches the model
    foreign: bool = False  # from a nested CLI or an earlier launch: gated, but not believed
    ends_turn: bool = True  # on this engine, a reply to this event can
    patience: float = 0  # how long the CLI would wait for the operator's answer
    summary: str | None = None

    @property
    def on_main_thread(self) -> bool:
        return not (self.foreign or self.event.subagent)

    def move(self, signal: Signal, reason: StopReason | None = None) -> None:
        if not self.foreign:
            move(self.hive, self.agent, signal, self.now, reason)

    def context(self, *, opening: bool, steers: bool = True) -> Decision:
        if self.carries_context and self.on_main_thread:
            return steering.context_for(self.hive, self.agent, opening=opening, steers=steers)
        return NO_OPINION

    def stopping(self, stop: tuple[StopReason, str]) -> Decision:
        if self.on_main_thread and self.ends_turn:
            self.move(Signal.TURN_ENDED, stop[0])  # a CLI fires no Stop for a turn that we end
        return Decision(stop=stop[1])


def decide(report: Report) -> Decision:
    agent, event = report.agent, report.event
    name = event.hook_event_name
    if not report.foreign and name in _HANDLERS:
        _note_facts(agent, event, report.now)
    if name in (Kind.STATUS, Kind.COST):
        report.hive.touch(agent)
        return NO_OPINION
    if not report.foreign and name in _HANDLERS and name != Kind.BRIDGE_STARTED:
        agent.heard = report.now
        links.heard(agent)
    report.summary = summarise_call(report.call, agent.cwd)
    decision = _HANDLERS.get(name, _no_effect)(report)
    report.hive.touch(agent)
    verdict = "deny" if decision.deny else "stop" if decision.stop else None
    if decision.hold and name != Kind.PERMISSION:
        verdict = "ask"
    if verdict or name not in (Kind.BATCH_DONE, Kind.MODEL_REQUEST):
        entry = Entry(report.now, agent.agent_id, name, event.tool_name, report.summary, verdict)
        report.hive.log(entry)
    return decision


def decide_beside_bridge(report: Report) -> Decision:
    """A bridged agent's hooks add only what traffic cannot show, so that nothing counts twice."""
    hive, agent, event = report.hive, report.agent, report.event
    name = event.hook_event_name
    _note_facts(agent, event, report.now)
    hive.touch(agent)
    report.summary = summarise_call(report.call, agent.cwd)
    if name == Kind.SESSION_START:
        report.move(Signal.READY)
    elif name == Kind.PROMPT:
        links.saw_work(agent, report.now)
    elif name in (Kind.PERMISSION, Kind.NOTIFICATION) and agent.state is not State.STARTING:
        _HANDLERS[name](report)
    elif name == Kind.PRE_TOOL:
        _progress(report, Signal.PROGRESSED)
        # The bridge has passed this call, unless the user has switched to a model round it.
        verdict = gating.gate_call(
            hive, agent, Target(report.call, event.cwd, hive.home_folder, agent.cwd)
        )
        if isinstance(verdict, Decision):
            return verdict
        if agent.owed_since:
            return _gate(report, approved=False)
    return NO_OPINION


def _note_facts(agent: Agent, event: Event, now: float) -> None:
    path = event.transcript_path
    new_path = path and path not in agent.transcripts and path not in agent.subagent_transcripts
    if event.subagent:
        if path and new_path:
            agent.subagent_transcripts = [*agent.subagent_transcripts[-15:], path]
        return
    agent.session_id = event.session_id or agent.session_id
    if path and new_path:
        agent.transcripts = [*agent.transcripts[-2:], path]
    if event.hook_event_name != Kind.COST or not agent.model:  # side requests use other models
        agent.model = event.model or agent.model
    if window := event.context_window:
        agent.move_gauge(window.total_input_tokens, window.context_window_size, now)


def _no_effect(report: Report) -> Decision:
    return NO_OPINION


def _session_start(report: Report) -> Decision:
    report.move(Signal.READY)
    if report.on_main_thread:
        report.agent.introduced = False
    agent = report.agent
    if gating.standing_stop(agent):
        return NO_OPINION
    # Handed over now, a steer would lie in the conversation, and nothing would start a turn.
    for_its_wake_up = (
        agent.launch and agent.launch.wakeable and agent.can.greet and not agent.in_turn
    )
    return report.context(opening=True, steers=not for_its_wake_up)


def _prompt(report: Report) -> Decision:
    report.move(Signal.TURN_STARTED)
    hive, agent = report.hive, report.agent
    stop = (
        gating.request_stop(hive, agent) if report.event.bridge_pid else gating.standing_stop(agent)
    )
    if stop:
        return report.stopping(stop)
    if report.on_main_thread:
        breaker.start_afresh(agent)
        agent.turn.prompted, agent.turn.id = report.now, report.event.turn_id
        report.agent.turn.refusals, report.agent.turn.over = 0, False
        report.agent.doing = None
    return report.context(opening=True)


def _model_request(report: Report) -> Decision:
    if report.event.subagent == SIDE:
        over = report.agent.over_budget
        return Decision(deny=over[1]) if over else NO_OPINION
    _progress(report, Signal.TURN_STARTED)
    if not report.foreign:
        if report.on_main_thread:
            report.agent.turn.open_calls = []
        thread, results = report.event.subagent or "", report.event.tool_results or []
        _sound(report, breaker.take_results(report.hive, report.agent, thread, results))
    if stop := gating.request_stop(report.hive, report.agent):
        return report.stopping(stop)
    return report.context(opening=False)


def _progress(report: Report, signal: Signal) -> None:
    """A dialog that one thread has opened is not answered by another thread's work."""
    agent, subagent = report.agent, report.event.subagent
    if agent.state is not State.WAITING or agent.turn.waiting_subagent == subagent:
        report.move(Signal.PROGRESSED if subagent else signal)


def _show_call(report: Report) -> None:
    if report.event.tool_name and not report.foreign:
        report.agent.doing = ": ".join(filter(None, [report.event.tool_name, report.summary]))


def _before_tool(report: Report) -> Decision:
    _progress(report, Signal.TURN_STARTED)
    return _gate(report, approved=False)


def _gate(report: Report, approved: bool) -> Decision:
    hive, agent, event = report.hive, report.agent, report.event
    target = Target(report.call, event.cwd, hive.home_folder, agent.cwd)
    decision = gating.gate_call(hive, agent, target)
    if isinstance(decision, Rule):
        asked = approvals.Asked(event, report.call, report.summary, report.patience)
        hold = None if approved else approvals.hold_call(hive, agent, asked, decision, report.now)
        decision = Decision(hold=hold)
    if decision.hold or (not decision.deny and agent.state is State.WORKING):
        _show_call(report)
    if event.hook_event_name == Kind.TOOL_USE and decision == NO_OPINION:
        _count_call(report)
    if decision == NO_OPINION and event.tool_name and not report.foreign:
        agent.turn.open_calls = [*agent.turn.open_calls[-31:], event.tool_name]
        if event.opens_dialog:
            _needs_operator(report)
    if decision.stop and (stop := gating.turn_stop(hive, agent)):
        report.stopping(stop)
    return decision


def conclude_hold(report: Report, hold_id: str) -> Decision:
    """The answer to an event whose hold has been answered, overtaken or left too long."""
    hive, agent, event = report.hive, report.agent, report.event
    outcome = approvals.close(hive, agent, hold_id, report.now)
    if event.hook_event_name == Kind.PERMISSION:
        return outcome
    if not outcome.allow and not gating.is_blocked(hive, agent):
        decision = Decision(deny=outcome.deny or approvals.WITHDRAWN)
    else:
        decision = _gate(report, approved=True)  # other gates may have shut meanwhile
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
    return _sound(report, breaker.take_call(report.hive, report.agent, event, report.call))


def _sound(report: Report, alarm: breaker.Alarm | None) -> str | None:
    if alarm is None:
        return None
    breaker.announce(report.hive, report.agent, alarm, report.now)
    if alarm.trips:
        return None
    warning = alarm.warning(report.agent.doing)
    if report.event.subagent and report.carries_context and not report.event.bridge_pid:
        return steering.word(FROM_HIVE, warning)
    steering.queue_steer(report.hive, report.agent, warning, FROM_HIVE, report.now)
    return None


def _answered(report: Report) -> Decision:
    report.move(Signal.PROGRESSED)
    return NO_OPINION


def _after_tool(report: Report) -> Decision:
    _progress(report, Signal.PROGRESSED)
    if not report.foreign and report.event.tool_name in report.agent.turn.open_calls:
        report.agent.turn.open_calls.remove(report.event.tool_name)
    if report.on_main_thread and report.event.hook_event_name == Kind.BATCH_DONE:
        report.agent.turn.open_calls = []
    if report.agent.state is State.WORKING:
        _show_call(report)
    for_a_subagent = _count_call(report)
    if stop := gating.turn_stop(report.hive, report.agent):
        return report.stopping(stop)
    return Decision(context=for_a_subagent) if for_a_subagent else report.context(opening=False)


def _needs_operator(report: Report) -> Decision:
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


def _notification(report: Report) -> Decision:
    kind = report.event.notification_type
    report.summary = summarise(kind) if kind else None
    if kind == "idle_prompt" and not (report.foreign or report.agent.turn.idle_noticed):
        report.agent.turn.idle_noticed = True
        report.hive.notices.append(Notice(report.agent.agent_id, "idle", "is idle at its prompt"))
    if kind == "idle_prompt" and report.agent.in_turn and not report.agent.turn.background:
        report.move(Signal.TURN_ENDED)  # its end fired no hook, so we do not know the reason
    return _needs_operator(report) if kind == "permission_prompt" else NO_OPINION


def _stop(report: Report) -> Decision:
    if report.event.turn_id and report.agent.turn.id not in (None, report.event.turn_id):
        return NO_OPINION  # of an earlier turn
    if report.event.stop_reason and report.agent.turn.over:
        return NO_OPINION  # it has stopped already, and its subagents have not
    if stop := gating.standing_stop(report.agent):
        return report.stopping(stop)
    if not report.on_main_thread:
        return NO_OPINION
    report.summary = report.event.stop_reason
    unread = report.agent.awaited_steers and not report.hive.is_paused(report.agent)
    if (
        unread
        and not report.event.stop_reason
        and (decision := report.context(opening=False)).context
    ):
        return decision  # the turn goes on, to read it
    if report.event.background:
        report.agent.turn.background, report.agent.turn.over = report.event.background, True
    else:
        ending = report.event.stop_reason or "done"
        report.move(Signal.TURN_ENDED, "halted" if report.agent.turn.refusals else ending)
    return NO_OPINION


def _stop_failed(report: Report) -> Decision:
    if report.on_main_thread:
        report.move(Signal.TURN_ENDED, "error")
        if report.agent.stop_reason == "interrupted":  # hooks can overtake each other
            report.agent.stop_reason = "error"
    return NO_OPINION


def _subagent_stop(report: Report) -> Decision:
    if report.event.subagent:
        report.agent.traces.pop(report.event.subagent, None)
    if not report.foreign and report.event.subagent in report.agent.turn.background:
        report.agent.turn.background.remove(report.event.subagent)
    return NO_OPINION


def _session_end(report: Report) -> Decision:
    if not report.on_main_thread:
        return NO_OPINION
    if report.agent.launch:  # its process, which is watched, may go on with another session
        if report.agent.state is not State.STARTING:
            stop = gating.standing_stop(report.agent)
            report.move(Signal.TURN_ENDED, stop[0] if stop else "interrupted")
    else:
        report.move(Signal.EXITED, "interrupted")
    return NO_OPINION


_HANDLERS: dict[str, Callable[[Report], Decision]] = {
    Kind.STATUS: _no_effect,
    Kind.COST: _no_effect,
    Kind.SESSION_START: _session_start,
    Kind.PROMPT: _prompt,
    Kind.MODEL_REQUEST: _model_request,
    Kind.BRIDGE_STARTED: _no_effect,
    Kind.PRE_TOOL: _before_tool,
    Kind.TOOL_USE: _before_tool,
    Kind.POST_TOOL: _after_tool,
    Kind.TOOL_FAILED: _after_tool,
    Kind.BATCH_DONE: _after_tool,
    Kind.PERMISSION: _needs_operator,
    Kind.NOTIFICATION: _notification,
    Kind.ANSWERED: _answered,
    Kind.STOP: _stop,
    Kind.STOP_FAILED: _stop_failed,
    Kind.SUBAGENT_START: _no_effect,
    Kind.SUBAGENT_STOP: _subagent_stop,
    Kind.SESSION_END: _session_end,
}
