"""Operations on rules, and on the calls that they hold for approval."""

import asyncio

from hivewire.api import operations as api
from hivewire.api.results import Approval, RuleView, Verdict
from hivewire.config.settings import Rules
from hivewire.core import approvals
from hivewire.core.agents.agent import Agent
from hivewire.core.gates import rule_lists
from hivewire.core.rules.matching import RuleSet
from hivewire.core.rules.target import Target
from hivewire.daemon.gates import checking
from hivewire.daemon.operations.registry import Context, handles
from hivewire.engines.tools import describe_call
from hivewire.git.projects import project_root
from hivewire.protocol.rule import Action, check_rule
from hivewire.protocol.values import FilePath
from hivewire.views import approvals as approval_views
from hivewire.views import rules as rule_views


@handles(api.deny, writes=True)
async def deny(
    context: Context, *, rule: str, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    return rule_lists.add_rule(context.hive, context.scope(who, project), "deny", rule, context.now)


@handles(api.ask, writes=True)
async def ask(
    context: Context, *, rule: str, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    return rule_lists.add_rule(context.hive, context.scope(who, project), "ask", rule, context.now)


@handles(api.unrule, writes=True)
async def unrule(
    context: Context,
    *,
    rule: str,
    who: str | None = None,
    project: FilePath | None = None,
    action: Action | None = None,
) -> list[str]:
    return rule_lists.unrule(context.hive, context.scope(who, project), rule, action, context.now)


@handles(api.rules, fresh=True)
async def rules(
    context: Context, *, name: str | None = None, cwd: FilePath | None = None
) -> list[RuleView]:
    known = [s.name for s, gates in context.hive.shared_gates.items() if gates.from_file != Rules()]
    await context.watcher.repository_rules.review(known + ([project_root(cwd)] if cwd else []))
    return rule_views.listing(context.hive, context.hive.find(name) if name else None)


@handles(api.try_rules, fresh=True)
async def try_rules(context: Context, *, line: str, name: str | None, cwd: FilePath) -> Verdict:
    hive = context.hive
    agent = hive.find(name) if name else Agent("", since=0, project=project_root(cwd))
    await context.watcher.repository_rules.review(filter(None, [agent.project]))
    call = describe_call("Bash", {"command": line})
    target = Target(call, agent.cwd or cwd, hive.home_folder, disk=hive.disk)
    await checking.check_ahead(hive, agent, target)
    return rule_views.verdict(hive, agent, target)


@handles(api.try_rule)
async def try_rule(
    context: Context,
    *,
    rule: str,
    line: str,
    who: str | None = None,
    project: FilePath | None = None,
) -> list[str]:
    hive, remarks = context.hive, check_rule(rule)
    folder = (hive.find(who).cwd if who else project) or hive.home_folder
    target = Target(
        describe_call("Bash", {"command": line}), folder, hive.home_folder, disk=hive.disk
    )
    target.start_clock(hurried=False)
    match = await asyncio.to_thread(
        RuleSet([rule], hive.home_folder, hive.disk).first_match, target
    )
    said = f"It catches that: {rule_views.why(match)}." if match else "It does not catch that."
    return [said, *remarks]


@handles(api.approvals)
async def list_approvals(context: Context) -> list[Approval]:
    return approval_views.listing(context.hive)


@handles(api.approve, writes=True)
async def approve(context: Context, *, id: str) -> list[str]:
    return approvals.answer(context.hive, id, True, None, None, context.now)


@handles(api.reject, writes=True)
async def reject(context: Context, *, id: str, reason: str | None = None) -> list[str]:
    return approvals.answer(context.hive, id, False, reason, context.sender, context.now)
