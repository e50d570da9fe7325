"""What `run` and `spawn` were asked for."""

import re
from dataclasses import dataclass, field
from typing import Any

from hivewire.protocol.bridging import Api

_PLAIN_URL = re.compile(r"https?://[\w.:\[\]-]+(/(api|openai|anthropic|beta|v\d\w{0,6}))*/?")


@dataclass(frozen=True, kw_only=True)
class Options:
    command: list[str]
    name: str | None = None
    engine: str | None = None
    resume: bool = False
    goal: str | None = None
    god: bool = False
    task: tuple[int, int] | None = None  # its id, and the number of the claim
    reviews: bool = False  # that task, and does not work on it
    auto: bool = False
    deny: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    prompt: str | None = None
    worktree: bool = False
    start: str | None = None  # what the worktree is made from
    workspace: dict[str, Any] | None = None  # that worktree, once it is made
    usd: float | None = None
    tokens: int | None = None
    bridge: Api | None = None
    base_url_env: str | None = None
    upstream: str | None = None
    in_background: bool = False
    tmux_session: str | None = None

    def lasting(self) -> dict[str, Any]:
        """What may be stored for `restore`. An upstream with room for a key is left empty."""
        kept = {key: getattr(self, key) for key in ("auto", "bridge", "base_url_env", "upstream")}
        if self.upstream and not _PLAIN_URL.fullmatch(self.upstream):
            kept["upstream"] = ""
        return kept
