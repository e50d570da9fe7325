"""A CLI's own record of its tool calls, which shows whether its hooks have reported them all.

A record counts only if it is surely this launch's: a healthy agent must never be taken for one
that is off the wire.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hivewire.protocol import jsonio

if TYPE_CHECKING:
    import psutil

TAIL_BYTES = 1024 * 1024  # read of a file that is met for the first time


class Asked(NamedTuple):
    """The model has asked for a call. This comes before any hook."""

    id: str
    time: float
    tool: str


class Ran(NamedTuple):
    """That call was carried out, and neither refused nor invalid."""

    id: str


@dataclass
class Records:
    """Where one launch's records are to be found, and how far they have been read."""

    home: Path  # the CLI's state folder
    folder: Path
    launched: float
    pid: int
    programs: tuple[str, ...]
    # These three come from hooks, if any has come.
    cli_pid: int | None = None
    session_id: str | None = None
    transcripts: list[str] = field(default_factory=list)
    accounted_for: set[int] = field(default_factory=set)  # other agents, whose sessions are known
    others_sessions: set[str] = field(default_factory=set)
    last_asked: float = 0  # for a CLI that does not link a call to the request for it
    read_until: float = 0  # for records that are not lines of a file
    _positions: dict[Path, int] = field(default_factory=dict)
    _found: dict[str, list[Path]] = field(default_factory=dict)

    def processes(self) -> list["psutil.Process"]:
        """The CLI itself, behind any wrappers. Its tools are in other process groups."""
        import psutil

        with suppress(psutil.Error, OSError, AttributeError):
            if self.cli_pid:
                return [psutil.Process(self.cli_pid)]
            root = psutil.Process(self.pid)
            family = [root, *root.children(recursive=True)]
            return [each for each in family if os.getpgid(each.pid) == os.getpgid(self.pid)]
        return []

    def open_files(self, pattern: str) -> Iterator[Path]:
        import psutil

        for process in self.processes():
            with suppress(psutil.Error):
                paths = (Path(file.path) for file in process.open_files())
                yield from [path for path in paths if path.match(pattern)]

    def sessions_by_pid(self) -> Iterator[str]:
        """For the CLIs that keep a file for each of their processes."""
        for process in self.processes():
            with suppress(OSError, ValueError, KeyError, TypeError):
                note = (self.home / "sessions" / f"{process.pid}.json").read_bytes()
                yield str(jsonio.loads(note)["sessionId"])

    def files(self, pattern: str, session_id: str | None) -> list[Path]:
        """Those under the state folder that match, with the session's id in the place of `{}`."""
        if not (session_id and re.fullmatch(r"[\w-]+", session_id)):
            return []
        if not self._found.get(pattern := pattern.format(session_id)):
            self._found[pattern] = list(self.home.glob(pattern))
        return self._found[pattern]

    def recent(self, pattern: str) -> list[Path]:
        return [path for path in self.home.glob(pattern) if path.stat().st_mtime > self.launched]

    def is_own(self, session: str) -> bool:
        """For a session that is known only to be active in the agent's folder. It is this
        launch's if no other copy of the CLI is running there."""
        # Gemini CLI names its files by a session's first characters.
        if any(other in session or session.endswith(other[:8]) for other in self.others_sessions):
            return False
        if self._has_rival():
            self.others_sessions.add(session)
        return session not in self.others_sessions

    def _has_rival(self) -> bool:
        import psutil

        ours = {self.pid, *self.accounted_for}
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                words = [Path(word).stem for word in process.cmdline()[:3]]
                is_here = set(words) & set(self.programs) and Path(process.cwd()) == self.folder
                if is_here and not ours & {each.pid for each in (process, *process.parents())}:
                    return True
        return False

    def new_rows(self, path: Path, *signs: bytes) -> Iterator[Any]:
        """The JSON lines added since the last look that hold one of the signs."""
        with suppress(OSError), path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            position = self._positions.get(path, size + 1)
            position = file.seek(position if position <= size else max(size - TAIL_BYTES, 0))
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._positions[path] = position = position + len(line)
                if any(sign in line for sign in signs):
                    with suppress(ValueError):
                        yield jsonio.loads(line)
