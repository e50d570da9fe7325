"""Read what has been added to a CLI's transcripts. Blocking: the daemon runs it in a thread."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TypeVar

from msgspec.structs import replace

from hivewire.engines.descriptor import Transcripts
from hivewire.protocol.usage import Finding, QuotaReading, Sample, TurnEnded

MAX_FINDINGS = 100  # at a time, so that storing them holds up no hook

Raw = TypeVar("Raw")


@dataclass
class Progress:
    path: str
    checksum: int
    position: int
    findings: list[Finding]


def unread(
    source: Transcripts, main: list[str], subagents: list[str], cursors: dict[str, tuple[int, int]]
) -> Iterator[Progress]:
    """Stretches of whole lines, in one pass over the files."""
    found = (str(file) for path in main for file in source.subagent_files(Path(path)))
    for path in chain(main, subagents, found):
        with suppress(OSError):  # not written yet, or cleaned away
            while progress := _read(source, Path(path), *cursors.get(path, (0, 0))):
                cursors[path] = progress.checksum, progress.position
                if path not in main:
                    progress.findings = list(_of_a_subagent(progress.findings))
                yield progress


def _of_a_subagent(findings: list[Finding]) -> Iterator[Finding]:
    """Its usage counts; its context and its ending are not the agent's."""
    for finding in findings:
        if isinstance(finding, Sample):
            yield replace(finding, moves_gauge=False)
        elif isinstance(finding, QuotaReading):
            yield finding


def _read(source: Transcripts, path: Path, checksum: int, known: int) -> Progress | None:
    found = path.stat()
    if found.st_size == known or not path.is_file():
        return None
    with path.open("rb") as file:
        # Not by inode: a new file often gets the old one's. The ledger knows repeats by their ids.
        replaced = _checksum(file, known) != checksum
        position, findings = 0 if replaced else known, list[Finding]()
        if replaced and source.shrinks_on_interrupt:
            findings.append(TurnEnded(found.st_mtime, "interrupted"))
        file.seek(position)
        for line in file:
            if not line.endswith(b"\n") or len(findings) >= MAX_FINDINGS:
                break
            position += len(line)
            findings += findings_in(source.read_line, line)
        if replaced or position > known:
            return Progress(str(path), _checksum(file, position), position, findings)
    return None


def _checksum(file: BinaryIO, position: int) -> int:
    start = file.seek(max(position - 1024, 0))
    return zlib.crc32(file.read(position - start))


def findings_in(read: Callable[[Raw], list[Finding]], raw: Raw) -> list[Finding]:
    """A line or record of a shape that we do not know must not stop the ones after it."""
    try:
        return read(raw)
    except (ValueError, KeyError, TypeError, AttributeError):
        return []
