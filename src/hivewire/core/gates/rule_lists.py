"""Adding and removing the rules of a scope. Each returns lines that tell its real effect."""

from hivewire.core.gates.controls import log_for, out_of_reach
from hivewire.core.gates.scopes import HIVE, TEAM, Scope
from hivewire.core.hive import Hive
from hivewire.core.journal import EntryKind
from hivewire.core.summary import summarise_rule
from hivewire.errors import HiveError, did_you_mean
from hivewire.protocol.rule import ACTIONS, MAX_RULES, Action, Rule, check_rule, parse_rule

NO_TOOL_CALLS = "makes no tool calls, so rules cannot hold it back"
MAX_NAMED = 8  # of the other scopes that hold a rule


def add_rule(hive: Hive, scope: Scope, action: Action, text: str, now: float) -> list[str]:
    remarks = check_rule(text)
    lines = keep_rule(hive, scope, action, text, now)
    for worker in hive.workers_of(hive.find(scope.agent_id)) if scope.agent_id else ():
        is_covered = worker.launch.can.deny
        but = [f"but its worker {worker.agent_id} ({worker.engine}) {NO_TOOL_CALLS}"]
        lines += keep_rule(hive, worker.scope, action, text, now) if is_covered else but
    return lines + [f"note: {remark}" for remark in remarks] + out_of_reach(hive, scope)


def keep_rule(hive: Hive, scope: Scope, action: Action, text: str, now: float) -> list[str]:
    rule = parse_rule(text)
    uncovered = [agent for agent in hive.members(scope) if not agent.launch.can.deny]
    if (name := scope.agent_id) and uncovered:
        raise HiveError(
            f"{name} ({uncovered[0].engine}) {NO_TOOL_CALLS}. Try: hivewire pause {name}"
        )
    rules = hive.gates_of(scope).rules(action)
    if not is_among(rule, rules):
        if len(rules) >= MAX_RULES:
            raise HiveError(f"there are {MAX_RULES} rules already. See: hivewire rules")
        hive.edit_gates(scope).rules(action).append(rule.text)
        log_for(hive, scope, EntryKind(action), now, summarise_rule(rule.text))
    effect = "is denied" if action == "deny" else "needs approval"
    lines = [
        f"{rule.text} {effect} for {hive.title(scope)}"
        + ", including agents that join later" * (not name)
    ]
    if action == "ask" and any(is_among(rule, hive.rules(s, "deny")) for s in _over(hive, scope)):
        lines.append("but it is also denied, which wins. See: hivewire rules")
    return lines + [f"but {agent.agent_id} ({agent.engine}) {NO_TOOL_CALLS}" for agent in uncovered]


def unrule(hive: Hive, scope: Scope, text: str, action: Action | None, now: float) -> list[str]:
    """Removes one rule, of one action and one scope, and says which of its twins remain."""
    rule, agents = parse_rule(text), hive.members(scope)
    held = [each for each in _actions_of(hive, scope, rule) if action in (None, each)]
    if len(held) > 1:
        raise HiveError(f"{rule.text} is both denied and asked about. Add --deny or --ask.")
    for each in held:
        rules = hive.edit_gates(scope).rules(each)
        rules[:] = [kept for kept in rules if not is_among(rule, [kept])]
        log_for(hive, scope, EntryKind.UNRULE, now, summarise_rule(rule.text))
    remaining = _where_else(hive, rule, scope)
    if not held:
        hint = did_you_mean(text, hive.gates_of(scope).deny + hive.gates_of(scope).ask)
        raise HiveError(" ".join(remaining) or f"there is no such rule.{hint} See: hivewire rules")
    holds = [hold for agent in agents for hold in agent.launch.holds if hold.status == "held"]
    return [
        f"{held[0]} {rule.text} removed for {hive.title(scope)}",
        *(f"but {each}" for each in remaining),
        *(f"a call still waits: hivewire approve {h.id}" for h in holds if h.rule == rule.text),
    ]


def _over(hive: Hive, scope: Scope) -> tuple[Scope, ...]:
    """The scope itself, and the wider ones that cover it."""
    return hive.scopes_of(hive.find(scope.agent_id)) if scope.agent_id else (scope, HIVE, TEAM)


def _actions_of(hive: Hive, scope: Scope, rule: Rule) -> list[Action]:
    return [action for action in ACTIONS if is_among(rule, hive.gates_of(scope).rules(action))]


def _where_else(hive: Hive, rule: Rule, scope: Scope) -> list[str]:
    inner = [agent.scope for agent in hive.agents.values() if scope in hive.scopes_of(agent)]
    inner += [a.scope for a in hive.workers_of(hive.find(scope.name))] if scope.agent_id else []
    related = [*_over(hive, scope), *(hive.shared_gates if scope == HIVE else ()), *inner]
    lines = [
        f"{rule.text} is a rule of {hive.title(each)} ({' and '.join(actions)}). "
        f"{'Only its admin can' if each == TEAM else 'To'} remove it: "
        f"hivewire unrule {each.as_arguments} RULE."
        for each in dict.fromkeys(related)
        if (actions := _actions_of(hive, each, rule))
    ]
    if len(lines) > MAX_NAMED:
        lines[MAX_NAMED:] = [f"{len(lines) - MAX_NAMED} more have it. See: hivewire rules"]
    if is_among(rule, hive.config.rules.deny + hive.config.rules.ask):
        lines.append(f"{rule.text} is a rule in config.toml. Remove it there.")
    for each in dict.fromkeys(related):
        if is_among(rule, (file := hive.gates_of(each).from_file).deny + file.ask):
            lines.append(f"{rule.text} is a rule in {each.name}/.hivewire.toml. Remove it there.")
    return lines


def is_among(rule: Rule, texts: list[str]) -> bool:
    return any(rule.same_as(parse_rule(text)) for text in texts)
