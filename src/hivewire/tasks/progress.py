"""What `work` shows as it goes: a line for each change, and on a terminal the tasks in hand."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hivewire import text
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.results import TaskList, TaskView
from hivewire.views import task_wording as wording

_COLOURS = {"merged": "green", "review": "blue", "blocked": "red", "checking": "yellow"}


class _Progress:
    def __init__(self, client: Client, project: str, live: Live) -> None:
        self._client, self._project, self._live = client, project, live
        self._began = time.time()
        self._seen: dict[str, tuple[object, ...]] = {}
        self._hindrance: str | None = None

    def show(self, hindrance: str | None) -> None:
        most = {"ready": 0, "dropped": 0, "merged": 50}
        found = self._client.call_through_restarts(
            api.tasks, project=self._project, since=self._began, most=most, in_brief=True
        )
        with suppress(OSError):  # the run matters more than a terminal that has gone
            for task in sorted(found["tasks"], key=lambda task: task["updated"]):
                facts = (task["state"], task["reason"], task["tries"])
                if task["updated"] >= self._began and self._seen.get(task["id"]) != facts:
                    self._seen[task["id"]] = facts
                    self._say(task["updated"], wording.change_line(task), task["state"])
            if hindrance and not self._hindrance:
                self._say(time.time(), f"No further task is started for now: {hindrance}", "")
            self._hindrance = hindrance
            self._live.update(self._board(found), refresh=True)

    def _say(self, when: float, words: str, state: str) -> None:
        line = f"{time.strftime('%H:%M:%S', time.localtime(when))}  {text.printable(words)}"
        self._live.console.print(Text(line, _COLOURS.get(state, "")), soft_wrap=True)

    def _board(self, found: TaskList) -> Group:
        table = Table(box=None, pad_edge=False, expand=True, show_header=False)
        for ratio in (None, None, None, None, 1, 1):
            table.add_column(no_wrap=True, ratio=ratio, overflow="ellipsis")
        for task in found["tasks"]:
            if task["state"] in ("working", "checking"):
                table.add_row(*(Text(text.printable(cell)) for cell in _cells(task)))
        spent = " · ".join(map(wording.spent_by, found["runs"]))
        took = text.duration(time.time() - self._began)
        summary = f"{text.task_counts(found['counts'])} · {spent} · {took} · Ctrl-C stops"
        return Group(Text(), table, Text(summary, "bold"))


def _cells(task: TaskView) -> list[str]:
    return [
        task["agent_id"] or task["id"],
        task["state"],
        text.duration(time.time() - task["updated"]),
        text.dollars(task["usd"], task["unpriced"]),
        task["title"],
        task["reason"] or task["doing"] or "",
    ]


@contextmanager
def showing(client: Client, project: str) -> Iterator[Callable[[str | None], None]]:
    console = Console(file=sys.stderr)

    live = Live(
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    progress = _Progress(client, project, live)
    live.start()
    try:
        yield progress.show
        progress.show(None)
    finally:
        with suppress(OSError):
            live.stop()
