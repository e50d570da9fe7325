"""The dispatch table: what each event does to its agent, and what it is answered."""

from collections.abc import Callable
from dataclasses import dataclass

from hivewire.core import gating, steering
from hivewire.core.agent import Agent, Entry, StopReason
from hivewire.core.hive import Hive
from hivewire.core.states import Signal, move
from hivewire.core.summary import summarise, summarise_call
from hivewire.protocol.bridging import SIDE
from hivewire.protocol.events import NO_OPINION, Call, Decision, Event, Kind, State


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
    summary: str | None = None

    @property
    def on_main_thread(self) -> bool:
        return not (self.foreign or self.event.subagent)

    def move(self, signal: Signal, reason: StopReason | None = None) -> None:
        if not self.foreign:
            move(self.agent, signal, self.now, reason)

    def context(self, *, opening: bool) -> Decision:
        if self.carries_context and self.on_main_thread:
            return steering.context_for(self.hive, self.agent, opening=opening)
        return NO_OPINION

    def stopping(self, stop: tuple[StopReason, str]) -> Decision:
        if self.on_main_thread:
            self.move(Signal.TURN_ENDED, stop[0])  # a CLI fires no Stop for a turn that we end
        return Decision(stop=stop[1])


def decide(report: Report) -> Decision:
    agent, event = report.agent, report.event
    name = event.hook_event_name
    if report.on_main_thread and name in _HANDLERS:
        _note_facts(agent, event, report.now)
    if name in (Kind.STATUS, Kind.COST):
        report.hive.touch(agent)
        return NO_OPINION
    if not report.foreign and name in _HANDLERS:
        agent.heard = report.now
    report.summary = summarise_call(report.call, agent.cwd)
    decision = _HANDLERS.get(name, _no_effect)(report)
    report.hive.touch(agent)
    verdict = "deny" if decision.deny else "stop" if decision.stop else None
    if verdict or name not in (Kind.BATCH_DONE, Kind.MODEL_REQUEST):
        entry = Entry(report.now, agent.agent_id, name, event.tool_name, report.summary, verdict)
        report.hive.log(entry)
    return decision


def _note_facts(agent: Agent, event: Event, now: float) -> None:
    agent.session_id = event.session_id or agent.session_id
    if event.transcript_path and event.transcript_path not in agent.transcripts:
        agent.transcripts = [*agent.transcripts[-2:], event.transcript_path]
    if event.hook_event_name != Kind.COST or not agent.model:  # side requests use other models
        agent.model = event.model or agent.model
    if window := event.context_window:
        agent.move_gauge(window.total_input_tokens, window.context_window_size, now)


def _no_effect(report: Report) -> Decision:
    return NO_OPINION


def _session_start(report: Report) -> Decision:
    report.move(Signal.READY)
    if gating.standing_stop(report.hive, report.agent):
        return NO_OPINION
    return report.context(opening=True)


def _prompt(report: Report) -> Decision:
    report.move(Signal.TURN_STARTED)
    why_not = gating.request_stop if report.event.bridge_pid else gating.standing_stop
    if stop := why_not(report.hive, report.agent):
        return report.stopping(stop)
    if report.on_main_thread:
        report.agent.turn.refusals, report.agent.turn.over = 0, False
        report.agent.doing = None
    return report.context(opening=True)


def _model_request(report: Report) -> Decision:
    if report.event.subagent == SIDE:
        return NO_OPINION
    _progress(report, Signal.TURN_STARTED)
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
    decision = gating.gate_call(report.hive, report.agent, report.call, report.event.cwd)
    if stop := gating.turn_stop(report.hive, report.agent):
        report.stopping(stop)
    elif not decision.deny and report.agent.state is State.WORKING:
        _show_call(report)
    return decision


def _after_tool(report: Report) -> Decision:
    _progress(report, Signal.PROGRESSED)
    if stop := gating.turn_stop(report.hive, report.agent):
        return report.stopping(stop)
    return report.context(opening=False)


def _needs_operator(report: Report) -> Decision:
    if not report.foreign and move(report.agent, Signal.NEEDS_OPERATOR, report.now):
        report.agent.turn.waiting_subagent = report.event.subagent
        _show_call(report)
    return NO_OPINION


def _notification(report: Report) -> Decision:
    kind = report.event.notification_type
    report.summary = summarise(kind) if kind else None
    return _needs_operator(report) if kind == "permission_prompt" else NO_OPINION


def _stop(report: Report) -> Decision:
    if stop := gating.standing_stop(report.hive, report.agent):
        return report.stopping(stop)
    if not report.on_main_thread:
        return NO_OPINION
    paused = report.hive.is_paused(report.agent)
    if not paused and (decision := report.context(opening=False)).context:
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
    return NO_OPINION


def _subagent_stop(report: Report) -> Decision:
    if not report.foreign and report.event.subagent in report.agent.turn.background:
        report.agent.turn.background.remove(report.event.subagent)
    return NO_OPINION


def _session_end(report: Report) -> Decision:
    if report.agent.launch:  # its process, which is watched, may go on with another session
        if report.agent.state is not State.STARTING:
            report.move(Signal.TURN_ENDED, "interrupted")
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
    Kind.STOP: _stop,
    Kind.STOP_FAILED: _stop_failed,
    Kind.SUBAGENT_START: _no_effect,
    Kind.SUBAGENT_STOP: _subagent_stop,
    Kind.SESSION_END: _session_end,
}
