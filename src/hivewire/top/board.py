"""The screen of `top`: a list, a pane about the chosen row, and a line to type in."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Static

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.results import Floor, FloorAgent, TaskView
from hivewire.errors import HiveError
from hivewire.top import keys, rows
from hivewire.top.rows import Row, line, lines
from hivewire.views import task_wording, wording

LOOK_SECONDS = 0.2
SLOW_SECONDS = 1  # between two looks at what the floor does not have
SAID_SECONDS = 12
NEW_LINE = "↵"  # stands for one in the line that is typed in
SHOWN_LETTERS = 6
SHOWN_TASKS = 200  # of each state


class _Line(Input):
    def _on_paste(self, event: events.Paste) -> None:
        """The library would keep only the first line."""
        event.text = NEW_LINE.join(event.text.strip("\r\n").splitlines())


class Board(App[None]):
    ENABLE_COMMAND_PALETTE, AUTO_FOCUS = False, None
    CSS = """
        #head, #list { height: auto; }
        #sign, #keys { text-wrap: nowrap; text-overflow: ellipsis; }
        VerticalScroll { height: 1fr; scrollbar-size: 0 0; }
        #said { max-height: 30%; }
        Horizontal { height: 1; }
        #prompt { width: auto; }
        Input { width: 1fr; }
    """

    def __init__(self, client: Client, banner: Sequence[str]) -> None:
        super().__init__(ansi_color=True)
        self.client, self._banner = client, banner
        self.floor: Floor = client.call(api.floor)
        self.shows_tasks, self.words, self.pane = False, "", ""
        self.rows: list[Row] = []
        self.row: Row | None = None
        self.jumped = (
            self.hold_replaced
        ) = -60.0  # when the choice, or its call, last changed unasked
        self.on_enter: Callable[[str], Any] | None = None
        self._is_connected, self._held = True, ("", -60.0)
        self._tasks: list[TaskView] = []
        self._earlier: list[FloorAgent] = []
        self._left_out, self._said_at = 0, 0.0
        self._details: tuple[object, list[Text]] = (None, [])
        self._stale = asyncio.Event()
        self._head, self._list, self._text = Static(id="head"), Static(id="list"), Static()
        self._sign, self._said, self._keys = Static(id="sign"), Static(id="said"), Static(id="keys")
        self._count = Static()
        self._prompt, self.typed = Static(id="prompt"), _Line(compact=True, select_on_focus=False)
        self.lower = VerticalScroll(self._text, can_focus=False)
        self._entry = Horizontal(self._prompt, self.typed)

    def compose(self) -> ComposeResult:
        self._entry.display = False
        yield from (self._head, self._list, self._count, self.lower, self._sign)
        yield from (self._said, self._entry, self._keys)

    def on_mount(self) -> None:
        self.theme = "ansi-dark"
        self.draw()
        self.run_worker(self._follow_floor())
        self.run_worker(self._follow_details())

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw)

    # What the daemon says

    async def _follow_floor(self) -> None:
        call = self.client.within(3).call_running
        while True:
            since = partial(
                call, api.floor, after=self.floor["after"], revision=self.floor["revision"]
            )
            try:
                self.floor = await asyncio.to_thread(since, seconds=0.5)
                self._is_connected = True
            except HiveError:
                self._is_connected = False
            self.draw()
            await asyncio.sleep(LOOK_SECONDS)

    async def _follow_details(self) -> None:
        while True:
            self._stale.clear()
            subject = self._subject()
            try:
                found = await asyncio.to_thread(self._read_details, self.row, self.pane)
            except HiveError as error:
                found = [line(str(error), "red")]
            self._details = (subject, found)
            self.draw()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stale.wait(), SLOW_SECONDS)

    def _subject(self) -> object:
        return self.shows_tasks, self.row and self.row.key, self.pane

    def _read_details(self, row: Row | None, pane: str) -> list[Text]:
        call = self.client.within(5).call_running
        if self.shows_tasks:
            found = call(api.task_board, most=SHOWN_TASKS)
            self._tasks = list(found["tasks"])
            self._left_out = sum(found["counts"].values()) - len(self._tasks)
        elif self.words:
            exited = call(api.exited, search=self.words, most=SHOWN_TASKS)
            self._earlier, self._left_out = (
                exited["agents"],
                exited["total"] - len(exited["agents"]),
            )
        if pane == "report":
            return lines(
                task_wording.report(
                    call(api.tasks, project=None, since=None, most=task_wording.REPORTED)
                )
            )
        if row and row.agent_id and pane == "screen":
            return lines(filter(str.strip, call(api.peek, name=row.agent_id)))
        if row and row.task:
            return lines(call(api.task_in_words, id=row.key))
        if row and pane == "result":
            result = call(api.result, name=row.key)
            error = [line(result["error"], "red")] if result["error"] else []
            return [
                line(f"{row.key}'s last answer", "bold"),
                *error,
                *lines([result["text"] or "It has given none."]),
            ]
        if row and row.agent:
            return rows.about(row.agent, call(api.mail_list, name=row.key, last=SHOWN_LETTERS))
        return []

    # Drawing

    def look_again(self) -> None:
        """After the operator has chosen something else."""
        self.lower.scroll_home(animate=False)
        self._stale.set()
        self.draw(is_asked=True)

    def _find_rows(self, is_asked: bool) -> None:
        if self.shows_tasks:
            found = rows.of_tasks(self.floor, self._tasks)
        else:
            found = rows.of_agents(self.floor, self._earlier if self.words else [])
        self.rows = [
            row for row in found if all(w in row.words for w in self.words.lower().split())
        ]
        was, now = self.row, time.monotonic()
        same = (row for row in self.rows if was and row.key == was.key)
        self.row = row = next(same, self.rows[0] if self.rows else None)
        if (was and was.key) != (row and row.key):
            self.jumped = now if was and not is_asked else self.jumped
            self._stale.set()
        if was and was.hold:
            self._held = (was.hold["id"], now)
        if row and row.hold and row.hold["id"] != self._held[0]:
            self.hold_replaced = -60 if is_asked else self._held[1]
            self.lower.scroll_home(animate=False)

    def draw(self, is_asked: bool = False) -> None:
        self._find_rows(is_asked)
        if time.monotonic() - self._said_at > SAID_SECONDS:
            self.say("")
        row, head = (
            self.row,
            [*map(line, self._banner), *rows.heading(self.floor, self._is_connected)],
        )
        head_lines = sum(len(each) // max(self.size.width, 1) + 1 for each in head)
        pane, room = self._pane_lines(), self.size.height - head_lines - 5
        most = max(room - min(len(pane) + 1, room * (3 if self.pane else 2) // 4), 1)
        first = max(self.rows.index(row) - most + 1, 0) if row else 0
        shown = self.rows[first : first + most]
        columns = rows.TASK_COLUMNS if self.shows_tasks else wording.AGENT_COLUMNS
        left_out = self._left_out * (self.shows_tasks or bool(self.words))
        total = len(self.rows) + left_out
        notes = [f"{first + 1} to {first + len(shown)} of {total:,}"] * (len(shown) < total)
        notes += [f'matching "{self.words}" (Esc shows all)'] * bool(self.words)
        self._head.update(Text("\n").join(head))
        self._list.update(rows.table(columns, shown, row, self.size.width))
        self._count.update(line(" ".join(notes), "dim"))
        self._text.update(Text("\n").join(pane))
        foot = keys.FOR_A_HOLD if self.shown_hold else keys.FOR_AGENTS
        foot = keys.FOR_TYPING if self.on_enter else keys.FOR_TASKS if self.shows_tasks else foot
        self._keys.update(line(foot, "dim"))
        self.call_after_refresh(self.draw_sign)

    def draw_sign(self) -> None:
        above = round(self.lower.scroll_y)
        below = round(self.lower.max_scroll_y) - above
        words = (
            f"… {below:,} more lines: space, b"
            if below
            else f"… {above:,} lines above: b" * bool(above)
        )
        self._sign.update(line(words, "yellow"))

    @property
    def shown_hold(self) -> str | None:
        return self.row.hold["id"] if self.row and self.row.hold and not self.pane else None

    def _pane_lines(self) -> list[Text]:
        if self.pane == "help":
            return lines(keys.help_lines())
        if self.row and not self.pane and (waiting := rows.waiting(self.row)):
            return waiting
        if self.row or self.pane:
            return self._details[1] if self._details[0] == self._subject() else []
        if self.words:
            return [line("Nothing matches.")]
        if self.shows_tasks:
            return [line("There is no task. To add one, press n.")]
        return [line("Nobody is here yet. Press n, or start an agent: hivewire run CLI")]

    def say(self, words: str) -> None:
        self._said.update(line(words, "bold"))
        self._said_at = time.monotonic()

    # Typing

    def ask(self, prompt: str, on_enter: Callable[[str], Any], start: str = "") -> None:
        self.on_enter, self.typed.value, self._entry.display = on_enter, start, True
        self.typed.cursor_position = len(start)
        self._prompt.update(line(prompt, "bold"))
        self.set_focus(self.typed)
        self.say("")
        self.draw()

    def stop_asking(self) -> None:
        self.on_enter, self._entry.display = None, False
        self.set_focus(None)
        self.draw()
