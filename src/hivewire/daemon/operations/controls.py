"""Operations that pause, halt, interrupt and steer."""

from hivewire.api import operations as api
from hivewire.core.agents import links
from hivewire.core.gates import controls
from hivewire.core.gates.scopes import Switch
from hivewire.core.journal import Entry, EntryKind
from hivewire.daemon.agents import interrupting, suspending
from hivewire.daemon.operations.registry import Context, handles
from hivewire.errors import HiveError
from hivewire.protocol.values import FilePath


@handles(api.pause, writes=True)
async def pause(
    context: Context, *, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    return controls.pause(context.hive, context.scope(who, project), context.now)


@handles(api.halt, writes=True)
async def halt(
    context: Context, *, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    return controls.halt(context.hive, context.scope(who, project), context.now)


@handles(api.resume, writes=True)
async def resume(
    context: Context, *, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    lines = controls.resume(context.hive, context.scope(who, project), context.now)
    suspending.review(context.runtime)
    return lines


@handles(api.lift, writes=True)
async def lift(context: Context, *, switch: Switch, project: FilePath | None = None) -> list[str]:
    lines = controls.lift(context.hive, context.scope(None, project), switch, context.now)
    suspending.review(context.runtime)
    return lines


@handles(api.interrupt, writes=True, fresh=True)
async def interrupt(context: Context, *, name: str) -> list[str]:
    agent, runtime = context.hive.find(name), context.runtime
    if why := links.suspension(agent):
        raise HiveError(f"{name} is suspended: {why}")
    if not agent.in_turn:
        return [f"{name} is {agent.state}, so there is no turn to end"]
    agent.launch.interrupted = True
    context.hive.touch(agent)
    context.hive.log(Entry(context.now, name, EntryKind.INTERRUPT))
    runtime.commit()
    reports = context.watcher.links.reports[agent.process.launch_id] if agent.process else ()
    ended_a_tool = await interrupting.interrupt(runtime, agent, reports)
    await context.watcher.look_around(waiting=True)
    if not (agent.in_turn and agent.launch.interrupted):
        what = "its tool and its turn have" if ended_a_tool else "its turn has"
        return [f"{name} interrupted: {what} ended"]
    can_end = agent.launch.can.end_turn
    later = "its turn ends at its next step" if can_end else "its next calls are refused"
    ended = "its tool has ended, and " * ended_a_tool
    return [f"{name} has not stopped yet: {ended}{later}. Esc in its terminal is quicker"]


@handles(api.steer, writes=True)
async def steer(
    context: Context, *, text: str, who: str | None = None, project: FilePath | None = None
) -> list[str]:
    scope = context.scope(who, project)
    return controls.steer(context.hive, scope, text, context.sender, context.now)


@handles(api.goal, writes=True)
async def goal(context: Context, *, name: str, text: str | None) -> list[str]:
    agent = context.hive.find(name)
    if text is None:
        return [agent.goal] if agent.goal else []
    return controls.set_goal(context.hive, agent, text, context.sender, context.now)
