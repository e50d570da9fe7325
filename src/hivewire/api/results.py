"""What operations return. These are also the JSON of `--json`, so their fields are public.

They are TypedDicts and not Structs, because importing msgspec would slow every command.
"""

from typing import Any, Literal, NotRequired, TypedDict

Mood = Literal["thinking", "tool", "waiting", "finished", "idle", "paused", "tripped", "gone"]
CostKey = Literal[
    "agent", "project", "engine", "model", "session", "branch", "day", "week", "month"
]
TeamKey = Literal["user", "project", "engine", "model", "day", "week", "month"]
TaskState = Literal["ready", "working", "checking", "review", "merged", "blocked", "dropped"]
# How a task's agent stands. `later` and `unreachable` are the API's doing, and `unprompted` means
# that it has to be told to go on.
TurnKind = Literal[
    "busy", "done", "later", "unreachable", "unprompted", "died", "stopped", "no start"
]
PERIODS = ("day", "week", "month")

# The daemon


class Status(TypedDict):
    pid: int
    url: str
    version: str
    store_failure: str | None
    damaged: str | None  # the folder in which a damaged database was set aside
    imports_history: bool
    otlp_failure: str | None


class Device(TypedDict):
    name: str
    kind: str
    created: float


class MetricsToken(TypedDict):
    url: str
    token: str


class Channel(TypedDict):
    channel: str
    ok: NotRequired[bool]
    result: NotRequired[str]


# Agents


class ContextUse(TypedDict):
    used: int | None
    size: int | None


class AgentView(TypedDict):
    agent_id: str
    engine: str | None
    link: str
    state: str
    since: float
    doing: str | None
    model: str | None
    session_id: str | None
    project: str | None
    project_root: str | None
    branch: str | None
    cwd: str | None
    pid: int | None
    bridge_pid: int | None
    context: ContextUse
    usd: float | None
    unpriced: int
    subscription: bool
    stop_reason: str | None
    marks: list[str]
    paused: bool
    halted: bool
    over_budget: bool
    breaker: str
    usage_unknown: bool
    usd_cap: float | None
    link_lost: bool
    suspended: str | None
    goal: str | None
    god: bool
    queued_steers: int
    unread_mail: int
    spawned: bool
    lost: bool
    asked: str | None
    answer: str | None
    error: str | None
    question: bool
    files: int | None
    added: int | None
    removed: int | None
    merged: bool
    port: int | None
    host: NotRequired[str | None]


class Result(TypedDict):
    agent_id: str
    state: str
    text: str | None
    stop_reason: str | None
    error: str | None
    question: bool
    usd: float | None
    branch: str | None
    files: int | None
    added: int | None
    removed: int | None
    merged: bool


class Workplace(TypedDict):
    cwd: str | None
    project: str
    workspace: dict[str, Any]  # a `protocol.workspace.Workspace`, or empty
    asked: str | None  # first, since it was launched or last merged
    stop_reason: str | None


class Waited(TypedDict):
    reached: bool
    agent: AgentView


class Outsider(TypedDict):
    """A CLI that is running, but is not on the wire."""

    engine: str
    pid: int
    cwd: str
    command: str  # that brings it on the wire
    advice: str


class BridgeView(TypedDict):
    agent_id: str
    bridge_pid: int | None
    pid: int | None
    upstream: str | None


class EarlierLaunch(TypedDict):
    agent_id: str
    engine: str
    program: str
    cwd: str
    session_id: str | None  # None if there is no conversation to go on with
    options: dict[str, Any]
    had_arguments: bool


class Admission(TypedDict):
    agent_id: str
    launch_id: str
    remarks: list[str]
    goal: str | None
    port: int | None
    telemetry_url: str
    telemetry_secret: str
    tools_url: str | None
    tools_token: str


# The journal


class EntryView(TypedDict):
    seq: int
    time: str
    agent_id: str | None
    event: str
    tool_name: NotRequired[str]
    summary: NotRequired[str]
    decision: NotRequired[str]
    session_id: NotRequired[str]
    turn: NotRequired[int]
    call_id: NotRequired[str]


class JournalPage(TypedDict):
    entries: list[EntryView]
    after: int
    more: bool


# Gates


class RuleView(TypedDict):
    agent_id: str | None
    project_root: str | None
    who: str
    action: str
    rule: str
    source: str
    problem: str | None


class Verdict(TypedDict):
    action: str | None
    rule: str | None
    agent_id: str | None
    project_root: str | None
    team: bool
    why: str | None


class InputField(TypedDict):
    name: str
    text: str
    is_diff: bool


class Approval(TypedDict):
    id: str
    agent_id: str
    status: str
    since: float
    expires_at: float | None
    answerable: bool
    whole: bool
    rule: str | None
    tool_name: str | None
    tool_input: dict[str, Any] | None
    summary: str | None
    fields: list[InputField]


# Spending


class TokenCounts(TypedDict):
    """The same fields as `protocol.usage.Tokens`."""

    input: int
    output: int
    cache_read: int
    cache_creation: int


class CostRow(TokenCounts):
    key: str | None
    requests: int
    unpriced: int
    usd: float | None
    estimated: int
    subscription: int
    outside: int  # requests that were not on the wire


class PriceView(TypedDict):
    """In dollars for a million tokens."""

    model: str
    source: str | None
    provider: str | None
    input: float | None
    output: float | None
    cache_read: float | None
    cache_creation: float | None


class CapChange(TypedDict, total=False):
    usd: float
    tokens: int
    more: float
    quota: float
    off: bool
    add: float  # dollars, to the cap that there is
    lift: Literal["usd", "tokens", "quota"]


class CapView(TypedDict):
    agent_id: str | None
    project_root: str | None
    who: str
    unit: str
    cap: float
    used: float | None
    period: str
    resets_at: float | None
    cap_text: str
    used_text: str | None
    source: Literal["command", "config", "team"]


class WindowView(TypedDict):
    used_percentage: float
    resets_at: float | None


class PlanView(TypedDict):
    account: str
    five_hour: WindowView | None
    seven_day: WindowView | None
    age: float


# Mail


class Draft(TypedDict):
    to: str
    body: str
    subject: NotRequired[str | None]
    in_reply_to: NotRequired[str | None]


MessageView = TypedDict(
    "MessageView",
    {
        "id": str,
        "from": str,
        "to": str,
        "subject": str | None,
        "body": str,
        "in_reply_to": str | None,
        "thread": str,
        "time": float,
        "unread": NotRequired[bool],
    },
)

# The dashboard and `top`. Amounts also come as text, so that they are worded in one place.


class FloorAgent(AgentView):
    mood: Mood
    headline: str
    why: str
    needs_you: bool
    unseen: bool
    problem: str | None
    can_resume: bool
    active_since: float | None  # None where that would not be the time of its headline
    context_text: str
    cost_text: str
    change_text: str | None
    words: str  # that a search finds it by, in lower case


class Exited(TypedDict):
    agents: list[FloorAgent]
    total: int


class ProjectView(TypedDict):
    root: str
    name: str


class Switched(TypedDict):
    """A pause or a halt of a project, of the hive or of the team."""

    project_root: str | None
    team: bool
    who: str
    switch: str


class ShownLetter(MessageView):
    left_out: int  # characters of its body


class Threads(TypedDict):
    threads: list[list[ShownLetter]]
    total: int


class FloorEntry(EntryView):
    notable: bool


class Floor(TypedDict):
    now: float
    revision: int
    after: int
    entries: list[FloorEntry]
    agents: list[FloorAgent]
    exited: int  # that are no longer among those
    projects: list[ProjectView]
    switched: list[Switched]
    approvals: list[Approval]
    mail: list[ShownLetter]
    unread: int
    needing: int
    today_text: str
    tasks_text: str


class Step(TypedDict):
    seq: int
    time: float
    kind: Literal["call", "steer", "event"]
    title: str
    detail: str | None
    outcome: str | None
    cause: str | None  # of a denial
    seconds: float | None


class TurnView(TypedDict):
    number: int  # 0 is all that came before the first
    time: float
    seconds: float | None
    outcome: str | None
    calls: int
    denials: int
    steps: list[Step]
    is_open: bool
    is_whole: bool


class Timeline(TypedDict):
    turns: list[TurnView]
    total: int
    latest: int  # the `seq` of the agent's last entry


class CheckView(TypedDict):
    time: float
    passed: bool
    verdict: str
    output: str


class ErrandView(TypedDict):
    kind: str
    time: float
    ended: float | None
    status: int | None  # None while it runs
    output: str


class Patch(TypedDict):
    text: str
    is_cut: bool
    digest: str
    size_text: str
    can_merge: bool


class Span(TypedDict):
    state: str
    start: float
    end: float


class Lane(TypedDict):
    agent_id: str
    spans: list[Span]
    working_text: str
    waiting_text: str


class Lanes(TypedDict):
    start: float
    end: float
    lanes: list[Lane]
    working_text: str
    waiting_text: str


class WordedCost(CostRow):
    cost_text: str
    requests_text: str


class Breakdown(TypedDict):
    by: CostKey | TeamKey
    rows: list[WordedCost]
    total: int


class CostReport(TypedDict):
    first: str  # day
    last: str
    total: WordedCost
    unit: str
    series: list[WordedCost]
    breakdowns: list[Breakdown]
    cache_share: float | None
    burn_text: str
    output_text: str
    working_text: str
    waiting_text: str
    quotas: list[PlanView]
    imports_history: bool


# Tasks


class TaskView(TypedDict):
    id: str
    title: str
    state: TaskState
    reason: str | None
    project: str
    after: list[str]
    added_by: str | None
    agent_id: str | None
    doing: str | None
    branch: str | None
    target: str | None
    usd: float | None
    unpriced: int
    tries: int
    result: str | None
    files: int
    added: int
    removed: int
    created: float
    updated: float


class TaskDetails(TaskView):
    text: str
    question: str | None
    output: str | None
    verdict: str | None
    message: str | None


class RunView(TypedDict):
    started: float
    ended: float | None
    pid: int
    usd: float
    usd_cap: float | None
    ending: str | None


class TaskList(TypedDict):
    since: float
    tasks: list[TaskView]
    counts: dict[str, int]  # by state, with those that are left out
    usd: float
    runs: list[RunView]  # that are going on, or else the last one


class BoardTask(TaskView):
    facts: str


class TaskBoard(TypedDict):
    tasks: list[BoardTask]
    counts: dict[str, int]
    report: list[str]
    is_running: bool


class AgentPage(TypedDict):
    agent: FloorAgent
    asked: str | None
    asked_last: str | None  # if that was something else
    answer: str | None
    error: str | None
    task: TaskView | None
    has_diff: bool
    target: str | None  # None without a worktree
    check: CheckView | None
    errand: ErrandView | None
    context: list[tuple[float, int]]
    top: int  # of the chart of its context
    top_text: str


class RunPlan(TypedDict):
    target: str
    parallel: int
    is_unattended: bool
    usd: float | None
    usd_each: float | None


class Claims(TypedDict):
    held: list[tuple[int, int]]  # each task that the run has, and the number of its claim
    more_may_come: bool
    hindrance: str | None


class Assignment(TaskDetails):
    """All that is needed to go on with a task, after a crash too."""

    number: int
    claim: int
    project_root: str
    rules: list[tuple[str, str]]
    prompted_in: int | None
    was_launched: bool
    reviewed: str | None


class TaskNotes(TypedDict, total=False):
    target: str
    message: str | None
    prompted_in: int | None
    tries: int
    question: str | None
    result: str | None
    output: str | None
    verdict: str | None
    reviewed: str | None
    is_landing: bool


class TurnEnd(TypedDict):
    kind: TurnKind
    words: str | None
    until: float | None
    turn: int
    answer: str | None
    question: str | None
    is_running: bool
    can_resume: str | None  # the engine whose conversation it has


# The team


class TeamStanding(TypedDict):
    """This hive's own, which is known without the database."""

    member: str
    admin: bool
    zone: str
    heard: float
    trouble: str | None
    unsent: int
    paused: bool
    not_understood: list[str]
    private: list[str]


class TeamHive(TypedDict):
    host: str
    version: str
    state: str  # online, silent or left
    heard: float
    agents: int | None  # None if what it has sent cannot be read
    left_out: int


class TeamMember(TypedDict):
    name: str
    state: str  # that of their latest hive, or invited or removed
    heard: float | None
    usd: float  # today
    unpriced: int
    cost_text: str
    hives: list[TeamHive]


class TeamAgent(TypedDict):
    user: str
    host: str
    silent: bool
    heard: float
    agent_id: str
    project: str | None
    engine: str | None
    model: str | None
    state: str
    since: float
    marks: list[str]
    context: ContextUse
    usd: float | None
    unpriced: int
    cost_text: str


class TeamView(TeamStanding):
    members: list[TeamMember]
    agents: list[TeamAgent]


class TeamPage(TeamView):
    """With only the first of its members and agents."""

    member_count: int
    agent_count: int
    online: int
    silent: int
    working: int
    today_text: str
    caps: list[CapView]
    breakdowns: list[Breakdown]
