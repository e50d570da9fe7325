"""Commands for rules."""

import os
from typing import TYPE_CHECKING

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output

if TYPE_CHECKING:
    from hivewire.api.results import Verdict
    from hivewire.protocol.rule import Action


@click.command()
@arguments.who_and("RULE", teams=True)
def deny(words: arguments.Words, project: str | None, everyone: bool, team: bool) -> None:
    """Refuse the tool calls that match a rule.

    RULE is Tool or Tool(pattern). It names an effect, so Read(.env) also refuses `cat .env`.
    Rules guard against an agent's mistakes; they are not a sandbox.

    \b
    Example:
      hivewire deny --all 'Bash(git push*)'
      hivewire deny --project . 'Edit(migrations/**)'
      hivewire deny bob 'Edit(.env)'
    """
    if team:
        [rule] = arguments.for_the_team(words, project, everyone, "RULE")
        output.say(arguments.patient_client().call(api.team_rule, rule=rule, action="deny"))
        return
    who, [rule] = arguments.split_who(words, project, everyone, "RULE")
    output.say(Client().call(api.deny, rule=rule, **who))


@click.command()
@arguments.who_and("RULE", teams=True)
def ask(words: arguments.Words, project: str | None, everyone: bool, team: bool) -> None:
    """Hold the tool calls that match a rule until you approve them.

    \b
    Example:
      hivewire ask --all 'Bash(npm publish*)'
    """
    if team:
        [rule] = arguments.for_the_team(words, project, everyone, "RULE")
        output.say(arguments.patient_client().call(api.team_rule, rule=rule, action="ask"))
        return
    who, [rule] = arguments.split_who(words, project, everyone, "RULE")
    output.say(Client().call(api.ask, rule=rule, **who))


@click.command()
@arguments.who_and("RULE", teams=True)
@click.option("--deny", "action", flag_value="deny", help="Of two alike, the one that denies.")
@click.option("--ask", "action", flag_value="ask", help="Of two alike, the one that asks.")
def unrule(
    words: arguments.Words, project: str | None, everyone: bool, team: bool, action: "Action | None"
) -> None:
    """Remove a rule.

    Only the rule of that agent, that project, the hive or the team goes. Others like it stay.

    \b
    Example:
      hivewire unrule bob 'Edit(.env)'
    """
    if team:
        [rule] = arguments.for_the_team(words, project, everyone, "RULE")
        output.say(arguments.patient_client().call(api.team_unrule, rule=rule, action=action))
        return
    who, [rule] = arguments.split_who(words, project, everyone, "RULE")
    output.say(Client().call(api.unrule, rule=rule, action=action, **who))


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
        verdict = client.call(api.try_rules, line=line, name=name, cwd=os.getcwd())
        output.print_json(verdict) if as_json else output.say([_worded(verdict, name)])
        return
    listed = client.call(api.rules, name=name, cwd=arguments.folder_if_any())
    output.print_listing(
        listed,
        ["WHO", "ACTION", "FROM", "RULE"],
        lambda rule: [rule["who"], rule["action"], rule["source"], rule["rule"]],
        as_json,
        "No rules. See: hivewire deny --help",
    )
    for problem in filter(None, (rule["problem"] for rule in listed)):
        output.remark(problem)


def _worded(verdict: "Verdict", name: str | None) -> str:
    if not verdict["rule"]:
        return (
            "no rule catches it"
            if name
            else "no hive-wide rule catches it, nor one of this project"
        )
    outcome = "denied" if verdict["action"] == "deny" else "held for approval"
    whose = "the project's" if verdict["project_root"] else "the hive-wide"
    whose = f"{verdict['agent_id']}'s" if verdict["agent_id"] else whose
    whose = "the team's" if verdict["team"] else whose
    return f"{outcome} by {whose} rule {verdict['rule']}: {verdict['why']}"
