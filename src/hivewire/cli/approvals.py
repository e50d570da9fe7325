"""Commands for calls that wait for the operator."""

import time

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.errors import HiveError
from hivewire.views import wording


def _ids(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    try:
        held = Client().within(1).call_running(api.approvals)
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
    held = Client().call(api.approvals)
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
    output.say(Client().call(api.approve, id=id))


@click.command()
@click.argument("id", shell_complete=_ids)
@click.argument("reason", required=False)
def reject(id: str, reason: str | None) -> None:
    """Refuse a waiting call. The model is told the reason.

    \b
    Example:
      hivewire reject 3fa91c "open a pull request instead"
    """
    output.say(Client().call(api.reject, id=id, reason=reason))
