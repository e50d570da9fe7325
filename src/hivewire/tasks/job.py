"""One task's way from a prompt to a checked branch. It can be taken up again at any point."""

import os
from contextlib import suppress
from dataclasses import dataclass

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.api.results import TaskNotes, TurnEnd
from hivewire.config.settings import Tasks
from hivewire.errors import HiveError
from hivewire.git.merging import InTheWay, Rejected
from hivewire.launch.options import Options
from hivewire.tasks import prompts
from hivewire.tasks.claim import MAX_RESULT, Blocked, Claim, storable
from hivewire.tasks.conversations import Reviewer, Worker
from hivewire.text import shorten
from hivewire.work import merge
from hivewire.work.commands import Say

REVIEWS = 2  # of one commit, until one has a verdict
MAX_QUESTION = 400  # characters of it in the reason


@dataclass(frozen=True)
class Orders:
    """What `work` was asked for, as far as each task needs it."""

    worker: Options
    reviewer: Options | None
    merges: bool
    squash: bool
    settings: Tasks


class Job:
    def __init__(self, claim: Claim, orders: Orders) -> None:
        self._claim, self._orders = claim, orders
        self._worker = Worker(claim, claim.task["agent_id"] or "", orders.worker, orders.settings)

    def run(self) -> None:
        claim = self._claim
        while claim.task["state"] in ("working", "checking"):
            daemon = self._daemon()
            try:
                self._work() if claim.task["message"] is not None else self._check()
            except (Blocked, HiveError) as trouble:
                claim.note({})
                if self._daemon() == daemon:  # or its restart was the cause
                    self._block(trouble)

    def _daemon(self) -> int:
        return self._claim.client.call_through_restarts(api.status)["pid"]

    def _work(self) -> None:
        end = self._worker.finish_turn()
        result = shorten(storable(end["answer"] or ""), MAX_RESULT) or None
        notes: TaskNotes = {"message": None, "prompted_in": None, "result": result, "verdict": None}
        if not end["question"]:
            self._claim.move("checking", None, notes)
            return
        question = shorten(storable(end["question"]), MAX_RESULT // 2)
        last = question.rpartition("\n\n")[2] if end["question"] == end["answer"] else question
        asks = last if "?" in last and len(last) <= MAX_QUESTION else _ending_of(question)
        self._block(Blocked(f"It asks: {asks}"), notes | {"question": question})

    def _check(self) -> None:
        claim, orders = self._claim, self._orders
        rest = self._worker.standing()
        if self._is_at_work_again(rest):
            return
        job = _merge_of(claim, claim.say, orders.settings, orders.squash)

        def may_land(verdict: str) -> bool:
            is_approved = not orders.reviewer or claim.task["reviewed"] == job.tip
            lands = (
                orders.merges and is_approved and self._worker.standing()["turn"] == rest["turn"]
            )
            claim.note({"verdict": verdict, "output": claim.take_output(), "is_landing": lands})
            return lands

        try:
            said = job.run(may_land)
            if job.outcome == "held" and orders.reviewer and claim.task["reviewed"] != job.tip:
                self._review(job, orders.reviewer)
                said = job.run(may_land) if orders.merges else said
        except Rejected as rejection:
            self._send_back(job, rejection)
            return
        except InTheWay as error:  # nothing is wrong with the task
            claim.move("review", _sentence(str(error)), {"is_landing": False})
            return
        if job.outcome != "held":
            _conclude(claim, job, said)
        elif (
            not self._is_at_work_again(self._worker.standing(), rest["turn"]) and not orders.merges
        ):
            claim.move("review")

    def _is_at_work_again(self, standing: TurnEnd, turn: int | None = None) -> bool:
        """As after a steer of the operator's."""
        if is_on := standing["kind"] == "busy" or turn not in (None, standing["turn"]):
            self._claim.move("working", None, {"message": "", "prompted_in": standing["turn"] - 1})
        return is_on

    def _review(self, job: merge.Merge, options: Options) -> None:
        claim, tip = self._claim, job.tip
        for _ in range(REVIEWS):
            reviewer = Reviewer(claim, options, self._orders.settings, tip, job.patch())
            try:
                answer = storable(reviewer.finish_turn()["answer"] or "")
            except Blocked as trouble:
                raise Blocked(f"Its review failed. {trouble}", at_start=trouble.at_start) from None
            finally:
                reviewer.end()
            for line in ["Its reviewer:", *answer.split("\n")]:
                claim.say(line)
            if (approves := prompts.approves(answer)) is not None:
                break
        else:
            raise Blocked(f"Its reviewer was asked {REVIEWS} times, and gave no verdict.")
        if not approves:
            raise Rejected("its reviewer has objected.", answer)
        claim.move("checking", None, {"reviewed": tip, "output": claim.take_output()})

    def _send_back(self, job: merge.Merge, rejection: Rejected) -> None:
        claim, tries = self._claim, self._claim.task["tries"]
        notes, is_last = _notes_on(claim, job, rejection), tries >= self._orders.settings.tries
        # To mend a failing check can be the very task, so that alone does not block it.
        if rejection.checked and (is_last or job.could_not_run) and job.fails_on_target():
            words = f"It fails on {claim.task['target']} too, without this task: {rejection}"
            self._block(Blocked(words, at_start=True), notes)
        elif is_last:
            times = f"{tries} time{'s' * (tries != 1)}"
            self._block(Blocked(f"It was sent back {times}, and still: {rejection}"), notes)
        else:
            claim.move("working", None, notes | {"tries": tries + 1})

    def _block(self, trouble: Exception, notes: TaskNotes | None = None) -> None:
        claim = self._claim
        if output := claim.take_output():
            notes = (notes or TaskNotes()) | {"output": output}
        with suppress(HiveError):  # it stays in the worktree then
            _merge_of(claim, claim.say, self._orders.settings).commit()
        at_start = isinstance(trouble, Blocked) and trouble.at_start
        claim.move("blocked", _sentence(str(trouble)), notes, at_start)


def _ending_of(words: str) -> str:
    return "…" * (len(words) > MAX_QUESTION) + words[-MAX_QUESTION:]


def _sentence(words: str) -> str:
    return words[:1].upper() + words[1:] if words.partition(" ")[0].isalpha() else words


def _merge_of(claim: Claim, say: Say, settings: Tasks, squash: bool = False) -> merge.Merge:
    task = claim.task
    options = merge.Options(
        into=task["target"],
        message=shorten(task["title"], 72),
        squash=squash,
        patience=settings.silent_seconds,
    )
    return merge.Merge(claim.client, task["agent_id"] or "", options, say)


def _notes_on(claim: Claim, job: merge.Merge, rejection: Rejected) -> TaskNotes:
    message = prompts.fitted(storable(job.prepare_mending(rejection)))
    if not (output := claim.take_output()):
        for line in rejection.output.splitlines():
            claim.say(line)
    output = output or claim.take_output()
    return {"message": message, "prompted_in": None, "output": output, "verdict": None}


def _conclude(claim: Claim, job: merge.Merge, said: str) -> None:
    """For a merge that has landed, or has found nothing to land."""
    task = claim.task
    if job.outcome == "landed":
        claim.move("merged")
    elif claim.client.call(api.result, name=task["agent_id"] or "")["files"]:
        # With a verdict, our own landing was cut short before it was noted.
        claim.move("merged", None if task["verdict"] else f"{said}, so no check was run.")
    else:
        raise Blocked("Its agent has changed nothing.")


def merge_by_hand(
    client: Client, id: str, squash: bool, into: str | None, settings: Tasks, say: Say
) -> str:
    """`task merge`. Work that is at fault goes back to its agent in the next run."""
    before = client.call(api.task, id=id)
    task = client.call(api.claim_for_merging, id=id, pid=os.getpid())
    claim = Claim(client, task["number"], task["claim"])

    def show(line: str) -> None:
        say(line)
        claim.say(line)

    def may_land(verdict: str) -> bool:
        claim.note({"verdict": verdict, "output": claim.take_output(), "is_landing": True})
        return True

    try:
        claim.task["target"] = into or claim.task["target"]
        job = _merge_of(claim, show, settings, squash)
        claim.note({"target": job.target})
        _conclude(claim, job, said := job.run(may_land))
    except Rejected as rejection:
        reason = f"It goes back to its agent in the next run: {rejection}"
        claim.move("ready", reason, _notes_on(claim, job, rejection) | {"tries": 0})
        raise HiveError(
            f"{str(rejection).rstrip('.')}. Its agent gets that in the next run."
        ) from None
    except (HiveError, Blocked, KeyboardInterrupt) as trouble:
        state = "ready" if before["state"] == "checking" else before["state"]
        claim.move(state, before["reason"] if state == "blocked" else None)
        raise HiveError(str(trouble)) if isinstance(trouble, Blocked) else trouble from None
    return said
