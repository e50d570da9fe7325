"""Read what has been added to a CLI's transcripts. Blocking: the daemon runs it in a thread."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from hivewire.engines.descriptor import Transcripts
from hivewire.protocol.events import Finding, QuotaReading, Sample, TurnEnded

MAX_FINDINGS = 200  # at a time, so that storing them holds up no hook

Raw = TypeVar("Raw")


@dataclass
class Progress:
    path: str
    inode: int
    position: int
    findings: list[Finding]


def read_next(
    source: Transcripts, main: list[str], subagents: list[str], cursors: dict[str, tuple[int, int]]
) -> Progress | None:
    """The next stretch of whole lines from the first file that has any."""
    found = (str(file) for path in main for file in source.subagent_files(Path(path)))
    for path in chain(main, subagents, found):
        try:
            progress = _read(source, Path(path), *cursors.get(path, (0, 0)))
        except OSError:
            continue  # not written yet, or cleaned away
        if progress:
            if path not in main:
                progress.findings = list(_of_a_subagent(progress.findings))
            return progress
    return None


def _of_a_subagent(findings: list[Finding]) -> Iterator[Finding]:
    """Its usage counts; its context and its ending are not the agent's."""
    for finding in findings:
        if isinstance(finding, Sample):
            yield replace(finding, moves_gauge=False)
        elif isinstance(finding, QuotaReading):
            yield finding


def _read(source: Transcripts, path: Path, inode: int, known: int) -> Progress | None:
    found = path.stat()
    replaced = known > 0 and (found.st_ino != inode or found.st_size < known)
    start = 0 if replaced else known  # what it repeats is known to the ledger by id
    if (found.st_size == start and not replaced) or not path.is_file():
        return None
    progress = Progress(str(path), found.st_ino, start, [])
    if replaced and source.shrinks_on_interrupt:
        progress.findings.append(TurnEnded(found.st_mtime, "interrupted"))
    with path.open("rb") as file:
        file.seek(start)
        for line in file:
            if not line.endswith(b"\n") or len(progress.findings) >= MAX_FINDINGS:
                break
            progress.position += len(line)
            progress.findings += findings_in(source.read_line, line)
    return progress if replaced or progress.position > start else None


def findings_in(read: Callable[[Raw], list[Finding]], raw: Raw) -> list[Finding]:
    """A line or record of a shape that we do not know must not stop the ones after it."""
    try:
        return read(raw)
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
