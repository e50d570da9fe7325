"""Commands by which agents join and leave."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.errors import HiveError

if TYPE_CHECKING:
    from hivewire.launch.options import Options
    from hivewire.launch.prepare import Plan


_OPTIONS = [
    click.option(
        "--name",
        metavar="NAME",
        shell_complete=arguments.agent_names,
        help="Default: PROJECT-ENGINE. An exited agent's name takes over its history and gates.",
    ),
    click.option("--engine", metavar="ENGINE", help="Which CLI this is. Default: from CMD."),
    click.option(
        "--resume", is_flag=True, help="Continue NAME's session, or this folder's latest."
    ),
    click.option("--goal", metavar="TEXT", help="Given at each session start and prompt."),
    click.option(
        "--god", is_flag=True, help="Make it the leader, with the live roster of the others."
    ),
    click.option("--auto", is_flag=True, help="Add the CLI's flag that skips permission prompts."),
    click.option("--deny", metavar="RULE", multiple=True, help="Refuse such calls. Repeatable."),
    click.option("--usd", type=arguments.DOLLARS, help="Stop it when it has cost this much."),
    click.option("--tokens", type=arguments.TOKENS, help="Stop it at this many tokens."),
    click.option(
        "--bridge",
        type=click.Choice(["openai", "anthropic", "gemini"], case_sensitive=False),
        help="Put any CLI that speaks this API behind a bridge, without hooks.",
    ),
    click.option(
        "--base-url-env", metavar="VAR", help="Default: the one that the API's SDK reads."
    ),
    click.option("--upstream", metavar="URL", help="The real API. Default: the CLI's own setting."),
    click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[--] CMD..."),
]


def launch_options(command: arguments.Command) -> arguments.Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command(context_settings={"allow_interspersed_args": False})
@launch_options
def run(**options: Any) -> None:
    """Run a CLI in this terminal, on the wire.

    Options for hivewire go before CMD; all that follows CMD is the CLI's own.

    \b
    Example:
      hivewire run --name bob --deny 'Bash(git push*)' claude --model opus
    """
    prepared = planned(Client(), **options)[1].join()
    for line in [f"{prepared.agent_id} is on the wire", *prepared.remarks]:
        output.remark(f"hivewire: {line}")
    prepared.become()


def planned(
    client: Client, command: Sequence[str], deny: Sequence[str] = (), **more: Any
) -> "tuple[Options, Plan]":
    from hivewire.launch.options import Options
    from hivewire.launch.prepare import Plan

    plan = Plan(client, options := Options(command=list(command), deny=list(deny), **more))
    if plan.lacks_global_hooks():
        _ask_to_install(plan.engine, client)
    return options, plan


def _ask_to_install(engine: Any, client: Client) -> None:
    from hivewire.launch import installing

    need = f"{engine.title} takes hooks only from its own configuration"
    where = installing.where(engine, client.paths)
    question = f"{need}. Add ours, which do nothing outside hivewire, at {where}?"
    if not (sys.stdin.isatty() and click.confirm(question, err=True)):
        raise HiveError(f"{need}. To add ours, run: hivewire engines install {engine.name}")


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--exited", is_flag=True, help="Every agent that has exited.")
def rm(name: str | None, exited: bool) -> None:
    """Forget exited agents. Their costs stay in the ledger.

    An agent's worktree goes with it, so one with uncommitted or unmerged work is kept.

    \b
    Example:
      hivewire rm --exited
    """
    if bool(name) == exited:
        raise click.UsageError("give NAME or --exited.")
    output.say(Client().call(api.rm, name=name))
