"""The `mail` commands."""

import json
import os
import sys
import time
from typing import TYPE_CHECKING

import click

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.client import Client, DaemonAway, Unreachable
from hivewire.cli import arguments, output
from hivewire.errors import HiveError
from hivewire.platform.paths import write_private

if TYPE_CHECKING:
    from hivewire.api.results import Draft, MessageView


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
def send(to: str, body: str, subject: str | None, in_reply_to: str | None) -> None:
    """Write to an agent, or to god, broadcast or human.

    With - as TEXT, it is read from standard input.

    \b
    Example:
      git diff | hivewire mail send --subject "please review" bob -
    """
    from hivewire.protocol.letters import new_file_name

    if body == "-":
        body = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    letter: Draft = {"to": to, "body": body, "subject": subject, "in_reply_to": in_reply_to}
    client, sender = Client(), os.environ.get("AGENT_ID")
    if not sender:
        output.say(client.call(api.mail_send, letter=letter))
        return
    file = new_file_name()
    try:
        output.say(client.call_running(api.mail_send, letter=letter, file=file))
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
    rows = Client().call(api.mail_list, name=name, last=last)
    output.print_listing(
        rows, ["ID", "AGE", "FROM", "TO", "READ", "TEXT"], _cells, as_json, "No mail."
    )


def _cells(message: "MessageView") -> list[str]:
    first, *rest = message["body"].strip().split("\n")
    words = ": ".join(filter(None, [message["subject"], text.shorten(first, 400)]))
    words = f"[{len(rest) + 1:,} lines] " * bool(rest) + words
    age, read = text.duration(time.time() - message["time"]), "no" if message["unread"] else "yes"
    return [message["id"], age, message["from"], message["to"], read, " ".join(words.split())]


@mail.command()
@click.argument("id", required=False)
@arguments.as_json
def read(id: str | None, as_json: bool) -> None:
    """Print your unread messages, and mark them as read. With ID, print that message.

    \b
    Example:
      hivewire mail read
    """
    client = Client()
    messages = [client.call(api.mail_get, id=id)] if id else client.call(api.mail_read)
    if as_json:
        output.print_json(messages)
        return
    for each in messages:
        title = f"mail {each['id']} from {each['from']}: {each['subject'] or ''}".rstrip(": ")
        output.say([title, *(f"  {line}" for line in each["body"].splitlines()), ""])
    if not messages:
        output.remark("No unread mail. See: hivewire mail list")
