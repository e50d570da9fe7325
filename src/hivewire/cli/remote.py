"""Other machines' hives, over the user's own OpenSSH."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from hivewire.cli import output
from hivewire.errors import HiveError
from hivewire.platform.paths import HivePaths

HOST_SECONDS = 4
# A command over ssh gets no login PATH, and so not the folder that uv and pipx install into.
_REMOTE = ["sh", "-c", 'PATH="$PATH:$HOME/.local/bin" exec hivewire "$@"', "hivewire"]

Row = TypeVar("Row")

only_here = click.option("--local", is_flag=True, help="Leave out the hosts of config.toml.")


def ssh_command(host: str, args: Sequence[str], *options: str) -> list[str]:
    import shlex
    import shutil

    if not (ssh := shutil.which("ssh")):
        raise HiveError("other hosts are reached with ssh. Install OpenSSH.")
    return [ssh, *options, "--", host, shlex.join([*_REMOTE, *args])]


def run_there(host: str, args: Sequence[str]) -> int:
    import subprocess

    terminal = ["-t", "-o", "LogLevel=ERROR"] if sys.stdin.isatty() and sys.stdout.isatty() else []
    return subprocess.call(ssh_command(host, args, *terminal))


def hosts() -> list[str]:
    config = HivePaths.from_environment().config
    if not (config.is_file() and b"hosts" in config.read_bytes()):
        return []  # and `ps` is spared the import
    from hivewire.config.loading import load_config

    try:
        return list(dict.fromkeys(load_config(config, with_rules=False).hosts))
    except HiveError as error:
        output.remark(f"other hosts are left out: {error}")
        return []


def gather(
    names: list[str], args: list[str], check: Callable[[Any], Row]
) -> list[tuple[str, list[Row]]]:
    """Each host, with its rows. One that gives none that pass the check is named and left out."""
    import subprocess
    from concurrent.futures import ThreadPoolExecutor

    def ask(host: str) -> list[Row]:
        command = ssh_command(
            host, [args[0], "--json", "--local", *args[1:]], "-o", "BatchMode=yes"
        )
        try:
            done = subprocess.run(command, input=b"", capture_output=True, timeout=HOST_SECONDS)
            if not done.returncode:  # a login script may have printed something first
                return list(map(check, json.loads(done.stdout.splitlines()[-1])))
            why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        except subprocess.TimeoutExpired:
            why = f"no answer within {HOST_SECONDS} s"
        except (ValueError, LookupError, TypeError):
            why = "its answer cannot be read. Upgrade hivewire there"
        output.remark(f"{host} is left out: {why}")
        return []

    with ThreadPoolExecutor(32) as pool:
        return list(zip(names, pool.map(ask, names), strict=True))
