"""The `uninstall` command."""

import shutil
from contextlib import suppress

import click

from hivewire import engines
from hivewire.cli import output, service
from hivewire.errors import HiveError
from hivewire.git import removing
from hivewire.git.projects import repository_root
from hivewire.launch import installing
from hivewire.platform.paths import HivePaths
from hivewire.platform.system import WINDOWS

_MACHINERY: tuple[str, ...] = (
    "gates",
    "merges",
    "worktrees.lock",
    "daemon.lock",
    "daemon.log",
    "daemon.log.1",
)
if not WINDOWS:  # where a hook whose file is gone would block the calls of agents that go on
    _MACHINERY += ("shim",)
_RECORDS = (
    "hive.db*",
    "damaged-*",
    "config.toml",
    "config.last-good.toml",
    "team.json",
    "agents",
    "spool",
    "post",
)


@click.command()
@click.option("--purge", is_flag=True, help="Also delete the ledger, settings and worktrees.")
@click.pass_context
def uninstall(ctx: click.Context, purge: bool) -> None:
    """Stop everything, and take our hooks out of the CLIs' settings.

    The ledger, settings and worktrees stay, unless --purge is given. A worktree with uncommitted
    or unmerged work always stays.

    \b
    Example:
      hivewire uninstall && uv tool uninstall hivewire
    """
    paths = HivePaths.from_environment()
    ctx.invoke(service.down, force=True)
    for engine in map(engines.get, engines.BUILT_IN):
        output.say(f"removed ours from {path}" for path in installing.uninstall(engine, paths))
    if paths.database.exists():  # or HIVE_HOME may name a folder that was never a hive
        _delete(paths, purge)
    if paths.home.exists():
        output.say([f"kept what is left in {paths.home}"])
    output.remark("Now remove the program, and any `hivewire shell-init` line of your shell's.")


def _delete(paths: HivePaths, purge: bool) -> None:
    for tree in paths.worktrees.glob("*") if purge else ():
        try:
            removing.remove(tree, repository_root(tree), None, paths)
        except HiveError as error:
            output.say([f"kept: {error}"])
    for pattern in _MACHINERY + _RECORDS * purge:
        for path in paths.home.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for folder in (paths.worktrees, paths.home):
        with suppress(OSError):
            folder.rmdir()
