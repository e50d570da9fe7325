"""Find the logs of all sessions, and turn what is new in them into batches for the ledger."""

import glob
import os
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from hivewire import engines
from hivewire.errors import HiveError
from hivewire.history import logs
from hivewire.protocol.usage import Cursor, Sample

BATCH_SAMPLES = 400  # so that storing a batch holds up no hook
BATCH_PARTS = 100

Places = Mapping[str, list[str]]  # globs, by engine


class Log(NamedTuple):
    engine: str
    path: str
    stamp: str
    size: int
    changed: float


class Part(Struct, array_like=True):
    """The requests in one stretch of one log."""

    engine: str
    path: bytes  # as the system spells it, which need not be UTF-8
    cursor: Cursor
    samples: list[Sample]


def find(
    places: Places, on_problem: Callable[[str, str], None] = lambda path, why: None
) -> list[Log]:
    """The oldest first, so that a session comes before the forks that copy it."""
    found: dict[str, Log] = {}
    for engine, patterns in places.items():
        for path in (path for each in patterns for path in glob.iglob(each, recursive=True)):
            try:
                about = os.stat(path)
                found[path] = Log(
                    engine, path, logs.stamp_of(path, about), about.st_size, about.st_mtime
                )
            except OSError as error:
                on_problem(path, error.strerror or str(error))
    return sorted(found.values(), key=lambda log: log.changed)


def closed_folders(places: Places) -> Iterator[str]:
    """Those that `find` cannot look into, of which a glob says nothing."""
    for pattern in {os.path.dirname(each) for patterns in places.values() for each in patterns}:
        while glob.has_magic(pattern):
            folders = glob.iglob(os.path.join(pattern, ""), recursive=True)
            yield from (each for each in folders if not os.access(each, os.R_OK | os.X_OK))
            pattern = os.path.dirname(pattern)
        if os.path.isdir(pattern) and not os.access(pattern, os.R_OK | os.X_OK):
            yield pattern


def parts_of(log: Log, cursor: Cursor) -> Iterator[Part]:
    """Raises OSError."""
    history = engines.get(log.engine).history
    assert history
    try:
        for stretch in logs.read(history, log.path, cursor, BATCH_SAMPLES // 2):
            latest = {s.sample_id: s for s in stretch.findings if isinstance(s, Sample)}
            yield Part(log.engine, os.fsencode(log.path), stretch.cursor, list(latest.values()))
    except HiveError as error:  # about a file beside it
        raise OSError(str(error)) from None


def read(
    unread: list[Log], cursors: Mapping[str, Cursor], on_problem: Callable[[str, str], None]
) -> Iterator[list[Part]]:
    batch: list[Part] = []
    samples = 0
    for log in unread:
        try:
            for part in parts_of(log, cursors.get(log.path) or Cursor()):
                batch.append(part)
                samples += len(part.samples)
                if samples >= BATCH_SAMPLES or len(batch) >= BATCH_PARTS:
                    yield batch
                    batch, samples = [], 0
        except OSError as error:
            on_problem(log.path, error.strerror or str(error))
    if batch:
        yield batch
