"""Operations that set gates and steer. `who` is a name, or None for all agents."""

from hivewire.core import controls
from hivewire.core.agent import Row
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol.rule import ACTIONS


@operation(writes=True)
async def pause(context: Context, who: str | None) -> list[str]:
    return controls.pause(context.hive, who, context.now)


@operation(writes=True)
async def halt(context: Context, who: str | None) -> list[str]:
    return controls.halt(context.hive, who, context.now)


@operation(writes=True, loosens=True)
async def resume(context: Context, who: str | None) -> list[str]:
    return controls.resume(context.hive, who, context.now)


@operation(writes=True)
async def steer(context: Context, who: str | None, text: str) -> list[str]:
    sender = context.caller.agent_id if context.caller else None
    return controls.steer(context.hive, who, text, sender, context.now)


@operation(writes=True)
async def goal(context: Context, name: str, text: str | None) -> list[str]:
    agent = context.hive.find(name)
    if text is None:
        return [agent.goal] if agent.goal else []
    return controls.set_goal(context.hive, agent, text, context.now)


@operation(writes=True)
async def deny(context: Context, who: str | None, rule: str) -> list[str]:
    return controls.add_rule(context.hive, who, "deny", rule, context.now)


@operation(writes=True)
async def ask(context: Context, who: str | None, rule: str) -> list[str]:
    return controls.add_rule(context.hive, who, "ask", rule, context.now)


@operation(writes=True, loosens=True)
async def unrule(context: Context, who: str | None, rule: str) -> list[str]:
    return controls.unrule(context.hive, who, rule, context.now)


@operation(fresh=True)
async def rules(context: Context) -> list[Row]:
    hive = context.hive
    sources: list[tuple[str | None, str, object]]
    sources = [(None, "config", hive.config.rules), (None, "command", hive.gates)]
    sources += [(name, "command", hive.agents[name].gates) for name in sorted(hive.agents)]
    return [
        {"agent_id": who, "action": action, "rule": rule, "source": source}
        for who, source, holder in sources
        for action in ACTIONS
        for rule in getattr(holder, action)
    ]
