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


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@arguments.project("All agents in that repository together, per local day.")
@click.option("--all", "everyone", is_flag=True, help="All agents together, per local day.")
@click.option("--usd", type=arguments.DOLLARS, help="A cap in dollars.")
@click.option("--tokens", type=arguments.TOKENS, help="A cap in tokens, without cache reads.")
@click.option("--more", type=arguments.DOLLARS, help="Allow this many dollars from now, once.")
@click.option("--quota", type=arguments.PERCENT, help="Stop at this share of a plan's quota.")
@click.option("--off", is_flag=True, help="Remove the caps that were set here.")
@arguments.as_json
def budget(
    name: str | None, project: str | None, everyone: bool, as_json: bool, **asked: Any
) -> None:
    """Cap what agents spend, or list the caps.

    The agent and you are warned at 80%. At the cap it is stopped until the cap is raised.

    \b
    Example:
      hivewire budget bob --usd 5
      hivewire budget --project . --usd 15
      hivewire budget --all --usd 40 --tokens 20M
      hivewire budget --quota 85
    """
    change = {
        key: value for key, value in asked.items() if value is not None and value is not False
    }
    named = sum(map(bool, (name, project, everyone)))
    if named > 1 or (not named and set(change) - {"quota"}):
        raise click.UsageError("give one NAME, --project or --all.")
    if {"usd", "more"} <= set(change) or ("off" in change and len(change) > 1):
        raise click.UsageError("--usd and --more exclude each other, and --off excludes the rest.")
    client, who = Client(), arguments.Who(who=name, project=project)
    for line in client.call(api.budget, change=cast("CapChange", change), **who) if change else []:
        output.remark(line)
    caps = client.call(api.caps, **who)
    if everyone:
        caps = [cap for cap in caps if not (cap["agent_id"] or cap["project_root"])]
    header = ["WHO", "CAP", "USED", "PERIOD", "RESETS"]
    output.print_listing(caps, header, _cells, as_json, "No caps. See: hivewire budget --help")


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
