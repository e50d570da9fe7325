# mypy: disable-error-code="empty-body"
"""Every operation of the daemon: its arguments, its result, and who may call it.

The operator may call all of them. An agent or the dashboard may call only those that are marked
for it. No operation for agents may loosen a gate. None for the dashboard may stop the daemon, hand
out a token, or run any command but those that the operator has trusted.

A result of `list[str]` is lines that tell the operation's real effect. `who` is an agent's name
and `project` is a folder of a repository. With neither, all agents are meant.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Literal, ParamSpec, TypeVar

if TYPE_CHECKING:
    from hivewire.api import results
    from hivewire.protocol.events import LaunchOptions
    from hivewire.protocol.rule import Action
    from hivewire.protocol.team import CapKind

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Operation(Generic[Arguments, Result]):
    def __init__(self, declaration: Callable[Arguments, Result], agents: bool, page: bool) -> None:
        self.name, self.declaration = declaration.__name__, declaration
        self.for_agents, self.for_page = agents, page
        BY_NAME[self.name] = self


BY_NAME: dict[str, Operation[Any, Any]] = {}


def operation(
    *, agents: bool = False, page: bool = False
) -> Callable[[Callable[Arguments, Result]], Operation[Arguments, Result]]:
    return lambda declaration: Operation(declaration, agents, page)


# The daemon


@operation(agents=True)
def status() -> results.Status: ...


@operation(agents=True)
def reload() -> None:
    """Read config.toml again, and fail if it has a mistake."""


@operation(agents=True)
def make_way() -> None:
    """Stop for a restart. Gates stay shut meanwhile. An agent's command may be the first after an
    upgrade, so it must be able to do this."""


@operation()
def down(*, force: bool) -> list[str]: ...


@operation()
def notifiers(*, test: bool) -> list[results.Channel]: ...


@operation()
def sign_in_link(*, device: str | None = None) -> str: ...


@operation()
def metrics_token(*, name: str) -> results.MetricsToken: ...


@operation()
def devices() -> list[results.Device]: ...


@operation()
def revoke(*, name: str) -> list[str]: ...


# Looking at agents


@operation(agents=True)
def ps(
    *, project: str | None = None, names: list[str] | None = None
) -> list[results.AgentView]: ...


@operation(agents=True)
def names() -> list[str]: ...


@operation(agents=True)
def events(
    *, name: str | None = None, last: int = 100, after: int | None = None, seconds: float = 0
) -> results.JournalPage:
    """A page of entries after a `seq`, or from the start of the last few. With `seconds`, it
    waits that long for one."""


@operation(agents=True)
def wait(*, names: list[str], state: str | None, seconds: float) -> list[results.Waited]:
    """It returns once any of them is there. `state` can also be "ended", for the end of a turn."""


@operation(agents=True, page=True)
def peek(*, name: str) -> list[str]:
    """The lines of a spawned agent's screen."""


@operation(agents=True)
def bridges() -> list[results.BridgeView]: ...


@operation(agents=True)
def outsiders() -> list[results.Outsider]: ...


# Starting and ending agents


@operation(agents=True)
def claim_name(*, name: str | None, cwd: str, engine: str, pid: int) -> str:
    """No other launch gets the name, or its worktree, while that process lives."""


@operation(agents=True)
def launch(*, options: LaunchOptions) -> results.Admission: ...


@operation(agents=True)
def spawn_worker(
    *,
    prompt: str,
    name: str | None = None,
    engine: str | None = None,
    model: str | None = None,
    worktree: bool = True,
    usd: float | None = None,
) -> list[str]:
    """For a god. The worker gets its environment, and no more than its rights."""


@operation(agents=True)
def resumable(*, name: str | None, cwd: str, engine: str | None) -> results.EarlierLaunch: ...


@operation(agents=True)
def restorable(*, who: str | None) -> list[results.EarlierLaunch]: ...


@operation()
def attach(*, name: str) -> str:
    """The name of the agent's tmux session."""


@operation(agents=True)
def kill(*, who: str | None = None, project: str | None = None) -> list[str]:
    """An agent may end only those that it has started."""


@operation()
def stop_bridges(*, who: str | None) -> list[str]: ...


@operation()
def rm(*, name: str | None, force: bool = False, cwd: str | None = None) -> list[str]:
    """Forget one agent, or all that have exited."""


@operation(agents=True)
def await_wake(*, name: str, launch: str) -> bool:
    """True when the caller should start a turn, and False when it is no longer needed."""


# An agent's work. `cwd` is the caller's, by which a repository that has moved is found.


@operation(agents=True)
def result(*, name: str) -> results.Result: ...


@operation(agents=True)
def workplace(*, name: str, cwd: str) -> results.Workplace: ...


@operation()
def begin_exec(*, name: str) -> results.Workplace:
    """Not for agents, whose rules would not see the command."""


@operation()
def begin_merge(*, name: str, cwd: str) -> results.Workplace: ...


@operation()
def note_merge(*, name: str, target: str, base: str | None = None) -> None:
    """`base` is the commit after which the work that has landed began."""


@operation()
def note_check(*, name: str, check: results.CheckView) -> None:
    """It is kept in memory only."""


@operation(agents=True)
def claim_ports(*, pid: int) -> int:
    """The first of a range that nothing else gets while that process lives."""


@operation(agents=True)
def targets(*, project: str) -> list[str]:
    """The branches that its agents' worktrees are meant for."""


@operation(agents=True)
def trusted(*, project: str) -> list[str]:
    """The digests of the repository's commands that may run."""


@operation()
def trust(*, project: str, digests: list[str]) -> None: ...


# Tasks


@operation(agents=True, page=True)
def add_tasks(
    *, project: str, texts: list[str], after: list[str] | None = None
) -> list[results.TaskView]:
    """Of the agents, only a god may."""


@operation(agents=True)
def tasks(
    *,
    project: str | None,
    since: float | None = 0,
    most: dict[str, int] | None = None,
    in_brief: bool = False,
) -> results.TaskList:
    """Those that are open, and those that have ended since then. None is the last day, or all of
    the last run. `most` limits the tasks of some states. `in_brief` leaves out results."""


@operation(agents=True)
def task(*, id: str) -> results.TaskDetails: ...


@operation(page=True)
def retry_task(*, id: str, text: str | None) -> list[str]: ...


@operation(page=True)
def drop_tasks(*, ids: list[str], state: results.TaskState | None = None) -> list[str]:
    """With a state, only if they are still in it."""


# The steps of `work` and `task merge`. Each can be repeated if its answer is lost. `claim` is
# the number under which the caller has the task.


@operation()
def begin_run(*, project: str, pid: int, plan: results.RunPlan) -> tuple[int, results.RunView]:
    """Returns its id too. One that was killed lately, with the same cap, goes on."""


@operation()
def claim_tasks(*, run: int) -> results.Claims: ...


@operation()
def end_run(*, run: int, ending: str | None) -> None: ...


@operation()
def claim_for_merging(*, id: str, pid: int) -> results.Assignment: ...


@operation()
def advance_task(
    *,
    id: int,
    claim: int,
    state: results.TaskState | None = None,
    reason: str | None = None,
    notes: results.TaskNotes | None = None,
    failed_to_start: bool = False,
) -> results.Assignment:
    """Without a state, its reason stays too."""


@operation()
def await_turn(*, id: int, claim: int, name: str, after: int, seconds: float) -> results.TurnEnd:
    """Of the task's agent or reviewer, for a turn after the one with that number."""


@operation()
def send_task_message(*, id: int, claim: int) -> None: ...


@operation()
def new_reviewer(*, id: int, claim: int) -> str:
    """Its name. An earlier one is removed."""


@operation()
def await_tidying() -> None:
    """Until the agents of tasks that have come to rest are cleared away."""


# Controls


@operation(agents=True, page=True)
def pause(*, who: str | None = None, project: str | None = None) -> list[str]: ...


@operation(agents=True, page=True)
def halt(*, who: str | None = None, project: str | None = None) -> list[str]: ...


@operation(page=True)
def resume(*, who: str | None = None, project: str | None = None) -> list[str]: ...


@operation(page=True)
def lift(*, switch: Literal["paused", "halted"], project: str | None = None) -> list[str]:
    """That one switch, of the hive or of a project. Whatever else holds an agent stays."""


@operation(agents=True, page=True)
def interrupt(*, name: str) -> list[str]: ...


@operation(agents=True, page=True)
def steer(*, text: str, who: str | None = None, project: str | None = None) -> list[str]: ...


@operation(agents=True, page=True)
def goal(*, name: str, text: str | None) -> list[str]:
    """With no text, it returns the goal. An empty text removes it."""


# Rules and approvals


@operation(agents=True, page=True)
def deny(*, rule: str, who: str | None = None, project: str | None = None) -> list[str]: ...


@operation(agents=True, page=True)
def ask(*, rule: str, who: str | None = None, project: str | None = None) -> list[str]: ...


@operation(page=True)
def unrule(
    *, rule: str, who: str | None = None, project: str | None = None, action: Action | None = None
) -> list[str]: ...


@operation(agents=True, page=True)
def rules(*, name: str | None = None, cwd: str | None = None) -> list[results.RuleView]: ...


@operation(agents=True)
def try_rules(*, line: str, name: str | None, cwd: str) -> results.Verdict:
    """For the named agent in its own folder, or else for a new one in `cwd`."""


@operation(page=True)
def try_rule(
    *, rule: str, line: str, who: str | None = None, project: str | None = None
) -> list[str]:
    """A rule that has not been saved, on a shell line."""


@operation(agents=True)
def approvals() -> list[results.Approval]: ...


@operation(page=True)
def approve(*, id: str) -> list[str]: ...


@operation(agents=True, page=True)
def reject(*, id: str, reason: str | None = None) -> list[str]: ...


# Spending


@operation(agents=True)
def cost(
    *,
    name: str | None = None,
    project: str | None = None,
    by: results.CostKey = "agent",
    since: float | None = None,
    until: float | None = None,
) -> list[results.CostRow]: ...


@operation(page=True)
def budget(
    *, change: results.CapChange, who: str | None = None, project: str | None = None
) -> list[str]:
    """Says whom the change leaves stopped, and whom it frees."""


@operation(agents=True, page=True)
def caps(*, who: str | None = None, project: str | None = None) -> list[results.CapView]: ...


@operation(agents=True)
def quota() -> list[results.PlanView]: ...


@operation(agents=True)
def prices(*, model: str | None) -> list[results.PriceView]:
    """Of that model, or else of all in the ledger and in config.toml."""


@operation()
def reload_prices() -> list[str]:
    """Take up the list that has just been fetched."""


# The CLIs' own history. `import` reads it, and sends it in batches.


@operation()
def begin_import() -> dict[str, Any]:
    """The `Cursor` of each log that has been read before, by its path."""


@operation()
def import_batch(*, parts: bytes) -> int:
    """`parts` is a list of `history.batches.Part`, in MessagePack. Returns how many were new."""


@operation()
def keep_importing(*, places: dict[str, list[str]] | None) -> None:
    """Keep up with these globs, by engine, as well as the earlier ones. None turns that off."""


# Mail. The sender and the reader are whoever calls.


@operation(agents=True, page=True)
def mail_send(*, letter: results.Draft, file: str | None = None) -> list[str]:
    """`file` is the name that the letter gets in the outbox if this call is not answered."""


@operation(agents=True)
def ask_human(*, question: str) -> list[str]:
    """By mail. If it is not answered by the end of the turn, the agent's task is blocked."""


@operation(agents=True)
def mail_list(*, name: str | None = None, last: int = 100) -> list[results.MessageView]: ...


@operation(agents=True)
def mail_read() -> list[results.MessageView]: ...


@operation(agents=True, page=True)
def mail_get(*, id: str) -> results.MessageView: ...


@operation(page=True)
def mail_seen(*, id: str) -> None: ...


@operation(page=True)
def mail_threads(*, most: int = 30) -> results.Threads:
    """Those with mail that the operator has not read, and then the latest."""


# The team. `cwd` is where the files that a URL names begin.


@operation()
def team_init(*, url: str, cwd: str, name: str | None, zone: str) -> list[str]: ...


@operation()
def team_join(*, url: str, cwd: str) -> list[str]: ...


@operation()
def team_leave() -> list[str]: ...


@operation()
def team_sync() -> list[str]: ...


@operation()
def team_private(*, project: str, is_on: bool) -> list[str]: ...


@operation()
def team_invite(*, name: str, again: bool) -> str:
    """The member's URL."""


@operation()
def team_remove(*, name: str) -> list[str]: ...


@operation()
def team_rule(*, rule: str, action: Action) -> list[str]: ...


@operation()
def team_unrule(*, rule: str, action: Action | None) -> list[str]: ...


@operation()
def team_pause(*, is_on: bool) -> list[str]: ...


@operation()
def team_budget(
    *, kind: CapKind, member: str | None, usd: float | None, tokens: int | None
) -> list[str]:
    """With no amount, the caps of that kind are removed."""


@operation(agents=True)
def team_standing() -> results.TeamStanding | None: ...


@operation()
def team_view() -> results.TeamView: ...


@operation()
def team_caps() -> list[results.CapView]: ...


@operation()
def team_cost(
    *,
    name: str | None = None,
    project: str | None = None,
    by: results.TeamKey = "user",
    since: float | None = None,
    until: float | None = None,
) -> list[results.CostRow]: ...


@operation(page=True)
def team_page(*, period: str, most: int = 50) -> results.TeamPage | None: ...


# The dashboard and `top`


@operation()
def floor(
    *, after: int | None = None, revision: int | None = None, seconds: float = 0
) -> results.Floor:
    """All that a live view shows. Given the last `revision`, it first waits for a change."""


@operation(page=True)
def seen(*, name: str) -> None:
    """The operator has taken note of how the agent's last turn ended."""


@operation(page=True)
def exited(*, search: str = "", project: str | None = None, most: int = 50) -> results.Exited:
    """Those that have left the floor, the latest first."""


@operation(page=True)
def lanes(*, seconds: float) -> results.Lanes: ...


@operation(page=True)
def costs(
    *,
    period: str,
    unit: Literal["hour", "day", "week", "month"] | None = None,
    project: str | None = None,
    most: int = 20,
) -> results.CostReport:
    """`period` is a name of `views.periods`, or two dates with `..` between them."""


@operation(page=True)
def costs_as_csv(*, period: str, by: results.CostKey, project: str | None = None) -> str: ...


@operation(page=True)
def task_board(*, project: str | None = None, most: int = 30) -> results.TaskBoard: ...


@operation(page=True)
def task_in_words(*, id: str) -> list[str]: ...


# An agent's page. `digest` names the diff that was shown, and any other is refused.


@operation(page=True)
def agent_page(*, name: str) -> results.AgentPage: ...


@operation(page=True)
def timeline(
    *,
    name: str,
    until: int | None = None,
    most: int = 50,
    steps: dict[str, int] | None = None,
    only_denials: bool = False,
) -> results.Timeline:
    """Its latest turns, as of a `seq`. `steps` says how many to give of a turn, by its number."""


@operation(page=True)
def patch(*, name: str) -> results.Patch: ...


@operation(page=True)
def begin_errand(*, name: str, digest: str, kind: Literal["check", "merge", "send"]) -> None:
    """`send` checks too, and gives a failure to the agent. `agent_page` tells how it goes."""


@operation(page=True)
def discard(*, name: str, digest: str) -> list[str]: ...
