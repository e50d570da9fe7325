"""Commands for caps and the plan's quota."""

import time
from typing import Any

import click

from hivewire.cli import arguments, output
from hivewire.protocol import text, wording
from hivewire.protocol.client import Client


@click.command()
@click.argument("name", required=False, shell_complete=arguments.agent_names)
@click.option("--all", "everyone", is_flag=True, help="All agents together, per local day.")
@click.option("--usd", type=arguments.DOLLARS, help="A cap in dollars.")
@click.option("--tokens", type=arguments.TOKENS, help="A cap in tokens, without cache reads.")
@click.option("--more", type=arguments.DOLLARS, help="Allow this many dollars from now, once.")
@click.option("--quota", type=arguments.PERCENT, help="Stop at this share of a plan's quota.")
@click.option("--off", is_flag=True, help="Remove the caps that were set here.")
@arguments.as_json
def budget(name: str | None, everyone: bool, as_json: bool, **asked: Any) -> None:
    """Cap what agents spend, or list the caps.

    The agent and you are warned at 80%. At the cap it is stopped until the cap is raised.

    \b
    Example:
      hivewire budget bob --usd 5
      hivewire budget --all --usd 40 --tokens 20M
      hivewire budget --quota 85
    """
    change = {
        key: value for key, value in asked.items() if value is not None and value is not False
    }
    if name and everyone:
        raise click.UsageError("give one NAME, or --all.")
    if set(change) - {"quota"} and not (name or everyone):
        raise click.UsageError("give NAME or --all.")
    if {"usd", "more"} <= set(change) or ("off" in change and len(change) > 1):
        raise click.UsageError("--usd and --more exclude each other, and --off excludes the rest.")
    client = Client()
    for line in client.call("budget", who=name, change=change) if change else []:
        output.remark(line)
    caps = client.call("caps", who=name)
    if everyone:
        caps = [cap for cap in caps if cap["agent_id"] is None]
    columns = {
        "WHO": "agent_id",
        "CAP": "cap",
        "USED": "used",
        "OVER": "period",
        "RESETS": "resets",
    }
    shown = caps if as_json else list(map(_worded, caps))
    output.print_listing(shown, columns, as_json, "No caps. See: hivewire budget --help")


def _worded(cap: dict[str, Any]) -> dict[str, Any]:
    def amount(value: float | None) -> str | None:
        if value is None:
            return None
        words = {"usd": text.dollars(value), "tokens": f"{value:,.0f} tokens"}
        return words.get(cap["unit"], f"{value:g}%")

    resets = cap["resets_at"] and f"in {text.duration(cap['resets_at'] - time.time())}"
    amounts = {"cap": amount(cap["cap"]), "used": amount(cap["used"])}
    return cap | amounts | {"agent_id": cap["agent_id"] or "--all", "resets": resets}


@click.command()
@arguments.as_json
def quota(as_json: bool) -> None:
    """Show how much of each subscription's plan is used.

    \b
    Example:
      hivewire quota
    """
    plans = Client().call("quota")
    if as_json:
        output.print_json(plans)
    elif plans:
        output.say(wording.quota_line(plan, time.time()) for plan in plans)
    else:
        output.remark("No reading yet. An agent under a subscription reports one after a reply.")
