"""Seeing an agent through to the end of a turn: a task's own, or its reviewer."""

import random
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from hivewire.api import operations as api
from hivewire.api.client import LONG_POLL
from hivewire.api.results import TurnEnd
from hivewire.config.settings import Tasks
from hivewire.errors import HiveError
from hivewire.git import worktrees
from hivewire.git.running import Git
from hivewire.launch import spawning
from hivewire.launch.options import Options
from hivewire.launch.prepare import Plan
from hivewire.tasks import prompts
from hivewire.tasks.claim import Blocked, Claim

MAX_RESTARTS = 3  # of a CLI that dies or hangs, with no progress between them
MAX_BACKOFF = 900  # seconds
# How often the API is waited for, with no progress between: about 12 hours, or about 10 minutes.
MAX_WAITS = {"later": 55, "unreachable": 6}
AFTER_RESET = 5  # seconds


class Conversation:
    def __init__(self, claim: Claim, name: str, options: Options, settings: Tasks) -> None:
        self._claim, self.name, self._settings = claim, name, settings
        rules = claim.task["rules"]
        self._options = replace(
            options,
            name=name,
            task=(claim.id, claim.number),
            deny=[*options.deny, *(rule for action, rule in rules if action == "deny")],
            ask=[*options.ask, *(rule for action, rule in rules if action == "ask")],
        )
        self._tree = claim.client.paths.worktree(name)

    def standing(self, after: int = -1, seconds: float = 0) -> TurnEnd:
        claim = self._claim
        return claim.client.call_through_restarts(
            api.await_turn,
            id=claim.id,
            claim=claim.number,
            name=self.name,
            after=after,
            seconds=seconds,
        )

    def finish_turn(self) -> TurnEnd:
        """Raises Blocked."""
        claim, restarts, waits = self._claim, 0, 0
        spent = claim.task["usd"]
        while True:
            if (after := self._prompted_in()) is None:
                after = self._prompt()
            while (end := self.standing(after, LONG_POLL / 5))["kind"] == "busy":
                self._show(end["words"])
            if end["kind"] == "done":
                return end
            self._keep_screen(end)
            if end["kind"] in ("stopped", "no start"):
                way = f" Its screen is in: hivewire task show {claim.id}" * (
                    end["kind"] == "no start"
                )
                raise Blocked(f"{end['words']}{way}", at_start=bool(way))
            self._forget_prompt()  # first, or after a crash our own kill would look like the user's
            self.end()
            if spent != (spent := claim.task["usd"]) and end["kind"] in MAX_WAITS:
                waits = 0
            if end["kind"] in MAX_WAITS:
                self._wait(end, waits := waits + 1)
            elif (restarts := restarts + 1) > MAX_RESTARTS:
                cause = end["words"] or "Its agent did not take up its message."
                raise Blocked(f"{cause} It was started again {MAX_RESTARTS} times.")

    def end(self) -> None:
        with suppress(HiveError):  # it was never started
            self._claim.client.call_through_restarts(api.kill, who=self.name)

    def _wait(self, end: TurnEnd, waits: int) -> None:
        if waits > MAX_WAITS[end["kind"]]:
            raise Blocked(f"{end['words']}, also after {waits - 1} waits.")
        backoff = min(self._settings.backoff_seconds * 2 ** (waits - 1), MAX_BACKOFF)
        until = time.time() + backoff * random.uniform(1, 1.2)  # so that they do not all come back
        until = max(until, (end["until"] or 0) + AFTER_RESET)
        clock = datetime.fromtimestamp(until).strftime("%a %H:%M" if end["until"] else "%H:%M:%S")
        self._show(f"{end['words']}. It goes on at {clock}.")
        while (left := until - time.time()) > 0:  # by the clock, since the machine may sleep
            time.sleep(min(left, 5))
        self._show(None)

    def _keep_screen(self, end: TurnEnd) -> None:
        """It goes when the agent is ended, and may be all that tells the cause."""
        with suppress(HiveError):
            if end["kind"] in ("stopped", "no start", "died"):
                for line in filter(str.strip, self._claim.client.call(api.peek, name=self.name)):
                    self._claim.say(line.rstrip())

    def _launch(self, standing: TurnEnd, opening: str, follow_up: str, start: str) -> None:
        client, options = self._claim.client, self._options
        engine = Plan(client, options).engine
        if self._tree.exists() and engine.resume_flags and standing["can_resume"] == engine.name:
            options = replace(options, resume=True, prompt=follow_up)
        else:
            origin = None if self._tree.exists() else start
            options = replace(options, worktree=True, start=origin, prompt=opening)
        try:
            spawning.spawn(client, options, Plan(client, options), self._claim.say)
        except HiveError as error:
            raise Blocked(f"Its agent could not be started: {error}", at_start=True) from None
        self._claim.take_output()

    # What differs between the two kinds

    def _prompted_in(self) -> int | None:
        raise NotImplementedError

    def _forget_prompt(self) -> None:
        raise NotImplementedError

    def _prompt(self) -> int:
        """Returns the number of its turn before that."""
        raise NotImplementedError

    def _show(self, reason: str | None) -> None:
        raise NotImplementedError


class Worker(Conversation):
    """Its state is in the task, so that another process can go on with it."""

    def _prompted_in(self) -> int | None:
        return self._claim.task["prompted_in"]

    def _forget_prompt(self) -> None:
        self._claim.note({"prompted_in": None})

    def _show(self, reason: str | None) -> None:
        self._claim.move("working", reason)

    def _prompt(self) -> int:
        claim, standing = self._claim, self.standing()
        task, client = claim.task, claim.client
        if standing["is_running"] and standing["kind"] == "done":
            client.call_through_restarts(api.send_task_message, id=claim.id, claim=claim.number)
        else:
            if standing["is_running"]:
                self.end()
            if self._tree.exists() and not task["was_launched"]:  # its set-up was cut short
                worktrees.delete(self._tree, Path(task["project_root"]), client.paths)
            opening = prompts.opening(task, has_earlier_work=bool(task["files"]))
            self._launch(standing, opening, prompts.follow_up(task), self._start())
        claim.note({})
        return claim.task["prompted_in"] or 0

    def _start(self) -> str:
        """What it comes after may have been merged on the remote, and only fetched."""
        task = self._claim.task
        git, target = Git(Path(task["project_root"])), task["target"] or ""
        upstream = task["after"] and git.maybe(
            "rev-parse", "--abbrev-ref", f"{target}@{{upstream}}"
        )
        is_behind = (
            upstream and upstream.endswith(f"/{target}") and git.is_ancestor(target, upstream)
        )
        return upstream if upstream and is_behind else target


class Reviewer(Conversation):
    """In a worktree of its own, so that nothing it does can reach the change."""

    def __init__(
        self, claim: Claim, options: Options, settings: Tasks, commit: str, patch: str
    ) -> None:
        name = claim.client.call_through_restarts(api.new_reviewer, id=claim.id, claim=claim.number)
        super().__init__(claim, name, replace(options, reviews=True), settings)
        self._commit, self._opening = commit, prompts.review(claim.task, patch)
        self._after: int | None = None

    def _prompted_in(self) -> int | None:
        return self._after

    def _forget_prompt(self) -> None:
        self._after = None
        self._claim.note({})

    def _show(self, reason: str | None) -> None:
        self._claim.move("checking", f"{self.name} is reviewing it. {reason or ''}".strip())

    def _prompt(self) -> int:
        self._show(None)
        standing = self.standing()
        self._launch(standing, self._opening, "Go on with the review.", self._commit)
        self._after = standing["turn"]
        return self._after
