"""Pauses, halts, steers and goals. Each control returns lines that tell its real effect."""

from hivewire.core.agents import links, steering
from hivewire.core.agents.agent import Agent, StopReason
from hivewire.core.breaker import counting as breaker
from hivewire.core.gates import decisions
from hivewire.core.gates.scopes import HIVE, SWITCHES, TEAM, Scope, Switch
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind
from hivewire.core.summary import summarise
from hivewire.errors import HiveError
from hivewire.protocol.events import State

RESUMED = "You are resumed. Carry on with your task."
_NOBODY = "no agent is running. See: hivewire ps -a"


def log_for(hive: Hive, scope: Scope, kind: EntryKind, now: float, what: str = "") -> None:
    where = f"for {hive.title(scope)}" if scope.project_root else ""
    hive.log(Entry(now, scope.agent_id, kind, summary=f"{what} {where}".strip() or None))


def _narrower(hive: Hive, scope: Scope) -> list[Scope]:
    """The scopes inside a shared one, with those of agents that have exited."""
    if scope.agent_id:
        return []
    agents = [agent.scope for agent in hive.agents.values() if scope in hive.scopes_of(agent)]
    return agents + [each for each in hive.shared_gates if scope == HIVE != each]


def switch_on(hive: Hive, scope: Scope, switch: Switch) -> None:
    hive.edit_gates(scope).switches.add(switch)
    for inner in _narrower(hive, scope):
        if hive.gates_of(inner).exempt:
            hive.edit_gates(inner).exempt = False


def pause(hive: Hive, scope: Scope, now: float) -> list[str]:
    switch_on(hive, scope, "paused")
    log_for(hive, scope, EntryKind.PAUSE, now)
    line = f"{hive.title(scope)} paused, including agents that join later: "
    line += "tool calls are denied until you resume"
    if name := scope.agent_id:
        held = (
            "requests and tool calls" if hive.find(name).launch.link == "bridge" else "tool calls"
        )
        line = f"{name} paused: its {held} are refused until you resume it"
    return [line, *out_of_reach(hive, scope)]


def halt(hive: Hive, scope: Scope, now: float) -> list[str]:
    """A halt of all agents covers only those that are running, so that the hive stays usable."""
    agents, lines = hive.members(scope), []
    for each in [agent.scope for agent in agents] if scope == HIVE else [scope]:
        switch_on(hive, each, "halted")
        log_for(hive, each, EntryKind.HALT, now)
    if scope.project_root:
        lines.append(f"{hive.title(scope)} halted, including agents that join later")
    lines += [f"{agent.agent_id} halted: {_effect_of_halt(agent)}" for agent in agents]
    return lines + out_of_reach(hive, scope) or [_NOBODY]


def _effect_of_halt(agent: Agent) -> str:
    can = agent.launch.can
    if agent.present and not can.end_turn and (agent.in_turn or not can.refuse_prompt):
        blocked = "tools and prompts" if can.refuse_prompt else "tools"
        return (
            f"{blocked} blocked; {agent.engine}'s hooks cannot end the turn, "
            "so it is interrupted or suspended if its model keeps asking"
        )
    return {
        State.WORKING: "its turn ends at its next step; a tool that is running finishes",
        State.WAITING: "its turn ends once its open prompt is answered",
        State.EXITED: "it has exited, and would start halted",
    }.get(agent.state, "no turn will start")


def out_of_reach(hive: Hive, scope: Scope) -> list[str]:
    return [
        f"but no event from {agent.agent_id} reaches us, so this does not hold it. "
        f"To end it: hivewire kill {agent.agent_id}"
        for agent in hive.members(scope)
        if agent.launch.link_lost and agent.process and not agent.process.suspended
    ]


def is_resumable(hive: Hive, agent: Agent) -> bool:
    return bool(agent.tripped) or _is_under_a_switch(hive, agent)


def _is_under_a_switch(hive: Hive, agent: Agent) -> bool:
    """Of this hive's own, which `resume` can lift."""
    return any(hive.switched_on_here_by(agent, switch) for switch in SWITCHES)


def resume(hive: Hive, scope: Scope, now: float) -> list[str]:
    """Lifts all switches in the scope and inside it, and exempts it from those of wider scopes."""
    scopes = [scope, *_narrower(hive, scope)]
    agents = [hive.find(each.agent_id) for each in scopes if each.agent_id]
    listed = hive.members(scope)
    held = [
        agent
        for agent in agents
        if is_resumable(hive, agent)
        and (agent.present or scope.agent_id or agent.gates.switches or agent.tripped)
    ]
    lines = []
    for each in scopes:
        if switches := hive.gates_of(each).switches:
            if not each.agent_id:
                lines.append(f"{hive.title(each)}: no longer {' or '.join(sorted(switches))}")
            hive.edit_gates(each).switches = set()
    member = agents[0] if scope.agent_id else Agent("", now, project=scope.project_root)
    if _is_under_a_switch(hive, member):
        hive.edit_gates(scope).exempt = True
        lines += [f"{hive.title(scope)} is exempt from the hive's pause"] * (not scope.agent_id)
    lines += [_go_on(hive, agent, now) for agent in held]
    for agent in listed:
        if scope.agent_id or not (agent.process and agent.process.suspended == links.OFF_THE_WIRE):
            lines += filter(None, [links.lift_suspension(hive, agent, now)])
        else:  # to let one go on with no gates takes its name
            lines.append(f"{agent.agent_id} stays suspended: {links.suspension(agent)}")
    if lines:
        log_for(hive, scope, EntryKind.RESUME, now)
    lines += [
        f"{agent.agent_id} stays stopped. {agent.spending.over_budget[1]}"
        for agent in listed
        if agent.spending.over_budget
    ]
    if hive.gates_of(TEAM).switches:
        way = "only its admin can lift that: hivewire resume --team"
        lines.append(f"{'but ' * bool(lines)}the team is paused, and {way}")
    nothing = "nobody was" if scope == HIVE else f"{hive.title(scope)} was not"
    return lines or [f"{nothing} paused or halted"]


def lift(hive: Hive, scope: Scope, switch: Switch, now: float) -> list[str]:
    """One switch of a shared scope, and no other."""
    if switch not in hive.gates_of(scope).switches:
        return [f"{hive.title(scope)}: not {switch} as a whole"]
    hive.edit_gates(scope).switches.discard(switch)
    log_for(hive, scope, EntryKind.RESUME, now)
    lines = [f"{hive.title(scope)}: no longer {switch}"]
    for agent in hive.members(scope):
        hive.edit_gates(agent.scope)  # its standing denials change
        if stop := decisions.standing_stop(hive, agent):
            lines.append(f"but {agent.agent_id} stays stopped. {stop[1]}")
        elif hive.is_paused(agent):
            lines.append(f"but {agent.agent_id} stays paused")
        else:
            wake_if_cut_short(hive, agent, ("halted",), now)
    return lines


def _go_on(hive: Hive, agent: Agent, now: float) -> str:
    agent.tripped = None
    breaker.start_afresh(agent)
    hive.edit_gates(agent.scope)  # its standing denials go
    hive.touch(agent)
    if hive.is_paused(agent):  # by the team
        return f"{agent.agent_id} is no longer held by this hive"
    return f"{agent.agent_id} resumed{wake_if_cut_short(hive, agent, ('halted', 'breaker'), now)}"


def wake_if_cut_short(hive: Hive, agent: Agent, by: tuple[StopReason, ...], now: float) -> str:
    """For an agent that the operator has just freed. Returns the end of a line about it."""
    note = "; it is idle until it gets a prompt" if agent.state is State.IDLE else ""
    if note and agent.process and agent.process.wakeable and not decisions.is_blocked(hive, agent):
        if agent.stop_reason in by and not agent.awaited_steers:
            steering.queue_steer(hive, agent, RESUMED, None, now)
        note = "; it will be woken" if agent.awaited_steers else note
    return note


def steer(hive: Hive, scope: Scope, text: str, sender: str | None, now: float) -> list[str]:
    text = steering.check_text(text, "steer", steering.MAX_STEER)
    agents = [agent for agent in hive.members(scope) if scope.agent_id or agent.agent_id != sender]
    if not agents:
        raise HiveError(f"{hive.title(scope)}: {_NOBODY}" if scope.project_root else _NOBODY)
    for agent in agents:
        if (queued := sum(not each.mail for each in agent.steers)) >= steering.MAX_QUEUED_STEERS:
            raise HiveError(f"{agent.agent_id} has not read its {queued} steers yet.")
    for agent in agents:
        steering.queue_steer(hive, agent, text, sender, now)
    return [f"queued: {agent.agent_id} {when_it_reads(hive, agent)}" for agent in agents]


def when_it_reads(hive: Hive, agent: Agent) -> str:
    if links.suspension(agent):
        return "is suspended, and gets it once it goes on"
    if decisions.standing_stop(hive, agent):
        once = "its cap is raised" if agent.spending.over_budget else "resumed"
        return f"is stopped, and gets it once {once}"
    if agent.process and agent.process.wakeable and not (agent.in_turn or hive.is_paused(agent)):
        return f"is {agent.state}, and will be woken"
    if agent.present and not agent.launch.can.steer_mid_turn:
        return f"gets it when a turn ends, the only chance on {agent.engine}"
    return {
        State.WORKING: "is working, and gets it at its next step",
        State.WAITING: "is waiting, and gets it once it is answered",
        State.EXITED: "has exited, and gets it if it is run again",
    }.get(agent.state, f"is {agent.state}, and gets it with its next prompt")


def check_goal(agent: Agent | None, text: str, sender: str | None) -> str | None:
    if sender and agent and agent.goal and agent.goal_from is None:
        raise HiveError(f"only the operator may change the goal that they gave {agent.agent_id}.")
    return steering.check_text(text, "goal", steering.MAX_GOAL) if text else None


def set_goal(hive: Hive, agent: Agent, text: str, sender: str | None, now: float) -> list[str]:
    agent.goal, agent.goal_from = check_goal(agent, text, sender), sender
    hive.touch(agent)
    hive.log(Entry(now, agent.agent_id, EntryKind.GOAL, summary=summarise(text) or None))
    if agent.goal and not agent.launch.can.goal and agent.state is not State.STARTING:
        steering.queue_steer(hive, agent, f"Your standing goal: {agent.goal}", sender, now)
        return [f"queued once: {agent.engine} takes a standing goal only at launch"]
    if agent.goal:
        return [f"{agent.agent_id} gets the goal at each session start and prompt"]
    return [f"{agent.agent_id} has no goal now"]
