"""The `team` commands."""

import os
import re
import sys
import time
from typing import TYPE_CHECKING

import click

from hivewire import text
from hivewire.api import operations as api
from hivewire.cli import arguments, output
from hivewire.cli.arguments import patient_client
from hivewire.errors import HiveError, did_you_mean
from hivewire.platform import system
from hivewire.views import wording

if TYPE_CHECKING:
    from hivewire.api.results import TeamAgent, TeamMember

MAX_URL = 4000


@click.group()
def team() -> None:
    """Share costs, caps and rules with a team, through PostgreSQL.

    \b
    Example:
      hivewire team init -              once, as the admin
      hivewire team invite ada          prints her URL
      hivewire team join -              on her machine
    """


def _url(typed: str) -> str:
    if typed == "-" and sys.stdin.isatty():
        return str(click.prompt("URL", hide_input=True, err=True))
    if len(url := sys.stdin.read(MAX_URL + 1) if typed == "-" else typed) > MAX_URL:
        raise HiveError(f"a URL has {MAX_URL} characters at most.")
    if typed != "-" and not system.WINDOWS and re.search(r"://.*:.*@|password=", url):
        # Start again without it, so that it is not in the process list while the database answers.
        taken, given = os.pipe()
        os.write(given, os.fsencode(url))
        os.dup2(taken, 0)
        words = ["-" if word == typed else word for word in sys.argv[1:]]
        system.become(sys.executable, [sys.executable, "-Pm", "hivewire", *words], dict(os.environ))
    return url


def _own_zone() -> str:
    named = os.environ.get("TZ", "").removeprefix(":") or os.path.realpath("/etc/localtime")
    zone = re.split(r"zoneinfo[^/]*/", named)[-1]
    return zone if re.fullmatch(r"[A-Z]\w+/[\w/+-]+", zone) else "UTC"


@team.command()
@click.argument("url")
@click.option("--name", help="Yours in the team. Default: the login's.")
@click.option("--zone", help="The time zone of the team's days. Default: this machine's.")
def init(url: str, name: str | None, zone: str | None) -> None:
    """Set up the database at URL, and join it as its admin.

    With - for URL, it is read from standard input. On a database that has a team already, this
    upgrades it.

    \b
    Example:
      hivewire team init postgresql://lead@db.example.com/hivewire --zone Europe/Berlin
    """
    url, zone = _url(url), zone or _own_zone()
    output.say(patient_client().call(api.team_init, url=url, cwd=os.getcwd(), name=name, zone=zone))


@team.command()
@click.argument("name")
@click.option("--again", is_flag=True, help="A new URL for a member, which ends their old one.")
def invite(name: str, again: bool) -> None:
    """As the admin, print the URL with which NAME joins.

    \b
    Example:
      hivewire team invite ada
    """
    output.say([url := patient_client().call(api.team_invite, name=name, again=again)])
    output.remark(
        f"It holds a password, so give it to {name} alone, who runs: hivewire team join -"
    )
    if re.search("sslrootcert=(?!system)", url):
        output.remark("They need the file that sslrootcert names, and may have to change its path.")


@team.command()
@click.argument("name")
def remove(name: str) -> None:
    """As the admin, end a member's login at once.

    \b
    Example:
      hivewire team remove ada
    """
    output.say(patient_client().call(api.team_remove, name=name))


@team.command()
@click.argument("url")
def join(url: str) -> None:
    """Join a team, with the URL that its admin has given you.

    With - for URL, it is read from standard input, and stays out of your shell's history. The team
    gets costs, states and names from now on. To hide a project's name, first run: team private

    \b
    Example:
      hivewire team join -
    """
    output.say(patient_client().call(api.team_join, url=_url(url), cwd=os.getcwd()))


@team.command()
def leave() -> None:
    """Send what is left, and take this hive out of the team.

    \b
    Example:
      hivewire team leave
    """
    output.say(patient_client().call(api.team_leave))


@team.command()
def sync() -> None:
    """Exchange with the team now, and fail if that cannot be done.

    \b
    Example:
      hivewire team sync
    """
    output.say(patient_client().call(api.team_sync))


@team.command()
@click.argument("path", type=click.Path(readable=False))
@click.option("--off", is_flag=True, help="Show its name again.")
def private(path: str, off: bool) -> None:
    """Hide from the team the names of the projects in PATH, and of their agents.

    It holds on this machine, and works before you join too. Their costs still count, and the
    team's gates still hold there.

    \b
    Example:
      hivewire team private ~/code/surprise
    """
    folder = os.path.abspath(os.path.expanduser(path))
    output.say(patient_client().call(api.team_private, project=folder, is_on=not off))


@team.command()
@arguments.as_json
def status(as_json: bool) -> None:
    """List the members, and when each was last heard.

    \b
    Example:
      hivewire team status
    """
    client, now = patient_client(), time.time()
    try:
        view = client.call(api.team_view)
    except HiveError:
        if not ((own := client.call(api.team_standing)) and own["trouble"]):
            raise
        view = {**own, "members": [], "agents": []}
    if as_json:
        output.print_json({name: value for name, value in view.items() if name != "agents"})
        return
    role, paused = ", the admin" * view["admin"], " The team is paused." * view["paused"]
    output.say([f"You are {view['member']}{role}. Its days are those of {view['zone']}.{paused}"])
    output.say([f"Private: {', '.join(view['private'])}"] * bool(view["private"]))
    output.say(wording.team_problems(view, now))
    if rows := [row for member in view["members"] for row in _member_rows(member, now)]:
        header = ["MEMBER", "TODAY", "STATE", "HEARD", "AGENTS", "VERSION", "HOST"]
        colours = ["red" if row[2] == "silent" else None for row in rows]
        output.print_table(header, rows, right=["TODAY"], elastic=header[:4:-1], colours=colours)


def _member_rows(member: "TeamMember", now: float) -> list[list[str]]:
    """One for each of their hives."""
    rows = [
        [
            member["name"],
            "" if number else member["cost_text"],
            hive["state"],
            f"{text.duration(now - hive['heard'])} ago",
            "?" if hive["agents"] is None else str(hive["agents"]),
            hive["version"],
            hive["host"],
        ]
        for number, hive in enumerate(member["hives"])
    ]
    return rows or [[member["name"], member["cost_text"], member["state"], *"----"]]


def print_agents(names: tuple[str, ...], as_json: bool) -> None:
    """For `ps --team`."""
    view, now = patient_client().call(api.team_view), time.time()
    known = {member["name"]: member for member in view["members"]}
    for name in (wanted := {name.lower() for name in names}) - known.keys():
        raise HiveError(f'the team has no member "{name}".{did_you_mean(name, known)}')
    agents = [agent for agent in view["agents"] if not wanted or agent["user"] in wanted]
    if as_json:
        output.print_json(agents)
    elif agents:
        output.print_table(
            ["USER", "NAME", "PROJECT", "STATE", "CONTEXT", "COST"],
            [_agent_cells(agent, now) for agent in agents],
            right=["COST"],
            elastic=["PROJECT", "NAME", "STATE"],
            colours=["bright_black" if a["silent"] else _COLOURS.get(a["state"]) for a in agents],
        )
    else:
        output.remark("No agent of the team is running.")
    members = [known[name] for name in sorted(wanted or known)]
    if silent := [member["name"] for member in members if member["state"] == "silent"]:
        output.remark(f"Silent, so not up to date: {text.some(silent)}. See: hivewire team status")
    for member in members:
        for hive in member["hives"]:
            if hive["agents"] is None or hive["left_out"]:
                what = f"{hive['left_out']} more agents" if hive["agents"] else "unreadable states"
                output.remark(f"{member['name']} has {what} on {hive['host']}.")


_COLOURS = {"waiting": "yellow", "working": "green"}


def _agent_cells(agent: "TeamAgent", now: float) -> list[str]:
    state = f"{agent['state']} {text.duration(now - agent['since'])}"
    if agent["silent"]:
        state = f"silent {text.duration(now - agent['heard'])}, was {agent['state']}"
    return [
        agent["user"],
        agent["agent_id"],
        agent["project"] or "-",
        " ".join([state, *(f"[{mark}]" for mark in agent["marks"])]),
        text.gauge(agent["context"]["used"], agent["context"]["size"]),
        agent["cost_text"],
    ]
