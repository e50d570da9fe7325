"""The operator's controls. Each returns lines that tell its real effect.

`who` is an agent's name, or None for the whole hive.
"""

from hivewire.core import gating, links, steering
from hivewire.core.agent import Agent, Row
from hivewire.core.breaker import counting as breaker
from hivewire.core.hive import EVERYONE, Hive
from hivewire.core.news import Entry
from hivewire.core.rules.target import Target
from hivewire.core.summary import summarise, summarise_rule
from hivewire.protocol.errors import HiveError, did_you_mean
from hivewire.protocol.events import State
from hivewire.protocol.rule import ACTIONS, MAX_RULES, Action, Rule, check_rule, parse_rule
from hivewire.protocol.text import some

NO_TOOL_CALLS = "makes no tool calls, so rules cannot hold it back"
RESUMED = "You are resumed. Carry on with your task."
_NOBODY = "no agent is running. See: hivewire ps -a"


def pause(hive: Hive, who: str | None, now: float) -> list[str]:
    hive.edit_gates(_scope(hive, who)).paused = True
    hive.log(Entry(now, who, "pause"))
    if who:
        held = "requests and tool calls" if hive.find(who).link == "bridge" else "tool calls"
        return [
            f"{who} paused: its {held} are refused until you resume it",
            *_out_of_reach(hive, who),
        ]
    for agent in hive.agents.values():
        if agent.gates.exempt:
            hive.edit_gates(agent.agent_id).exempt = False
    return [
        "all agents paused, and any that join: tool calls are denied until you resume them",
        *_out_of_reach(hive, who),
    ]


def halt(hive: Hive, who: str | None, now: float) -> list[str]:
    effects = {
        State.WORKING: "its turn ends at its next step; a tool that is running finishes",
        State.WAITING: "its turn ends once its open prompt is answered",
        State.EXITED: "it has exited, and would start halted",
    }
    lines = []
    for agent in _reached(hive, who):
        hive.edit_gates(agent.agent_id).halted = True
        hive.log(Entry(now, agent.agent_id, "halt"))
        effect = effects.get(agent.state, "no turn will start")
        if (
            agent.present
            and not agent.can.end_turn
            and (agent.in_turn or not agent.can.refuse_prompt)
        ):
            blocked = "tools and prompts" if agent.can.refuse_prompt else "tools"
            effect = (
                f"{blocked} blocked; {agent.engine}'s hooks cannot end the turn, "
                "so it is interrupted or suspended if its model keeps asking"
            )
        lines.append(f"{agent.agent_id} halted: {effect}")
    return lines + _out_of_reach(hive, who) or [_NOBODY]


def _out_of_reach(hive: Hive, who: str | None) -> list[str]:
    return [
        f"but no event from {agent.agent_id} reaches us, so this does not hold it. "
        f"To end it: hivewire kill {agent.agent_id}"
        for agent in _reached(hive, who)
        if agent.link_lost and agent.launch and not agent.launch.suspended
    ]


def resume(hive: Hive, who: str | None, now: float) -> list[str]:
    agents = [hive.find(who)] if who else list(hive.agents.values())
    held = [
        agent
        for agent in agents
        if (agent.gates.paused or agent.gates.halted or agent.tripped)
        or (hive.is_paused(agent) and (who or agent.present))
    ]
    lines = []
    if not who and hive.gates.paused:
        hive.edit_gates(EVERYONE).paused = False
        lines.append("the hive-wide pause is lifted")
    for agent in held:
        gates = hive.edit_gates(agent.agent_id)
        gates.paused = gates.halted = False
        gates.exempt = hive.gates.paused
        agent.tripped = None
        breaker.start_afresh(agent)
        hive.touch(agent)
        note = "; it is idle until it gets a prompt" if agent.state is State.IDLE else ""
        if note and agent.launch and agent.launch.wakeable and not agent.over_budget:
            if agent.stop_reason in ("halted", "breaker") and not agent.awaited_steers:
                steering.queue_steer(hive, agent, RESUMED, None, now)
            note = "; it will be woken" if agent.awaited_steers else note
        lines.append(f"{agent.agent_id} resumed{note}")
    for agent in agents:
        if who or not (agent.launch and agent.launch.suspended == links.OFF_THE_WIRE):
            lines += filter(None, [links.lift_suspension(hive, agent, now)])
        else:  # to let one go on with no gates takes its name
            lines.append(f"{agent.agent_id} stays suspended: {links.suspension(agent)}")
    if lines:
        hive.log(Entry(now, who, "resume"))
    lines += [
        f"{a.agent_id} stays stopped. {a.over_budget[1]}"
        for a in agents
        if a.over_budget and (who or a.present)
    ]
    return lines or [f"{who} was not paused or halted" if who else "nobody was paused or halted"]


def steer(hive: Hive, who: str | None, text: str, sender: str | None, now: float) -> list[str]:
    text = steering.check_text(text, "steer", steering.MAX_STEER)
    agents = [agent for agent in _reached(hive, who) if who or agent.agent_id != sender]
    if not agents:
        raise HiveError(_NOBODY)
    for agent in agents:
        if (queued := sum(not each.mail for each in agent.steers)) >= steering.MAX_QUEUED_STEERS:
            raise HiveError(f"{agent.agent_id} has not read its {queued} steers yet.")
    for agent in agents:
        steering.queue_steer(hive, agent, text, sender, now)
    return [f"queued: {agent.agent_id} {when_it_reads(hive, agent)}" for agent in agents]


def when_it_reads(hive: Hive, agent: Agent) -> str:
    if links.suspension(agent):
        return "is suspended, and gets it once it goes on"
    if gating.standing_stop(agent):
        return "is stopped, and gets it once resumed"
    if agent.launch and agent.launch.wakeable and not (agent.in_turn or hive.is_paused(agent)):
        return f"is {agent.state}, and will be woken"
    if agent.present and not agent.can.steer_mid_turn:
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
    hive.log(Entry(now, agent.agent_id, "goal", summary=summarise(text) or None))
    if agent.goal and not agent.can.goal and agent.state is not State.STARTING:
        steering.queue_steer(hive, agent, f"Your standing goal: {agent.goal}", sender, now)
        return [f"queued once: {agent.engine} takes a standing goal only at launch"]
    if agent.goal:
        return [f"{agent.agent_id} gets the goal at each session start and prompt"]
    return [f"{agent.agent_id} has no goal now"]


def add_rule(hive: Hive, who: str | None, action: Action, text: str, now: float) -> list[str]:
    remarks = check_rule(text)
    lines = keep_rule(hive, who, action, text, now)
    return lines + [f"note: {remark}" for remark in remarks] + _out_of_reach(hive, who)


def keep_rule(hive: Hive, who: str | None, action: Action, text: str, now: float) -> list[str]:
    rule, scope = parse_rule(text), _scope(hive, who)
    uncovered = [agent for agent in _reached(hive, who) if not agent.can.deny]
    if who and uncovered:
        raise HiveError(f"{who} ({uncovered[0].engine}) {NO_TOOL_CALLS}. Try: hivewire pause {who}")
    rules = hive.gates_of(scope).rules(action)
    if not _among(rule, rules):
        if len(rules) >= MAX_RULES:
            raise HiveError(f"there are {MAX_RULES} rules already. See: hivewire rules")
        hive.edit_gates(scope).rules(action).append(rule.text)
        hive.log(Entry(now, who, action, summary=summarise_rule(rule.text)))
    effect = "is denied" if action == "deny" else "needs approval"
    lines = [f"{rule.text} {effect} for {who or 'all agents, and any that join'}"]
    if action == "ask" and _among(rule, hive.rules(scope, "deny") + hive.rules(EVERYONE, "deny")):
        lines.append("but it is also denied, which wins. See: hivewire rules")
    return lines + [f"but {agent.agent_id} ({agent.engine}) {NO_TOOL_CALLS}" for agent in uncovered]


def unrule(hive: Hive, who: str | None, text: str, action: Action | None, now: float) -> list[str]:
    """Removes one rule, of one action and one scope, and says which of its twins remain."""
    rule, scope = parse_rule(text), _scope(hive, who)
    gates = hive.gates_of(scope)
    held = [each for each in ACTIONS if action in (None, each) and _among(rule, gates.rules(each))]
    if len(held) > 1:
        raise HiveError(f"{rule.text} is both denied and asked about. Add --deny or --ask.")
    for each in held:
        rules = hive.edit_gates(scope).rules(each)
        rules[:] = [kept for kept in rules if not _among(rule, [kept])]
        hive.log(Entry(now, who, "unrule", summary=summarise_rule(rule.text)))
    remaining = _where_else(hive, rule, who)
    if not held:
        hint = did_you_mean(text, gates.deny + gates.ask)
        raise HiveError(" ".join(remaining) or f"there is no such rule.{hint} See: hivewire rules")
    waiting = [
        h.id
        for a in _reached(hive, who)
        for h in a.holds
        if h.status == "held" and h.rule == rule.text
    ]
    return [
        f"{held[0]} {rule.text} removed for {who or 'all agents'}",
        *(f"but {each}" for each in remaining),
        *(f"a call that it holds still waits: hivewire approve {each}" for each in waiting),
    ]


def _where_else(hive: Hive, rule: Rule, who: str | None) -> list[str]:
    def has_it(scope: str) -> str:
        return " and ".join(a for a in ACTIONS if _among(rule, hive.gates_of(scope).rules(a)))

    lines = []
    if _among(rule, hive.config.rules.deny + hive.config.rules.ask):
        lines.append(f"{rule.text} is a rule in config.toml. Remove it there.")
    if actions := has_it(EVERYONE):
        lines.append(
            f"{rule.text} is hive-wide ({actions}). To remove it: hivewire unrule --all RULE."
        )
    if names := [name for name in ([who] if who else hive.agents) if has_it(name)]:
        command = f"hivewire unrule {names[0]} RULE"
        lines.append(
            f"{rule.text} is a rule of {some(names)} ({has_it(names[0])}). To remove it: {command}."
        )
    return lines


def try_rules(hive: Hive, agent: Agent, target: Target) -> Row:
    action, match = gating.first_match(hive, agent, target)
    if match is None:
        return dict.fromkeys(("action", "rule", "agent_id", "why"))
    own = agent.agent_id in hive.agents and _among(match.rule, agent.gates.deny + agent.gates.ask)
    why = match.unchecked or (f"it would {match.effect}" if match.effect else "it names the tool")
    return {
        "action": action,
        "rule": match.rule.text,
        "agent_id": agent.agent_id if own else None,
        "why": why,
    }


def _among(rule: Rule, texts: list[str]) -> bool:
    return any(rule.same_as(parse_rule(text)) for text in texts)


def _scope(hive: Hive, who: str | None) -> str:
    return hive.find(who).agent_id if who else EVERYONE


def _reached(hive: Hive, who: str | None) -> list[Agent]:
    return [hive.find(who)] if who else hive.present()
