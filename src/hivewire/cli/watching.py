"""Commands that show what agents are doing."""

import json
import sys
import time
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from hivewire.api import operations as api
from hivewire.api.client import LONG_POLL, Client
from hivewire.cli import arguments, output, remote
from hivewire.views import wording

if TYPE_CHECKING:
    from hivewire.api.results import AgentView

LONG_EXITED = 600  # seconds


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=arguments.agent_names)
@click.option("-a", "--all", "everyone", is_flag=True, help="Also agents that exited long ago.")
@arguments.project("Only the agents in that repository.")
@arguments.team("The running agents of the whole team. NAME is a member.")
@remote.only_here
@arguments.as_json
def ps(
    names: tuple[str, ...],
    everyone: bool,
    project: str | None,
    team: bool,
    local: bool,
    as_json: bool,
) -> None:
    """List the agents, those who wait for you first.

    \b
    Example:
      hivewire ps -a
    """
    if team and project:
        raise click.UsageError("give --project or --team, not both.")
    if team:
        from hivewire.cli.team import print_agents

        print_agents(names, as_json)
        return
    client = Client()
    agents, now = client.call(api.ps, project=project, names=list(names)), time.time()
    if hosts := [] if local or project or names else remote.hosts():
        for agent in agents:
            agent["host"] = None
        for host, theirs in remote.gather(hosts, ["ps"], partial(_checked, now)):
            agents += [{**agent, "host": host} for agent in theirs]
        agents.sort(key=lambda agent: agent["state"] != "waiting")
    if as_json:
        output.print_json(agents)
        return
    shown = [
        agent
        for agent in agents
        if everyone or names or agent["state"] != "exited" or now - agent["since"] < LONG_EXITED
    ]
    if shown:
        _print_agents(client, shown, bool(hosts), now)
    else:
        output.remark("No agent is running. Start one: hivewire run CMD")
    for outsider in [] if project or names else client.call(api.outsiders):
        output.remark(wording.outsider_line(outsider))


def _print_agents(client: Client, shown: list["AgentView"], hosts: bool, now: float) -> None:
    output.print_table(
        ["HOST"] * hosts + list(wording.AGENT_COLUMNS),
        [[a.get("host") or "here"] * hosts + wording.agent_cells(a, now) for a in shown],
        right=["COST"],
        elastic=["DOING", "PROJECT"],
        colours=[wording.agent_colour(agent) for agent in shown],
        notes=list(map(wording.work_line, shown)),
    )
    for agent in shown:
        if agent["suspended"]:
            output.remark(f"{agent['agent_id']} is suspended: {agent['suspended']}")
    if subscribers := [agent["agent_id"] for agent in shown if agent["subscription"]]:
        output.say(["", *(wording.quota_line(plan, now) for plan in client.call(api.quota))])
        output.remark(f"API-equivalent dollars, under a subscription: {', '.join(subscribers)}")


def _checked(now: float, row: Any) -> "AgentView":
    """Another host's row. It may be of another version, so we try it before we rely on it."""
    flags = ("link_lost", "halted", "paused", "over_budget")
    marks = [flag.replace("_", " ") for flag in flags if row[flag]]
    newer = "suspended subscription asked answer error question files added removed merged"
    agent: AgentView = {"marks": marks} | dict.fromkeys(newer.split()) | row
    wording.agent_cells(agent, now), wording.work_line(agent)
    return agent


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("-f", "--follow", is_flag=True, help="Go on printing new entries.")
@click.option("-n", "--limit", type=click.IntRange(0, 10**12), default=100, help="Default: 100.")
@click.option("--json", "as_json", is_flag=True, help="JSON lines, also on a terminal.")
def events(name: str | None, follow: bool, limit: int, as_json: bool) -> None:
    """Print the last entries of the journal, oldest first.

    A terminal gets plain lines, and a pipe JSON lines.

    \b
    Example:
      hivewire events bob --follow
    """
    client = Client()
    line = wording.entry_line if sys.stdout.isatty() and not as_json else json.dumps
    page = client.call(api.events, name=name, last=limit)
    while True:
        entries = page["entries"] if follow else page["entries"][:limit]
        limit -= len(entries)
        if entries:
            click.echo("\n".join(map(line, entries)))
        if not (follow or (page["more"] and limit)):
            return
        seconds = LONG_POLL if follow else 0
        page = client.call_through_restarts(
            api.events, name=name, after=page["after"], seconds=seconds
        )
