"""The live views: `open`, `top` and `metrics`."""

import html
import sys
from datetime import datetime
from operator import itemgetter

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.errors import HiveError
from hivewire.platform.paths import write_private
from hivewire.platform.system import WINDOWS


@click.command("open")
@click.option("--print", "only_print", is_flag=True, help="Print the sign-in link instead.")
@click.option("--qr", is_flag=False, flag_value="phone", metavar="[NAME]", help="Pair a device.")
@click.option("--devices", is_flag=True, help="List the paired devices.")
@click.option("--revoke", metavar="NAME", help='Sign a device out for good, or all "browsers".')
@arguments.as_json
def open(
    only_print: bool, qr: str | None, devices: bool, revoke: str | None, as_json: bool
) -> None:
    """Open the dashboard in your browser.

    A sign-in link works once, within five minutes.

    \b
    Example:
      hivewire open
      hivewire open --qr phone
    """
    client = Client()
    if revoke:
        output.say(client.call(api.revoke, name=revoke))
    elif devices:
        rows = [
            {
                "name": device["name"],
                "kind": device["kind"],
                "created": datetime.fromtimestamp(device["created"]).isoformat(" ", "minutes"),
            }
            for device in client.call(api.devices)
        ]
        cells = itemgetter("name", "kind", "created")
        output.print_listing(
            rows, ["NAME", "KIND", "SINCE"], cells, as_json, "No device is paired."
        )
    elif qr:
        import segno

        link = client.call(api.sign_in_link, device=qr)
        segno.make(link).terminal(out=sys.stderr, compact=True)
        output.say([link])
    elif only_print or not open_in_browser(client):
        output.say([client.call(api.sign_in_link)])
    else:
        output.remark("Opened. If the browser cannot read that file: hivewire open --print")


def open_in_browser(client: Client) -> bool:
    """Through a private file: other users can read the browser's command line."""
    import webbrowser

    try:
        browser = webbrowser.get()
    except webbrowser.Error:
        return False
    if (
        type(browser) in (webbrowser.GenericBrowser, webbrowser.Elinks)
        and browser.name in _IN_TERMINAL
    ):
        return False  # it would take over the terminal, and cannot run the page
    link = html.escape(client.call(api.sign_in_link))
    page = f'<meta http-equiv="refresh" content="0;url={link}"><a href="{link}">hivewire</a>'
    write_private(path := client.paths.home / "open.html", page.encode())
    return browser.open(path.as_uri())


_IN_TERMINAL = ("www-browser", "links", "elinks", "lynx", "w3m")


@click.command()
def top() -> None:
    """Watch and control all agents, live in this terminal.

    \b
    Example:
      hivewire top
    """
    if WINDOWS:
        raise HiveError("on Windows, top needs WSL. The dashboard has the same: hivewire open")
    from hivewire.top.app import run_top

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise HiveError("top needs a terminal. For a pipe, use: hivewire ps --json")
    client = Client()
    client.call(api.status)
    run_top(client)


@click.command()
@click.argument("name", default="prometheus")
@arguments.as_json
def metrics(name: str, as_json: bool) -> None:
    """Print a new read-only token for Prometheus.

    It opens /metrics and nothing else, and replaces an earlier token of that NAME. To end it:
    hivewire open --revoke NAME

    \b
    Example:
      (umask 077; hivewire metrics > hivewire.token)
    """
    granted = Client().call(api.metrics_token, name=name)
    if as_json:
        output.print_json(granted)
    else:
        output.say([granted["token"]])
        output.remark(f"Send it as a bearer token to {granted['url']}")
