"""Whom a gate covers, and the gates that one scope holds.

An agent comes under several scopes at once. `Hive.scopes_of` lists them, and all code that reads a
switch, a rule or a cap walks that list, so a new kind of scope is added there alone.
"""

import shlex
from typing import Literal, NamedTuple, get_args

from msgspec import Struct, field

from hivewire.config.settings import Rules
from hivewire.core.spending.spend import Caps
from hivewire.protocol.rule import Action

Switch = Literal["paused", "halted"]
SWITCHES: tuple[Switch, ...] = get_args(Switch)


class Scope(NamedTuple):
    kind: Literal["agent", "project", "hive", "member", "team"]
    name: str = ""  # an agent's or a member's name, or a project's root folder

    @property
    def agent_id(self) -> str | None:
        return self.name if self.kind == "agent" else None

    @property
    def project_root(self) -> str | None:
        return self.name if self.kind == "project" else None

    @property
    def is_the_teams(self) -> bool:
        """Only its admin sets its gates, and no narrower scope is exempt from them."""
        return self.kind in ("member", "team")

    @property
    def as_arguments(self) -> str:
        """As a command names it."""
        if self.is_the_teams:
            return f"--team --member {self.name}" if self.name else "--team"
        return f"--project {shlex.quote(self.name)}" if self.project_root else self.name or "--all"


HIVE, TEAM = Scope("hive"), Scope("team")


class Gates(Struct, omit_defaults=True):
    """What the operator has set for one scope. This record is stored."""

    switches: set[Switch] = set()
    exempt: bool = False  # from the switches of wider scopes
    deny: list[str] = []
    ask: list[str] = []
    caps: Caps = Caps()
    from_file: Rules = field(default_factory=Rules)  # a project's, from its .hivewire.toml

    def rules(self, action: Action) -> list[str]:
        return self.deny if action == "deny" else self.ask

    @property
    def any_set(self) -> bool:
        return self != Gates(exempt=self.exempt)
