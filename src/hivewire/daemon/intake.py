"""A frame's way through the daemon: translate, decide, store, answer."""

import asyncio
import time
from dataclasses import replace
from pathlib import Path

import msgspec

from hivewire import engines
from hivewire.core import budgets, gating, limits, links, steering, view
from hivewire.core.agent import Agent
from hivewire.core.dispatch import decide, decide_beside_bridge
from hivewire.core.news import Entry
from hivewire.core.report import Report
from hivewire.daemon import attribution, checking, holding, interrupting, ops
from hivewire.daemon.hub import Hub
from hivewire.daemon.listener import Connection
from hivewire.daemon.watcher import Watcher
from hivewire.engines.descriptor import Engine
from hivewire.engines.tools import describe_call
from hivewire.protocol import frames, processes, text, wording
from hivewire.protocol.errors import HiveError
from hivewire.protocol.events import Decision, Event, Kind, flat_reply
from hivewire.protocol.findings import QuotaReading
from hivewire.protocol.frames import Envelope, FrameError, Request
from hivewire.protocol.project import project_name

_BEFORE_A_REQUEST = (Kind.PROMPT, Kind.POST_TOOL, Kind.BATCH_DONE)


async def answer(hub: Hub, watcher: Watcher, connection: Connection) -> None:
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
                await connection.send(_line(await ops.perform(hub, watcher, parsed)))
            case _:
                await _answer_event(hub, watcher, connection, parsed)
    except (FrameError, HiveError) as error:
        why = text.shorten(text.printable(str(error)), 160)
        hub.hive.log(Entry(time.time(), None, "hook-frame-rejected", summary=why))
        hub.commit()
        # To a bridge, `{}` would let a call through unchecked.
        await connection.send(b'{"rejected":true}\n' if b'"bridge_pid"' in frame else b"{}\n")


async def _answer_event(
    hub: Hub, watcher: Watcher, connection: Connection, frame: Event | Envelope
) -> None:
    envelope = frame if isinstance(frame, Envelope) else None
    engine = engines.get(envelope.engine if envelope else engines.GENERIC)
    event = frame if isinstance(frame, Event) else engine.translate(frame.event, frame.payload)
    now, name = time.time(), event.hook_event_name
    newcomer, is_call = (
        frame.agent_id not in hub.hive.agents,
        name in (Kind.PRE_TOOL, Kind.TOOL_USE),
    )
    if newcomer and is_call and hub.hive.is_full and links.is_gated(hub.hive, Agent("", now), now):
        await connection.send(_reply(engine, envelope, name, Decision(deny=gating.HIVE_FULL)))
        return
    agent = hub.hive.join(frame.agent_id, now)
    if arrives := newcomer or not agent.present:
        budgets.review(hub.hive, agent, now)
    if envelope and not (agent.engine and agent.present):
        agent.engine = agent.engine or engine.name
        hub.hive.edit_gates(agent.agent_id)  # its standing reply depends on the engine
    if event.cwd and not agent.cwd:
        agent.cwd, agent.project = event.cwd, project_name(Path(event.cwd))

    call = describe_call(event.tool_name, event.tool_input, event.mcp_server)
    if engine.hides_typing:
        call = replace(call, unseen_input=True)
    if is_call:
        watcher.links.note_call(agent, event.tool_use_id, call, now)
    foreign = attribution.is_foreign(agent, event, envelope)
    if not foreign:
        attribution.complete(agent, event, engine)
        if event.bridge_pid:
            await _note_bridge(hub, agent, event, event.bridge_pid)
    if engine.transcripts and name in _BEFORE_A_REQUEST and limits.limits_on(hub.hive, agent, now):
        await watcher.usage.await_usage(agent)  # or the cap would be overshot by their lag
    report = Report(
        hub.hive,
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
        await checking.check_ahead(hub.hive, agent, report.target())
    beside_bridge = envelope and agent.launch and agent.link == "bridge" and not foreign
    decision = decide_beside_bridge(report) if beside_bridge else decide(report)
    if name == Kind.COST and not await watcher.usage.record_frame(
        agent, event, report.on_main_thread
    ):
        await connection.send(b'{"stored":false}\n')
        return
    if event.rate_limits and not foreign:
        await watcher.usage.record(agent, [QuotaReading(now, event.rate_limits)])
    await asyncio.sleep(0)  # frames that came together are decided first, and share one commit
    hub.commit()
    if arrives:
        await hub.open_mailbox(agent.agent_id)
    if decision.hold:
        ours = bool(envelope or event.bridge_pid)
        if not (
            answered := await holding.await_answer(hub, connection, report, decision.hold, ours)
        ):
            return
        decision = answered
        hub.commit()

    if is_call and decision.stop and not report.ends_turn:
        await interrupting.after_refusal(hub, agent)
    if envelope and envelope.event == "--status":
        reply = f"={_status_line(hub, agent)}\n".encode()
    else:
        reply = _reply(engine, envelope, name, decision)
    sent = await connection.send(reply)
    if decision.steer_ids:
        steering.settle_steers(hub.hive, agent, decision.steer_ids, sent, now)
        hub.commit()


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


async def _note_bridge(hub: Hub, agent: Agent, event: Event, pid: int) -> None:
    agent.link = "bridge"
    if not (agent.bridge and agent.bridge[0] == pid) and (birth := processes.birth(pid)):
        agent.bridge = (pid, birth)
        hub.price_list.warm_up()  # while the first reply is still being written
    if event.upstream and not agent.launch:
        agent.upstream = event.upstream.partition("://")[2]
    if event.context_window and event.model:  # a bridge knows no window sizes
        agent.context_size = await hub.price_list.window_of(hub.prices, event.model, event.upstream)


def _status_line(hub: Hub, agent: Agent) -> str:
    parts = [agent.agent_id]
    if agent.context_used is not None and agent.context_size:
        cells = min(round(10 * agent.context_used / agent.context_size), 10)
        gauge = text.gauge(agent.context_used, agent.context_size)
        parts.append(f"{'█' * cells}{'░' * (10 - cells)} {gauge}")
    if agent.spend.usd is not None:
        parts.append(text.dollars(agent.spend.usd, agent.spend.unpriced))
    parts += wording.agent_marks(view.describe(hub.hive, agent))
    return " · ".join(parts)


def _line(reply: object) -> bytes:
    return msgspec.json.encode(reply) + b"\n"
