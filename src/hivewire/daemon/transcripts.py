"""Read what has been added to a CLI's transcripts. Blocking: the daemon runs it in a thread."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hivewire.engines.descriptor import Transcripts
from hivewire.protocol.events import Finding

MAX_FINDINGS = 200  # at a time, so that storing them holds up no hook

Raw = TypeVar("Raw")


@dataclass
class Progress:
    path: str
    inode: int
    position: int
    findings: list[Finding]


def read_next(
    source: Transcripts, transcripts: list[str], cursors: dict[str, tuple[int, int]]
) -> Progress | None:
    """The next stretch of whole lines from the first file that has any."""
    for path in (file for transcript in transcripts for file in source.files(Path(transcript))):
        try:
            if progress := _read(source, path, *cursors.get(str(path), (0, 0))):
                return progress
        except OSError:
            continue  # not written yet, or cleaned away
    return None


def _read(source: Transcripts, path: Path, inode: int, start: int) -> Progress | None:
    found = path.stat()
    if found.st_ino != inode or found.st_size < start:
        start = 0  # replaced; what it repeats is known to the ledger by id
    if found.st_size == start or not path.is_file():
        return None
    progress = Progress(str(path), found.st_ino, start, [])
    with path.open("rb") as file:
        file.seek(start)
        for line in file:
            if not line.endswith(b"\n") or len(progress.findings) >= MAX_FINDINGS:
                break
            progress.position += len(line)
            progress.findings += findings_in(source.read_line, line)
    return progress if progress.position > start else None


def findings_in(read: Callable[[Raw], Finding | None], raw: Raw) -> list[Finding]:
    """A line or record of a shape that we do not know must not stop the ones after it."""
    try:
        finding = read(raw)
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
    return [] if finding is None else [finding]
