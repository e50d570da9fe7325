"""The whole hive in memory, and a list of what has changed since it was last stored."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import count
from pathlib import PurePath
from typing import Any

from hivewire.config.settings import Config
from hivewire.core.agents.agent import Agent, Steer, Talk
from hivewire.core.gates.scopes import HIVE, TEAM, Gates, Scope, Switch
from hivewire.core.journal import Entry, Notice
from hivewire.core.projects import Projects
from hivewire.core.rules.disk import Disk
from hivewire.core.rules.matching import RuleSet
from hivewire.core.spending.spend import Quota, Spend
from hivewire.core.tasks.task import Run, Task
from hivewire.core.team.membership import Membership
from hivewire.errors import HiveError, did_you_mean
from hivewire.protocol.rule import ACTIONS, Action

MAX_AGENTS = 10_000  # that have not exited
_NO_GATES = Gates()


@lru_cache(maxsize=MAX_AGENTS)
def _scopes(agent_id: str, project: str | None) -> tuple[Scope, ...]:
    return Scope("agent", agent_id), *([Scope("project", project)] if project else []), HIVE


@dataclass
class Changes:
    agents: set[str] = field(default_factory=set)
    gates: set[Scope] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    entries: list[Entry] = field(default_factory=list)
    quotas: bool = False
    team: bool = False
    tasks: set[int] = field(default_factory=set)
    runs: set[int] = field(default_factory=set)

    def __bool__(self) -> bool:
        return any(vars(self).values())


@dataclass
class Hive:
    agents: dict[str, Agent] = field(default_factory=dict)
    projects: Projects = field(default_factory=Projects)
    shared_gates: dict[Scope, Gates] = field(default_factory=dict)  # of projects, and of the hive
    home_folder: str = "/"  # what `~` means in rules and paths
    disk: Disk = field(default_factory=Disk)
    changes: Changes = field(default_factory=Changes)
    steers_in_flight: set[int] = field(default_factory=set)
    config: Config = field(default_factory=Config)
    quotas: dict[str, dict[str, Quota]] = field(default_factory=dict)  # by account and window
    day: tuple[float, float] = (0, 0)  # the local day's start and end
    team: Membership | None = None
    team_scopes: tuple[Scope, ...] = ()
    team_day: tuple[float, float] = (0, 0)
    spent_since: dict[tuple[Scope, float], Spend] = field(default_factory=dict)  # for shared caps
    notices: list[Notice] = field(default_factory=list)
    talks: dict[str, Talk] = field(default_factory=dict)  # by agent
    ended: set[str] = field(default_factory=set)  # agents whose last words are yet to be read
    to_survey: set[str] = field(default_factory=set)  # and those whose change is to be measured
    rules_gone_from_file: dict[str, set[str]] = field(default_factory=dict)  # by project
    kept_views: dict[str, Any] = field(default_factory=dict)  # of exited agents, until they change
    tasks: dict[int, Task] = field(default_factory=dict)  # that can still change, oldest first
    started_tasks: dict[int, Task] = field(default_factory=dict)  # those of them with an agent
    runs: dict[int, Run] = field(default_factory=dict)
    _present: dict[str, Agent] = field(default_factory=dict)  # so that the exited cost no time
    _rule_sets: dict[Scope, dict[Action, RuleSet]] = field(default_factory=dict)

    # Agents

    def find(self, name: str) -> Agent:
        if name not in self.agents:
            hint = did_you_mean(name, self.agents)
            raise HiveError(f'no agent named "{name}".{hint} See: hivewire ps -a')
        return self.agents[name]

    @property
    def is_full(self) -> bool:
        return len(self._present) >= MAX_AGENTS

    def join(self, name: str, now: float) -> Agent:
        if name not in self.agents:
            if self.is_full:
                raise HiveError(
                    f"{MAX_AGENTS:,} agents are running. End some, or: hivewire rm NAME"
                )
            self.add(Agent(name, since=now))
            self.touch(self.agents[name])
        return self.agents[name]

    def add(self, agent: Agent) -> None:
        self.agents[agent.agent_id] = agent
        if agent.present:
            self._present[agent.agent_id] = agent

    def remove(self, agent: Agent) -> None:
        del self.agents[agent.agent_id]
        self._present.pop(agent.agent_id, None)
        self.talks.pop(agent.agent_id, None)
        self.kept_views.pop(agent.agent_id, None)
        for other in self.agents.values() if agent.workspace else ():
            if other.overlaps.pop(agent.agent_id, None):
                self.touch(other)
        self._rule_sets.pop(agent.scope, None)
        self.changes.removed.add(agent.agent_id)

    def present(self) -> list[Agent]:
        return list(self._present.values())

    def talk_of(self, agent: Agent) -> Talk:
        self.kept_views.pop(agent.agent_id, None)
        return self.talks.get(agent.agent_id) or self.talks.setdefault(agent.agent_id, Talk())

    def touch(self, agent: Agent) -> None:
        """Call this after any change to an agent, so that it is stored."""
        self.changes.agents.add(name := agent.agent_id)
        self.kept_views.pop(name, None)
        if agent.present and name in self.agents:
            self._present[name] = self.agents[name]
        else:
            self._present.pop(name, None)

    def changed_agents(self) -> list[Agent]:
        return [self.agents[name] for name in self.changes.agents if name in self.agents]

    @cached_property
    def _steer_ids(self) -> "count[int]":
        queued = (steer.id for agent in self.agents.values() for steer in agent.steers)
        return count(max(queued, default=0) + 1)

    def enqueue(
        self,
        agent: Agent,
        words: str,
        sender: str | None,
        *,
        mail: int | None = None,
        topic: str | None = None,
    ) -> None:
        if topic:
            agent.steers = [steer for steer in agent.steers if steer.topic != topic]
        if sender is None and (task := self.task_of(agent)):
            task.question = None  # the operator has answered
            self.touch_task(task)
        agent.steers.append(Steer(next(self._steer_ids), words, sender, mail, topic))
        self.touch(agent)

    def log(self, entry: Entry) -> None:
        if agent := self.agents.get(entry.agent_id or ""):
            entry.session_id, entry.turn = agent.session.id, agent.turn.number or None
        self.changes.entries.append(entry)

    def launchers_of(self, agent: Agent) -> list[Agent]:
        """The one that has started it, and so on."""
        chain = [agent]
        while (above := self.agents.get(chain[-1].launcher or "")) and not any(
            above is each for each in chain
        ):
            chain.append(above)
        return chain[1:]

    def workers_of(self, agent: Agent) -> list[Agent]:
        """Those that are running, and theirs."""
        return [a for a in self.present() if any(agent is each for each in self.launchers_of(a))]

    # Tasks

    def keep_task(self, task: Task) -> None:
        self.tasks[task.id] = task
        if task.agent_id:
            self.started_tasks[task.id] = task

    def touch_task(self, task: Task) -> None:
        self.keep_task(task)
        self.changes.tasks.add(task.id)

    def task_of(self, agent: Agent) -> Task | None:
        """Only until it has been cleared away after that."""
        task = self.tasks.get(agent.task) if agent.task else None
        return task if task and (task.is_active or task.is_untidy) else None

    def let_go_of_stored_tasks(self) -> None:
        for task in [self.tasks[id] for id in self.changes.tasks]:
            if task.is_over and not task.is_untidy:
                del self.tasks[task.id]
                self.started_tasks.pop(task.id, None)

    # Scopes

    def scopes_of(self, agent: Agent) -> tuple[Scope, ...]:
        """The narrowest first."""
        return _scopes(agent.agent_id, agent.project) + self.team_scopes

    def members(self, scope: Scope) -> list[Agent]:
        """Of a shared scope, only those that have not exited."""
        if scope.agent_id:
            return [self.find(scope.agent_id)]
        return [agent for agent in self.present() if scope in self.scopes_of(agent)]

    def move_project(self, old: str, new: str) -> None:
        """Its name, its gates and its agents follow its folder."""
        self.projects.move(old, new)
        before, after = Scope("project", old), Scope("project", new)
        self.edit_gates(before)
        self.edit_gates(after)
        self.shared_gates[after] = self.shared_gates.pop(before)
        for agent in self.agents.values():
            if agent.project == old:
                agent.project = new
                if agent.cwd and PurePath(agent.cwd).is_relative_to(old):
                    agent.cwd = new + agent.cwd.removeprefix(old)
                if (place := agent.in_place) and PurePath(place.folder).is_relative_to(old):
                    place.folder = new + place.folder.removeprefix(old)
                self.touch(agent)

    def set_team(self, team: Membership | None, now: float) -> None:
        before, self.team, self.changes.team = self.team, team, True
        self.team_scopes, self.team_day = (team.scopes, team.day(now)) if team else ((), (0, 0))
        if (before and before.all_gates) != (team and team.all_gates):
            self._rule_sets.pop(TEAM, None)
            self.edit_gates(HIVE)  # every agent's standing denials change

    def title(self, scope: Scope) -> str:
        if scope.is_the_teams:
            return f"member {scope.name}" if scope.name else "the team"
        if scope.project_root:
            return f"project {self.projects.name_of(scope.project_root)}"
        return scope.agent_id or "all agents"

    def gates_of(self, scope: Scope) -> Gates:
        """Only to be read. `edit_gates` gives them to be changed."""
        if scope.kind == "agent":
            return agent.gates if (agent := self.agents.get(scope.name)) else _NO_GATES
        if self.team and scope.is_the_teams:
            return self.team.gates if scope == TEAM else self.team.own_gates
        return self.shared_gates.get(scope, _NO_GATES)

    def edit_gates(self, scope: Scope) -> Gates:
        self.changes.gates.add(scope)
        self.kept_views.clear()
        self._rule_sets.pop(scope, None)
        if scope.agent_id:
            return self.agents[scope.agent_id].gates
        return self.shared_gates.setdefault(scope, Gates())

    def changed_scopes(self) -> list[Scope]:
        return [s for s in self.changes.gates if s.kind != "agent" or s.name in self.agents]

    def switched_on_by(self, agent: Agent, switch: Switch) -> Scope | None:
        if self.team and switch in self.team.gates.switches:
            return TEAM
        return self.switched_on_here_by(agent, switch)

    def switched_on_here_by(self, agent: Agent, switch: Switch) -> Scope | None:
        for scope in _scopes(agent.agent_id, agent.project):
            gates = self.gates_of(scope)
            if switch in gates.switches:
                return scope
            if gates.exempt:
                break
        return None

    def is_paused(self, agent: Agent) -> bool:
        return self.switched_on_by(agent, "paused") is not None

    def configure(self, config: Config) -> None:
        self.config = config
        self.edit_gates(HIVE)

    def rules(self, scope: Scope, action: Action) -> list[str]:
        """The hive-wide ones include those of config.toml, and a project's those of its file."""
        gates = self.gates_of(scope)
        written: list[str] = getattr(
            self.config.rules if scope == HIVE else gates.from_file, action
        )
        return gates.rules(action) + written

    def rule_sets(self, agent: Agent, action: Action) -> list[RuleSet]:
        found = []
        for scope in self.scopes_of(agent):
            if scope not in self._rule_sets:
                self._rule_sets[scope] = {
                    each: RuleSet(texts, self.home_folder, self.disk)
                    for each in ACTIONS
                    if (texts := self.rules(scope, each))
                }
            if rules := self._rule_sets[scope].get(action):
                found.append(rules)
        return found
