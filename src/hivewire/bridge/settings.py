"""A bridge's settings, all from its environment: none is in argv or on disk."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from yarl import URL

from hivewire.errors import HiveError
from hivewire.protocol.bridging import SDK_DEFAULTS, SETTINGS_VARIABLE, Launched, Traits
from hivewire.protocol.events import NAME_RULE, is_agent_name


@dataclass(frozen=True)
class Settings:
    upstream: URL
    api: str
    agent_id: str | None
    session_id: str | None
    socket: str | None
    home: str  # the hive of that socket
    launched: Launched | None  # None for `hivewire proxy` on its own

    @property
    def traits(self) -> Traits:
        return self.launched.traits if self.launched else Traits()

    @property
    def notes_file(self) -> Path | None:
        if not (self.launched and self.agent_id):
            return None
        return Path(self.home, "agents", self.agent_id, "notes.json")


def read_settings(env: Mapping[str, str]) -> Settings:
    try:
        upstream = URL(env.get("UPSTREAM_BASE_URL", "").strip())
    except ValueError:
        upstream = URL()
    if upstream.scheme not in ("http", "https") or not upstream.host:
        raise HiveError("set UPSTREAM_BASE_URL to the real API, like https://api.openai.com/v1")
    api = env.get("HIVE_PROXY_API", "").strip().lower() or "openai"
    if api not in SDK_DEFAULTS:
        raise HiveError(f"HIVE_PROXY_API must be one of: {', '.join(SDK_DEFAULTS)}")
    agent_id, socket = env.get("AGENT_ID") or None, env.get("HIVE_SOCK") or None
    if (agent_id or socket) and not is_agent_name(agent_id or ""):
        raise HiveError(f"set AGENT_ID to the agent's name: {NAME_RULE}.")
    launched = env.get(SETTINGS_VARIABLE)
    return Settings(
        upstream=upstream,
        api=api,
        agent_id=agent_id,
        session_id=env.get("HIVE_PROXY_SESSION") or None,
        socket=socket,
        home=os.path.expanduser(env.get("HIVE_HOME") or os.path.dirname(socket or "")),
        launched=msgspec.json.decode(launched, type=Launched) if launched else None,
    )
