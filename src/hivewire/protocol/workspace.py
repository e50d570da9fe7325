"""Where an agent works, and how much it has changed there. These records are stored."""

from msgspec import Struct

PORTS = 10  # of each worktree, from its HIVE_PORT on


class Workspace(Struct, omit_defaults=True, kw_only=True):
    folder: str  # the top of its checkout
    is_own: bool = False  # a worktree that hivewire has made for it
    is_anothers: bool = False  # another agent's worktree
    target: str | None = None  # the branch that its worktree came from
    base: str | None = None  # the commit that it began at
    since: float = 0
    port: int | None = None


class Change(Struct, frozen=True, omit_defaults=True):
    files: int = 0
    added: int = 0  # lines
    removed: int = 0
    merged: bool = False
