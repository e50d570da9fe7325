"""Set up the demo's throw-away hive with its agents, and clear it all away."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hivewire import engines
from hivewire.demo.cast import CAST, Role
from hivewire.demo.model_server import ModelServer
from hivewire.protocol.client import Client
from hivewire.protocol.paths import HivePaths


@contextmanager
def open_office() -> Iterator[Client]:
    with ExitStack() as stack:  # unwinds from the bottom up
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hivewire-demo-")))
        client = Client(HivePaths(folder / "hive"))
        client.paths.create()
        client.paths.config.write_text("[notify]\ndesktop = false\n")
        client.call("deny", who=None, rule="Bash(git push*)")
        stack.callback(client.stop_daemon, "down", force=True)
        server = stack.enter_context(ModelServer(remember=0))
        for role in CAST:
            server.script(role.name, role.script())
            stack.callback(_dismiss, _hire(role, folder, client.paths, server.url))
        yield client


def _hire(role: Role, folder: Path, paths: HivePaths, model_url: str) -> subprocess.Popen[bytes]:
    git = folder / role.project / ".git"
    git.mkdir(parents=True, exist_ok=True)
    (git / "HEAD").write_text(f"ref: refs/heads/{role.branch}\n")
    run = ["run", "--engine", engines.GENERIC, "--name", role.name, "--goal", role.goal]
    actor = [sys.executable, "-m", "hivewire.demo.actor", role.name, model_url]
    return subprocess.Popen(
        [sys.executable, "-m", "hivewire", *run, *actor],
        cwd=git.parent,
        env={**os.environ, "HIVE_HOME": str(paths.home), "HIVE_OVERRIDES": "{}"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _dismiss(actor: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(actor.pid, signal.SIGKILL)
    actor.wait()
