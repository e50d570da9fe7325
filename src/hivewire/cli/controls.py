"""Commands that gate and steer."""

import os
from typing import Any

import click

from hivewire.cli import arguments, output
from hivewire.protocol.client import Client

Words = tuple[str, ...]


def _control(op: str, words: Words, everyone: bool, *further: str) -> None:
    who, values = arguments.split_who(words, everyone, *map(str.upper, further))
    more: dict[str, Any] = dict(zip(further, values, strict=True))
    output.say(Client().call(op, who=who, **more))


@click.command()
@arguments.who_and()
def pause(words: Words, everyone: bool) -> None:
    """Deny an agent's tool calls until it is resumed.

    It is told to wait, and its turn is ended if it keeps trying. --all also covers agents that
    join later.

    \b
    Example:
      hivewire pause --all
    """
    _control("pause", words, everyone)


@click.command()
@arguments.who_and()
def halt(words: Words, everyone: bool) -> None:
    """End an agent's turn and refuse new ones.

    \b
    Example:
      hivewire halt bob
    """
    _control("halt", words, everyone)


@click.command()
@click.argument("name", shell_complete=arguments.agent_names)
def interrupt(name: str) -> None:
    """End an agent's running tool and its turn now, as Esc does.

    It takes its next prompt as usual. To keep it from starting another turn, use halt.

    \b
    Example:
      hivewire interrupt bob
    """
    output.say(Client().call("interrupt", name=name))


@click.command()
@arguments.who_and()
def resume(words: Words, everyone: bool) -> None:
    """Lift a pause, a halt, a tripped breaker or a suspension.

    With NAME, that agent is also exempt from a hive-wide pause.

    \b
    Example:
      hivewire resume bob
    """
    _control("resume", words, everyone)


@click.command()
@arguments.who_and("TEXT")
def steer(words: Words, everyone: bool) -> None:
    """Get text to the model once, at the first chance.

    \b
    Example:
      hivewire steer bob "use the v2 endpoint"
    """
    _control("steer", words, everyone, "text")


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
    lines = Client().call("goal", name=name, text="" if clear else text)
    output.say(lines)
    if not lines:
        output.remark(f"{name} has no goal")


@click.command()
@arguments.who_and("RULE")
def deny(words: Words, everyone: bool) -> None:
    """Refuse the tool calls that match a rule.

    RULE is Tool or Tool(pattern). It names an effect, so Read(.env) also refuses `cat .env`.
    Rules guard against an agent's mistakes; they are not a sandbox.

    \b
    Example:
      hivewire deny --all 'Bash(git push*)'
      hivewire deny bob 'Edit(.env)'
    """
    _control("deny", words, everyone, "rule")


@click.command()
@arguments.who_and("RULE")
def ask(words: Words, everyone: bool) -> None:
    """Hold the tool calls that match a rule until you approve them.

    \b
    Example:
      hivewire ask --all 'Bash(npm publish*)'
    """
    _control("ask", words, everyone, "rule")


@click.command()
@arguments.who_and("RULE")
@click.option("--deny", "action", flag_value="deny", help="Of two alike, the one that denies.")
@click.option("--ask", "action", flag_value="ask", help="Of two alike, the one that asks.")
def unrule(words: Words, everyone: bool, action: str | None) -> None:
    """Remove a rule.

    With --all, only the hive-wide rule goes. An agent's own rule stays.

    \b
    Example:
      hivewire unrule bob 'Edit(.env)'
    """
    who, [rule] = arguments.split_who(words, everyone, "RULE")
    output.say(Client().call("unrule", who=who, rule=rule, action=action))


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--try", "line", metavar="LINE", help="Say which rule would catch this shell line.")
@arguments.as_json
def rules(name: str | None, line: str | None, as_json: bool) -> None:
    """List the rules in force, or try them on a shell line.

    With NAME, the rules that apply to that agent. A line is never run. It is read as if in
    NAME's folder, or else in this one.

    \b
    Example:
      hivewire rules
      hivewire rules --try 'git push -f origin main' bob
    """
    client = Client()
    if line is not None:
        verdict = client.call("try_rules", line=line, name=name, cwd=os.getcwd())
        output.print_json(verdict) if as_json else output.say([_worded(verdict, name)])
        return
    listed = client.call("rules", name=name)
    if not as_json:
        listed = [rule | {"agent_id": rule["agent_id"] or "--all"} for rule in listed]
    columns = {"WHO": "agent_id", "ACTION": "action", "FROM": "source", "RULE": "rule"}
    output.print_listing(listed, columns, as_json, "No rules. See: hivewire deny --help")
    for problem in filter(None, (rule["problem"] for rule in listed)):
        output.remark(problem)


def _worded(verdict: dict[str, Any], name: str | None) -> str:
    if not verdict["rule"]:
        return "no rule catches it" if name else "no hive-wide rule catches it"
    outcome = "denied" if verdict["action"] == "deny" else "held for approval"
    whose = f"{verdict['agent_id']}'s" if verdict["agent_id"] else "the hive-wide"
    return f"{outcome} by {whose} rule {verdict['rule']}: {verdict['why']}"
