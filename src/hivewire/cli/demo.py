"""The `demo` command."""

import math
import os
import shlex
import signal
import sys
import time
from contextlib import suppress

import click

from hivewire.api import operations as api
from hivewire.api.client import Client, DaemonAway
from hivewire.cli import output
from hivewire.platform.system import WINDOWS
from hivewire.views import wording
from hivewire.views.task_wording import report

PIPED_SECONDS = 30


@click.command()
@click.option(
    "--seconds",
    type=click.FloatRange(0),
    help=f"Default: until q on a terminal, else {PIPED_SECONDS}.",
)
@click.option("--no-browser", is_flag=True, help="Only print the dashboard's link.")
def demo(seconds: float | None, no_browser: bool) -> None:
    """Show a scripted office, with no keys and no CLIs.

    Its agents use the real shim, bridge and daemon, in a throw-away hive.

    \b
    Example:
      hivewire demo
    """
    from hivewire.cli.dashboard import open_in_browser
    from hivewire.demo.office import can_run_tasks, open_office

    for number in () if WINDOWS else (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    os.environ.pop("AGENT_ID", None)  # whoever runs the demo is its operator
    with suppress(KeyboardInterrupt), open_office() as client:
        banner = [
            f"Dashboard: {client.call(api.sign_in_link)}",
            f"Commands work too, after: export HIVE_HOME={shlex.quote(str(client.paths.home))}",
            "A queue of tasks is being worked through. See: (cd /; hivewire report)"
            if can_run_tasks()
            else "With git and tmux, this would show a queue of tasks too.",
            "",
        ]
        at_a_terminal = sys.stdin.isatty() and sys.stdout.isatty()
        if at_a_terminal and not no_browser:
            open_in_browser(client)
        if seconds is None:
            seconds = math.inf if at_a_terminal else PIPED_SECONDS
        if at_a_terminal and not WINDOWS:
            from hivewire.top.app import run_top

            run_top(client, banner, seconds)
        else:
            output.say(banner)
            with suppress(DaemonAway):
                _print_what_happens(client, seconds)
        with suppress(DaemonAway):
            if (queue := client.call_running(api.tasks, project=None, since=None))["tasks"]:
                output.say(["", *report(queue)])


def _print_what_happens(client: Client, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    after = client.call_running(api.events, last=0)["after"]
    while time.monotonic() < deadline:
        page = client.call_running(api.events, after=after, seconds=0.5)
        after = page["after"]
        output.say(wording.entry_line(e) for e in page["entries"] if e["event"] != "CostSample")
    rows = [wording.agent_cells(agent, time.time()) for agent in client.call_running(api.ps)]
    output.print_table(wording.AGENT_COLUMNS, rows, right=["COST"])
