"""What hivewire needs to know about a CLI. The defaults describe one that speaks flat frames."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from hivewire.protocol.bridging import Api, Traits
from hivewire.protocol.events import Decision, Event, Finding, Kind, State, flat_reply
from hivewire.protocol.frames import to_event


@dataclass(frozen=True)
class Release:
    """The version that the tests run."""

    registry: Literal["npm", "pypi"]
    package: str
    version: str


@dataclass(frozen=True)
class Site:
    """How the user asked for the CLI to be run."""

    args: list[str]
    env: Mapping[str, str]
    cwd: Path

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def options(self) -> list[str]:
        return self.args[: self.args.index("--")] if "--" in self.args else self.args

    def has_flag(self, *flags: str) -> bool:
        return any(arg.partition("=")[0] in flags for arg in self.options)

    def values(self, *flags: str) -> list[str]:
        options, found = self.options, []
        for arg, following in zip(options, [*options[1:], ""], strict=False):
            name, equals, value = arg.partition("=")
            if name in flags:
                found.append(value if equals else following)
        return found

    def value(self, *flags: str) -> str | None:
        return next(reversed(self.values(*flags)), None)


@dataclass(frozen=True)
class Wiring:
    """What the hive offers one launch."""

    folder: Path
    hook: Callable[[str], str]  # an event's name to the shell line that reports it
    telemetry_url: str
    telemetry_secret: str


@dataclass
class Attachment:
    """What a launch needs on top of the user's own command."""

    flags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    files: dict[Path, Any] = field(default_factory=dict)  # written as JSON
    uses_loopback: bool = False
    last_flags: list[str] = field(default_factory=list)  # after the user's, to win over them
    dropped_flags: tuple[str, ...] = ()  # of the user's, with their values


@dataclass(frozen=True)
class Route:
    """Where a CLI would send its requests, and how to make it use another URL."""

    api: Api
    upstream: str | None  # None if we cannot be sure
    point: Callable[[str, Wiring], Attachment]
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class Bridge:
    api: Api
    base_url_env: str
    inbox_delivery: Literal["terminal"] = "terminal"
    upstream: str | None = None  # where the CLI goes if that variable is not set
    locate: Callable[[Site], Route] | None = None  # for a CLI whose settings can beat the variable
    traits: Traits = field(default_factory=Traits)
    # The flags that give a new session this id; None if the user's own flags pick the session.
    name_session: Callable[[Site, str], list[str] | None] = lambda site, session_id: []


@dataclass(frozen=True)
class Transcripts:
    files: Callable[[Path], Iterable[Path]]  # a session's transcript, and its subagents'
    read_line: Callable[[bytes], Finding | None]


def session_id_flag(site: Site, session_id: str) -> list[str] | None:
    theirs = site.has_flag("-c", "--continue", "-r", "--resume", "--session-id", "--from-pr")
    return None if theirs else ["--session-id", session_id]


def _translate(event_name: str, payload: dict[str, Any]) -> Event:
    return to_event({**payload, "hook_event_name": event_name})


def permission_reply(decision: Decision) -> str:
    """Answers a CLI's own prompt, in the shape that Claude Code and its imitators share."""
    if not (decision.allow or decision.deny):
        return ""
    answer = (
        {"behavior": "allow"} if decision.allow else {"behavior": "deny", "message": decision.deny}
    )
    return json.dumps(
        {"hookSpecificOutput": {"hookEventName": Kind.PERMISSION, "decision": answer}}
    )


def flat_text(event_name: str, decision: Decision) -> str:
    reply = flat_reply(event_name, decision)
    return json.dumps(reply) if reply else ""


@dataclass(frozen=True, kw_only=True)
class Engine:
    name: str
    title: str
    programs: tuple[str, ...] = ()
    release: Release | None = None

    # Launching. `check` raises HiveError if the launch would be off the wire.
    check: Callable[[Site], None] = lambda site: None
    attach: Callable[[Site, Wiring], Attachment] | None = None  # hooks; without, the bridge
    bridge: Bridge | None = None
    makes_tool_calls: bool = True
    auto_flags: tuple[str, ...] = ()
    resume_flags: Callable[[str], list[str]] | None = None
    is_interactive: Callable[[Site], bool] = lambda site: False
    # Set, these mean that a launch is billed by key and not under a subscription.
    key_variables: tuple[str, ...] = ()
    state_folder: Callable[[Site], Path | None] = lambda site: None

    # Hooks.
    translate: Callable[[str, dict[str, Any]], Event] = _translate
    reply: Callable[[str, Decision], str] = flat_text
    context_events: tuple[Kind, ...] = (Kind.SESSION_START, Kind.PROMPT, Kind.POST_TOOL)
    gate_events: tuple[str, ...] = (Kind.PRE_TOOL, Kind.TOOL_USE)  # in the CLI's own spelling
    # How long the answer to an event may wait for the operator; below the CLI's own limit.
    patience: Callable[[Event], float] = lambda event: (
        50 * (event.hook_event_name != Kind.PERMISSION)
    )
    tool_name_at: tuple[str, ...] = ("tool_name",)

    # What hooks do not tell. `second_signal` gets the state folder and the CLI's pid.
    second_signal: Callable[[Path, int], State | None] | None = None
    transcripts: Transcripts | None = None
    read_log_record: Callable[[dict[str, Any]], Finding | None] | None = None
