"""Commands for calls that wait for the operator."""

import time

import click

from hivewire.cli import arguments, output
from hivewire.protocol import wording
from hivewire.protocol.client import Client
from hivewire.protocol.errors import HiveError


def _ids(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    try:
        held = Client().call_running("approvals", patience=1)
    except HiveError:
        return []
    return [hold["id"] for hold in held if hold["id"].startswith(typed)]


@click.command()
@arguments.as_json
def approvals(as_json: bool) -> None:
    """List the calls that wait for you, each with its whole input.

    \b
    Example:
      hivewire approvals
    """
    held = Client().call("approvals")
    if as_json:
        output.print_json(held)
    elif held:
        output.say(
            [line for hold in held for line in ["", *wording.hold_lines(hold, time.time())]][1:]
        )
    else:
        output.remark("Nothing waits for you.")


@click.command()
@click.argument("id", shell_complete=_ids)
def approve(id: str) -> None:
    """Let a waiting call run.

    \b
    Example:
      hivewire approve 3fa91c
    """
    output.say(Client().call("approve", id=id))


@click.command()
@click.argument("id", shell_complete=_ids)
@click.argument("reason", required=False)
def reject(id: str, reason: str | None) -> None:
    """Refuse a waiting call. The model is told the reason.

    \b
    Example:
      hivewire reject 3fa91c "open a pull request instead"
    """
    output.say(Client().call("reject", id=id, reason=reason))
