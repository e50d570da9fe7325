"""What the team gets to see. Nothing else leaves the machine."""

import json
import re
import socket
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

from hivewire import __version__, text
from hivewire.core.agents.agent import Agent
from hivewire.core.hive import Hive
from hivewire.core.team.membership import Membership
from hivewire.daemon.runtime import Runtime
from hivewire.protocol.team import (
    MAX_AGENTS,
    MAX_NAME,
    PRIVATE,
    Report,
    SharedAgent,
    SharedFloor,
    SharedRequest,
)
from hivewire.protocol.usage import TOKEN_FIELDS
from hivewire.views import agents

MAX_USD, MAX_TOKENS = 10**9, 10**12  # past which the database would refuse the whole report

PRIVATE_PROJECTS = "private projects"  # a setting

WHAT_IS_SHARED = [
    "From now on, every member of the team can see:",
    "  this machine's name, its version of hivewire, and when it was last heard;",
    "  each running agent's name, project name, CLI, model, state, marks, context size and cost;",
    "  your daily tokens and dollars, by project name, CLI and model.",
    "The admin can also see the time, tokens and cost of each request.",
    "No prompt, answer, command, branch or path leaves this machine, nor anything from before now.",
    "To hide the name of a project: hivewire team private PATH",
]


def chosen_as_private(runtime: Runtime) -> set[str]:
    """By their names, which follow a repository that is moved."""
    return set(json.loads(runtime.store.settings.get(PRIVATE_PROJECTS) or "[]"))


def choose_as_private(runtime: Runtime, names: set[str]) -> None:
    runtime.store.settings.set(PRIVATE_PROJECTS, json.dumps(sorted(names)))


def private_projects(runtime: Runtime) -> set[str]:
    """Those that were chosen, and those in their folders."""
    chosen, names = chosen_as_private(runtime), runtime.hive.projects.names
    folders = [root for root, name in names.items() if name in chosen]
    inside = (
        n for root, n in names.items() for each in folders if PurePath(root).is_relative_to(each)
    )
    return chosen.union(inside)


def _fit(name: str) -> str:
    return text.shorten(text.printable(name), MAX_NAME // 2)


def _last_part(path: str) -> str:
    return _fit(re.split(r"[/\\]", path)[-1])


def project_name(name: str | None, private: Collection[str] = ()) -> str:
    """Locally, a name may have the folders above it, to tell it from another."""
    return PRIVATE if name in private else _last_part(name or "")


def _model_name(name: str | None) -> str:
    """A local model may be named by its file."""
    is_path = re.match(r"(\w+/)?([/~.]|\w:[/\\])", name or "")
    return _last_part(name or "") if is_path else _fit(name or "")


def keep_back_the_past(hive: Hive) -> None:
    """On joining. Also for the agents that have exited, whose names may be used again."""
    for agent in hive.agents.values():
        if agent.spending.before_team != agent.spending.total:
            agent.spending.before_team = agent.spending.total
            hive.touch(agent)


def _agent(hive: Hive, agent: Agent, private: Collection[str], now: float) -> SharedAgent:
    view, spent = agents.describe(hive, agent), agent.spending.total + -agent.spending.before_team
    project = project_name(view["project"], private)
    return SharedAgent(
        agent_id=PRIVATE if project == PRIVATE else view["agent_id"],  # it often has the project's
        project=project or None,
        engine=view["engine"],
        model=_model_name(view["model"]) or None,
        state=view["state"],
        seconds=round(max(now - view["since"], 0)),
        marks=view["marks"],
        usd=spent.usd and min(max(round(spent.usd, 9), 0), MAX_USD),
        unpriced=max(spent.unpriced, 0),
        context_used=view["context"]["used"],
        context_size=view["context"]["size"],
    )


def _request(row: Any, private: Collection[str]) -> SharedRequest:
    return SharedRequest(
        time=row["time"],
        id=row["id"],
        requests=row["requests"],
        project=project_name(row["project"], private),
        engine=_fit(row["engine"] or ""),
        model=_model_name(row["model"]),
        usd=row["usd"] and min(max(row["usd"], 0), MAX_USD),
        estimated=bool(row["estimated"]),
        subscription=bool(row["subscription"]),
        **{kind: min(row[kind], MAX_TOKENS) for kind in TOKEN_FIELDS},
    )


def floor(hive: Hive, private: Collection[str], now: float) -> SharedFloor:
    present = sorted(hive.present(), key=lambda agent: (not agent.in_turn, -agent.since))
    shown = [_agent(hive, agent, private, now) for agent in present[:MAX_AGENTS]]
    return SharedFloor(shown, len(present) - len(shown))


def report(
    team: Membership, shown: SharedFloor | None, rows: list[Any], private: set[str], now: float
) -> Report:
    """Without a floor, the hive is leaving."""
    return Report(
        hive=team.hive,
        host=_fit(socket.gethostname().partition(".")[0]),
        release=__version__,
        day=team.date_of(now).isoformat(),
        agents=shown or SharedFloor([], 0),
        usage=[_request(row, private) for row in rows],
        has_left=shown is None,
    )
