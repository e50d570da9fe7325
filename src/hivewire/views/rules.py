"""Rules as they are listed, and what they make of a call that is only tried."""

from functools import lru_cache

from hivewire.api.results import RuleView, Verdict
from hivewire.core.agents.agent import Agent
from hivewire.core.gates import decisions
from hivewire.core.gates.rule_lists import is_among
from hivewire.core.gates.scopes import HIVE, Scope
from hivewire.core.hive import Hive
from hivewire.core.rules.target import Match, Target
from hivewire.errors import HiveError
from hivewire.protocol.rule import ACTIONS, MAX_RULES, check_rule


def listing(hive: Hive, agent: Agent | None) -> list[RuleView]:
    """Those that apply to the agent, or else all of them. The widest scope comes first."""
    if agent:
        scopes = list(hive.scopes_of(agent))[::-1]
    else:
        own = (each.scope for each in hive.agents.values() if each.gates.deny or each.gates.ask)
        scopes = [*hive.team_scopes, *sorted(hive.shared_gates), *sorted(own)]
    sources: list[tuple[Scope, str, object]] = [(HIVE, "config", hive.config.rules)]
    for scope in scopes:
        gates = hive.gates_of(scope)
        sources += [
            (scope, "repository", gates.from_file),
            (scope, "team" if scope.is_the_teams else "command", gates),
        ]
    return [
        {
            "agent_id": scope.agent_id,
            "project_root": scope.project_root,
            "who": who,
            "action": action,
            "rule": rule,
            "source": source,
            "problem": _problem(rule)
            or missing
            or (_gone(hive, scope, rule) if source == "repository" else None),
        }
        for scope, source, holder in sources
        for who, missing in [(hive.title(scope), _missing_folder(hive, scope))]
        for action in ACTIONS
        for rule in getattr(holder, action)
    ]


def _gone(hive: Hive, scope: Scope, rule: str) -> str | None:
    if rule in hive.rules_gone_from_file.get(scope.name, ()):
        return "It is no longer in .hivewire.toml. To lift it, run this there: hivewire trust"
    return None


def _missing_folder(hive: Hive, scope: Scope) -> str | None:
    if scope.project_root and not hive.disk.exists(scope.project_root):
        return f"{scope.project_root} is gone. If it was moved: hivewire ps --project NEW_PATH"
    return None


@lru_cache(maxsize=4 * MAX_RULES)
def _problem(rule: str) -> str | None:
    """A stored rule may be one that would be refused today."""
    try:
        check_rule(rule)
    except HiveError as error:
        return str(error)
    return None


def verdict(hive: Hive, agent: Agent, target: Target) -> Verdict:
    action, match = decisions.first_match(hive, agent, target)
    if match is None:
        return Verdict(
            action=None, rule=None, agent_id=None, project_root=None, team=False, why=None
        )
    scope = next(
        each
        for each in hive.scopes_of(agent)
        if is_among(match.rule, hive.rules(each, "deny") + hive.rules(each, "ask"))
    )
    return Verdict(
        action=action,
        rule=match.rule.text,
        agent_id=scope.agent_id,
        project_root=scope.project_root,
        team=scope.is_the_teams,
        why=why(match),
    )


def why(match: Match) -> str:
    return match.unchecked or (f"it would {match.effect}" if match.effect else "it names the tool")
