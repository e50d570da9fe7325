"""The keys of `top`, for its bindings, its foot and its help."""

from typing import NamedTuple


class Key(NamedTuple):
    keys: str  # as the library names them
    shown: str
    action: str
    help: str


KEYS = (
    Key("down,j", "↓ j", "move(1)", "The next one"),
    Key("up,k", "↑ k", "move(-1)", "The one before"),
    Key("slash", "/", "search", "Search, exited agents too. Esc ends that"),
    Key("t", "t", "tasks", "Switch between agents and tasks"),
    Key("space,pagedown", "Space", "scroll(1)", "Scroll the lower pane"),
    Key("b,pageup", "b", "scroll(-1)", "Scroll it back"),
    Key("enter", "Enter", "seen", "Mark its ending or its letter as seen"),
    Key("a", "a", "approve", "Approve the call that is shown"),
    Key("x", "x", "reject", "Reject it"),
    Key("o", "o", "attach", "Attach to its terminal. Ctrl-b d comes back"),
    Key("v", "v", "pane('screen')", "Show or hide its screen"),
    Key("e", "e", "pane('result')", "Show or hide its result, the whole last answer"),
    Key("d", "d", "diff", "Show its diff"),
    Key("M", "M", "merge", "Check its work, and merge it"),
    Key("s", "s", "steer", "Steer it"),
    Key("m", "m", "mail", "Write to it, or answer its letter"),
    Key("p", "p", "control('pause')", "Pause it"),
    Key("r", "r", "resume", "Resume it, or retry a task"),
    Key("h", "h", "control('halt')", "Halt it"),
    Key("i", "i", "interrupt", "Interrupt its turn"),
    Key("K", "K", "kill", "Kill it, or drop a task"),
    Key("n", "n", "new", "Spawn an agent, or add a task, in this folder"),
    Key("w", "w", "work", "Start a run of the tasks, in this folder"),
    Key("R", "R", "pane('report')", "Show or hide the report on tasks"),
    Key("question_mark", "?", "pane('help')", "Show or hide this help"),
    Key("escape", "Esc", "back", "Cancel, or go back"),
    Key("q,ctrl+c", "q", "quit", "Quit"),
)

# Each fits 80 columns.
FOR_AGENTS = "o attach  e result  d diff  M merge  s steer  n spawn  t tasks  ? help  q quit"
FOR_A_HOLD = "a approve  x reject  p pause  h halt  s steer  o attach  ? help  q quit"
FOR_TASKS = "n add  w work  d diff  M merge  r retry  K drop  t agents  ? help  q quit"
FOR_TYPING = "Enter confirms  Esc cancels  Ctrl-u clears"
MARKS = "! waits  ✉ wrote  ✓ finished  ⚙ tool  … thinks  · idle  ‖ paused  ✗ stopped"


def help_lines() -> list[str]:
    return [f"{key.shown:>6}  {key.help}" for key in KEYS] + ["", MARKS]
