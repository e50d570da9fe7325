"""Commands for caps and the plan's quota."""

import time
from typing import TYPE_CHECKING, Any, cast

import click

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.views import wording

if TYPE_CHECKING:
    from hivewire.api.results import CapChange, CapView
    from hivewire.protocol.team import CapKind

_AMOUNTS = {"usd", "tokens", "more", "quota"}
_TEAM_KINDS: tuple["CapKind", ...] = ("member", "each", "offline")


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@arguments.project("All agents in that repository together, per local day.")
@click.option("--all", "everyone", is_flag=True, help="All agents together, per local day.")
@arguments.team("The whole team together, per day. Only its admin can set it.")
@click.option("--member", metavar="NAME", help="With --team, that member alone.")
@click.option("--each", is_flag=True, help="With --team, each member without a cap of their own.")
@click.option("--offline", is_flag=True, help="With --team, each hive while it is cut off.")
@click.option("--usd", type=arguments.DOLLARS, help="A cap in dollars.")
@click.option("--tokens", type=arguments.TOKENS, help="A cap in tokens, without cache reads.")
@click.option("--more", type=arguments.DOLLARS, help="Allow this many dollars from now, once.")
@click.option("--quota", type=arguments.PERCENT, help="Stop at this share of a plan's quota.")
@click.option("--off", is_flag=True, help="Remove the caps that were set here.")
@arguments.as_json
def budget(
    name: str | None, project: str | None, everyone: bool, team: bool, as_json: bool, **asked: Any
) -> None:
    """Cap what agents spend, or list the caps.

    The agent and you are warned at 80%. At the cap it is stopped until the cap is raised.

    \b
    Example:
      hivewire budget bob --usd 5
      hivewire budget --project . --usd 15
      hivewire budget --all --usd 40 --tokens 20M
      hivewire budget --quota 85
      hivewire budget --team --each --usd 30
    """
    change = {
        key: value for key, value in asked.items() if value is not None and value is not False
    }
    if {"usd", "more"} <= set(change) or ("off" in change and set(change) & _AMOUNTS):
        raise click.UsageError("--usd and --more exclude each other, and --off excludes the rest.")
    named = sum(map(bool, (name, project, everyone, team)))
    if not team and (kinds := set(change) & set(_TEAM_KINDS)):
        raise click.UsageError(f"--{kinds.pop()} needs --team.")
    if named > 1 or (not named and set(change) - {"quota"}):
        raise click.UsageError("give one NAME, --project, --all or --team.")
    caps = _of_the_team(change) if team else _of_the_hive(change, name, project)
    if everyone:
        caps = [cap for cap in caps if not (cap["agent_id"] or cap["project_root"])]
    header = ["WHO", "CAP", "USED", "PERIOD", "RESETS"]
    output.print_listing(caps, header, _cells, as_json, "No caps. See: hivewire budget --help")


def _of_the_hive(change: dict[str, Any], name: str | None, project: str | None) -> list["CapView"]:
    client, who = Client(), arguments.Who(who=name, project=project)
    for line in client.call(api.budget, change=cast("CapChange", change), **who) if change else []:
        output.remark(line)
    return client.call(api.caps, **who)


def _of_the_team(change: dict[str, Any]) -> list["CapView"]:
    kinds, client = [kind for kind in _TEAM_KINDS if kind in change], arguments.patient_client()
    if len(kinds) > 1 or change.get("member") == "":
        raise click.UsageError("give one of --member NAME, --each and --offline.")
    if {"more", "quota"} & set(change) or {"offline", "tokens"} <= set(change):
        raise click.UsageError("a team's cap is --usd or --tokens, and --offline is only --usd.")
    if {"usd", "tokens", "off"} & set(change):
        kind: CapKind = kinds[0] if kinds else "team"
        member, usd, tokens = map(change.get, ("member", "usd", "tokens"))
        for line in client.call(api.team_budget, kind=kind, member=member, usd=usd, tokens=tokens):
            output.remark(line)
    elif kinds:
        raise click.UsageError(f"give --usd, --tokens or --off with --{kinds[0]}.")
    return client.call(api.team_caps)


def _cells(cap: "CapView") -> list[str | None]:
    resets = f"in {text.duration(cap['resets_at'] - time.time())}" if cap["resets_at"] else None
    return [cap["who"], cap["cap_text"], cap["used_text"], cap["period"], resets]


@click.command()
@arguments.as_json
def quota(as_json: bool) -> None:
    """Show how much of each subscription's plan is used.

    \b
    Example:
      hivewire quota
    """
    plans = Client().call(api.quota)
    if as_json:
        output.print_json(plans)
    elif plans:
        output.say(wording.quota_line(plan, time.time()) for plan in plans)
    else:
        output.remark("No reading yet. An agent under a subscription reports one after a reply.")
