"""What the keys of `top` do. Whatever needs the whole terminal is the usual command, run in it."""

import asyncio
import math
import os
import shlex
import signal
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Sequence
from typing import Any

import click
from textual import events
from textual.widgets import Input

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.operations import Arguments, Operation
from hivewire.api.results import Draft, Patch
from hivewire.errors import HiveError
from hivewire.top.board import NEW_LINE, Board
from hivewire.top.keys import KEYS
from hivewire.top.rows import Row

SETTLE_SECONDS = 0.8
TOO_SOON = "That had only just changed, so nothing was done. Look, and press it again."
SEARCH = "Search: "


def run_top(client: Client, banner: Sequence[str] = (), seconds: float = math.inf) -> None:
    async def run() -> None:
        app, loop = Top(client, banner), asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, app.exit)
        if math.isfinite(seconds):
            loop.call_later(seconds, app.exit)
        await app.run_async(mouse=False)  # so that text can be selected as ever

    asyncio.run(run())


class Top(Board):
    def __init__(self, client: Client, banner: Sequence[str]) -> None:
        super().__init__(client, banner)
        self._unsent: dict[str, str] = {}  # what was typed and has failed, by its prompt
        self._typed = ("", "")  # the prompt and the text that are being acted on
        self._diffs: dict[str, str] = {}  # the digest of the one last shown, by agent
        self._approved: str | None = None
        self._asked = ""
        self._one_at_a_time = asyncio.Lock()

    async def on_event(self, event: events.Event) -> None:
        """Keys that are typed ahead must meet the line that an earlier key opens or closes."""
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif self.on_enter and event.key not in ("escape", "ctrl+c"):
            await self._type(event)
        elif action := next((k.action for k in KEYS if event.key in k.keys.split(",")), None):
            await self.run_action("back" if self.on_enter else action)

    async def _type(self, event: events.Key) -> None:
        if event.key == "enter" and (on_enter := self.on_enter):
            self.stop_asking()
            self._typed = (self._asked, self.typed.value)
            on_enter(self.typed.value.replace(NEW_LINE, "\n"))
            self._typed = ("", "")
        elif event.is_printable and event.character:
            self.typed.insert_text_at_cursor(event.character)
        else:
            await self._check_bindings(event.key)

    def ask(self, prompt: str, on_enter: Callable[[str], Any], start: str = "") -> None:
        self._asked = prompt
        super().ask(prompt, on_enter, self._unsent.pop(prompt, start))

    def _fail(self, why: object, typed: tuple[str, str]) -> None:
        self._unsent[typed[0]] = typed[1]
        self.say(f"Not done: {why}")

    def on_input_changed(self, event: Input.Changed) -> None:
        if self.on_enter == self._search:
            self._search(event.value)

    def _search(self, words: str) -> None:
        self.words = words.strip()
        self.look_again()

    # Acting on the row that was shown

    def _chosen(self) -> Row | None:
        if time.monotonic() - self.jumped < SETTLE_SECONDS:
            self.say(TOO_SOON)
            return None
        return self.row

    def _agent(self) -> str | None:
        if (row := self._chosen()) and not row.agent_id:
            self.say(f"Task {row.key} has no agent yet.")
        return row.agent_id if row else None

    def _do(
        self, operation: Operation[Arguments, Any], /, *_: Arguments.args, **args: Arguments.kwargs
    ) -> None:
        typed = self._typed

        async def call() -> None:
            async with self._one_at_a_time:
                try:
                    said = await asyncio.to_thread(self.client.call_running, operation, *_, **args)
                    self.say("; ".join(said or ()))
                except HiveError as error:
                    self._fail(error, typed)

        self.run_worker(call())

    def _if_agreed(self, question: str, then: Callable[[], None]) -> None:
        def answer(typed: str) -> None:
            then() if typed.strip().lower() in ("y", "yes") else self.say("Nothing was done.")

        self.ask(f"{question} (y/n) ", answer)

    def _run(self, *words: str, cwd: str | None = None, waits: bool = True) -> int:
        self.say("")
        with self.suspend():
            click.clear()
            print(f"$ hivewire {shlex.join(words)}", flush=True)
            before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command
            status = subprocess.call(
                [sys.executable, "-P", "-m", "hivewire", *words],
                cwd=cwd if cwd and os.path.isdir(cwd) else None,
                env=os.environ | {"HIVE_HOME": str(self.client.paths.home)},
            )
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            if waits or status:
                click.pause("\nPress any key to go back.")
            signal.signal(signal.SIGINT, before)
        return status

    def _ask_for_command(self, *words: str) -> None:
        def run(typed: str) -> None:
            try:
                if self._run(*words, *shlex.split(typed)):
                    self._fail("the same key brings the line back.", self._typed)
            except ValueError as error:
                self._fail(f"{str(error).lower()}.", self._typed)

        self.ask(f"hivewire {' '.join(words)} ", run)

    def _patch(self, who: str) -> Patch | None:
        try:
            return self.client.call_running(api.patch, name=who)
        except HiveError as error:
            self.say(f"Not done: {error}")
            return None

    # The keys

    def action_move(self, step: int) -> None:
        if self.row:
            self.row, self.jumped = (
                self.rows[(self.rows.index(self.row) + step) % len(self.rows)],
                -60,
            )
            self.look_again()

    def action_scroll(self, pages: int) -> None:
        page = max(self.lower.size.height - 1, 1)
        self.lower.scroll_to(y=self.lower.scroll_y + pages * page, animate=False, immediate=True)
        self.draw_sign()

    def action_search(self) -> None:
        self.ask(SEARCH, self._search, self.words)

    def action_tasks(self) -> None:
        self.shows_tasks, self.row, self.pane, self.words = not self.shows_tasks, None, "", ""
        self.look_again()

    def action_pane(self, name: str) -> None:
        self.pane = "" if self.pane == name else name
        self.look_again()

    async def action_back(self) -> None:
        if self.on_enter == self._search or not (self.on_enter or self.pane):
            self.words = ""
        elif not self.on_enter:
            self.pane = ""
        self.stop_asking()
        self.look_again()

    def action_seen(self) -> None:
        if (row := self._chosen()) and row.letter:
            self._do(api.mail_seen, id=row.letter["id"])
        elif row and row.agent:
            self._do(api.seen, name=row.key)

    def action_approve(self) -> None:
        if not self._chosen() or (self.shown_hold and self.shown_hold == self._approved):
            return
        if not (id := self.shown_hold):
            self.say("No call is shown that waits for you.")
        elif time.monotonic() - self.hold_replaced < SETTLE_SECONDS:
            self.hold_replaced = time.monotonic()  # so that a key that is held never gets through
            self.say(TOO_SOON)
        else:
            self._approved = id
            self._do(api.approve, id=id)

    def action_reject(self) -> None:
        if self._chosen() and self.row and (id := self.shown_hold):
            prompt = f"Reject {self.row.key}'s call. Why (optional): "
            self.ask(prompt, lambda typed: self._do(api.reject, id=id, reason=typed))
        else:  # or the reason would be taken for keys
            self.ask("No call is shown that waits for you. Press Enter. ", lambda typed: None)

    def action_control(self, name: str) -> None:
        if who := self._agent():
            self._do({"pause": api.pause, "halt": api.halt}[name], who=who)

    def action_resume(self) -> None:
        if (row := self._chosen()) and row.task:
            prompt = f"Retry task {row.key}, with a remark (optional): "
            self.ask(prompt, lambda typed: self._do(api.retry_task, id=row.key, text=typed or None))
        elif row:
            self._do(api.resume, who=row.key)

    def action_interrupt(self) -> None:
        if who := self._agent():
            self.say(f"Interrupting {who}…")
            self._do(api.interrupt, name=who)

    def action_steer(self) -> None:
        if who := self._agent():
            self.ask(f"Steer {who}: ", lambda typed: self._do(api.steer, who=who, text=typed))

    def action_mail(self) -> None:
        if (who := self._agent()) and self.row:
            letter = Draft(
                to=who, body="", in_reply_to=self.row.letter["id"] if self.row.letter else None
            )
            self.ask(
                f"To {who}: ",
                lambda typed: self._do(api.mail_send, letter={**letter, "body": typed}),
            )

    def action_kill(self) -> None:
        if (row := self._chosen()) and (task := row.task):
            self._if_agreed(
                f"Drop task {row.key}?",
                lambda: self._do(api.drop_tasks, ids=[row.key], state=task["state"]),
            )
        elif row:
            self._if_agreed(f"Kill {row.key}?", lambda: self._do(api.kill, who=row.key))

    def action_attach(self) -> None:
        if who := self._agent():
            self._run("attach", who, waits=False)

    def action_diff(self) -> None:
        if (who := self._agent()) and (patch := self._patch(who)):
            self._diffs[who] = patch["digest"]
            self._run("diff", who)

    def action_merge(self) -> None:
        if not ((row := self._chosen()) and (who := self._agent()) and (patch := self._patch(who))):
            return

        def merge() -> None:
            if (latest := self._patch(who)) and latest["digest"] != patch["digest"]:
                self.say(f"Not done: {who}'s work has changed just now.")
            elif latest:
                words = ["task", "merge", row.key] if row.task else ["merge", who]
                self._run(*words, cwd=row.project_root)

        if self._diffs.get(who, patch["digest"]) != patch["digest"]:
            self.say(f"Not done: {who}'s work has changed since you saw its diff. Press d.")
        else:
            self._if_agreed(f"Merge {who}, {patch['size_text']}?", merge)

    def action_new(self) -> None:
        self.ask("New task: ", self._add_task) if self.shows_tasks else self._ask_for_command(
            "spawn"
        )

    def action_work(self) -> None:
        self._ask_for_command("work", "--detach")

    def _add_task(self, typed: str) -> None:
        try:
            [task] = self.client.call_running(api.add_tasks, project=os.getcwd(), texts=[typed])
            self.say(f"Task {task['id']} is added to {task['project']}. To run it, press w.")
        except HiveError as error:
            self._fail(error, self._typed)
        self.look_again()
