"""Operations that set gates and steer. `who` is a name, or None for all agents."""

from functools import lru_cache

from hivewire.core import controls, links
from hivewire.core.agent import Agent, Row
from hivewire.core.news import Entry
from hivewire.core.rules.target import Target
from hivewire.daemon import checking, interrupting, suspending
from hivewire.daemon.ops.registry import Context, operation
from hivewire.engines.tools import describe_call
from hivewire.protocol.errors import HiveError
from hivewire.protocol.events import FilePath
from hivewire.protocol.rule import ACTIONS, MAX_RULES, Action, check_rule


@operation(writes=True)
async def pause(context: Context, who: str | None) -> list[str]:
    return controls.pause(context.hive, who, context.now)


@operation(writes=True)
async def halt(context: Context, who: str | None) -> list[str]:
    return controls.halt(context.hive, who, context.now)


@operation(writes=True, loosens=True)
async def resume(context: Context, who: str | None) -> list[str]:
    lines = controls.resume(context.hive, who, context.now)
    suspending.review(context.hub)
    return lines


@operation(writes=True, fresh=True)
async def interrupt(context: Context, name: str) -> list[str]:
    agent, hub = context.hive.find(name), context.hub
    if why := links.suspension(agent):
        raise HiveError(f"{name} is suspended: {why}")
    if not agent.in_turn:
        return [f"{name} is {agent.state}, so there is no turn to end"]
    agent.interrupted = True
    context.hive.touch(agent)
    context.hive.log(Entry(context.now, name, "interrupt"))
    hub.commit()
    reports = context.watcher.links.reports[agent.launch.id] if agent.launch else ()
    tool = "its tool and " * await interrupting.interrupt(hub, agent, reports)
    await context.watcher.look_around()
    if not (agent.in_turn and agent.interrupted):
        return [f"{name} interrupted: {tool}its turn {'have' if tool else 'has'} ended"]
    later = "its turn ends at its next step" if agent.can.end_turn else "its next calls are refused"
    ended = "its tool has ended, and " * bool(tool)
    return [f"{name} has not stopped yet: {ended}{later}. Esc in its terminal is quicker"]


@operation(writes=True)
async def steer(context: Context, who: str | None, text: str) -> list[str]:
    return controls.steer(context.hive, who, text, context.sender, context.now)


@operation(writes=True)
async def goal(context: Context, name: str, text: str | None) -> list[str]:
    agent = context.hive.find(name)
    if text is None:
        return [agent.goal] if agent.goal else []
    return controls.set_goal(context.hive, agent, text, context.sender, context.now)


@operation(writes=True)
async def deny(context: Context, who: str | None, rule: str) -> list[str]:
    return controls.add_rule(context.hive, who, "deny", rule, context.now)


@operation(writes=True)
async def ask(context: Context, who: str | None, rule: str) -> list[str]:
    return controls.add_rule(context.hive, who, "ask", rule, context.now)


@operation(writes=True, loosens=True)
async def unrule(
    context: Context, who: str | None, rule: str, action: Action | None = None
) -> list[str]:
    return controls.unrule(context.hive, who, rule, action, context.now)


@operation(fresh=True)
async def try_rules(context: Context, line: str, name: str | None, cwd: FilePath) -> Row:
    """For the named agent, in its folder; or else for a new one, in `cwd`."""
    hive = context.hive
    agent = hive.find(name) if name else Agent("", since=0)
    call = describe_call("Bash", {"command": line})
    target = Target(call, agent.cwd or cwd, hive.home_folder, disk=hive.disk)
    await checking.check_ahead(hive, agent, target)
    return controls.try_rules(hive, agent, target)


@operation(fresh=True)
async def rules(context: Context, name: str | None = None) -> list[Row]:
    hive = context.hive
    names = [hive.find(name).agent_id] if name else sorted(hive.agents)
    sources: list[tuple[str | None, str, object]]
    sources = [(None, "config", hive.config.rules), (None, "command", hive.gates)]
    sources += [(each, "command", hive.agents[each].gates) for each in names]
    return [
        {
            "agent_id": who,
            "action": action,
            "rule": rule,
            "source": source,
            "problem": _problem(rule),
        }
        for who, source, holder in sources
        for action in ACTIONS
        for rule in getattr(holder, action)
    ]


@lru_cache(maxsize=4 * MAX_RULES)
def _problem(rule: str) -> str | None:
    """A stored rule may be one that would be refused today."""
    try:
        check_rule(rule)
    except HiveError as error:
        return str(error)
    return None
