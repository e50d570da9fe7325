"""Commands for setting hivewire up."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.platform.paths import HivePaths


@click.command()
@arguments.as_json
def config(as_json: bool) -> None:
    """Show the settings in effect, and their defaults.

    \b
    Example:
      hivewire config
    """
    import msgspec

    from hivewire.config.loading import load_config
    from hivewire.config.settings import Config
    from hivewire.git.projects import project_root
    from hivewire.notify.channels import name_of
    from hivewire.work import repository_file

    if folder := arguments.folder_if_any():  # only for its mistakes
        repository_file.in_checkout(Path(project_root(folder)))
    path = HivePaths.from_environment().config
    settings, defaults = (msgspec.to_builtins(each) for each in (load_config(path), Config()))
    settings["notify"]["urls"] = list(map(name_of, settings["notify"]["urls"]))
    settings["otlp"]["headers"] = dict.fromkeys(settings["otlp"]["headers"], "(hidden)")
    if as_json:
        output.print_json(settings)
        return
    lines = [f"# {path}", f"hosts = {_toml(settings.pop('hosts'))}"]
    for section, values in settings.items():
        lines += ["", f"[{section}]"]
        for key, value in values.items():
            default = defaults[section].get(key, value)
            note = "" if value == default else f"  # default: {_toml(default)}"
            lines.append(f"{'# ' * (value is None)}{_toml_key(key)} = {_toml(value)}{note}")
    output.say(lines)


def _toml_key(key: str) -> str:
    return key if key.isidentifier() and key.isascii() else _toml(key)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{key} = {_toml(item)}" for key, item in value.items() if item is not None)
        return "{" + ", ".join(pairs) + "}"
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)


@click.command()
@click.option("--test", is_flag=True, help="Send a message to each, and say how it went.")
@arguments.as_json
def notify(test: bool, as_json: bool) -> None:
    """List or test the places that notifications go to.

    \b
    Example:
      hivewire notify --test
    """
    rows = Client().within(30).call(api.notifiers, test=test)
    output.print_listing(
        rows,
        ["CHANNEL", "RESULT"] if test else ["CHANNEL"],
        lambda row: [row["channel"], row["result"]] if test else [row["channel"]],
        as_json,
        "Notifications are off. See [notify] in: hivewire config",
    )
    if test and not all(row["ok"] for row in rows):
        sys.exit(1)
