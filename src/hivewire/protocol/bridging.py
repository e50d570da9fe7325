"""What `run` tells a bridge beyond the public variables, and the APIs that a bridge speaks."""

import re
from typing import Literal

from msgspec import Struct

Api = Literal["openai", "anthropic", "gemini"]

# main: the conversation. subagent: is stopped with it, but takes no steer and moves no gauge.
# side: a title, suggestion or commit message, which must never be given a synthetic text.
Role = Literal["main", "subagent", "side"]
SIDE: Role = "side"

# As a Host header, with any port, since an SSH tunnel may use another.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
SETTINGS_VARIABLE = "HIVE_PROXY_SETTINGS"

# For each API: the variable that its own SDK reads, and where that SDK goes without it.
SDK_DEFAULTS: dict[Api, tuple[str, str]] = {
    "openai": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
}


class Sign(Struct, frozen=True):
    """How one kind of request gives itself away. All that is set must hold."""

    role: Role
    system: str | None = None  # is in the system prompt
    last_user: str | None = None  # starts a text of the last user message
    header: str | None = None  # is present
    offers_tools: bool | None = None
    streamed: bool | None = None
    most_messages: int | None = None


class Traits(Struct, frozen=True):
    """What a bridge must know of its engine."""

    signs: tuple[Sign, ...] = ()  # the first that fits decides
    ask_for_usage: bool = False


class Launched(Struct):
    launch: str
    secret: str  # the first segment of every path
    socket_fd: int
    agent_pid: int
    agent_birth: str
    traits: Traits
