"""Commands about the CLIs themselves."""

import shutil
from operator import itemgetter

import click

from hivewire.cli import arguments, output
from hivewire.config.loading import load_config
from hivewire.engines import GENERIC, Catalogue, table
from hivewire.launch import installing
from hivewire.platform.paths import HivePaths


def catalogue() -> Catalogue:
    return Catalogue(load_config(HivePaths.from_environment().config, with_rules=False).engines)


@click.group(invoke_without_command=True)
@arguments.as_json
@click.pass_context
def engines(ctx: click.Context, as_json: bool) -> None:
    """List the engines, and which controls work on each.

    \b
    Example:
      hivewire engines
      hivewire engines install gemini
    """
    if ctx.invoked_subcommand:
        return
    rows = [
        table.describe(engine) | {"installed": any(map(shutil.which, engine.programs))}
        for engine in catalogue().engines.values()
        if engine.name != GENERIC
    ]
    if not as_json:
        rows = [row | {"installed": "yes" if row["installed"] else "no"} for row in rows]
    columns = {"ENGINE": "name", "FOUND": "installed"} | table.COLUMNS
    output.print_listing(rows, list(columns), itemgetter(*columns.values()), as_json, "")


@engines.command()
@click.argument("name")
def install(name: str) -> None:
    """Add our one entry to a CLI's global hooks. It does nothing outside `run`."""
    paths = installing.install(catalogue().named(name), HivePaths.from_environment())
    output.say([f"installed {path}" for path in paths] or [f"{name} needs nothing installed"])


@engines.command()
@click.argument("name")
def uninstall(name: str) -> None:
    """Remove that entry."""
    paths = installing.uninstall(catalogue().named(name), HivePaths.from_environment())
    output.say([f"removed ours from {path}" for path in paths] or ["nothing of ours was installed"])
