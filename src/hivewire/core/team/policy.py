"""Taking up the team's policy."""

from typing import get_args

from msgspec.structs import replace

from hivewire.core.gates.controls import wake_if_cut_short
from hivewire.core.gates.scopes import TEAM, Gates
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind, Notice
from hivewire.core.spending import budgets
from hivewire.core.spending.spend import Caps, Spend
from hivewire.core.summary import summarise_rule
from hivewire.core.team.membership import Membership
from hivewire.errors import HiveError
from hivewire.protocol.rule import ACTIONS, parse_rule
from hivewire.protocol.team import CapKind, Policy


def under(team: Membership, policy: Policy) -> Membership:
    """A gate that this release does not know must not stand open, so it pauses the hive."""
    gates, unknown = Gates(), []
    for action, rule in policy.rules:
        if action in ACTIONS and _is_readable(rule):
            gates.rules(action).append(rule)
        else:
            unknown.append(f"{action} {rule}")
    caps: dict[str, dict[str, float]] = {kind: {} for kind in get_args(CapKind)}
    for cap in policy.caps:
        if cap.kind in caps and cap.unit in ("usd", "tokens"):
            caps[cap.kind][cap.unit] = cap.amount
        else:
            unknown.append(f"a {cap.kind} cap in {cap.unit}")
    if policy.is_paused or unknown:
        gates.switches.add("paused")
    gates.caps, own = _caps(caps["team"]), Gates(caps=_caps(caps["each"] | caps["member"]))
    allowance = caps["offline"].get("usd")
    return replace(team, gates=gates, own_gates=own, allowance=allowance, not_understood=unknown)


def _is_readable(rule: str) -> bool:
    try:
        return bool(parse_rule(rule))
    except HiveError:
        return False


def _caps(amounts: dict[str, float]) -> Caps:
    return Caps(amounts.get("usd"), int(amounts["tokens"]) if "tokens" in amounts else None)


def with_totals(team: Membership, policy: Policy, day: float, own: Spend) -> Membership:
    """`own` is what the ledger held for that day when the last of it was sent."""
    totals = {kind: Spend(spent.usd, spent.tokens) + -own for kind, spent in policy.spent.items()}
    return replace(team, elsewhere=totals, elsewhere_on=day)


def announce(hive: Hive, before: Membership | None, now: float) -> None:
    """Enter in the journal what has changed."""
    was, gates = before.gates if before else Gates(), hive.gates_of(TEAM)

    def log(kind: EntryKind, what: str = "") -> None:
        hive.log(Entry(now, None, kind, summary=f"{what} for the team".strip()))

    for action in ACTIONS:
        for rule in set(gates.rules(action)).symmetric_difference(was.rules(action)):
            is_new = rule in gates.rules(action)
            log(EntryKind(action) if is_new else EntryKind.UNRULE, summarise_rule(rule))
    if gates.switches != was.switches:
        log(EntryKind.PAUSE if gates.switches else EntryKind.RESUME)
        if gates.switches:
            hive.notices.append(Notice(None, "config", "is paused by its team"))
    if _all_caps(before) != _all_caps(hive.team):
        log(EntryKind.BUDGET)


def _all_caps(team: Membership | None) -> tuple[Caps, Caps, float | None]:
    return (
        (team.gates.caps, team.own_gates.caps, team.allowance) if team else (Caps(), Caps(), None)
    )


def _is_offline(team: Membership | None) -> bool:
    return bool(team and team.trouble)


def wake_the_freed(hive: Hive, before: Membership | None, stopped: set[str], now: float) -> None:
    """`stopped` are the agents that were over a cap. A new day alone wakes none of them."""
    is_resumed = before and before.gates.switches and not hive.gates_of(TEAM).switches
    may_spend = _all_caps(before) != _all_caps(hive.team)
    may_spend |= _is_offline(before) != _is_offline(hive.team)
    for agent in hive.present():
        if is_resumed:
            wake_if_cut_short(hive, agent, ("halted",), now)
        if may_spend and agent.agent_id in stopped:
            budgets.go_on(hive, agent, now)
