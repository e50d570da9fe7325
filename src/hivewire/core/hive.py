"""The whole hive in memory, and a list of what has changed since it was last stored."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from hivewire.core.agent import Agent, Gates, Quota, Spend, Steer
from hivewire.core.news import Entry, Notice
from hivewire.core.rules.disk import Disk
from hivewire.core.rules.matching import RuleSet
from hivewire.protocol.config import Config
from hivewire.protocol.errors import HiveError, did_you_mean
from hivewire.protocol.rule import ACTIONS, Action

EVERYONE = "*"  # the scope of hive-wide gates
MAX_AGENTS = 10_000


@dataclass
class Changes:
    agents: set[str] = field(default_factory=set)
    gates: set[str] = field(default_factory=set)  # agents' names, or EVERYONE
    removed: set[str] = field(default_factory=set)
    entries: list[Entry] = field(default_factory=list)
    quotas: bool = False

    def __bool__(self) -> bool:
        return bool(self.agents or self.gates or self.removed or self.entries or self.quotas)


@dataclass
class Hive:
    agents: dict[str, Agent] = field(default_factory=dict)
    gates: Gates = field(default_factory=Gates)
    home_folder: str = "/"  # what `~` means in rules and paths
    disk: Disk = field(default_factory=Disk)
    changes: Changes = field(default_factory=Changes)
    steers_in_flight: set[int] = field(default_factory=set)
    config: Config = field(default_factory=Config)
    quotas: dict[str, dict[str, Quota]] = field(default_factory=dict)  # by account and window
    day: tuple[float, float] = (0, 0)  # the local day's start and end
    spent_since: dict[float, Spend] = field(default_factory=dict)  # by all, for hive-wide caps
    notices: list[Notice] = field(default_factory=list)
    _rule_sets: dict[str, dict[Action, RuleSet]] = field(default_factory=dict)

    @cached_property
    def _steer_ids(self) -> "count[int]":
        queued = (steer.id for agent in self.agents.values() for steer in agent.steers)
        return count(max(queued, default=0) + 1)

    def find(self, name: str) -> Agent:
        if name not in self.agents:
            hint = did_you_mean(name, self.agents)
            raise HiveError(f'no agent named "{name}".{hint} See: hivewire ps -a')
        return self.agents[name]

    @property
    def is_full(self) -> bool:
        return len(self.agents) >= MAX_AGENTS

    def join(self, name: str, now: float) -> Agent:
        if name not in self.agents:
            if self.is_full:
                raise HiveError(f"the hive has {MAX_AGENTS} agents. Run: hivewire rm --exited")
            self.agents[name] = Agent(name, since=now)
            self.touch(self.agents[name])
        return self.agents[name]

    def remove(self, agent: Agent) -> None:
        del self.agents[agent.agent_id]
        self._rule_sets.pop(agent.agent_id, None)
        self.changes.removed.add(agent.agent_id)

    def present(self) -> list[Agent]:
        return [agent for agent in self.agents.values() if agent.present]

    def touch(self, agent: Agent) -> None:
        self.changes.agents.add(agent.agent_id)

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
        agent.steers.append(Steer(next(self._steer_ids), words, sender, mail, topic))
        self.touch(agent)

    def changed_agents(self) -> list[Agent]:
        return [self.agents[name] for name in self.changes.agents if name in self.agents]

    def changed_scopes(self) -> list[str]:
        return [scope for scope in self.changes.gates if scope == EVERYONE or scope in self.agents]

    def log(self, entry: Entry) -> None:
        self.changes.entries.append(entry)

    def gates_of(self, scope: str) -> Gates:
        return self.gates if scope == EVERYONE else self.agents[scope].gates

    def edit_gates(self, scope: str) -> Gates:
        """The gates of a scope, marked as about to change."""
        self.changes.gates.add(scope)
        self._rule_sets.pop(scope, None)
        return self.gates_of(scope)

    def configure(self, config: Config) -> None:
        self.config = config
        self.edit_gates(EVERYONE)

    def rules(self, scope: str, action: Action) -> list[str]:
        """The hive-wide ones include those of config.toml."""
        standing: list[str] = getattr(self.config.rules, action) if scope == EVERYONE else []
        return self.gates_of(scope).rules(action) + standing

    def rule_sets(self, agent: Agent, action: Action) -> list[RuleSet]:
        scopes = [agent.agent_id] * (agent.agent_id in self.agents) + [EVERYONE]
        for scope in scopes:
            if scope not in self._rule_sets:
                self._rule_sets[scope] = {
                    each: RuleSet(texts, self.home_folder, self.disk)
                    for each in ACTIONS
                    if (texts := self.rules(scope, each))
                }
        found = (self._rule_sets[scope].get(action) for scope in scopes)
        return [rules for rules in found if rules]

    def is_paused(self, agent: Agent) -> bool:
        return agent.gates.paused or (self.gates.paused and not agent.gates.exempt)
