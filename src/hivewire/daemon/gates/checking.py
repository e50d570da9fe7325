"""Try the rules on a call ahead of the decision, so that a slow check holds up nobody else."""

import asyncio

from hivewire.core.agents.agent import Agent
from hivewire.core.hive import Hive
from hivewire.core.rules.matching import RuleSet
from hivewire.core.rules.target import Slow, Target
from hivewire.protocol.rule import ACTIONS


async def check_ahead(hive: Hive, agent: Agent, target: Target) -> None:
    """The target keeps the verdicts. The rules may change while a thread is at work on them."""
    while sets := [
        rules
        for action in ACTIONS
        for rules in hive.rule_sets(agent, action)
        if rules not in target.verdicts
    ]:
        try:
            _check(sets, target, hurried=True)
        except Slow:
            await asyncio.to_thread(_check, sets, target, hurried=False)


def _check(sets: list[RuleSet], target: Target, hurried: bool) -> None:
    target.start_clock(hurried)
    for rules in sets:
        rules.first_match(target)
