"""Commands that put hivewire into the user's shell."""

import os
import shlex
import shutil

import click
from click.shell_completion import get_completion_class

from hivewire.cli import output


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
    from hivewire.cli.engines import catalogue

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
    from hivewire.cli.engines import catalogue
    from hivewire.cli.launching import run
    from hivewire.launch.prepare import become
    from hivewire.launch.subcommands import starts_no_agent

    engine = catalogue().running(command[0])
    if engine is None or starts_no_agent(engine, list(command)):
        become(shutil.which(command[0]) or command[0], list(command), dict(os.environ))
    ctx.invoke(run, command=command, deny=())


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and agent names.

    \b
    Example, for ~/.bashrc:
      eval "$(hivewire completion bash)"
    """
    if script := get_completion_class(shell):
        click.echo(script(ctx.find_root().command, {}, "hivewire", "_HIVEWIRE_COMPLETE").source())
