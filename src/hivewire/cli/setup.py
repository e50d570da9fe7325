"""Commands that fit hivewire into the user's shell."""

import click
from click.shell_completion import get_completion_class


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
