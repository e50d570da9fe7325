"""Read what has been added to a running agent's own logs. It blocks, so it runs in a thread."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from hivewire.engines.descriptor import Transcripts
from hivewire.history import logs
from hivewire.protocol.usage import Cursor, Finding, QuotaReading, Sample, TurnEnded

MAX_FINDINGS = 100  # at a time, so that storing them holds up no hook


def unread(
    source: Transcripts, main: list[str], subagents: list[str], cursors: dict[str, Cursor]
) -> Iterator[tuple[str, Cursor, list[Finding]]]:
    """Each file's path, its next cursor and its findings, in one pass over the files."""
    found = (str(file) for path in main for file in source.subagent_files(Path(path)))
    for path in chain(main, subagents, found):
        with suppress(OSError):  # not written yet, or cleaned away
            cursor = cursors.get(path) or Cursor()
            for stretch in logs.read_lines(source.read_line, path, cursor, MAX_FINDINGS):
                cursors[path], findings = stretch.cursor, stretch.findings
                if stretch.was_replaced and source.shrinks_on_interrupt:
                    findings.insert(0, TurnEnded(os.path.getmtime(path), "interrupted"))
                yield path, stretch.cursor, findings if path in main else _of_a_subagent(findings)


def _of_a_subagent(findings: list[Finding]) -> list[Finding]:
    """Its usage counts. Its context and its ending are not the agent's."""
    return [
        replace(each, moves_gauge=False, session_id=None) if isinstance(each, Sample) else each
        for each in findings
        if isinstance(each, Sample | QuotaReading)
    ]
