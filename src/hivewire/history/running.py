"""The CLIs that are running for this user, whether hivewire has started them or not."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple

import psutil

from hivewire import engines
from hivewire.engines.descriptor import Engine
from hivewire.engines.invocation import Invocation
from hivewire.engines.records import Records
from hivewire.errors import HiveError
from hivewire.history import batches
from hivewire.history.batches import Log
from hivewire.platform import processes
from hivewire.protocol.usage import Cursor, LogFacts

SETTLED_SECONDS = 2  # after which a process is taken to stay the program that it is
_INTERPRETERS = ("node", "bun", "python")
_SCRIPT_ENDINGS = (".js", ".mjs", ".cjs", ".exe")


class Cli(NamedTuple):
    pid: int
    ancestors: list[int]  # the nearest first
    engine: str
    started: float
    folder: str
    env: dict[str, str]  # only where its files are, and whose it is

    @property
    def shares_our_home(self) -> bool:
        return self.env.get("HOME") == os.environ.get("HOME")


@cache
def by_program() -> dict[str, Engine]:
    built_in = map(engines.get, engines.BUILT_IN)
    return {program: engine for engine in built_in for program in engine.programs}


def places_in(env: dict[str, str]) -> dict[str, str]:
    """The variables that name folders or agents. No key is kept, not even in memory."""
    endings = ("HOME", "_DIR", "_DB", "AGENT_ID", "HIVE_SOCK")
    return {name: value for name, value in env.items() if name.endswith(endings)}


class Scanner:
    """Each process is examined only while it is new, so a scan costs next to nothing."""

    def __init__(self) -> None:
        self._programs = by_program()  # now, since an upgrade may remove the engines' modules
        self._settled: dict[int, Cli | None] = {}

    def scan(self) -> list[Cli]:
        found, settled = {}, {}
        for pid in psutil.pids():
            if pid in self._settled:
                found[pid] = settled[pid] = self._settled[pid]
                continue
            settled[pid] = None
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                found[pid] = settled[pid] = _as_cli(process, self._programs)
                if time.time() - process.create_time() < SETTLED_SECONDS + 1:
                    del settled[pid]
        self._settled = settled
        clis = {pid: cli for pid, cli in found.items() if cli}

        def is_second_stage(cli: Cli) -> bool:
            parent = clis.get(cli.ancestors[0]) if cli.ancestors else None
            same = parent and parent.engine == cli.engine
            return bool(parent and same and processes.share_a_group(cli.pid, parent.pid))

        return [
            cli for cli in clis.values() if not is_second_stage(cli) and processes.birth(cli.pid)
        ]


def _as_cli(process: psutil.Process, programs: dict[str, Engine]) -> Cli | None:
    words = process.cmdline()
    if words and PurePath(words[0]).name.startswith(_INTERPRETERS):
        words = [word for word in words[1:] if not word.startswith("-")]
    program = PurePath(words[0] if words else "")
    name = program.stem if program.suffix in _SCRIPT_ENDINGS else program.name
    if not (engine := programs.get(name)) or set(words[1:2]) & set(engine.plain_commands.split()):
        return None
    env = places_in(process.environ())
    started = processes.start_time(process)
    return Cli(
        process.pid, processes.lineage(process.pid)[1:], engine.name, started, process.cwd(), env
    )


def logs_changed_since(engine: str, env: dict[str, str], folder: str, since: float) -> list[Log]:
    """Those of a CLI that runs with this environment."""
    if history := engines.get(engine).history:
        with suppress(HiveError):
            patterns = history.patterns(Invocation([], env, Path(folder)))
            logs = batches.find({engine: patterns})
            return [log for log in logs if log.changed >= since - 1 or log.path.endswith(".db")]
    return []


def session_of(cli: Cli, taken: set[str], is_alone: bool) -> str | None:
    """The conversation that it has open. Where the CLI does not tell, that is the latest in its
    folder, provided that no other copy of it runs there."""
    engine = engines.get(cli.engine)
    if not (home := engine.state_folder(Invocation([], cli.env, Path(cli.folder)))):
        return None
    records = Records(home, Path(cli.folder), cli.started, cli.pid, engine.programs)
    logs = logs_changed_since(cli.engine, cli.env, cli.folder, cli.started)
    for session in records.sessions_by_pid():
        return session if any(session in log.path for log in logs) else None
    in_use = {str(path) for path in records.open_files("*.jsonl")}
    open_logs = [log for log in logs if log.path in in_use]
    for log in reversed(open_logs or logs * is_alone):
        with suppress(OSError):
            unread = Cursor(facts=LogFacts(read_until=cli.started))
            first = next(
                (part.samples for part in batches.parts_of(log, unread) if part.samples), []
            )
            for sample in reversed(first):
                if sample.session_id not in taken and (open_logs or sample.folder == cli.folder):
                    return sample.session_id
    return None
