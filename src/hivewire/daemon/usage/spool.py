"""Cost samples that wait on disk: for a daemon, or for one that can price them."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from hivewire import engines
from hivewire.errors import HiveError
from hivewire.platform.paths import HivePaths
from hivewire.protocol import frames, offline
from hivewire.protocol.events import Event, Kind
from hivewire.protocol.usage import Sample

_FOR_THE_NEXT_DAEMON = ".later"


class Spool:
    def __init__(self, paths: HivePaths) -> None:
        self._home = str(paths.home)
        self._folder = Path(offline.spool_path(self._home))
        for path in self._folder.glob(f"*{_FOR_THE_NEXT_DAEMON}"):
            path.rename(path.with_suffix(".json"))

    def waiting(self) -> Iterator[tuple[Path, Event, Sample]]:
        """The caller deletes each file once it is stored. One that makes no sense is set aside."""
        for path in sorted(self._folder.glob("*.json")):
            try:
                event = _event_in(path.read_bytes())
                sample = frames.to_sample(event, path.stat().st_mtime)
            except FileNotFoundError:
                continue
            except (frames.FrameError, HiveError, OSError) as error:
                logging.error("%s is set aside: %s", path, error)
                path.rename(path.with_suffix(".unreadable"))
                continue
            yield path, event, sample

    def keep_for_the_next_daemon(self, agent_id: str, sample: Sample) -> None:
        frame = msgspec.structs.asdict(sample) | {
            "hook_event_name": Kind.COST,
            "agent_id": agent_id,
        }
        with suppress(OSError):
            offline.spool(self._home, msgspec.json.encode(frame), _FOR_THE_NEXT_DAEMON)


def _event_in(data: bytes) -> Event:
    match frame := frames.parse(data):
        case frames.Envelope():
            event = engines.of(frame.engine).event_from(frame.event, frame.payload)
            return msgspec.structs.replace(event, agent_id=frame.agent_id)
        case Event():
            return frame
    raise frames.FrameError("it is no agent's event")
