"""Read what has been added to one log. It blocks, so the daemon runs it in a thread."""

import codecs
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import convert
from msgspec.structs import asdict, replace

from hivewire.engines.descriptor import History, ReadLine
from hivewire.engines.payloads import UNREADABLE
from hivewire.protocol import jsonio
from hivewire.protocol.usage import Cursor, Finding, LogFacts, OnSubscription, QuotaReading, Sample
from hivewire.protocol.values import FilePath, Label

File = BinaryIO | BufferedIOBase

MAX_LINE = 256 * 1024 * 1024
_UNKNOWN = "it is damaged, or in a format that hivewire does not know"
_BRACE = ord("{")
_A_REPLY = re.compile(rb'"(role|type)": ?"(assistant|gemini)')


class Stretch(NamedTuple):
    cursor: Cursor  # after it
    findings: list[Finding]
    was_replaced: bool = False  # the log no longer began as it had, so this is from its start


def stamp_of(path: str, about: os.stat_result) -> str:
    """It changes whenever the log does. SQLite writes to a second file first."""
    found = [about]
    if path.endswith(".db"):
        with suppress(OSError):
            found.append(os.stat(f"{path}-wal"))
    return " ".join(f"{each.st_size} {each.st_mtime_ns}" for each in found)


def read(history: History, path: str, cursor: Cursor, most: int) -> Iterator[Stretch]:
    """Stretches of at most that many findings. Raises OSError if the log cannot be read."""
    if not cursor.position:
        history.note_place(Path(path), (cursor := _copy(cursor)).facts)
    if history.read_line and ".jsonl" in os.path.basename(path):
        yield from read_lines(history.read_line, path, cursor, most)
    elif history.read_whole and (stamp := _new_stamp(path, cursor)):
        facts = replace(cursor.facts)
        try:
            findings = iter(history.read_whole(Path(path), facts))
            while some := list(islice(findings, most)):
                yield Stretch(replace(cursor, stamp=None), _completed(some, facts))
        except UNREADABLE:
            raise OSError(_UNKNOWN) from None
        yield Stretch(Cursor(stamp=None if facts.unfinished else stamp, facts=_checked(facts)), [])


def _copy(cursor: Cursor) -> Cursor:
    return replace(cursor, facts=replace(cursor.facts))


def _new_stamp(path: str, cursor: Cursor) -> str | None:
    about = os.stat(path)
    if not (stat.S_ISREG(about.st_mode) or stat.S_ISDIR(about.st_mode)):
        raise OSError("it is not a regular file")  # a pipe would never end
    return stamp if (stamp := stamp_of(path, about)) != cursor.stamp else None


def read_lines(read_line: ReadLine, path: str, cursor: Cursor, most: int) -> Iterator[Stretch]:
    if not (stamp := _new_stamp(path, cursor)):
        return
    with _opened(path) as file:
        # Not by inode: a new file often gets the old one's. The ledger knows repeats by their ids.
        if replaced := _checksum(file, cursor.position) != cursor.checksum:
            cursor = Cursor(facts=LogFacts(cursor.facts.session_id, cursor.facts.folder))
        facts, position = replace(cursor.facts, is_cut=False), file.seek(cursor.position)
        if not position:
            position = file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
        findings: list[Finding] = []
        for line in iter(partial(file.readline, MAX_LINE), b""):
            if line[-2:] == b"}\n" and line[0] == _BRACE:
                findings += _findings_in(read_line, line, facts)
            elif line.endswith(b"\n") or len(line) == MAX_LINE:
                findings += _findings_in_untidy(read_line, line, facts)
            else:
                # It may be whole or still growing, so it is tried now and read again later.
                findings += _findings_in_untidy(read_line, line, trial := replace(facts))
                facts.is_cut = trial.bad_lines > facts.bad_lines
                facts.has_usage = trial.has_usage
                break
            position += len(line)
            if len(findings) >= most:
                after = Cursor(position, _checksum(file, position), None, _checked(facts))
                yield Stretch(after, findings, replaced)
                findings, replaced = [], False
        yield Stretch(
            Cursor(position, _checksum(file, position), stamp, _checked(facts)), findings, replaced
        )


@contextmanager
def _opened(path: str) -> Iterator[File]:
    if not path.endswith(".zst"):
        with open(path, "rb", buffering=256 * 1024) as file:
            yield file
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path) as unpacked:
            yield unpacked
    except (zstd.ZstdError, EOFError):
        raise OSError("it cannot be decompressed") from None


def _checksum(file: File, position: int) -> int:
    start = file.seek(max(position - 1024, 0))
    return zlib.crc32(file.read(position - start))


def _findings_in_untidy(read_line: ReadLine, line: bytes, facts: LogFacts) -> list[Finding]:
    if (line := line.strip()).startswith(b"{") and _is_json(line):
        return _findings_in(read_line, line, facts)
    facts.bad_lines += bool(line)
    return []


def _findings_in(read_line: ReadLine, line: bytes, facts: LogFacts) -> list[Finding]:
    """A line that cannot be read is counted, and stops none after it."""
    if not (facts.has_usage or facts.has_replies):
        facts.has_replies = bool(_A_REPLY.search(line, 0, 1000))
    try:
        return (found := read_line(line, facts)) and _completed(found, facts)
    except UNREADABLE:
        facts.bad_lines += bool(re.search(rb'"usage|"tokens?[_"]', line)) or not _is_json(line)
        return []


def _is_json(line: bytes) -> bool:
    with suppress(ValueError):
        return bool(jsonio.loads(line))
    return False


@lru_cache(maxsize=16)
def _check_place(*place: object) -> None:
    convert(place, tuple[Label | None, FilePath | None, Label | None])


def _checked(facts: LogFacts) -> LogFacts:
    """A copy that is fit to be stored, whatever the log has held."""
    try:
        return convert(asdict(facts), LogFacts)
    except ValueError:
        raise OSError(_UNKNOWN) from None


def _completed(findings: list[Finding], facts: LogFacts) -> list[Finding]:
    for found in findings:
        if isinstance(found, Sample):
            facts.has_usage = True
            _check_place(facts.session_id, facts.folder, facts.branch)
            found.session_id = found.session_id or facts.session_id
            found.folder, found.branch = found.folder or facts.folder, found.branch or facts.branch
        elif isinstance(found, OnSubscription | QuotaReading):
            facts.subscription = True
    return findings
