"""The entry point, and the table of commands."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from keyword import iskeyword

import click

from hivewire import __version__
from hivewire.errors import HiveError, did_you_mean
from hivewire.text import printable

# Help sections, their modules, and the commands in each.
SECTIONS = {
    "Start agents": {"launching": "run rm", "demo": "demo"},
    "In the background": {"background": "spawn attach peek kill restore", "mail": "mail"},
    "Watch": {"dashboard": "open top metrics", "watching": "ps events", "waiting": "wait"},
    "An agent's work": {"work": "result diff exec merge trust"},
    "Tasks": {"tasks": "task report", "night": "work"},
    "Money": {"costs": "cost", "importing": "import", "prices": "prices"},
    "Control": {
        "controls": "pause halt interrupt resume steer goal",
        "rules": "deny ask unrule rules",
    },
    "Guard rails": {"approvals": "approvals approve reject", "budgets": "budget quota"},
    "Teams": {"team": "team"},
    "Bridges": {"bridging": "bridges proxy"},
    "The daemon": {"service": "up down restart status"},
    "Set up": {
        "setup": "config notify",
        "engines": "engines",
        "shells": "shell-init completion",
        "doctor": "doctor",
        "uninstall": "uninstall",
    },
}
_MODULES = {
    command: module
    for modules in SECTIONS.values()
    for module, commands in modules.items()
    for command in commands.split()
}
_INTERNAL = {"wrap": "shells"}
# What other programs call our commands.
_ELSEWHERE = {
    "ps": "ls list agents",
    "events, peek or result": "log logs tail output show inspect",
    "interrupt, halt or kill": "stop cancel abort",
    "run or spawn": "start new create launch",
    "rm": "remove delete prune clean",
    "steer or mail": "send tell prompt message",
    "cost": "usage spend",
    "resume": "continue unpause",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = _MODULES | _INTERNAL
        if cmd_name not in modules:
            if ctx.resilient_parsing:
                return None
            meant = next(
                (ours for ours, other in _ELSEWHERE.items() if cmd_name in other.split()), ""
            )
            hint = f" Try: {meant}." if meant else did_you_mean(cmd_name, _MODULES)
            raise click.UsageError(f'no command "{cmd_name}".{hint}')
        module = import_module(f"hivewire.cli.{modules[cmd_name]}")
        command: click.Command = getattr(
            module, cmd_name.replace("-", "_") + "_" * iskeyword(cmd_name)
        )
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The other host reads the command itself, since it may be of another version."""
        if args and args[0].startswith("--host=") and not ctx.resilient_parsing:
            args = [*args[0].split("=", 1), *args[1:]]
        if args[:1] == ["--host"] and args[1:] and not ctx.resilient_parsing:
            ctx.exit(import_module("hivewire.cli.remote").run_there(args[1], args[2:]))
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in SECTIONS.items():
            names = " ".join(modules.values()).split()
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:10}", c.get_short_help_str(66)) for c in commands])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="hivewire %(version)s")
@click.option("--host", metavar="H", expose_value=False, help="Run COMMAND there, over ssh.")
def hivewire() -> None:
    """Watch, steer and stop your coding agents from one place.

    \b
    Example:
      hivewire run claude      your usual CLI, now on the wire
      hivewire ps              in another terminal
    """


def main() -> None:
    # Most commands last 50 ms, of which collecting garbage would take a sixth.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.platform == "win32":
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe would get the local code page
    try:
        sys.exit(hivewire(prog_name="hivewire", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as bare:
        click.echo(bare.format_message())
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "hivewire"
        _fail(f"{error.format_message()} See: {command} --help", 2)
    except HiveError as error:
        _fail(str(error), 1)
    except FileNotFoundError:
        if os.path.exists(".") and not os.stat(".").st_nlink:
            _fail("the current folder has been deleted. Change to another, and try again.", 1)
        raise
    except click.Abort:
        sys.exit(130)


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(status)
