"""The files from which a shim denies gated calls while the daemon is away."""

import json
from pathlib import Path

from hivewire import engines
from hivewire.core import gating
from hivewire.core.agent import Agent
from hivewire.core.hive import EVERYONE, Hive
from hivewire.engines.tools import tools_covered_by
from hivewire.protocol import offline
from hivewire.protocol.events import Decision
from hivewire.protocol.paths import HivePaths, write_private


class StandingGates:
    def __init__(self, paths: HivePaths) -> None:
        self._home = str(paths.home)
        self._written: dict[str, bytes | None] = {}

    def write(self, hive: Hive) -> None:
        for name in hive.changes.removed:
            self._put(name, None)
            del self._written[name]
        scopes = hive.changed_scopes()
        if EVERYONE in scopes:
            self._put(offline.NEWCOMERS, _gate(hive, Agent(offline.NEWCOMERS, since=0)))
            scopes += hive.agents
        for name in set(scopes) - {EVERYONE}:
            agent = hive.agents[name]  # should one of the many exited return, it is as a newcomer
            needs_one = agent.present or agent.has_gates or agent.over_budget
            self._put(name, _gate(hive, agent) if needs_one else None)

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

    def _path(self, name: str) -> Path:
        return Path(offline.gate_path(self._home, name))


def _gate(hive: Hive, agent: Agent) -> bytes:
    engine, refusal = engines.of(agent.engine), Decision(deny=gating.UNREACHABLE)
    gate = {
        "tools": sorted(tools_covered_by(gating.gated_tools(hive, agent))),
        "tool_at": engine.tool_name_at,
        "blocked": gating.is_blocked(hive, agent),
        "reason": gating.UNREACHABLE,
        "replies": {event: engine.reply(event, refusal) for event in engine.gate_events},
    }
    return json.dumps(gate).encode()
