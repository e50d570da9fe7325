"""What `top` draws. Every text is made printable, and none is read as markup."""

import time
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hivewire import text
from hivewire.api.results import Approval, Floor, FloorAgent, MessageView
from hivewire.views import wording

# Each fits 80 columns.
KEYS = "↑↓  p pause  r resume  h halt  s steer  m mail  v screen  ⏎ seen  q quit"
KEYS_WITH_A_HOLD = "↑↓  a approve  x reject  p pause  r resume  h halt  s steer  m mail  q quit"
_SIGNS = {
    "thinking": ("…", "green"),
    "tool": ("⚙", "green"),
    "waiting": ("!", "bold yellow"),
    "finished": ("✓", "bold blue"),
    "idle": ("·", ""),
    "paused": ("‖", "red"),
    "tripped": ("✗", "bold red"),
    "gone": (" ", "dim"),
}


@dataclass
class View:
    banner: list[str]
    floor: Floor
    chosen: str | None = None
    message: str = ""
    typing: tuple[str, str] | None = None  # a prompt, and the text so far
    scroll: int = 0  # of the lower pane
    disconnected: bool = False
    screen: list[str] | None = None  # the chosen agent's, while it is asked for
    letters: list[MessageView] = field(default_factory=list)  # its latest mail

    @property
    def agents(self) -> list[FloorAgent]:
        return self.floor["agents"]

    @property
    def agent(self) -> FloorAgent | None:
        return next((agent for agent in self.agents if agent["agent_id"] == self.chosen), None)

    @property
    def hold(self) -> Approval | None:
        return next((h for h in self.floor["approvals"] if h["agent_id"] == self.chosen), None)

    @property
    def letter(self) -> MessageView | None:
        """The chosen agent's first unread one to the operator."""
        return next((m for m in self.floor["mail"] if m["from"] == self.chosen), None)


def _line(words: str, style: str = "") -> Text:
    return Text(text.printable(words), style, no_wrap=True, overflow="ellipsis")


def draw(view: View, console: Console) -> list[Text | Table]:
    room = console.height - len(view.banner) - 5
    pane = [
        piece
        for line in _pane(view)
        for piece in line.wrap(console, console.width, no_wrap=False, overflow="fold")
    ]
    listed = max(min(len(view.agents), room - min(len(pane), room // 2)), 1)
    pane_room = max(room - listed, 1)
    view.scroll = (
        min(view.scroll, max(len(pane) - pane_room + 1, 0)) if len(pane) > pane_room else 0
    )
    if (hidden := len(pane) - view.scroll - pane_room) > 0:
        pane[view.scroll + pane_room - 1] = _line(f"… {hidden + 1} more lines: space, b", "yellow")
    pane = pane[view.scroll :][:pane_room]
    foot = (
        f"{view.typing[0]}{view.typing[1][-console.width // 2 :]}█" if view.typing else view.message
    )
    return [
        *map(_line, view.banner),
        _heading(view),
        _table(view, listed),
        Text(),
        *pane,
        *[Text()] * (pane_room - len(pane)),
        _line(foot, "bold"),
        _line(KEYS_WITH_A_HOLD if view.hold else KEYS, "dim"),
    ]


def _heading(view: View) -> Text:
    if view.disconnected:
        return _line("Disconnected: this is out of date. Trying again…", "bold white on red")
    needing, spent = view.floor["needing"], view.floor["today_text"]
    needs = f"{needing} need{'s' * (needing == 1)} you" if needing else "nobody needs you"
    tasks = f" · tasks: {counts}" if (counts := view.floor["tasks_text"]) else ""
    return _line(f"hivewire · {needs} · {spent} today{tasks}", "bold yellow" if needing else "bold")


def _table(view: View, most: int) -> Table:
    table = Table(box=None, pad_edge=False, expand=True, header_style="dim")
    for title in ("", *wording.AGENT_COLUMNS):
        table.add_column(
            title,
            no_wrap=True,
            ratio=1 if title == "DOING" else None,
            max_width=24 if title in ("NAME", "PROJECT") else None,
            justify="right" if title == "COST" else "left",
        )
    at = view.agents.index(view.agent) if view.agent else 0
    for agent in view.agents[max(at - most + 1, 0) :][:most]:
        sign, style = _SIGNS[agent["mood"]]
        if any(letter["from"] == agent["agent_id"] for letter in view.floor["mail"]):
            sign, style = "✉", "bold yellow"
        chosen = agent["agent_id"] == view.chosen
        cells = [f"{'>' if chosen else ' '}{sign}", *wording.agent_cells(agent, time.time())]
        table.add_row(*map(_line, cells), style=f"{style} {'reverse' * chosen}".strip())
    return table


def _pane(view: View) -> list[Text]:
    if not (agent := view.agent):
        return (
            [] if view.agents else [_line("Nobody is here yet. Start an agent: hivewire run CLI")]
        )
    if view.screen is not None:
        return list(map(_line, view.screen))
    if view.hold:
        title, *lines = wording.hold_lines(view.hold, time.time())
        return [_line(title, "bold yellow"), *map(_line, lines)]
    if letter := view.letter:
        title = f"{letter['from']} writes (m answers, ⏎ dismisses): {letter['subject'] or ''}"
        return [_line(title.rstrip(": "), "bold yellow"), *map(_line, letter["body"].splitlines())]
    facts = " · ".join(filter(None, [agent["engine"], agent["model"], agent["goal"]]))
    work = [_line(words) for words in [wording.work_line(agent)] if words]
    mail = [
        _line(f"✉ {each['from']} → {each['to']}: {' '.join(each['body'][:300].split())}")
        for each in view.letters
    ]
    return [_line(f"{agent['agent_id']}: {agent['why']}"), _line(facts, "dim"), *work, *mail]
