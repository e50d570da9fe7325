"""Naming an agent at launch, and what it starts out with."""

import re
from collections.abc import Callable
from itertools import count
from typing import Any

from msgspec import Struct

from hivewire.core import budgets, controls
from hivewire.core.agent import Agent, Caps, Gates, Launch, Turn
from hivewire.core.hive import EVERYONE, Hive
from hivewire.core.news import Entry
from hivewire.protocol.errors import HiveError
from hivewire.protocol.events import NAME_RULE, Abilities, Count, Dollars, State, is_agent_name
from hivewire.protocol.letters import BROADCAST, HUMAN, POSTMASTER
from hivewire.protocol.rule import ACTIONS, check_rule
from hivewire.protocol.text import some

RESERVED_NAMES = (HUMAN, BROADCAST, POSTMASTER)


class Wishes(Struct, kw_only=True):
    """What `run` was asked for."""

    engine: str
    cwd: str
    program: str
    had_arguments: bool = False
    options: dict[str, Any] = {}
    hivewire: str = "hivewire"
    tmux_session: str | None = None
    name: str | None = None
    resume: bool = False
    goal: str | None = None
    god: bool = False
    deny: list[str] = []
    usd: Dollars | None = None
    tokens: Count | None = None
    model: str | None = None  # where the CLI is known to use it, and to give no cost of its own
    account: str | None = None
    has_key: bool = True
    can: Abilities = Abilities()
    upstream: str | None = None  # set for a bridged launch


def fresh_name(project: str, engine: str, taken: Callable[[str], bool]) -> str:
    stem = re.sub(r"[^\w.]+", "-", project).strip("-.")[:32] or "agent"
    names = (f"{stem}-{engine}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if not taken(name))


def resumable(hive: Hive, name: str | None, cwd: str, engine: str | None) -> Agent:
    if name is None:
        here = [
            agent
            for agent in hive.agents.values()
            if agent.cwd == cwd and agent.session_id and engine in (None, agent.engine)
        ]
        if not here:
            raise HiveError("no agent has a session in this folder. See: hivewire ps -a")
        name = max(here, key=lambda agent: (not agent.present, agent.since)).agent_id
    agent = hive.find(name)
    _require_exited(agent)
    if not (agent.session_id and agent.cwd and agent.engine):
        raise HiveError(f"{name} has no session to resume. Run it without --resume.")
    if engine not in (None, agent.engine):
        raise HiveError(f"{name}'s session belongs to {agent.engine}, not {engine}.")
    return agent


def admit(
    hive: Hive, name: str, wishes: Wishes, launch: Launch, launcher: Agent | None, now: float
) -> tuple[Agent, list[str]]:
    """The agent, and remarks on what it has taken over. Nothing changes if this refuses."""
    check_name(hive, name)
    if launcher and len(hive.present()) >= (most := hive.config.office.max_agents):
        raise HiveError(
            f"the limit of {most} running agents is reached (office.max_agents in config.toml). "
            "End one first: hivewire kill NAME"
        )
    inherited = launcher.gates if launcher else Gates()
    rules = [(action, rule) for action in ACTIONS for rule in inherited.rules(action)]
    rules += [("deny", rule) for rule in wishes.deny]
    on_rules = [f"{rule}: {remark}" for rule in wishes.deny for remark in check_rule(rule)]
    sender = launcher.agent_id if launcher else None
    if rules and not wishes.can.deny:
        raise HiveError(f"{wishes.engine} {controls.NO_TOOL_CALLS}. Run it without rules.")
    if wishes.goal:
        controls.check_goal(hive.agents.get(name), wishes.goal, sender)
    returning = name in hive.agents
    if launcher and returning and (wishes.usd is not None or wishes.tokens is not None):
        raise HiveError(f"only the operator may change {name}'s budget.")
    agent = hive.join(name, now)
    remarks = on_rules + (_inheritance(agent) if returning else [])
    if not wishes.resume:
        agent.session_id = agent.model = agent.context_used = agent.context_size = None
    agent.state, agent.since, agent.turn = State.STARTING, now, Turn()
    agent.stop_reason, agent.transcripts = None, []
    agent.launched, agent.program = now, wishes.program
    agent.had_arguments, agent.options = wishes.had_arguments, wishes.options
    agent.hivewire, agent.tmux_session = wishes.hivewire, wishes.tmux_session
    agent.launcher = launcher.agent_id if launcher else agent.launcher
    agent.lost = agent.introduced = False
    agent.launch, agent.engine, agent.cwd = launch, wishes.engine, wishes.cwd
    agent.god, agent.subscription = wishes.god or agent.god, False
    agent.account, agent.traces, agent.holds = wishes.account, {}, []
    agent.subscription = not wishes.has_key and wishes.account in hive.quotas
    agent.link, agent.upstream = "bridge" if wishes.upstream else "hooks", wishes.upstream
    agent.bridge, agent.can = None, wishes.can
    agent.link_lost, agent.owed_since, agent.subagent_transcripts = False, None, []
    hive.touch(agent)
    hive.edit_gates(name)  # its standing reply depends on the engine
    hive.log(Entry(now, name, "launched", summary=wishes.engine))
    if wishes.goal:
        controls.set_goal(hive, agent, wishes.goal, sender, now)
    for action, rule in rules:
        controls.keep_rule(hive, name, action, rule, now)
    if wishes.usd is not None or wishes.tokens is not None:
        budgets.set_caps(hive, name, budgets.Change(usd=wishes.usd, tokens=wishes.tokens), now)
    budgets.review(hive, agent, now)
    if stop := agent.over_budget:
        remarks.append(stop[1])
    if hive.gates.paused and hive.is_paused(agent):
        remarks.append(f"the hive is paused, so it can do nothing. Free it: hivewire resume {name}")
    hive_wide = {action: hive.rules(EVERYONE, action) for action in ACTIONS}
    if (any(hive_wide.values()) or agent.gates.deny) and not agent.can.deny:
        remarks.append(f"{wishes.engine} {controls.NO_TOOL_CALLS}")
    else:
        remarks += [f"hive-wide, {act}: {some(texts)}" for act, texts in hive_wide.items() if texts]
    return agent, remarks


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
        way_out = "End it" if agent.launch else f"Forget it (hivewire rm {agent.agent_id})"
        raise HiveError(f"{agent.agent_id} is still running. {way_out}, or choose another --name.")


def _inheritance(agent: Agent) -> list[str]:
    name, gates = agent.agent_id, agent.gates
    remarks = [f"taking over {name}'s history"]
    if gates.halted or gates.paused or agent.tripped:
        held = "halted" if gates.halted else "paused" if gates.paused else "tripped"
        remarks.append(f"{name} is {held}. Free it: hivewire resume {name}")
    remarks += [f"{act}: {some(gates.rules(act))}" for act in ACTIONS if gates.rules(act)]
    if gates.caps != Caps():
        remarks.append("it has a budget. See: hivewire budget")
    if agent.goal:
        remarks.append(f"its goal: {agent.goal}")
    if agent.steers:
        remarks.append(f"queued steers: {len(agent.steers)}")
    return remarks
