"""What hivewire needs to know about a CLI. The defaults describe one that speaks flat frames."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from hivewire.engines.invocation import Invocation
from hivewire.engines.last_words import ReadBackwards
from hivewire.engines.payloads import flat_text
from hivewire.engines.records import Asked, Ran, Records
from hivewire.engines.screens import PLAIN_PROMPT, Prompt
from hivewire.errors import HiveError
from hivewire.protocol.bridging import Api, Traits
from hivewire.protocol.events import Abilities, Decision, Event, Kind, State
from hivewire.protocol.frames import FrameError, to_event
from hivewire.protocol.usage import Finding, LogFacts

SERVER = "hivewire"  # our MCP server's name
TOKEN_VARIABLE, URL_VARIABLE = "HIVE_TOOLS_TOKEN", "HIVE_TOOLS_URL"


def server_entry(**fields: Any) -> dict[str, Any]:
    """Our MCP server, as most CLIs spell it. The token stays in the environment."""
    headers = {"Authorization": f"Bearer ${{{TOKEN_VARIABLE}}}"}
    return {SERVER: {"headers": headers, **fields}}


class Release(Struct, frozen=True):
    """The version that the tests run."""

    registry: Literal["npm", "pypi"]
    package: str
    version: str


class Wiring(Struct, frozen=True):
    """What the hive offers one launch."""

    folder: Path
    hook: Callable[[str], str]  # an event's name to the shell line that reports it
    telemetry_url: str = ""
    telemetry_secret: str = ""
    plugins: Path = Path()  # where our JavaScript is
    program: str = "/"
    goal: str | None = None
    bridged: bool = False
    spawned: bool = False
    outbox: Path = Path()
    identity: dict[str, str] = field(default_factory=dict)  # the variables that hooks need
    waiter: str | None = None  # a shell line that succeeds once the agent should be woken
    resident: Callable[[], tuple[str, str] | None] = lambda: None  # starts it: its URL and secret
    tools_url: str | None = None  # of our MCP server, if this launch is to have it
    is_for_a_task: bool = False

    @property
    def telemetry_header(self) -> dict[str, str]:
        return {"OTEL_EXPORTER_OTLP_LOGS_HEADERS": f"X-Hivewire-Secret={self.telemetry_secret}"}

    def for_plugin(self, events: Iterable[str]) -> dict[str, str]:
        return {
            "HIVE_RESIDENT": json.dumps(self.resident()),
            "HIVE_HOOKS": json.dumps({event: self.hook(event) for event in events}),
            "HIVE_INTERRUPT": str(self.folder / INTERRUPT_FILE),
        }


class Attachment(Struct):
    """What a launch needs on top of the user's own command."""

    flags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    files: dict[Path, Any] = field(default_factory=dict)  # written as JSON
    uses_loopback: bool = False
    last_flags: list[str] = field(default_factory=list)  # after the user's, to win over them
    dropped_flags: tuple[str, ...] = ()  # of the user's, with their values

    def add(self, other: "Attachment") -> None:
        self.flags += other.flags
        self.last_flags += other.last_flags
        self.env |= other.env
        self.files |= other.files
        self.uses_loopback |= other.uses_loopback


class Route(Struct, frozen=True):
    """Where a CLI would send its requests, and how to make it use another URL."""

    api: Api
    upstream: str | None  # None if we cannot be sure
    point: Callable[[str, Wiring], Attachment]
    model: str | None = None


class Bridge(Struct, frozen=True, kw_only=True):
    api: Api
    base_url_env: str
    inbox_delivery: Literal["terminal"] = "terminal"
    upstream: str | None = None  # where the CLI goes if that variable is not set
    locate: Callable[[Invocation], Route] | None = (
        None  # for a CLI whose settings can beat the variable
    )
    beside_hooks: bool = False  # it is the usual link, with the hooks as second signal and fallback
    traits: Traits = field(default_factory=Traits)
    # The flags that give a new session this id; None if the user's own flags pick the session.
    name_session: Callable[[Invocation, str], list[str] | None] = lambda invocation, session_id: []


class GlobalHook(Struct, frozen=True):
    """Ours in the user's own configuration: a whole file, or one key of a JSON file."""

    path: Path
    content: Any
    key: str | None = None


ReadLine = Callable[[bytes, LogFacts], list[Finding]]


class History(Struct, frozen=True):
    """The logs that a CLI keeps of all its sessions. Each request has the same id in every copy."""

    patterns: Callable[[Invocation], list[str]]  # absolute globs
    read_line: ReadLine | None = None  # for JSON lines
    read_whole: Callable[[Path, LogFacts], Iterable[Finding]] | None = None  # for any other log
    note_place: Callable[[Path, LogFacts], None] = lambda path, facts: None  # what its path tells
    off_flag: str | None = None  # with which it keeps no log


class Transcripts(Struct, frozen=True):
    """How a running agent's own logs are found and read."""

    read_line: ReadLine
    subagent_files: Callable[[Path], Iterable[Path]] = lambda transcript: ()
    # From the state folder, the agent's folder and the session id, where no hook gives the path.
    locate: Callable[[Path, str, str], Path] | None = None
    shrinks_on_interrupt: bool = False
    names_reviewer: bool = False  # they tell whether a permission request goes to the user


class TurnFacts(NamedTuple):
    """What is known of an agent when an event comes that does not say whose it is."""

    session_id: str | None
    in_turn: bool
    idle: bool
    open_calls: Sequence[str]


def own_session(event: Event, facts: TurnFacts) -> str | None:
    """For a CLI whose subagents differ only in their session id."""
    other = facts.in_turn and facts.session_id not in (None, event.session_id)
    return event.session_id if other else None


def session_id_flag(invocation: Invocation, session_id: str) -> list[str] | None:
    theirs = invocation.has_flag("-c", "--continue", "-r", "--resume", "--session-id", "--from-pr")
    return None if theirs else ["--session-id", session_id]


def prompt_last(invocation: Invocation, prompt: str, has_terminal: bool) -> list[str]:
    return ["--", prompt]


def prompt_by_flag(interactive: str) -> Callable[[Invocation, str, bool], list[str]]:
    """For a CLI whose `--prompt` runs it without its screen."""

    def arguments(invocation: Invocation, prompt: str, has_terminal: bool) -> list[str]:
        if invocation.has_flag("-p", "--prompt", "-i", interactive):
            raise HiveError("the CLI's own arguments give a prompt too. Give only one.")
        return [f"{interactive if has_terminal else '--prompt'}={prompt}"]

    return arguments


def _translate(event_name: str, payload: dict[str, Any]) -> Event:
    return to_event({**payload, "hook_event_name": event_name})


INTERRUPT_FILE = "interrupt"  # in the agent's folder
_OPENINGS = (Kind.SESSION_START, Kind.PROMPT)
_MID_TURN = (Kind.PRE_TOOL, Kind.POST_TOOL, Kind.TOOL_FAILED, Kind.BATCH_DONE)


class Engine(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    programs: tuple[str, ...] = ()
    release: Release | None = None
    how: str = "the bridge"  # it is attached, in a few words

    # Launching. The checks raise HiveError if the launch would be off the wire.
    check: Callable[[Invocation], None] = lambda invocation: None  # of its hooks
    check_reach: Callable[[Invocation], None] = lambda invocation: None  # of any link at all
    attach: Callable[[Invocation, Wiring], Attachment] | None = None  # its hooks
    global_hooks: Callable[[Invocation, Callable[[str], str]], list[GlobalHook]] | None = None
    bridge: Bridge | None = None
    plain_commands: str = ""  # first arguments that start no agent
    # Settings of ours that the CLI names in the resume line which it prints at its exit. They are
    # emptied then, so that the line starts a normal session.
    files_named_at_exit: tuple[str, ...] = ()
    session_commands: tuple[str, ...] = ()  # first arguments that our flags must follow
    agent_commands: tuple[str, ...] = ()  # other first arguments that start an agent
    auto_flags: tuple[str, ...] | None = None
    like_auto: str = ""  # a pattern for other arguments that give it all rights
    never_asks: str = ""  # and for those with which it refuses what it would have asked about
    asking_flags: tuple[str, ...] | None = None  # with which it asks before each edit or command
    keeps_flags: tuple[str, ...] = ()  # with a value; other CLIs use them for a prompt
    takes_tools: Callable[[Invocation], bool] = lambda invocation: False  # of our MCP server
    resume_flags: Callable[[str], list[str]] | None = None
    continue_flags: tuple[str, ...] = ()  # its own, for the latest session in the folder
    # The last arguments, for an opening prompt. It is also told whether it has a terminal.
    prompt_arguments: Callable[[Invocation, str, bool], list[str]] | None = None
    resumes_with_a_prompt: bool = True  # on its full screen; if not, the prompt goes as a steer
    # For a CLI that does not see that a worktree belongs to a repository which the user trusts.
    trust_worktree: Callable[[Invocation, Wiring], Attachment] = lambda *_: Attachment()
    resume_advice: str = ""  # for someone who has just quit the session outside hivewire
    state_folder: Callable[[Invocation], Path | None] = lambda invocation: None
    key_variables: tuple[str, ...] = ()  # set, they mean billing by key and no subscription
    model: Callable[[Invocation], str | None] = lambda invocation: (
        None
    )  # only if it reports no costs itself
    makes_tool_calls: bool = True
    greets: bool = True  # a hook fires at its start, and not only at the first prompt

    # Hooks.
    translate: Callable[[str, dict[str, Any]], Event] = _translate
    subagent: Callable[[Event, TurnFacts], str | None] = lambda event, facts: None
    reply: Callable[[str, Decision], str] = flat_text
    context_events: tuple[Kind, ...] = (*_OPENINGS, Kind.POST_TOOL)  # replies reach the model
    stop_events: tuple[Kind, ...] = tuple(Kind)  # replies can end the turn
    hides_typing: bool = False  # the model can type into a running command, and no hook fires
    hold_seconds: float = 50  # how long a call may wait for the operator, below the CLI's limit
    # Whether its own prompt can be answered from a hook while the dialog stays usable.
    is_interactive: Callable[[Invocation], bool] = lambda invocation: False
    answers_prompt: Callable[[Event], bool] = lambda event: False
    # For the shim while the daemon is away, in the CLI's own spelling.
    gate_events: tuple[str, ...] = (Kind.PRE_TOOL, Kind.TOOL_USE)
    tool_name_at: tuple[str, ...] = ("tool_name",)

    # Waking. `wake_command` gets a session id and the line, and gives the CLI's arguments.
    prompt: Prompt = PLAIN_PROMPT
    # What Shift+Enter becomes under `attach`. With "S-Enter", all such keys go as they are.
    newline_key: Literal["S-Enter", "C-j", "Enter"] = "Enter"
    interrupt_keys: tuple[str, ...] = ()  # that end a turn, as tmux names them
    plugin_interrupts: bool = False  # our plugin ends the turn when INTERRUPT_FILE changes
    wakes_itself: bool = False
    has_a_resident: bool = False  # where it can: a shim that stays, and takes hooks by HTTP
    wake_command: Callable[[str, str], list[str]] | None = None

    # What hooks do not tell. `second_signal` gets the state folder and the CLI's pid.
    second_signal: Callable[[Path, int], State | None] | None = None
    transcripts: Transcripts | None = None
    transcript_at_launch: Callable[[Invocation], Path | None] = lambda invocation: None
    read_backwards: ReadBackwards | None = None  # for its last answer
    read_log_record: Callable[[dict[str, Any]], list[Finding]] | None = None
    history: History | None = None
    hooks_carry_usage: bool = False
    # The flag or setting, if any, because of which this launch would report no usage.
    hides_usage: Callable[[Invocation], str | None] = lambda invocation: None
    # Usage comes before the calls of its reply have run, with the calls' results, or for a turn.
    usage_comes: Literal["at once", "after calls", "after turn"] = "at once"
    writes_usage_late: bool = False  # after the hooks of the calls that the reply asked for
    paces_its_log: bool = False  # a hook comes before each request, so a lag can be told
    announces_requests: bool = False  # a prompt's or a batch's hook fires once before each
    recorded_calls: Callable[[Records], Iterable[Asked | Ran]] | None = None

    def event_from(self, name: str, payload: dict[str, Any]) -> Event:
        """Raises FrameError, whatever is wrong with the payload."""
        try:
            return self.translate(name, payload)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise FrameError(f"not understood: {type(error).__name__}") from None

    @property
    def prefers_bridge(self) -> bool:
        return self.bridge is not None and (self.attach is None or self.bridge.beside_hooks)

    def abilities(self, bridged: bool) -> Abilities:
        return Abilities(
            greet=self.greets and self.attach is not None and (self.prefers_bridge or not bridged),
            deny=self.makes_tool_calls,
            end_turn=bridged or any(kind in self.stop_events for kind in _MID_TURN),
            refuse_prompt=bridged or Kind.PROMPT in self.stop_events,
            steer_mid_turn=bridged or any(kind in self.context_events for kind in _MID_TURN),
            goal=bridged or any(kind in self.context_events for kind in _OPENINGS),
        )
