"""Set up the demo's throw-away hive with its agents, and clear it all away."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from hivewire import engines
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.demo.cast import CAST, NEAR_ITS_CAP, Role
from hivewire.demo.model_server import ModelServer
from hivewire.demo.night_shift import night_shift
from hivewire.demo.worker import ENGINE, URL_VARIABLE
from hivewire.platform.paths import HivePaths, write_private
from hivewire.platform.system import DETACHED, WINDOWS

CONFIG = f"""
notify.desktop = false
engines.bridged.bridge = {{api = "anthropic", base_url_env = "{URL_VARIABLE}"}}
tasks.backoff_seconds = 2
{ENGINE}
"""


@contextmanager
def open_office() -> Iterator[Client]:
    with ExitStack() as stack:  # unwinds from the bottom up
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hivewire-demo-")))
        client = Client(HivePaths(folder / "hive"))
        client.paths.create()
        client.paths.config.write_text(CONFIG)
        client.call(api.deny, who=None, rule="Bash(git push*)")
        stack.callback(lambda: client.stop_daemon(api.down, force=True))
        client.call(api.ask, who=None, rule="Bash(npm publish*)")
        server = stack.enter_context(ModelServer(remembers=False))
        for role in CAST:
            server.script(role.name, role.script())
            project = _lay_out(role, folder)
            _invent_a_past(client, role, project)
            stack.callback(_dismiss, _hire(role, project, client.paths, server.url))
        question = {"to": "human", "body": "May the upgrade take ten minutes of downtime?"}
        write_private(client.paths.outbox(NEAR_ITS_CAP) / "1.json", json.dumps(question).encode())
        [spent] = client.call(api.cost, name=NEAR_ITS_CAP)
        client.call(
            api.budget, who=NEAR_ITS_CAP, change={"usd": round((spent["usd"] or 0) / 0.82, 1)}
        )
        if can_run_tasks():
            stack.enter_context(night_shift(client, server, folder))
        yield client


def can_run_tasks() -> bool:
    return not WINDOWS and all(map(shutil.which, ("git", "tmux")))


def _lay_out(role: Role, folder: Path) -> Path:
    project, branch = role.place
    (git := folder / role.name / project / ".git").mkdir(parents=True)
    (git / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
    for part in ("objects", "refs"):  # with which git takes it for a repository
        (git / part).mkdir()
    return git.parent


def _invent_a_past(client: Client, role: Role, project: Path) -> None:
    """A week of spending, so that the charts have something to show."""
    dice, about = random.Random(role.name), {"agent_id": role.name, "cwd": str(project)}
    for _ in range(40):
        counts = {"input": dice.randrange(30_000), "cache_read": dice.randrange(600_000)}
        counts["output"] = dice.randrange(20_000)
        when = time.time() - dice.uniform(1000, 7 * 86400)
        client.send(
            {"hook_event_name": "CostSample", "model": role.model, "time": when} | about | counts
        )
    client.send({"hook_event_name": "SessionEnd"} | about)


def _hire(role: Role, project: Path, paths: HivePaths, model_url: str) -> subprocess.Popen[bytes]:
    engine = "bridged" if role.bridged else engines.GENERIC
    run = ["run", "--engine", engine, "--name", role.name, "--goal", role.goal]
    actor = [sys.executable, "-m", "hivewire.demo.actor", role.name]
    own = {"HIVE_HOME": str(paths.home), "HIVE_OVERRIDES": "{}", "AGENT_ID": "", "no_proxy": "*"}
    return subprocess.Popen(
        [sys.executable, "-m", "hivewire", *run, *actor],
        cwd=project,
        env={**os.environ, **own, URL_VARIABLE: model_url},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **DETACHED,
    )


def _dismiss(actor: subprocess.Popen[bytes]) -> None:
    with suppress(psutil.Error):
        family = psutil.Process(actor.pid).children(recursive=True)
        actor.kill()
        for member in family:
            with suppress(psutil.Error):
                member.kill()
    actor.wait()
