"""Commands about the CLIs themselves."""

import os
import shlex
import shutil

import click

from hivewire.cli import arguments, output
from hivewire.engines import GENERIC, Catalogue, table
from hivewire.launch import installing
from hivewire.protocol.config import load_config
from hivewire.protocol.paths import HivePaths

_PLAIN_FLAGS = {"--version", "-v", "-V", "--help", "-h"}


def catalogue() -> Catalogue:
    return Catalogue(load_config(HivePaths.from_environment().config).engines)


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
    output.print_listing(
        rows, {"ENGINE": "name", "FOUND": "installed"} | table.COLUMNS, as_json, ""
    )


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


@click.command("shell-init")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), required=False)
def shell_init(shell: str | None) -> None:
    """Print functions that put plain `claude` or `codex` on the wire.

    One for each CLI that is on PATH. Subcommands such as login and mcp pass straight through, and
    `command claude` always runs the CLI as it is.

    \b
    Example, for ~/.bashrc (in fish: hivewire shell-init fish | source):
      eval "$(hivewire shell-init bash)"
    """
    shell = shell or os.path.basename(os.environ.get("SHELL", ""))
    form = 'function {0} {{ command hivewire wrap {0} "$@"; }}'
    if shell == "fish":
        form = "function {0}; command hivewire wrap {0} $argv; end"
    programs = (program for engine in catalogue().engines.values() for program in engine.programs)
    output.say(
        form.format(name) for name in programs if shutil.which(name) and name == shlex.quote(name)
    )


@click.command(
    hidden=True, add_help_option=False, context_settings={"allow_interspersed_args": False}
)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.pass_context
def wrap(ctx: click.Context, command: tuple[str, ...]) -> None:
    """What the functions of shell-init call."""
    from hivewire.cli.launching import run
    from hivewire.launch.prepare import become

    engine = catalogue().running(command[0])
    plain = set(engine.plain_commands.split()) if engine else set()
    if engine is None or plain & set(command[1:2]) or _PLAIN_FLAGS & set(command[1:3]):
        become(shutil.which(command[0]) or command[0], list(command), dict(os.environ))
    ctx.invoke(run, command=command, deny=())
