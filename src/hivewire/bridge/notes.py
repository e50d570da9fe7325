"""Put the hive's texts into a request, and keep them in place in later ones."""

import zlib
from collections.abc import Iterator

from msgspec import Raw, Struct

from hivewire.bridge.conversation import ModelRequest
from hivewire.bridge.dialects.base import Said

MAX_NOTES = 500
MAX_REMEMBERED = 10_000

# By a message's size and checksum. Each request repeats the last, and decoding it all is slow.
_fingerprints: dict[tuple[int, int] | None, int] = {}


class Note(Struct):
    """A text that follows one message. The CLI does not know of it, so it is put back each time."""

    text: str
    after: int = 0  # that message's fingerprint
    occurrence: int = 0  # among the messages with the same one
    answered: bool = False


class Notes(Struct):
    notes: list[Note] = []

    def add(self, text: str) -> None:
        """A request that is sent again brings the goal again."""
        if all(note.answered or text not in note.text for note in self.notes):
            self.notes = [*self.notes[1 - MAX_NOTES :], Note(text)]

    def place(self, request: ModelRequest, is_main: bool) -> list[Note]:
        """Put the notes into the request, and return those that the model has yet to answer.

        A summary or a suggestion may replay the conversation. It gets the notes that the model
        has seen, so that it begins in the same way, as prompt caches and signed thinking need.
        """
        if not (self.notes and request.news):
            return []
        places = {mark: index for index, mark in enumerate(_marks(request))}
        newest = next(mark for mark, index in places.items() if index == request.news[0][0])
        fresh = [note for note in self.notes if is_main and not note.answered]
        for note in fresh:
            if (note.after, note.occurrence) not in places:
                note.after, note.occurrence = newest
        by_place: dict[int, list[str]] = {}
        for note in self.notes:
            index = places.get((note.after, note.occurrence))
            # Only a replay has the model's answer after the note.
            if index is not None and (is_main or (note.answered and index < request.news[-1][0])):
                by_place.setdefault(index, []).append(note.text)
        for index in sorted(by_place, reverse=True):
            text = "\n\n".join(dict.fromkeys(by_place[index]))
            request.add_note(index, text)
        return fresh


def _marks(request: ModelRequest) -> Iterator[tuple[int, int]]:
    """A name for each message that holds while CLIs move cache marks and append reminders."""
    seen: dict[int, int] = {}
    if len(_fingerprints) > MAX_REMEMBERED:
        _fingerprints.clear()
    for index, message in enumerate(request.messages):
        key = (len(message), zlib.crc32(message)) if isinstance(message, Raw) else None
        if key is None or key not in _fingerprints:
            _fingerprints[key] = _fingerprint(request.said(index))
        fingerprint = _fingerprints[key]
        seen[fingerprint] = seen.get(fingerprint, 0) + 1
        yield fingerprint, seen[fingerprint]


def _fingerprint(said: Said) -> int:
    lines = (text.lstrip()[:200].partition("\n")[0] for text in said.texts)
    essence = [call_id for call_id, _ in said.results] or [next(lines, "")]
    return zlib.crc32("\0".join([said.role, *essence]).encode())
