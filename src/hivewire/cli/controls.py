"""Commands that pause, halt, interrupt and steer."""

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output


@click.command()
@arguments.who_and(teams=True)
def pause(words: arguments.Words, project: str | None, everyone: bool, team: bool) -> None:
    """Deny an agent's tool calls until it is resumed.

    It is told to wait, and its turn is ended if it keeps trying. --project and --all also cover
    agents that join later.

    \b
    Example:
      hivewire pause --all
    """
    if team:
        arguments.for_the_team(words, project, everyone)
        output.say(arguments.patient_client().call(api.team_pause, is_on=True))
        return
    who, _ = arguments.split_who(words, project, everyone)
    output.say(Client().call(api.pause, **who))


@click.command()
@arguments.who_and()
def halt(words: arguments.Words, project: str | None, everyone: bool) -> None:
    """End an agent's turn and refuse new ones.

    --project also covers agents that join later, but --all only those that are running.

    \b
    Example:
      hivewire halt bob
    """
    who, _ = arguments.split_who(words, project, everyone)
    output.say(Client().call(api.halt, **who))


@click.command()
@click.argument("name", shell_complete=arguments.agent_names)
def interrupt(name: str) -> None:
    """End an agent's running tool and its turn now, as Esc does.

    It takes its next prompt as usual. To keep it from starting another turn, use halt.

    \b
    Example:
      hivewire interrupt bob
    """
    output.say(Client().call(api.interrupt, name=name))


@click.command()
@arguments.who_and(teams=True)
def resume(words: arguments.Words, project: str | None, everyone: bool, team: bool) -> None:
    """Lift a pause, a halt, a tripped breaker or a suspension.

    The agent or project is also exempt from the pause or halt of a wider scope, but not from the
    team's.

    \b
    Example:
      hivewire resume bob
    """
    if team:
        arguments.for_the_team(words, project, everyone)
        output.say(arguments.patient_client().call(api.team_pause, is_on=False))
        return
    who, _ = arguments.split_who(words, project, everyone)
    output.say(Client().call(api.resume, **who))


@click.command()
@arguments.who_and("TEXT")
def steer(words: arguments.Words, project: str | None, everyone: bool) -> None:
    """Get text to the model once, at the first chance.

    \b
    Example:
      hivewire steer bob "use the v2 endpoint"
    """
    who, [text] = arguments.split_who(words, project, everyone, "TEXT")
    output.say(Client().call(api.steer, text=text, **who))


@click.command()
@click.argument("name", shell_complete=arguments.agent_names)
@click.argument("text", required=False)
@click.option("--clear", is_flag=True, help="Remove the goal.")
def goal(name: str, text: str | None, clear: bool) -> None:
    """Set or show an agent's standing goal.

    The model is given it at each session start and prompt.

    \b
    Example:
      hivewire goal bob "make the flaky tests pass; change no public API"
    """
    if clear and text:
        raise click.UsageError("give TEXT or --clear, not both.")
    lines = Client().call(api.goal, name=name, text="" if clear else text)
    output.say(lines)
    if not lines:
        output.remark(f"{name} has no goal")
