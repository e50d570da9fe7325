"""The files from which a shim denies gated calls while the daemon is away."""

import json
import shutil
import time
from pathlib import Path

from hivewire import engines
from hivewire.core.agents import links
from hivewire.core.agents.agent import Agent
from hivewire.core.gates import decisions
from hivewire.core.gates.scopes import HIVE
from hivewire.core.hive import Hive
from hivewire.engines.descriptor import Engine
from hivewire.platform.paths import HivePaths, write_private
from hivewire.protocol import offline
from hivewire.protocol.events import Decision


class StandingGates:
    def __init__(self, paths: HivePaths) -> None:
        self._home = str(paths.home)
        self._written: dict[str, bytes | None] = {}
        self._denying: dict[str, str | None] = {}  # by agent, the engine that its denials are for

    def write(self, hive: Hive) -> None:
        for name in hive.changes.removed:
            self._put(name, None)
            self._put_denials(name, None)
            del self._written[name], self._denying[name]
        scopes = hive.changed_scopes()
        if HIVE in scopes:
            self._put(offline.NEWCOMERS, _gate(hive, Agent(offline.NEWCOMERS, since=0)))
        shared = any(not scope.agent_id for scope in scopes)
        for name in hive.agents if shared else (scope.name for scope in scopes):
            agent = hive.agents[name]
            # Should one of the many that have exited return, it is as a newcomer.
            needs_one = agent.present or agent.has_gates or agent.spending.over_budget
            self._put(name, _gate(hive, agent) if needs_one else None)
            is_gated = agent.process and links.is_gated(hive, agent, time.time())
            self._put_denials(name, engines.of(agent.engine) if is_gated else None)

    def any_shut(self) -> bool:
        """By what an earlier daemon left."""
        names = (path.stem for path in self._path("any").parent.glob("*.json"))
        return any((offline.read_gate(self._home, name) or {}).get("tools") for name in names)

    def forget_agents(self) -> None:
        for path in self._path("any").parent.glob("[!.]*.json"):
            path.unlink()

    def _put(self, name: str, content: bytes | None) -> None:
        if self._written.get(name, b"") != content:
            if content:
                write_private(self._path(name), content)
            else:
                self._path(name).unlink(missing_ok=True)
            self._written[name] = content

    def _put_denials(self, name: str, engine: Engine | None) -> None:
        if self._denying.get(name, "") == (label := engine.name if engine else None):
            return
        shutil.rmtree(offline.denial_path(self._home, name, ""), ignore_errors=True)
        if engine:
            for event in engine.gate_events:
                reply = engine.reply(event, Decision(deny=decisions.HOOKS_BROKEN))
                write_private(Path(offline.denial_path(self._home, name, event)), reply.encode())
        self._denying[name] = label

    def _path(self, name: str) -> Path:
        return Path(offline.gate_path(self._home, name))


def _gate(hive: Hive, agent: Agent) -> bytes:
    engine, refusal = engines.of(agent.engine), Decision(deny=decisions.UNREACHABLE)
    spared = decisions.spared_tools(hive, agent)
    gate = {
        "tools": [] if spared is None else ["*"],
        "spared": sorted(spared or ()),
        "tool_at": engine.tool_name_at,
        "blocked": decisions.is_blocked(hive, agent),
        "reason": decisions.UNREACHABLE,
        "replies": {event: engine.reply(event, refusal) for event in engine.gate_events},
    }
    return json.dumps(gate).encode()
