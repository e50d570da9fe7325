"""Naming an agent at launch, and what it starts out with."""

import re
from collections.abc import Callable
from itertools import count

from msgspec.structs import replace

from hivewire.core.agents import outcomes, steering
from hivewire.core.agents.agent import Agent, Launch, Meter, Process, Session, Turn
from hivewire.core.gates import controls, rule_lists
from hivewire.core.gates.scopes import HIVE, SWITCHES, Scope
from hivewire.core.hive import Hive
from hivewire.core.journal import Entry, EntryKind
from hivewire.core.spending import budgets, limits
from hivewire.core.spending.spend import Caps
from hivewire.core.tasks import moves
from hivewire.errors import HiveError
from hivewire.protocol.events import NAME_RULE, LaunchOptions, State, is_agent_name
from hivewire.protocol.letters import BROADCAST, HUMAN, POSTMASTER
from hivewire.protocol.rule import ACTIONS, Action, check_rule
from hivewire.text import some

RESERVED_NAMES = (HUMAN, BROADCAST, POSTMASTER)


def fresh_name(project: str, engine: str, taken: Callable[[str], bool]) -> str:
    stem = re.sub(r"[^\w.]+", "-", project.rpartition("/")[2]).strip("-.")[:32] or "agent"
    names = (f"{stem}-{engine}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if not taken(name))


def resumable(hive: Hive, name: str | None, cwd: str, engine: str | None) -> Agent:
    if name is None:
        here = [
            agent
            for agent in hive.agents.values()
            if agent.cwd == cwd and agent.session.id and engine in (None, agent.engine)
        ]
        if not here:
            raise HiveError("no agent has a session in this folder. See: hivewire ps -a")
        name = max(here, key=lambda agent: (not agent.present, agent.since)).agent_id
    agent = hive.find(name)
    _require_exited(agent)
    if not (agent.session.id and agent.cwd and agent.engine):
        raise HiveError(f"{name} has no session to resume. Run it without --resume.")
    if engine not in (None, agent.engine):
        raise HiveError(f"{name}'s session belongs to {agent.engine}, not {engine}.")
    return agent


def continued(hive: Hive, asked: LaunchOptions) -> str | None:
    """The exited agent whose conversation the CLI's own arguments go on with."""
    exited = (a for a in hive.agents.values() if a.engine == asked.engine and a.session.id)
    fitting = [
        agent
        for agent in (exited if asked.continues else ())
        if agent.session.id in asked.continues
        or ("latest" in asked.continues and agent.cwd == asked.cwd)
    ]
    latest = max(fitting, key=lambda agent: (agent.present, agent.since), default=None)
    return latest.agent_id if latest and not latest.present else None


def admit(
    hive: Hive,
    name: str,
    asked: LaunchOptions,
    process: Process,
    launcher: Agent | None,
    now: float,
) -> tuple[Agent, list[str]]:
    """The agent, and remarks on what it has taken over. Nothing changes if this refuses."""
    check_name(hive, name)
    if launcher and len(hive.present()) >= (most := hive.config.office.max_agents):
        raise HiveError(
            f"the limit of {most} running agents is reached (office.max_agents in config.toml). "
            "End one first: hivewire kill NAME"
        )
    own = [(action, rule) for action in ACTIONS for rule in getattr(asked, action)]
    remarks = [f"{rule}: {remark}" for _, rule in own for remark in check_rule(rule)]
    rules = inherited_rules(hive, launcher, asked.project) + own
    if rules and not asked.can.deny:
        raise HiveError(f"{asked.engine} {rule_lists.NO_TOOL_CALLS}. Run it without rules.")
    sender = launcher.agent_id if launcher else None
    if asked.goal:
        controls.check_goal(hive.agents.get(name), asked.goal, sender)
    if asked.prompt_as_steer:
        steering.check_text(asked.asked or "", f"prompt for {asked.engine}", steering.MAX_STEER)
    returning, has_caps = name in hive.agents, asked.usd is not None or asked.tokens is not None
    if launcher and returning and has_caps:
        raise HiveError(f"only the operator may change {name}'s budget.")
    task = moves.claimed(hive, *asked.task) if asked.task else None
    if task and (launcher or name not in (task.agent_id, task.reviewer)):
        raise HiveError(f"only `work` starts the agents of task {task.id}.")
    if asked.hides_usage and (has_caps or _would_be_capped(hive, name, asked, sender, now)):
        raise HiveError(
            f"with {asked.hides_usage}, {asked.engine} reports no usage, so a cap could not be "
            "kept. Leave that out, or remove the cap."
        )

    agent = hive.join(name, now)
    remarks += _inheritance(agent) if returning else []
    _start(hive, agent, asked, process, now)
    budgets.pass_on(hive, agent)
    agent.launcher, agent.spending.passed_on = sender or agent.launcher, agent.spending.total
    if task:
        agent.task = task.id
        moves.note_launch(hive, task, agent)
    hive.log(Entry(now, name, EntryKind.LAUNCHED, summary=asked.engine))
    if asked.goal:
        controls.set_goal(hive, agent, asked.goal, sender, now)
    if asked.prompt_as_steer and asked.asked:
        steering.queue_steer(hive, agent, asked.asked, sender, now)
    for action, rule in rules:
        rule_lists.keep_rule(hive, agent.scope, action, rule, now)
    if has_caps:
        budgets.set_caps(hive, agent.scope, budgets.Change(asked.usd, asked.tokens), now)
    budgets.review(hive, agent, now)
    return agent, remarks + _shared_gates(hive, agent)


def _would_be_capped(
    hive: Hive, name: str, asked: LaunchOptions, launcher: str | None, now: float
) -> bool:
    agent = replace(hive.agents.get(name) or Agent(name, now), project=asked.project)
    agent.launcher, agent.task = launcher or agent.launcher, asked.task and asked.task[0]
    return any(limit.unit != "quota" for limit in limits.limits_on(hive, agent, now))


def inherited_rules(hive: Hive, launcher: Agent | None, project: str) -> list[tuple[Action, str]]:
    """Its launcher's own, and those of its launcher's project if it starts outside that."""
    scopes = hive.scopes_of(launcher) if launcher else ()
    return [
        (action, rule)
        for scope in scopes
        if scope not in (HIVE, Scope("project", project), *hive.team_scopes)
        for action in ACTIONS
        for rule in hive.rules(scope, action)
    ]


def _start(hive: Hive, agent: Agent, asked: LaunchOptions, process: Process, now: float) -> None:
    agent.state, agent.since, agent.stop_reason = State.STARTING, now, None
    agent.engine, agent.cwd, agent.god = asked.engine, asked.cwd, asked.god or agent.god
    agent.gates.exempt &= agent.project == asked.project  # it was freed from another's pause
    agent.project = hive.projects.add(asked.project)
    agent.process, agent.turn = process, Turn(number=agent.turn.number)
    agent.session = agent.session if asked.resume else Session()
    transcripts = (
        [asked.transcript] if asked.transcript else agent.launch.transcripts[-1:] * asked.resume
    )
    if not asked.resume:
        hive.talks.pop(agent.agent_id, None)
    outcomes.note_asked(hive, agent, asked.asked)
    agent.launch = Launch(
        transcripts=transcripts,
        opening=asked.opening,
        time=now,
        program=asked.program,
        had_arguments=asked.had_arguments,
        has_all_rights=asked.has_all_rights,
        options=asked.lasting,
        hivewire=asked.hivewire,
        tmux_session=asked.tmux_session,
        link="bridge" if asked.upstream else "hooks",
        upstream=asked.upstream,
        can=asked.can,
        meter=Meter(is_expected=asked.owes_usage),
        account=asked.account,
        subscription=not asked.has_key and asked.account in hive.quotas,
    )
    hive.touch(agent)
    hive.edit_gates(agent.scope)  # its standing denials depend on its engine and its project


def _shared_gates(hive: Hive, agent: Agent) -> list[str]:
    remarks = [stop[1]] if (stop := agent.spending.over_budget) else []
    for switch in SWITCHES:
        if (scope := hive.switched_on_by(agent, switch)) and scope.is_the_teams:
            remarks.append(f"the team is {switch}, so it can do nothing until its admin lifts that")
        elif scope and not scope.agent_id:
            whole = hive.title(scope) if scope.project_root else "the hive"
            free_it = f"Free it: hivewire resume {agent.agent_id}"
            free_it += f". Free all: hivewire resume {scope.as_arguments}"
            remarks.append(f"{whole} is {switch}, so it can do nothing. {free_it}")
    shared = [scope for scope in hive.scopes_of(agent) if not scope.agent_id]
    count = sum(len(hive.rules(scope, action)) for scope in shared for action in ACTIONS)
    if count and not agent.launch.can.deny:
        remarks.append(f"{agent.engine} {rule_lists.NO_TOOL_CALLS}")
    elif count:
        rules = "1 shared rule applies" if count == 1 else f"{count:,} shared rules apply"
        remarks.append(f"{rules}. See: hivewire rules {agent.agent_id}")
    return remarks


def check_name(hive: Hive, name: str) -> None:
    if not is_agent_name(name):
        raise HiveError(f'"{name}" cannot be a name: use {NAME_RULE}.')
    if name.lower() in RESERVED_NAMES:
        raise HiveError(f'"{name}" is reserved. Choose another --name.')
    for agent in hive.agents.values():
        if agent.agent_id == name:
            _require_exited(agent)
        elif agent.agent_id.lower() == name.lower():  # they would share a folder on macOS
            raise HiveError(f'"{name}" differs from "{agent.agent_id}" only in letter case.')


def _require_exited(agent: Agent) -> None:
    if agent.present:
        way_out = "End it" if agent.process else f"Forget it (hivewire rm {agent.agent_id})"
        raise HiveError(f"{agent.agent_id} is still running. {way_out}, or choose another --name.")


def _inheritance(agent: Agent) -> list[str]:
    name, gates = agent.agent_id, agent.gates
    remarks = [f"taking over {name}'s history"]
    if gates.switches or agent.tripped:
        held = min(gates.switches, default="tripped")
        remarks.append(f"{name} is {held}. Free it: hivewire resume {name}")
    remarks += [f"{act}: {some(gates.rules(act))}" for act in ACTIONS if gates.rules(act)]
    if gates.caps != Caps():
        remarks.append("it has a budget. See: hivewire budget")
    if agent.goal:
        remarks.append(f"its goal: {agent.goal}")
    if agent.steers:
        remarks.append(f"queued steers: {len(agent.steers)}")
    return remarks
