"""Commands for bridges."""

import os
import sys

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.platform import system
from hivewire.protocol.bridging import SETTINGS_VARIABLE


@click.command()
def proxy() -> None:
    """Run a bridge on its own, set up by its environment.

    UPSTREAM_BASE_URL is the real API, and HIVE_PROXY_API says which: openai (the default),
    anthropic or gemini. With AGENT_ID and HIVE_SOCK it reports to the hive, under the session
    HIVE_PROXY_SESSION, and obeys it. It prints {"port":N} and then each frame, a line each.

    \b
    Example:
      UPSTREAM_BASE_URL=https://api.openai.com/v1 hivewire proxy
    """
    os.environ.pop(SETTINGS_VARIABLE, None)
    system.become(sys.executable, [sys.executable, "-P", "-m", "hivewire.bridge"], dict(os.environ))


@click.command()
@click.option("--stop", metavar="NAME", shell_complete=arguments.agent_names, help="End this one.")
@click.option("--stop-all", is_flag=True, help="End them all.")
@arguments.as_json
def bridges(stop: str | None, stop_all: bool, as_json: bool) -> None:
    """List the bridges, or end them.

    An agent that `run` started cannot work without its bridge, so it is ended too.

    \b
    Example:
      hivewire bridges --stop bob
    """
    if stop and stop_all:
        raise click.UsageError("give --stop or --stop-all, not both.")
    if stop or stop_all:
        output.say(Client().call(api.stop_bridges, who=stop))
        return
    output.print_listing(
        Client().call(api.bridges),
        ["NAME", "PID", "BRIDGE", "UPSTREAM"],
        lambda each: [each["agent_id"], each["pid"], each["bridge_pid"], each["upstream"]],
        as_json,
        "No bridge is running.",
    )
