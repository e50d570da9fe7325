"""Running a repository's set-up and check, once the operator has trusted them."""

import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.config.settings import RepositoryFile
from hivewire.git import running, worktrees
from hivewire.platform import system
from hivewire.work import repository_file

Say = Callable[[str], None]

KEPT_LINES = 200
_COLOURS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


class Failed(Exception):
    def __init__(self, words: str, status: int | None, output: str) -> None:
        super().__init__(words)
        self.status, self.output = status, output


def untrusted(client: Client, project: str, file: RepositoryFile) -> list[str]:
    """The kinds of those of its commands that may not run yet."""
    commands = repository_file.commands(file)
    trusted = client.call(api.trusted, project=project) if commands else []
    return [
        kind for kind in commands if repository_file.digest(kind, commands[kind]) not in trusted
    ]


@dataclass(frozen=True)
class Place:
    tree: Path
    project: str
    port: int

    def run(self, kind: str, command: str, say: Say, patience: float | None = None) -> None:
        """Raises Failed. What a set-up leaves running is meant to stay, and a check's is not."""
        say(f"hivewire: running the {kind}: {command}")
        own = {"HIVE_PORT": str(self.port), "HIVE_PROJECT": self.project, "PWD": str(self.tree)}
        own[worktrees.MARK] = str(self.tree)
        deadline = time.monotonic() + (patience or math.inf)
        lines: deque[str] = deque(maxlen=KEPT_LINES)
        # A file, because a pipe would stay open for as long as a server that it starts.
        with tempfile.NamedTemporaryFile("ab") as log, _reader(log.name) as reader:
            child = subprocess.Popen(
                command if system.WINDOWS else ["/bin/sh", "-e", "-c", command],
                shell=system.WINDOWS,
                cwd=self.tree,
                env=running.environment() | own,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **system.DETACHED,
            )
            status, unfinished = None, ""
            try:
                while status is None and time.monotonic() < deadline:
                    with suppress(subprocess.TimeoutExpired):
                        status = child.wait(0.05)
                    *new, unfinished = _COLOURS.sub("", unfinished + reader.read()).split("\n")
                    for line in [*new, *[unfinished] * (status is not None and unfinished != "")]:
                        say(line)
                        lines.append(line)
            finally:
                if status != 0 or kind == "check":
                    _end_group(child)
        if status != 0:
            how = f"failed with status {status}" if status else f"took over {patience:g} s"
            cut = ["…"] * (len(lines) == KEPT_LINES)
            raise Failed(f"the {kind} command {how}: {command}", status, "\n".join([*cut, *lines]))


def _reader(path: str) -> TextIO:
    flags = getattr(os, "O_TEMPORARY", 0)  # Windows shares a temporary file only then
    return open(os.open(path, os.O_RDONLY | flags), encoding="utf-8", errors="replace")


def _end_group(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        child.kill() if sys.platform == "win32" else os.killpg(child.pid, signal.SIGKILL)
    child.wait()
