"""A task that this process has claimed. All that is known of it is kept in the daemon."""

from collections import deque

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.results import TaskNotes, TaskState
from hivewire.protocol.tasks import plain_lines, without_keys
from hivewire.text import printable, shorten

MAX_RESULT = 15_000  # characters
MAX_OUTPUT = 4000
MAX_REASON = 1000


class Blocked(Exception):
    def __init__(self, reason: str, *, at_start: bool = False) -> None:
        super().__init__(reason)
        self.at_start = at_start


class Claim:
    def __init__(self, client: Client, id: int, number: int) -> None:
        self.client, self.id, self.number = client, id, number
        self._said: deque[str] = deque(maxlen=200)
        self.note({})

    def note(self, notes: TaskNotes) -> None:
        self.move(None, None, notes)

    def move(
        self,
        state: TaskState | None,
        reason: str | None = None,
        notes: TaskNotes | None = None,
        at_start: bool = False,
    ) -> None:
        self.task = self.client.call_through_restarts(
            api.advance_task,
            id=self.id,
            claim=self.number,
            state=state,
            reason=reason and shorten(printable(without_keys(reason)), MAX_REASON),
            notes=notes,
            failed_to_start=at_start,
        )

    def say(self, line: str) -> None:
        """For the output of a set-up or a check."""
        self._said.append(line)

    def take_output(self) -> str | None:
        output = storable("\n".join(self._said))
        self._said.clear()
        return "…" * (len(output) > MAX_OUTPUT) + output[-MAX_OUTPUT:] or None


def storable(words: str) -> str:
    return without_keys(plain_lines(words)).strip()
