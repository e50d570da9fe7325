"""Commands for the daemon itself."""

from contextlib import suppress
from typing import Any

import click

from hivewire import __version__
from hivewire.api import operations as api
from hivewire.api.client import Client, DaemonAway, NotRunning
from hivewire.cli import arguments, output
from hivewire.config.loading import load_config
from hivewire.protocol import offline


def _announce(client: Client) -> None:
    facts = client.call(api.status)
    if facts["damaged"]:
        output.remark(f"a damaged database was set aside in {facts['damaged']}")
    output.remark(f"running, pid {facts['pid']}")


@click.command()
def up() -> None:
    """Start the daemon, or have a running one read config.toml again.

    Other commands start it when they need it.

    \b
    Example:
      hivewire up
    """
    client = Client()
    client.call(api.reload)
    _announce(client)


@click.command()
def restart() -> None:
    """Replace the daemon without disturbing any agent.

    \b
    Example:
      hivewire restart
    """
    client = Client()
    load_config(client.paths.config)  # a mistake in it is told now, and not only to the log
    with suppress(DaemonAway):
        client.call_running(api.status)
        client.stop_daemon(api.make_way)
    _announce(client)


@click.command()
@click.option(
    "--force", is_flag=True, help="Let hook agents go free, and end spawned and bridged ones."
)
def down(force: bool) -> None:
    """Stop the daemon. Hooks will not start it again.

    \b
    Example:
      hivewire down --force
    """
    client = Client()
    try:
        client.call_running(api.status)
    except NotRunning:
        if not offline.should_be_running(str(client.paths.home)):
            output.remark("not running")
            return
    for line in client.stop_daemon(api.down, force=force):
        output.remark(line)
    output.remark("stopped")


@click.command()
@arguments.as_json
def status(as_json: bool) -> None:
    """Say whether the daemon is running. Never starts it.

    \b
    Example:
      hivewire status --json
    """
    client = Client()
    facts: dict[str, Any] = {"running": False, "pid": None, "socket": str(client.paths.socket)}
    facts |= {"url": None, "version": __version__}
    with suppress(DaemonAway):
        facts |= {"running": True, **client.within(5).call_running(api.status)}
    if as_json:
        output.print_json(facts)
    elif facts.pop("running"):
        output.say(["running", *(f"{name:8} {value}" for name, value in facts.items() if value)])
    else:
        output.say(["not running"])
