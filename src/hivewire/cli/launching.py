"""Commands by which agents join and leave."""

from typing import Any

import click

from hivewire.cli import arguments, output
from hivewire.protocol.client import Client


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--name",
    metavar="NAME",
    shell_complete=arguments.agent_names,
    help="Default: PROJECT-ENGINE. An exited agent's name takes over its history and gates.",
)
@click.option("--engine", metavar="ENGINE", help="Which CLI this is. Default: from CMD.")
@click.option("--resume", is_flag=True, help="Continue NAME's session, or this folder's latest.")
@click.option("--goal", metavar="TEXT", help="Given at each session start and prompt.")
@click.option("--god", is_flag=True, help="Give it the live roster of the other agents.")
@click.option("--auto", is_flag=True, help="Add the CLI's flag that skips permission prompts.")
@click.option("--deny", metavar="RULE", multiple=True, help="Refuse such calls. Repeatable.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[--] CMD...")
def run(command: tuple[str, ...], deny: tuple[str, ...], **options: Any) -> None:
    """Run a CLI in this terminal, on the wire.

    Options for hivewire go before CMD; all that follows CMD is the CLI's own.

    \b
    Example:
      hivewire run --name bob --deny 'Bash(git push*)' claude --model opus
    """
    from hivewire.launch.prepare import Options, prepare

    prepared = prepare(Client(), Options(command=list(command), deny=list(deny), **options))
    for line in [f"{prepared.agent_id} is on the wire", *prepared.remarks]:
        output.remark(f"hivewire: {line}")
    prepared.become()


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--exited", is_flag=True, help="Every agent that has exited.")
def rm(name: str | None, exited: bool) -> None:
    """Forget exited agents. Their costs stay in the ledger.

    \b
    Example:
      hivewire rm --exited
    """
    if bool(name) == exited:
        raise click.UsageError("give NAME or --exited.")
    output.say(Client().call("rm", name=name))
