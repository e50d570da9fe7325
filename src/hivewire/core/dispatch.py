"""The dispatch table: what each event does to its agent, and what it is answered."""

from collections.abc import Callable

from hivewire.core import calls, gating, links
from hivewire.core.agent import Agent
from hivewire.core.breaker import counting as breaker
from hivewire.core.news import Entry, Notice
from hivewire.core.report import Report
from hivewire.core.states import Signal
from hivewire.core.summary import summarise, summarise_call
from hivewire.protocol.bridging import SIDE
from hivewire.protocol.events import NO_OPINION, Decision, Event, Kind, State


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
    goes_round = agent.owed_since  # the user has switched to a model that is not bridged
    if name == Kind.SESSION_START:
        report.move(Signal.READY)
    elif goes_round and name in (Kind.PROMPT, Kind.BATCH_DONE, Kind.STOP):
        report.move(Signal.TURN_STARTED)  # its first prompt was left to the bridge
        return _HANDLERS[name](report)
    elif name == Kind.PROMPT:
        links.saw_work(agent, report.now)
    elif name in (Kind.PERMISSION, Kind.NOTIFICATION) and agent.state is not State.STARTING:
        _HANDLERS[name](report)
    elif name == Kind.PRE_TOOL:
        if goes_round:
            return calls.before_tool(report)
        report.progress(Signal.PROGRESSED)
        verdict = gating.gate_call(hive, agent, report.target())
        if isinstance(verdict, Decision):
            return verdict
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
    if report.event.is_automatic and agent.interrupted:
        return report.stopping(("interrupted", gating.INTERRUPTED))
    if report.on_main_thread:
        agent.interrupted, agent.turn.refusals, agent.turn.stop_refusals = False, 0, 0
    stop = (
        gating.request_stop(hive, agent) if report.event.bridge_pid else gating.standing_stop(agent)
    )
    if stop:
        return report.stopping(stop)
    if report.on_main_thread:
        breaker.start_afresh(agent)
        agent.turn.prompted, agent.turn.id = report.now, report.event.turn_id
        report.agent.turn.over = False
        report.agent.doing = None
    return report.context(opening=True)


def _model_request(report: Report) -> Decision:
    if report.event.subagent == SIDE:
        over = report.agent.over_budget
        return Decision(deny=over[1]) if over else NO_OPINION
    report.progress(Signal.TURN_STARTED)
    if not report.foreign:
        if report.on_main_thread:
            report.agent.turn.open_calls = []
        thread, results = report.event.subagent or "", report.event.tool_results or []
        calls.sound(report, breaker.take_results(report.hive, report.agent, thread, results))
    if stop := gating.request_stop(report.hive, report.agent):
        return report.stopping(stop)
    return report.context(opening=False)


def _answered(report: Report) -> Decision:
    report.move(Signal.PROGRESSED)
    return NO_OPINION


def _notification(report: Report) -> Decision:
    kind = report.event.notification_type
    report.summary = summarise(kind) if kind else None
    if kind == "idle_prompt" and not (report.foreign or report.agent.turn.idle_noticed):
        report.agent.turn.idle_noticed = True
        report.hive.notices.append(Notice(report.agent.agent_id, "idle", "is idle at its prompt"))
    if kind == "idle_prompt" and report.agent.in_turn and not report.agent.turn.background:
        report.move(Signal.TURN_ENDED)  # its end fired no hook, so we do not know the reason
    return calls.needs_operator(report) if kind == "permission_prompt" else NO_OPINION


def _stop(report: Report) -> Decision:
    if report.event.turn_id and report.agent.turn.id not in (None, report.event.turn_id):
        return NO_OPINION  # of an earlier turn
    if report.event.stop_reason and report.agent.turn.over:
        return NO_OPINION  # it has stopped already, and its subagents have not
    if (
        stop := gating.turn_stop(report.hive, report.agent)
        if report.agent.interrupted
        else gating.standing_stop(report.agent)
    ):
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
    Kind.SESSION_END: _session_end,
}
