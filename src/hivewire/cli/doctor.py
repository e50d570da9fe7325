"""The `doctor` command."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import Literal, NamedTuple

import click

from hivewire import __version__, engines
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.config.loading import load_config
from hivewire.config.settings import Config
from hivewire.engines.descriptor import Engine
from hivewire.errors import HiveError
from hivewire.launch import installing
from hivewire.platform.system import WINDOWS, clean_environment
from hivewire.shim.install import hook_command
from hivewire.views import wording

Level = Literal["ok", "note", "FAIL"]


class Found(NamedTuple):
    level: Level
    detail: str


@click.command()
@arguments.as_json
def doctor(as_json: bool) -> None:
    """Check this set-up, and say how to mend what is wrong.

    \b
    Example:
      hivewire doctor
    """
    client = Client()
    own = {
        "config": _config,
        "daemon": _daemon,
        "socket": _socket,
        "shim": _shim,
        "agents": _agents,
        "rules": _rules,
        "history": _history,
        "team": _team,
    }
    results = {name: _try(partial(check, client)) for name, check in own.items()}
    with suppress(HiveError):  # the daemon's own row has said why
        for cli in client.within(5).call_running(api.outsiders):
            results[f"pid {cli['pid']}"] = Found("note", wording.outsider_line(cli))
    results["tmux"] = _tmux()
    with ThreadPoolExecutor() as pool:
        clis = dict(_installed(client))
        results |= zip(clis, pool.map(_try, clis.values()), strict=True)
    rows = [{"check": name, **found._asdict()} for name, found in results.items()]
    cells = itemgetter("check", "level", "detail")
    output.print_listing(rows, ["CHECK", "RESULT", "DETAIL"], cells, as_json, "", fit=False)
    sys.exit(any(found.level == "FAIL" for found in results.values()))


def _try(check: Callable[[], Found]) -> Found:
    try:
        return check()
    except (HiveError, OSError, subprocess.TimeoutExpired) as error:
        return Found("FAIL", str(error))


def _config(client: Client) -> Found:
    load_config(path := client.paths.config)
    return Found("ok", str(path) if path.exists() else "none; the defaults apply")


def _daemon(client: Client) -> Found:
    status = client.within(5).call(api.status)
    if status["store_failure"]:
        return Found("FAIL", f"it cannot store: {status['store_failure']}. Free some disk space.")
    if aside := status["damaged"]:
        return Found("FAIL", f"a damaged database was set aside. Check, then remove: {aside}")
    if failure := status["otlp_failure"]:
        return Found("FAIL", f"it cannot send spans: {failure}")
    if status["version"] != __version__:
        return Found("note", f"it is a newer version, {status['version']}. Upgrade this one.")
    return Found("ok", f"pid {status['pid']}")


def _socket(client: Client) -> Found:
    path = client.paths.socket
    if not WINDOWS and (not path.is_socket() or path.stat().st_mode & 0o077):
        return Found("FAIL", f"{path} is missing or open to others. Run: hivewire restart")
    return Found("ok", str(path))


def _shim(client: Client) -> Found:
    command = hook_command(client.paths, engines.GENERIC, "--ping")
    env, began = clean_environment(), time.monotonic()
    env |= {"AGENT_ID": "doctor", "HIVE_SOCK": str(client.paths.socket)}
    printed = subprocess.run(command, shell=True, input=b"{}", env=env, capture_output=True).stdout
    if printed != json.dumps("pong").encode():
        return Found("FAIL", "a hook got no answer. Run: hivewire restart")
    return Found("ok", f"a round trip takes {1000 * (time.monotonic() - began):.0f} ms")


def _agents(client: Client) -> Found:
    agents = client.within(5).call_running(api.ps)
    if suspended := [
        f"{a['agent_id']} is suspended: {a['suspended']}" for a in agents if a["suspended"]
    ]:
        return Found("FAIL", " ".join(suspended))
    if unheard := [agent["agent_id"] for agent in agents if agent["link_lost"]]:
        return Found("FAIL", f"no events from {', '.join(unheard)}. End each, and run it again.")
    if unknown := [a["agent_id"] for a in agents if a["usage_unknown"] and a["state"] != "exited"]:
        return Found(
            "FAIL", f"no usage from {', '.join(unknown)}. Compare the CLI's version below."
        )
    return Found("ok", "no link is lost")


def _rules(client: Client) -> Found:
    rules = client.within(5).call_running(api.rules)
    if problems := [rule["problem"] for rule in rules if rule["problem"]]:
        return Found("FAIL", " ".join(problems))
    return Found("ok", f"{len(rules)} in force")


def _history(client: Client) -> Found:
    if client.within(5).call_running(api.status)["imports_history"]:
        return Found("ok", "sessions outside hivewire are counted")
    return Found("note", "to add your CLIs' own history to the costs, run: hivewire import")


def _team(client: Client) -> Found:
    if not (team := client.within(5).call_running(api.team_standing)):
        return Found("ok", "in none")
    if problems := wording.team_problems(team, time.time()):
        return Found("FAIL", " ".join(problems))
    return Found("ok", f"as {team['member']}")


def _tmux() -> Found:
    if not (tmux := shutil.which("tmux")):
        return Found("note", "not found; only background agents need it. Install the tmux package.")
    return Found("ok", _version(tmux, "-V") or tmux)


def _installed(client: Client) -> Iterator[tuple[str, Callable[[], Found]]]:
    config = (
        load_config(client.paths.config)
        if _try(partial(_config, client)).level == "ok"
        else Config()
    )
    for engine in engines.Catalogue(config.engines).engines.values():
        if program := next(filter(None, map(shutil.which, engine.programs)), None):
            yield engine.name, partial(_cli, client, engine, program)


def _cli(client: Client, engine: Engine, program: str) -> Found:
    if installing.is_missing(engine, client.paths):
        return Found(
            "note", f"our hooks are not installed. Run: hivewire engines install {engine.name}"
        )
    if not (release := engine.release):
        return Found("note", f"{program}; hivewire has not been run against it")
    if (version := _version(program, "--version")) == release.version:
        return Found("ok", f"{version}, the tested version")
    fix = {"npm": "npm install -g {}@{}", "pypi": "uv tool install {}=={}"}[release.registry]
    return Found(
        "note",
        f"{version or 'version unknown'}; {release.version} is tested. If it misbehaves: "
        + fix.format(release.package, release.version),
    )


def _version(program: str, flag: str) -> str | None:
    said = subprocess.run(
        [program, flag], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, cwd=os.sep
    )
    found = re.search(rb"\d+\.\d+(\.\d+)?[a-z]?", said.stdout + said.stderr)
    return found[0].decode() if found else None
