"""The `demo` command."""

import math
import shlex
import signal
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from hivewire.cli import output
from hivewire.protocol import wording
from hivewire.protocol.client import Client, DaemonAway

PIPED_SECONDS = 15
SUGGESTIONS = ("pause ada", 'steer bob "add a test"', "halt cleo", "resume --all", "cost")


@click.command()
@click.option(
    "--seconds",
    type=click.FloatRange(0),
    help=f"Default: until Ctrl-C on a terminal, else {PIPED_SECONDS}.",
)
def demo(seconds: float | None) -> None:
    """Show scripted agents at work, with no keys and no CLIs.

    They use the real shim and daemon, in a throw-away hive.

    \b
    Example:
      hivewire demo
    """
    from hivewire.demo.office import open_office

    live = sys.stdout.isatty()
    if seconds is None:
        seconds = math.inf if live else PIPED_SECONDS
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), open_office() as client, suppress(DaemonAway):
        (_show_live if live else _show_plain)(client, _news(client, seconds))


def _news(client: Client, seconds: float) -> Iterator[list[dict[str, Any]]]:
    deadline, after = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        page = client.call_running("events", after=after, seconds=0.5)
        after = page["after"]
        yield [entry for entry in page["entries"] if entry["event"] != "CostSample"]


def _invitation(client: Client) -> list[str]:
    return [
        "Take control from another terminal (Ctrl-C here ends the demo):",
        f"  export HIVE_HOME={shlex.quote(str(client.paths.home))}",
        *(f"  hivewire {suggestion}" for suggestion in SUGGESTIONS),
    ]


def _show_plain(client: Client, news: Iterator[list[dict[str, Any]]]) -> None:
    output.say(_invitation(client))
    for entries in news:
        output.say(map(wording.entry_line, entries))
    rows = [wording.agent_cells(agent, time.time()) for agent in client.call_running("ps")]
    output.print_table(wording.AGENT_COLUMNS, rows, right=["COST"])


def _show_live(client: Client, news: Iterator[list[dict[str, Any]]]) -> None:
    from rich.console import Group
    from rich.live import Live
    from rich.table import Table
    from rich.text import Text

    recent: deque[Text] = deque(maxlen=9)
    with Live(screen=True, auto_refresh=False) as screen:
        for entries in news:
            for entry in entries:
                style = "red" if "decision" in entry else "dim"
                recent.append(Text(wording.entry_line(entry), style, no_wrap=True))
            table = Table(box=None, pad_edge=False, expand=True)
            for title in wording.AGENT_COLUMNS:
                table.add_column(title, no_wrap=True, ratio=1 if title == "DOING" else None)
            for agent in client.call_running("ps"):
                cells = map(Text, wording.agent_cells(agent, time.time()))
                table.add_row(*cells, style=wording.agent_colour(agent))
            invitation = Text("\n".join(_invitation(client)))
            screen.update(Group(invitation, Text(), table, Text(), *recent), refresh=True)
