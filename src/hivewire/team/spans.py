"""Turns, tool calls and model requests as OpenTelemetry spans, by its GenAI conventions.

They are made from the journal and the ledger, after the fact, and hold no command or path.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context

from hivewire import __version__
from hivewire.config.settings import Otlp
from hivewire.core.journal import Entry
from hivewire.protocol.events import Kind
from hivewire.protocol.team import PRIVATE
from hivewire.protocol.usage import NO_USAGE, Sample
from hivewire.text import printable, shorten
from hivewire.views import journal

MAX_WAITING = 20_000  # spans, past which the SDK drops some

_OF_A_TURN: set[str] = {Kind.PROMPT, Kind.PRE_TOOL, Kind.TOOL_USE, Kind.POST_TOOL, Kind.TOOL_FAILED}
_PROVIDERS = {"claude": "anthropic", "gpt": "openai", "codex": "openai", "gemini": "gcp.gemini"}
_PROVIDERS |= {"grok": "x_ai", "deepseek": "deepseek", "mistral": "mistral_ai"}


class Facts(NamedTuple):
    """Of an agent, as of the last entry that is given."""

    engine: str | None = None
    project: str | None = None
    model: str | None = None
    running_turn: int | None = None


@dataclass
class _Turn:
    number: int
    span: Span
    start: float
    end: float
    agent: dict[str, Any]  # its attributes
    outcome: str | None = None
    calls: list[journal.Begun] = field(default_factory=list)  # that have no span yet
    unfinished: list[journal.Begun] = field(default_factory=list)


class _Exporter(OTLPSpanExporter):
    failure: str | None = None

    def export(self, spans: Any) -> Any:
        """The SDK tells the cause only to its log, with a line for each try."""
        log, heard = logging.getLogger("opentelemetry"), BufferingHandler(1000)
        log.propagate, log.handlers = False, [heard]
        result = super().export(spans)
        said = heard.buffer[0].getMessage() if heard.buffer else "The collector has refused them."
        self.failure = None if result.name == "SUCCESS" else shorten(printable(said), 300)
        return result


class Spans:
    def __init__(self, settings: Otlp) -> None:
        url = urlsplit(settings.endpoint or "")
        if not url.path.endswith("/traces"):
            url = url._replace(path=f"{url.path.rstrip('/')}/v1/traces")
        self._exporter = _Exporter(url.geturl(), headers=settings.headers)
        about = Resource.create({"service.name": "hivewire", "service.version": __version__})
        self._provider = TracerProvider(resource=about, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(self._exporter, MAX_WAITING, 1000))
        self._tracer = self._provider.get_tracer("hivewire", __version__)
        self._turns: dict[str, list[_Turn]] = {}  # each agent's last two, since usage comes late

    @property
    def failure(self) -> str | None:
        return self._exporter.failure

    def take_entries(self, entries: Mapping[int, Entry], agents: Mapping[str, Facts]) -> None:
        for seq, entry in entries.items():
            if entry.agent_id and entry.turn and (turn := self._turn_of(entry, agents)):
                step = journal.fold(seq, entry, turn.unfinished)
                if step and step["kind"] == "call":
                    turn.calls.append(journal.Begun(step, entry))
                if outcome := journal.outcome_of(entry):
                    is_told = turn.outcome and entry.event in ("idle", "exited")
                    turn.outcome, turn.end = (
                        (turn.outcome, turn.end) if is_told else (outcome, entry.time)
                    )
                elif entry.event in _OF_A_TURN:
                    turn.outcome, turn.end = None, entry.time

    def _turn_of(self, entry: Entry, agents: Mapping[str, Facts]) -> _Turn | None:
        name = entry.agent_id or ""
        turns = self._turns.setdefault(name, [])
        if turns and turns[-1].number == entry.turn and turns[-1].span.is_recording():
            return turns[-1]
        if entry.event not in _OF_A_TURN:
            return None
        for turn in turns:
            self._end(turn)
        facts = agents.get(name, Facts(project=PRIVATE))  # it is gone, and may have been private
        agent = _of_agent(name, entry.session_id, facts.engine, facts.project)
        attributes = agent | {
            "gen_ai.provider.name": _provider(facts.model, facts.engine),
            "gen_ai.request.model": facts.model,
            "hivewire.turn": entry.turn,
        }
        span = self._start("invoke_agent", agent["gen_ai.agent.name"], None, entry.time, attributes)
        turns[:] = [*turns[-1:], _Turn(entry.turn or 0, span, entry.time, entry.time, agent)]
        return turns[-1]

    def settle(self, agents: Mapping[str, Facts]) -> None:
        """Once all entries are taken: end the spans of calls and turns that are over."""
        for name, turns in list(self._turns.items()):
            for turn in turns:
                is_on = name in agents and agents[name].running_turn == turn.number
                self._end_calls(turn, all_of_them=False) if is_on else self._end(turn)
            if name not in agents:
                del self._turns[name]

    def _end(self, turn: _Turn) -> None:
        if turn.span.is_recording():
            self._end_calls(turn, all_of_them=True)
            turn.span.set_attribute("hivewire.outcome", turn.outcome or "unknown")
            _finish(
                turn.span, turn.end, turn.outcome if turn.outcome in ("error", "lost") else None
            )

    def _end_calls(self, turn: _Turn, all_of_them: bool) -> None:
        calls, turn.calls = turn.calls, []
        for call in calls:
            step, entry = call
            if step["outcome"] in journal.OPEN and not all_of_them:
                turn.calls.append(call)
                continue
            attributes = turn.agent | {
                "gen_ai.tool.name": step["title"],
                "gen_ai.tool.call.id": entry.call_id,
                "gen_ai.tool.type": "function",
            }
            span = self._start("execute_tool", step["title"], turn, step["time"], attributes)
            error = step["outcome"] if step["outcome"] in ("denied", "failed") else None
            _finish(span, step["time"] + (step["seconds"] or 0), error)

    def take_request(
        self, name: str, engine: str | None, project: str | None, sample: Sample
    ) -> None:
        """The ledger knows when it was made, and not how long it took."""
        if sample.model == NO_USAGE:
            return
        begun = [turn for turn in self._turns.get(name, ()) if turn.start <= sample.time]
        attributes = _of_agent(name, sample.session_id, engine, project) | {
            "gen_ai.provider.name": _provider(sample.model, sample.provider or engine),
            "gen_ai.request.model": sample.model,
            "gen_ai.usage.input_tokens": sample.context_used,  # which includes the cached ones
            "gen_ai.usage.output_tokens": sample.output,
            "gen_ai.usage.cache_read.input_tokens": sample.cache_read,
            "gen_ai.usage.cache_write.input_tokens": sample.cache_creation,
            "hivewire.cost.usd": sample.usd,
        }
        parent = begun[-1] if begun else None
        _finish(self._start("chat", sample.model, parent, sample.time, attributes), sample.time)

    def _start(
        self, operation: str, what: str | None, turn: _Turn | None, at: float, facts: dict[str, Any]
    ) -> Span:
        known = {key: value for key, value in facts.items() if value is not None}
        return self._tracer.start_span(
            f"{operation} {what or ''}".strip(),
            set_span_in_context(turn.span) if turn else Context(),
            SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            {"gen_ai.operation.name": operation, **known},
            start_time=int(at * 1e9),
        )

    def close(self) -> None:
        """It waits for the collector."""
        self.settle({})
        self._provider.shutdown()


def _finish(span: Span, at: float, error: str | None = None) -> None:
    if error:
        span.set_attribute("error.type", error)
        span.set_status(StatusCode.ERROR)
    span.end(int(at * 1e9))


def _of_agent(
    name: str | None, session: str | None, engine: str | None, project: str | None
) -> dict[str, Any]:
    return {
        "gen_ai.agent.name": PRIVATE if project == PRIVATE else name,
        "gen_ai.conversation.id": session,
        "hivewire.engine": engine,
        "hivewire.project": project,
    }


def _provider(model: str | None, otherwise: str | None) -> str:
    known = (name for word, name in _PROVIDERS.items() if word in (model or "").lower())
    return next(known, otherwise or "unknown")
