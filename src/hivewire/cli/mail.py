"""The `mail` commands."""

import json
import os
import sys
import time
from typing import Any

import click

from hivewire.cli import arguments, output
from hivewire.protocol import text
from hivewire.protocol.client import Client, DaemonAway, Unreachable
from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import write_private


def _me() -> str | None:
    return os.environ.get("AGENT_ID") or None


@click.group()
def mail() -> None:
    """Send, list and read messages between agents and you.

    \b
    Example:
      hivewire mail send bob "the schema has changed; pull first"
    """


@mail.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("to", shell_complete=arguments.agent_names)
@click.argument("body", metavar="TEXT")
@click.option("--subject", metavar="TEXT", help="A title for it.")
@click.option("--reply-to", "in_reply_to", metavar="ID", help="The message that this answers.")
def send(**letter: str | None) -> None:
    """Write to an agent, or to god, broadcast or human.

    With - as TEXT, it is read from standard input.

    \b
    Example:
      git diff | hivewire mail send --subject "please review" bob -
    """
    from hivewire.protocol.letters import new_file_name

    if letter["body"] == "-":
        letter["body"] = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    client, sender = Client(), _me()
    if not sender:
        output.say(client.call("mail_send", letter=letter))
        return
    file = new_file_name()
    try:
        output.say(client.call_running("mail_send", letter=letter, sender=sender, file=file))
    except (DaemonAway, Unreachable):  # as in a sandbox that allows no sockets
        try:
            write_private(client.paths.outbox(sender) / file, json.dumps(letter).encode())
        except OSError as error:
            raise HiveError(
                f"neither the daemon nor your outbox can be reached: {error.strerror}. "
                "Run this outside the sandbox."
            ) from None
        output.say(["left in your outbox; you will be told if it bounces"])


@mail.command("list")
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Default: 100; in JSON, all.")
@arguments.as_json
def list_(name: str | None, limit: int | None, as_json: bool) -> None:
    """List messages, oldest first. With NAME, those from and to it.

    \b
    Example:
      hivewire mail list bob
    """
    last = limit if limit is not None else 10**9 if as_json else 100
    rows = Client().call("mail_list", name=name, last=last)
    if not as_json:
        rows = [row | _cells(row) for row in rows]
    columns = {"ID": "id", "AGE": "age", "FROM": "from", "TO": "to", "READ": "read"}
    output.print_listing(rows, columns | {"TEXT": "text"}, as_json, "No mail.")


def _cells(row: dict[str, Any]) -> dict[str, str]:
    words = ": ".join(filter(None, [row["subject"], row["body"][:400]]))
    return {
        "age": text.duration(time.time() - row["time"]),
        "read": "no" if row["unread"] else "yes",
        "text": " ".join(words.split()),
    }


@mail.command()
@arguments.as_json
def read(as_json: bool) -> None:
    """Print your unread messages, and mark them as read.

    \b
    Example:
      hivewire mail read
    """
    messages = Client().call("mail_read", name=_me())
    if as_json:
        output.print_json(messages)
        return
    for each in messages:
        title = f"mail {each['id']} from {each['from']}: {each['subject'] or ''}".rstrip(": ")
        output.say([title, *(f"  {line}" for line in each["body"].splitlines()), ""])
    if not messages:
        output.remark("No unread mail. See: hivewire mail list")
