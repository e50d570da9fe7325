"""A frame's way through the daemon: translate, decide, store, answer."""

import asyncio
import time
from dataclasses import replace

import msgspec

from hivewire import engines, text
from hivewire.core.agents import colleagues, links, steering
from hivewire.core.agents.agent import Agent
from hivewire.core.events.context import EventContext
from hivewire.core.events.dispatch import decide, decide_beside_bridge
from hivewire.core.gates import decisions
from hivewire.core.journal import Entry, EntryKind
from hivewire.core.spending import budgets, limits, metering
from hivewire.daemon import operations
from hivewire.daemon.agents import attribution, interrupting, telling
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.gates import checking, holding
from hivewire.daemon.listener import Connection
from hivewire.daemon.mail import mailboxes
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.usage import nested
from hivewire.daemon.usage.reading import SURE_USAGE_SECONDS
from hivewire.engines.descriptor import Engine
from hivewire.engines.tools import describe_call
from hivewire.errors import HiveError
from hivewire.git.projects import project_root
from hivewire.platform import processes
from hivewire.protocol import frames, offline
from hivewire.protocol.events import Decision, Event, Kind, flat_reply
from hivewire.protocol.frames import Envelope, FrameError, Request
from hivewire.protocol.usage import QuotaReading
from hivewire.views import agents

NEWS_SECONDS = 2  # for which a god waits for the details of a worker's turn
_BEFORE_A_REQUEST = (Kind.PROMPT, Kind.POST_TOOL, Kind.BATCH_DONE)


async def answer(runtime: Runtime, watcher: Watcher, connection: Connection) -> None:
    frame = b""
    try:
        if not (frame := await connection.read_frame()):
            return
        match parsed := frames.parse(frame):
            case None:
                await connection.send(b"{}\n")
            case Envelope(event="--ping"):
                await connection.send(b'="pong"\n')
            case Request():
                await connection.send(
                    _line(await operations.answer(runtime, watcher, parsed, connection.peer_pid))
                )
            case _:
                await _answer_event(runtime, watcher, connection, parsed)
    except (FrameError, HiveError) as error:
        why = text.shorten(text.printable(str(error)), 160)
        runtime.hive.log(Entry(time.time(), None, EntryKind.FRAME_REJECTED, summary=why))
        runtime.commit()
        # To a bridge, `{}` would let a call through unchecked.
        await connection.send(b'{"rejected":true}\n' if b'"bridge_pid"' in frame else b"{}\n")


async def _answer_event(
    runtime: Runtime, watcher: Watcher, connection: Connection, frame: Event | Envelope
) -> None:
    envelope = frame if isinstance(frame, Envelope) else None
    engine = engines.get(envelope.engine if envelope else engines.GENERIC)
    event = frame if isinstance(frame, Event) else engine.event_from(frame.event, frame.payload)
    now, name = time.time(), event.hook_event_name
    newcomer, is_call = (
        frame.agent_id not in runtime.hive.agents,
        name in (Kind.PRE_TOOL, Kind.TOOL_USE),
    )
    if (
        newcomer
        and is_call
        and runtime.hive.is_full
        and links.is_gated(runtime.hive, Agent("", now), now)
    ):
        await connection.send(_reply(engine, envelope, name, Decision(deny=decisions.HIVE_FULL)))
        return
    agent = runtime.hive.join(frame.agent_id, now)
    arrives = newcomer or not agent.present
    if event.cwd and not agent.cwd:
        agent.cwd, agent.project = event.cwd, runtime.add_project(project_root(event.cwd))
        runtime.hive.edit_gates(agent.scope)  # its project's gates cover it from now on
        await watcher.repository_rules.review([agent.project])
        arrives = True
    if arrives:
        budgets.review(runtime.hive, agent, now)
    if envelope and not (agent.engine and agent.present):
        agent.engine = agent.engine or engine.name
        runtime.hive.edit_gates(agent.scope)  # its standing reply depends on the engine

    call = describe_call(event.tool_name, event.tool_input, event.mcp_server)
    if engine.hides_typing:
        call = replace(call, unseen_input=True)
    if is_call:
        watcher.links.note_call(agent, event.tool_use_id, call, now)
    foreign = attribution.is_foreign(agent, event, envelope)
    if not foreign:
        attribution.complete(agent, event, engine)
        if event.bridge_pid:
            await _note_bridge(runtime, agent, event, event.bridge_pid)
    if is_call:
        watcher.logs.nested.note_call(agent, call, event.cwd, now)
        if not foreign:
            metering.note_call(agent, engine.usage_comes, now)
    elif name == Kind.POST_TOOL and agent.launch.meter.is_expected and nested.keeps_no_log(call):
        await watcher.usage.record_unknown(agent, f"unknown {now}")
    await _await_logs(runtime, watcher, agent, engine, name)
    if engine.announces_requests and name in (Kind.PROMPT, Kind.BATCH_DONE) and not foreign:
        if envelope and name == Kind.BATCH_DONE and limits.limits_on(runtime.hive, agent, now):
            await connection.send(offline.HELD + b"%d\n" % (SURE_USAGE_SECONDS + holding.MARGIN))
            await watcher.logs.await_last_request(agent)
        agent.launch.meter.last_go_ahead = time.time()
    is_main = not (foreign or event.subagent)
    if engine.paces_its_log and name in (Kind.PROMPT, Kind.BATCH_DONE) and is_main:
        metering.note_go_ahead(agent, time.time(), opens_turn=name == Kind.PROMPT)
    context = EventContext(
        runtime.hive,
        agent,
        event,
        now,
        call,
        carries_context=name in engine.context_events
        if event.takes_context is None
        else event.takes_context,
        foreign=foreign,
        ends_turn=name in engine.stop_events,
        patience=_patience(engine, event),
    )
    if is_call:
        await checking.check_ahead(runtime.hive, agent, context.target())
    beside_bridge = envelope and agent.process and agent.launch.link == "bridge" and not foreign
    decision = decide_beside_bridge(context) if beside_bridge else decide(context)
    if not foreign:
        _tell_of(agent, decision, name)
    if is_call or name == Kind.POST_TOOL:
        watcher.surveys.note_activity(
            agent, context.target() if is_call and not decision.deny else None
        )
    if name == Kind.COST:
        sample = frames.to_sample(event, now)
        sample.moves_gauge &= context.on_main_thread
        if not await watcher.usage.record_or_keep(agent, sample, is_shared=True):
            await connection.send(b'{"stored":false}\n')
            return
    if event.rate_limits and not foreign:
        await watcher.usage.record(agent, [QuotaReading(now, event.rate_limits)])
    if name != Kind.COST:
        await runtime.shared_commits.join()
    if arrives:
        await mailboxes.make(runtime.paths, agent.agent_id)
    if decision.hold:
        ours = bool(envelope or event.bridge_pid)
        if not (
            answered := await holding.await_answer(
                runtime, connection, context, decision.hold, ours
            )
        ):
            return
        decision = answered
        runtime.commit()

    if is_call and decision.stop and not context.ends_turn:
        await interrupting.after_refusal(runtime, agent)
    if envelope and envelope.event == "--status":
        reply = f"={_status_line(runtime, agent)}\n".encode()
    else:
        reply = _reply(engine, envelope, name, decision)
    sent = await connection.send(reply)
    if decision.steer_ids:
        steering.settle_steers(runtime.hive, agent, decision.steer_ids, sent, now)
        runtime.commit()


async def _await_logs(
    runtime: Runtime, watcher: Watcher, agent: Agent, engine: Engine, name: str
) -> None:
    """Where the answer to an event depends on what the CLI has just written."""
    is_owed = agent.launch.meter.owed_since and name in (Kind.PROMPT, Kind.PRE_TOOL)
    has_logs = engine.transcripts or agent.agent_id in watcher.logs.nested.runs
    if agent.god and name in engine.context_events:
        workers = filter(None, (colleagues.subject_of(runtime.hive, each) for each in agent.steers))
        await asyncio.gather(*(watcher.outcome_known(each, NEWS_SECONDS) for each in workers))
    if name == Kind.PERMISSION and engine.transcripts and engine.transcripts.names_reviewer:
        await watcher.logs.read(agent)
    elif (is_owed or (has_logs and name in _BEFORE_A_REQUEST)) and limits.limits_on(
        runtime.hive, agent, time.time()
    ):  # or the cap would be overshot by their lag
        await (watcher.logs.await_what_is_owed if is_owed else watcher.logs.await_usage)(agent)


def _tell_of(agent: Agent, decision: Decision, name: str) -> None:
    if decision.stop and decision.stop != decisions.INTERRUPTED:
        telling.tell(agent, decision.stop)
    elif decision.hold and name != Kind.PERMISSION:
        ways = f"hivewire approvals, and then: hivewire approve {decision.hold}"
        telling.tell(agent, f"A rule holds a call of {agent.agent_id} for you. See: {ways}")


def _reply(engine: Engine, envelope: Envelope | None, name: str, decision: Decision) -> bytes:
    if envelope is None:
        return _line(flat_reply(name, decision))
    return f"={engine.reply(envelope.event, decision)}\n".encode()


def _patience(engine: Engine, event: Event) -> float:
    if event.patience is not None:
        return event.patience
    is_prompt = event.hook_event_name in (Kind.PERMISSION, Kind.NOTIFICATION)
    answerable = event.hook_event_name == Kind.PERMISSION and engine.answers_prompt(event)
    return engine.hold_seconds if answerable or not is_prompt else 0


async def _note_bridge(runtime: Runtime, agent: Agent, event: Event, pid: int) -> None:
    agent.launch.link = "bridge"
    if not (agent.launch.bridge and agent.launch.bridge[0] == pid) and (
        birth := processes.birth(pid)
    ):
        agent.launch.bridge = (pid, birth)
        runtime.prices.warm_up()  # while the first reply is still being written
    if event.upstream and not agent.process:
        agent.launch.upstream = event.upstream.partition("://")[2]
    if event.context_window and event.model:  # a bridge knows no window sizes
        agent.session.context_size = await runtime.prices.window_of(event.model, event.upstream)


def _status_line(runtime: Runtime, agent: Agent) -> str:
    parts = [agent.agent_id]
    if agent.session.context_used is not None and agent.session.context_size:
        cells = min(round(10 * agent.session.context_used / agent.session.context_size), 10)
        gauge = text.gauge(agent.session.context_used, agent.session.context_size)
        parts.append(f"{'█' * cells}{'░' * (10 - cells)} {gauge}")
    if agent.spending.total.usd is not None:
        parts.append(text.dollars(agent.spending.total.usd, agent.spending.total.unpriced))
    parts += agents.describe(runtime.hive, agent)["marks"]
    held = [hold.id for hold in agent.launch.holds if hold.status == "held"]
    parts += [f"held by a rule: hivewire approve {each}" for each in held[:1]]
    return " · ".join(parts)


def _line(reply: object) -> bytes:
    return msgspec.json.encode(reply) + b"\n"
