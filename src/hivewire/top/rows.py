"""What `top` lists and tells. Every text is made printable, and none is read as markup."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from rich.table import Table
from rich.text import Text

from hivewire import text
from hivewire.api.results import Approval, Floor, FloorAgent, MessageView, ShownLetter, TaskView
from hivewire.views import task_wording, wording

TASK_COLUMNS = ("ID", "PROJECT", "STATE", "TITLE", "CHANGE", "COST")
_WIDTH_FOR = {"PROJECT": 100, "CONTEXT": 70, "CHANGE": 70, "COST": 50}  # columns of the terminal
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
_TASK_MOODS = {
    "blocked": "tripped",
    "review": "finished",
    "working": "tool",
    "checking": "thinking",
    "ready": "idle",
}


@dataclass(frozen=True)
class Row:
    key: str
    sign: tuple[str, str]  # and the row's style
    cells: list[str]
    words: str  # that a search finds it by
    agent_id: str | None
    project_root: str | None
    agent: FloorAgent | None = None
    task: TaskView | None = None
    hold: Approval | None = None
    letter: ShownLetter | None = None  # its first unread one to the operator


def line(words: str, style: str = "") -> Text:
    return Text(text.printable(words.expandtabs()), style, end="")


def lines(all_words: Iterable[str]) -> list[Text]:
    return [line(each) for words in all_words for each in words.split("\n")]


def of_agents(floor: Floor, earlier: list[FloorAgent]) -> list[Row]:
    holds = {hold["agent_id"]: hold for hold in reversed(floor["approvals"])}
    letters = {letter["from"]: letter for letter in reversed(floor["mail"])}
    agents = {agent["agent_id"]: agent for agent in floor["agents"]}
    agents |= {agent["agent_id"]: agent for agent in earlier if agent["agent_id"] not in agents}
    return [
        Row(
            name,
            ("✉", "bold yellow") if name in letters else _SIGNS[agent["mood"]],
            wording.agent_cells(agent, time.time()),
            agent["words"],
            name,
            agent["project_root"],
            agent=agent,
            hold=holds.get(name),
            letter=letters.get(name),
        )
        for name, agent in agents.items()
    ]


def of_tasks(floor: Floor, tasks: list[TaskView]) -> list[Row]:
    roots = {project["name"]: project["root"] for project in floor["projects"]}

    def row(task: TaskView) -> Row:
        size = task_wording.size_of(task) if task["files"] else "-"
        cells = [task["id"], task["project"], task["state"], task["title"], size]
        cells.append(text.dollars(task["usd"], task["unpriced"]))
        sign, words = _SIGNS[_TASK_MOODS.get(task["state"], "gone")], " ".join(cells[:4]).lower()
        return Row(
            task["id"], sign, cells, words, task["agent_id"], roots.get(task["project"]), task=task
        )

    order = list(_TASK_MOODS)
    return [row(t) for t in sorted(tasks, key=lambda t: [*order, t["state"]].index(t["state"]))]


def heading(floor: Floor, is_connected: bool) -> list[Text]:
    if not is_connected:
        return [line("Disconnected: this is out of date. Trying again…", "bold white on red")]
    needing, spent = floor["needing"], floor["today_text"]
    needs = f"{needing} need{'s' * (needing == 1)} you" if needing else "nobody needs you"
    tasks = f" · tasks: {counts}" if (counts := floor["tasks_text"]) else ""
    title = line(f"hivewire · {needs} · {spent} today{tasks}", "bold yellow" if needing else "bold")
    held = ", ".join(f"{each['who']} {each['switch']}" for each in floor["switched"])
    return [title, *[line(held, "bold red")] * bool(held)]


def table(columns: Iterable[str], rows: list[Row], chosen: Row | None, width: int) -> Table:
    drawn = Table(box=None, pad_edge=False, expand=True, header_style="dim")
    titles = ["", *columns]
    kept = [at for at, title in enumerate(titles) if width >= _WIDTH_FOR.get(title, 0)]
    for title in (titles[at] for at in kept):
        drawn.add_column(
            title,
            no_wrap=True,
            ratio=1 if title in ("DOING", "TITLE") else None,
            max_width=width // 5 if title in ("NAME", "PROJECT") else None,
            justify="right" if title == "COST" else "left",
        )
    for row in rows:
        sign, style = row.sign
        cells = [f"{'>' if row is chosen else ' '}{sign}", *row.cells]
        style = f"{style} {'reverse' * (row is chosen)}".strip()
        drawn.add_row(*(line(cells[at]) for at in kept), style=style)
    return drawn


def waiting(row: Row) -> list[Text] | None:
    """The call or the letter with which it waits for the operator."""
    if row.hold:
        title, *rest = wording.hold_lines(row.hold, time.time())
        return [line(title, "bold yellow"), *map(line, rest)]
    if letter := row.letter:
        title = f"{letter['from']} writes (m answers, ⏎ dismisses): {letter['subject'] or ''}"
        cut = [f"… For the rest: hivewire mail read {letter['id']}"] * bool(letter["left_out"])
        return [line(title.rstrip(": "), "bold yellow"), *lines([letter["body"], *cut])]
    return None


def about(agent: FloorAgent, letters: list[MessageView]) -> list[Text]:
    facts = " · ".join(filter(None, [agent["engine"], agent["model"], agent["goal"]]))
    gists = (text.shorten(" ".join(each["body"][:900].split()), 300) for each in letters)
    mail = [f"✉ {m['from']} → {m['to']}: {gist}" for m, gist in zip(letters, gists, strict=True)]
    more = filter(None, [wording.work_line(agent), *mail])
    return [line(f"{agent['agent_id']}: {agent['why']}"), line(facts, "dim"), *map(line, more)]
