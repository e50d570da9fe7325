"""The `wait` command."""

import math
import sys
import time
from typing import TYPE_CHECKING

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.errors import HiveError

if TYPE_CHECKING:
    from hivewire.api.results import AgentView

STATES = ("starting", "working", "waiting", "idle", "exited")
POLL_SECONDS = 2  # after which an agent that is held up is mentioned
TIMED_OUT = 124

timeout = click.option(
    "--timeout", type=click.FloatRange(0), metavar="S", help="Then exit with 124."
)


@click.command()
@click.argument(
    "names", nargs=-1, required=True, metavar="NAME...", shell_complete=arguments.agent_names
)
@click.option(
    "--for",
    "state",
    type=click.Choice(STATES, case_sensitive=False),
    help="Default: until it has stopped working and no prompt or steer is pending.",
)
@click.option("--any", "first", is_flag=True, help="Return when the first of them has.")
@timeout
@click.option("--check", is_flag=True, help="Fail unless each last turn ended with `done`.")
@click.option("--json", "as_json", is_flag=True, help="Print a list of their results.")
def wait(
    names: tuple[str, ...],
    state: str | None,
    first: bool,
    timeout: float | None,
    check: bool,
    as_json: bool,
) -> None:
    """Block until agents stop working.

    \b
    Example:
      hivewire wait bob ada --timeout 600 --check && hivewire diff bob
    """
    client = Client()
    agents, is_late = wait_for(client, list(names), state, timeout, first)
    outcomes = {
        a["agent_id"]: " ".join(filter(None, [a["state"], a["stop_reason"]])) for a in agents
    }
    failed = [agent["agent_id"] for agent in agents if check and agent["stop_reason"] != "done"]
    if as_json:
        output.print_json(
            [client.call(api.result, name=name) for name in (names if is_late else outcomes)]
        )
    elif len(names) > 1:
        output.say(f"{name}: {outcome}" for name, outcome in outcomes.items())
    elif not failed:
        output.say(outcomes.values())
    if is_late:
        sys.exit(TIMED_OUT)
    if failed:
        causes = (f"{name} did not finish its turn ({outcomes[name]})." for name in failed)
        raise HiveError(f"{' '.join(causes)} See: hivewire result {failed[0]}")


def wait_for(
    client: Client, names: list[str], state: str | None, seconds: float | None, first: bool = False
) -> "tuple[list[AgentView], bool]":
    """Those that have got there, and whether the time ran out."""
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    reached: dict[str, AgentView] = {}
    mentioned = set()
    found = client.call(api.wait, names=names, state=state, seconds=0)
    while True:
        reached |= {each["agent"]["agent_id"]: each["agent"] for each in found if each["reached"]}
        others = [each["agent"] for each in found if not each["reached"]]
        arrived = [reached[name] for name in dict.fromkeys(names) if name in reached]
        if not others or (first and reached):
            return arrived, False
        gone = [agent["agent_id"] for agent in others if agent["state"] == "exited"]
        if gone and not (first and len(gone) < len(others)):
            raise HiveError(f"{gone[0]} has exited, so it will not be {state}.")
        if (left := deadline - time.monotonic()) <= 0:
            states = "; ".join(f"{agent['agent_id']} is {agent['state']}" for agent in others)
            output.remark(f"Error: timed out; {states}.")
            return arrived, True
        for agent in others:
            if agent["state"] == "waiting" and (name := agent["agent_id"]) not in mentioned:
                mentioned.add(name)
                way = f"hivewire attach {name}, or " * agent["spawned"]
                output.remark(f"hivewire: {name} is waiting for you. See: {way}hivewire approvals")
        rest = [agent["agent_id"] for agent in others if agent["agent_id"] not in gone]
        found = client.call_through_restarts(
            api.wait, names=rest, state=state, seconds=min(POLL_SECONDS, left)
        )
