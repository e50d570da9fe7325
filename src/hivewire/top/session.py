"""The loop behind `top`: news from the daemon on one side, keys on the other."""

import math
import os
import re
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console, Group
from rich.live import Live

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.operations import Arguments, Operation
from hivewire.api.results import Draft
from hivewire.errors import HiveError
from hivewire.top.screen import View, draw

POLL_SECONDS = 0.15
SHOWN_LETTERS = 6
_KEY = re.compile(r"\x1b\[200~.*?\x1b\[201~|\x1b[\[O][\d;]*[A-Za-z~]|.", re.DOTALL)
_MOVES = {"j": 1, "k": -1, "\x1b[B": 1, "\x1b[A": -1, "\x1bOB": 1, "\x1bOA": -1}
_CONTROLS = {"p": api.pause, "r": api.resume, "h": api.halt}


def run_top(client: Client, banner: Sequence[str] = (), seconds: float = math.inf) -> None:
    session, console = (
        _Session(client.within(2), View(list(banner), client.call(api.floor))),
        Console(),
    )
    deadline, drawn = time.monotonic() + seconds, 0.0
    with (
        _keys_at_once() as keyboard,
        Live(console=console, screen=True, auto_refresh=False) as live,
    ):
        while time.monotonic() < deadline:
            changed = session.refresh()
            if changed or time.monotonic() - drawn >= 1:
                live.update(Group(*draw(session.view, console)), refresh=True)
                drawn = time.monotonic()
            if select.select([keyboard], [], [], POLL_SECONDS)[0]:
                typed = os.read(keyboard, 65536).decode(errors="replace")
                if not (typed and all(map(session.press, _KEY.findall(typed)))):
                    return
                drawn = 0


@contextmanager
def _keys_at_once() -> Iterator[int]:
    """With bracketed paste, so that pasted text is never taken for commands."""
    keyboard = sys.stdin.fileno()
    before = termios.tcgetattr(keyboard)
    tty.setcbreak(keyboard)
    print("\x1b[?2004h", end="", flush=True)
    try:
        yield keyboard
    finally:
        print("\x1b[?2004l", end="", flush=True)
        termios.tcsetattr(keyboard, termios.TCSAFLUSH, before)


class _Session:
    def __init__(self, client: Client, view: View) -> None:
        self._client, self.view = client, view
        self._submit: Callable[[str], None] = lambda typed: None

    def refresh(self) -> bool:
        view, was = self.view, (self.view.floor["revision"], self.view.disconnected)
        try:
            view.floor = self._client.call_running(api.floor, after=view.floor["after"])
            view.disconnected = False
        except HiveError:
            view.disconnected = True
        if not view.agent and view.agents:
            view.chosen = view.agents[0]["agent_id"]
            was = (0, False)  # so that its pane is filled
        changed = was != (view.floor["revision"], view.disconnected)
        if changed or view.screen is not None:
            self._fill_pane()
        return changed or view.screen is not None

    def _fill_pane(self) -> None:
        view, call = self.view, self._client.call_running
        try:
            if view.agent and view.screen is not None:
                view.screen = list(filter(str.strip, call(api.peek, name=view.agent["agent_id"])))
            elif view.agent and not view.disconnected:
                view.letters = call(api.mail_list, name=view.chosen, last=SHOWN_LETTERS)
        except HiveError as error:
            view.screen, view.message = None, str(error)

    def press(self, key: str) -> bool:
        """False to quit."""
        view, who, hold = self.view, self.view.chosen or "", self.view.hold
        if view.typing:
            self._type(key, *view.typing)
        elif key == "q":
            return False
        elif key in (" ", "b"):
            view.scroll = max(view.scroll + (5 if key == " " else -5), 0)
        elif not view.agent:
            pass
        elif key in _MOVES:
            at = (view.agents.index(view.agent) + _MOVES[key]) % len(view.agents)
            view.chosen, view.scroll = view.agents[at]["agent_id"], 0
            self._fill_pane()
        elif key == "v":
            view.screen = [] if view.screen is None else None
        elif key == "m":
            letter = Draft(to=who, body="", in_reply_to=view.letter["id"] if view.letter else None)
            self._ask(
                f"To {who}: ", lambda t: self._do(api.mail_send, letter={**letter, "body": t})
            )
        elif key in ("\r", "\n") and view.letter:
            self._do(api.mail_seen, id=view.letter["id"])
        elif key in _CONTROLS:
            self._do(_CONTROLS[key], who=who)
        elif key in ("\r", "\n"):
            self._do(api.seen, name=who)
        elif key == "s":
            self._ask(f"Steer {who}: ", lambda typed: self._do(api.steer, who=who, text=typed))
        elif key == "a" and hold:
            self._do(api.approve, id=hold["id"])
        elif key == "x" and hold:
            self._ask(
                "Why not (optional): ", lambda t: self._do(api.reject, id=hold["id"], reason=t)
            )
        return True

    def _ask(self, prompt: str, submit: Callable[[str], None]) -> None:
        self.view.typing, self._submit = (prompt, ""), submit

    def _type(self, key: str, prompt: str, typed: str) -> None:
        if key in ("\r", "\n", "\x1b"):
            self.view.typing = None
            if key != "\x1b":
                self._submit(typed)
        elif key in ("\x7f", "\b"):
            self.view.typing = (prompt, typed[:-1])
        elif key.startswith("\x1b[200~"):
            self.view.typing = (prompt, typed + key[6:-6])
        elif key.isprintable():
            self.view.typing = (prompt, typed + key)

    def _do(
        self, operation: Operation[Arguments, Any], /, *_: Arguments.args, **args: Arguments.kwargs
    ) -> None:
        try:
            self.view.message = "; ".join(self._client.call_running(operation, *_, **args) or ())
        except HiveError as error:
            self.view.message = f"Not done: {error}"
