"""What agents report and what the daemon decides, in no engine's own terms."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from hivewire.protocol.usage import RateLimits, ReportedUsage
from hivewire.protocol.values import Count, Dollars, FilePath, Label
from hivewire.protocol.workspace import Workspace

WAKE_LINE = "You have a new message from hivewire."
NAME_RULE = "up to 64 letters, digits, dots, dashes and underscores, and no dot or dash first"
_NAME = re.compile(r"\w[\w.-]{0,63}")


def is_agent_name(text: str) -> bool:
    """Names become file names, so this is also what keeps them inside the hive."""
    return _NAME.fullmatch(text) is not None and len(text.encode()) <= 200


class Kind(StrEnum):
    SESSION_START = "SessionStart"
    PROMPT = "UserPromptSubmit"
    PRE_TOOL = "PreToolUse"
    POST_TOOL = "PostToolUse"
    TOOL_FAILED = "PostToolUseFailure"
    BATCH_DONE = "PostToolBatch"
    TOOL_USE = "ToolUse"
    PERMISSION = "PermissionRequest"
    NOTIFICATION = "Notification"
    STOP = "Stop"
    STOP_FAILED = "StopFailure"
    SUBAGENT_START = "SubagentStart"
    SUBAGENT_STOP = "SubagentStop"
    SESSION_END = "SessionEnd"
    COMPACTING = "PreCompact"
    COMPACTED = "PostCompact"
    STATUS = "Status"
    COST = "CostSample"
    MODEL_REQUEST = "ModelRequest"  # a bridge asks whether to send one that is no new prompt
    ANSWERED = "PermissionAnswered"
    BRIDGE_STARTED = "BridgeStarted"


class State(StrEnum):
    STARTING = "starting"
    WORKING = "working"
    WAITING = "waiting"
    IDLE = "idle"
    EXITED = "exited"


class ContextWindow(Struct):
    total_input_tokens: Count | None = None
    context_window_size: Count | None = None


class Event(ReportedUsage, kw_only=True, omit_defaults=True):
    """The flat frame. Engines translate their own payloads into it."""

    hook_event_name: Label
    agent_id: str = ""
    session_id: Label | None = None
    cwd: FilePath | None = None
    model: Label | None = None
    tool_name: Label | None = None
    tool_input: dict[str, Any] | None = None
    tool_response: Any = None
    notification_type: Label | None = None
    message: str | None = None
    context_window: ContextWindow | None = None
    rate_limits: RateLimits | None = None
    finish_reason: Label | None = None
    # These three count only if they are text, and are never stored.
    prompt: Any = None
    last_assistant_message: Any = None
    error: Any = None

    # The rest is internal, set by our own engines and bridge.
    launch: Label | None = None
    subagent: Label | None = None
    background: list[Label] | None = None  # subagents that outlast the turn
    transcript_path: FilePath | None = None
    turn_id: Label | None = None
    is_automatic: bool = False  # a prompt of the CLI's own, such as news of a background task
    opens_dialog: bool = False  # the call is a question for the user
    is_last_chance: bool = False  # the model has finished, and added text would make it go on
    mcp_server: Label | None = None  # where the CLI says whose tool it is
    tool_use_id: Label | None = None
    tool_results: list[tuple[str, Any]] | None = None  # a bridged request's: ids and outputs
    patience: Annotated[float, Meta(ge=0)] | None = None  # how long this call may be held
    bridge_pid: Annotated[int, Meta(gt=1, lt=2**31)] | None = None
    takes_context: bool | None = None
    stop_reason: Literal["done", "interrupted", "error"] | None = None


class Abilities(Struct, frozen=True, omit_defaults=True):
    """Which controls an agent's link can honour."""

    deny: bool = True
    end_turn: bool = True
    refuse_prompt: bool = True
    steer_mid_turn: bool = True
    goal: bool = True
    greet: bool = True  # say so when it has started


# Whether a launch has an opening prompt. One among the CLI's own arguments is not known for sure.
Opening = Literal["given", "likely"]


class LaunchOptions(Struct, kw_only=True):
    """What `run` tells the hive of the CLI that it is about to become."""

    pid: int
    engine: str
    cwd: str
    project: str  # its root folder
    program: str
    engine_home: str | None = None
    has_terminal: bool = False
    interactive: bool = False
    wakeable: bool = False
    had_arguments: bool = False
    lasting: dict[str, Any] = {}  # the options that `restore` gives again
    hivewire: str = "hivewire"
    tmux_session: str | None = None
    name: str | None = None
    resume: bool = False
    goal: str | None = None
    god: bool = False
    task: tuple[int, int] | None = None  # its id, and the number of the claim
    takes_tools: bool = False  # those of our MCP server, if it is a god or works on a task
    has_all_rights: bool = False
    deny: list[str] = []
    ask: list[str] = []
    opening: Opening | None = None
    asked: str | None = None  # the start of that prompt, or all of it if `prompt_as_steer`
    prompt_as_steer: bool = False  # the CLI has no flag for it
    worktree: Workspace | None = None
    transcript: str | None = None  # where no hook will name it
    continues: list[str] = []  # what the CLI's own arguments resume: sessions' ids, or "latest"
    usd: Dollars | None = None
    tokens: Count | None = None
    model: str | None = None  # where the CLI is known to use it, and to give no cost of its own
    account: str | None = None
    has_key: bool = True
    owes_usage: bool = False  # its engine should report some, and no bridge stands in
    hides_usage: str | None = None  # why this launch is known to report none
    can: Abilities = Abilities()
    upstream: str | None = None  # set for a bridged launch


@dataclass(frozen=True, slots=True)
class Decision:
    deny: str | None = None
    stop: str | None = None
    context: str | None = None
    steer_ids: tuple[int, ...] = ()  # in `context`; they stay queued until the reply is sent
    hold: str | None = None  # the id under which the operator is asked; the reply waits for that
    tool_name: str | None = None  # of the call that is answered
    allow: bool = False  # answers the CLI's own permission prompt
    rule: str | None = None  # that denies it


NO_OPINION = Decision()


def flat_reply(event_name: str, decision: Decision) -> dict[str, Any]:
    reply: dict[str, Any] = {}
    specific: dict[str, str] = {}
    if decision.stop:
        reply |= {"continue": False, "stopReason": decision.stop}
    if decision.deny:
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": decision.deny}
    if decision.context:
        specific["additionalContext"] = decision.context
    if specific:
        reply["hookSpecificOutput"] = {"hookEventName": event_name, **specific}
    return reply
