"""CLIs that are running but are not on the wire, and how to bring each one onto it."""

import shlex
import time
from collections import Counter

from hivewire import engines
from hivewire.api.results import Outsider
from hivewire.history import running

REMEMBER_SECONDS = 20  # which conversation a CLI has open


class Outsiders:
    def __init__(self, scanner: running.Scanner) -> None:
        self._scanner = scanner
        self._sessions: dict[int, tuple[float, str]] = {}  # by pid

    def listing(self, agents_sessions: set[str], agents_pids: set[int]) -> list[Outsider]:
        """It blocks."""
        now = time.time()
        clis = [
            cli
            for cli in self._scanner.scan()
            if cli.shares_our_home and "AGENT_ID" not in cli.env
            if agents_pids.isdisjoint([cli.pid, *cli.ancestors])
        ]
        known = {pid: each for pid, each in self._sessions.items() if now < each[0]}
        copies = Counter((cli.engine, cli.folder) for cli in clis)
        for cli in (cli for cli in clis if cli.pid not in known):
            is_alone = copies[cli.engine, cli.folder] == 1
            if session := running.session_of(cli, agents_sessions, is_alone):
                known[cli.pid] = now + REMEMBER_SECONDS, session
        self._sessions = known
        return [_describe(cli, known[cli.pid][1] if cli.pid in known else None) for cli in clis]


def _describe(cli: running.Cli, session: str | None) -> Outsider:
    engine = engines.get(cli.engine)
    flags = engine.resume_flags(session) if session and engine.resume_flags else []
    run = shlex.join(["hivewire", "run", engine.programs[0], *flags])
    return {
        "engine": cli.engine,
        "pid": cli.pid,
        "cwd": cli.folder,
        "command": f"cd {shlex.quote(cli.folder)} && {run}",
        "advice": engine.resume_advice if flags else "Its conversation could not be identified.",
    }
