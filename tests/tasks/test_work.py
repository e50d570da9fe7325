"""`work`, with a pretend CLI. tests/real/test_tasks.py has the real ones."""

import shlex
import signal
import time

import pytest

from hivewire.demo.script import Step
from tests.support.clis import Hold
from tests.support.hive import until
from tests.tasks.conftest import PRETEND, writes

pytestmark = pytest.mark.slow

COSTLY = {"input_tokens": 1_000_000}  # a dollar


def test_tasks_wait_in_review_until_they_are_merged_one_on_the_other(queue, hive, shop):
    first = queue.add("first", writes("same.txt", "one"))
    second = queue.add("second", [*writes("same.txt", "two"), *writes("same.txt", "one two")])
    third = queue.add("third", writes("third.txt"), after=[first])
    start = shop.head()
    assert "Waiting for your review" in queue.work("--parallel", "2").stdout
    assert queue.states() == ["review", "review", "ready"] and shop.head() == start
    assert queue.task(first)["files"] == 1 and "+one" in hive.cli("diff", "task-1").stdout
    assert "which is not over" in hive.error("rm", "task-1")
    said = hive.cli("task", "merge", first, second, ok=False)
    assert "conflicts with main in same.txt" in said.stderr
    assert queue.states() == ["merged", "ready", "ready"]
    queue.work()
    assert "Resolve the conflicts" in queue.asked("second")[-1]
    assert (hive.paths.worktree("task-3") / "same.txt").read_text() == "one\n"
    shop.git("merge", "--squash", queue.task(third)["branch"])
    shop.git("commit", "-m", "by hand")
    assert queue.task(third)["state"] == "merged"
    hive.cli("task", "merge", second)
    assert (shop.root / "same.txt").read_text() == "one two\n" and queue.has_left_nothing()


def test_a_worker_cannot_edit_its_own_check(queue, shop):
    queue.configure("tasks.tries = 1")
    cheat = writes(".hivewire.toml", "check.command = 'true'")[:1]
    id, start = queue.add("cheat", cheat + writes("x.txt", "BAD", "All tests pass.")), shop.head()
    queue.work("--merge", ok=False)
    task = queue.task(id)
    assert "sent back 1 time" in task["reason"] and "x.txt" in task["output"]
    assert shop.head() == start and len(queue.asked("cheat")) == 4


def test_an_answer_goes_into_the_same_conversation(queue, hive):
    asks = queue.add("asks", [Step("I looked.\n\nRed or blue?"), *writes("colour.txt", "blue")])
    idle = queue.add("idle", [Step("There was nothing to do.")])
    said = queue.work("--merge", ok=False).stdout
    assert "It asks: Red or blue?" in said and "changed nothing" in queue.task(idle)["reason"]
    hive.cli("task", "retry", asks, "blue, please")
    hive.cli("task", "drop", idle)
    queue.work("--merge")
    assert "Red or blue?" in (last := queue.asked("asks")[-1]) and "blue, please" in last
    assert queue.states() == ["merged", "dropped"] and queue.has_left_nothing()


def test_a_reviewers_objection_goes_back_and_new_work_is_reviewed_again(queue, shop, model):
    verdicts = iter(["Name it well.\nREJECT", "APPROVE"])
    steps = iter([*writes("a1.txt", "first"), *writes("a1.txt", "second")])
    id = queue.add("job", [])
    model.respond("job", lambda r: Step(next(verdicts)) if "Review the" in str(r) else next(steps))
    queue.work("--merge", "--review", shlex.join(PRETEND))
    asked = queue.asked("job")
    assert "+first" in asked[2] and "Name it well." in asked[3] and "+second" in asked[5]
    assert queue.task(id)["usd"] == pytest.approx(sum(r["usd"] for r in queue.hive.op("cost")))
    assert (shop.root / "a1.txt").read_text() == "second\n" and queue.has_left_nothing()


@pytest.mark.parametrize("status", [429, 529])
def test_a_busy_api_uses_up_no_tries(queue, status):
    queue.configure("tasks.tries = 1")
    id = queue.add("busy", [*[Step(status=status, lasts=False)] * 4, *writes("x.txt")])
    assert "It goes on at" in queue.work("--merge").stderr
    assert (queue.task(id)["state"], queue.task(id)["tries"]) == ("merged", 0)


def test_a_spent_plan_is_waited_out_until_it_resets(queue, hive):
    hold = Hold()
    id = queue.add("plan", [Step(status=429, lasts=False, before=hold), *writes("x.txt")])
    run = queue.start()
    hold.reached()
    window = {"used_percentage": 100, "resets_at": (reset := time.time() + 2)}
    hive.send("Status", agent="task-1", rate_limits={"five_hour": window})
    hold.release()
    assert run.wait(60) == 0 and queue.task(id)["updated"] > reset + 5
    assert len(queue.asked("plan")) == 3


def test_no_task_starts_that_the_run_could_not_pay_for(queue):
    for name in "abc":
        queue.add(name, writes(f"{name}1.txt", **COSTLY))
    said = queue.work("--parallel", "3", "--usd", "3", "--usd-each", "1.4", ok=False).stdout
    assert queue.states() == ["review", "review", "ready"] and "a task may take $1.40" in said


def test_a_cap_stops_a_task_and_keeps_its_work(queue, hive, shop):
    id = queue.add("dear", [*(writes(f"{n}.txt", **COSTLY)[0] for n in range(4)), Step("Done.")])
    queue.add("next", writes("next.txt"))
    queue.work("--usd", "2.5", ok=False)
    assert queue.states() == ["blocked", "ready"] and len(queue.asked("dear")) == 3
    assert "of the run's $2.50" in queue.task(id)["reason"]
    assert "1.txt" in shop.git("ls-tree", "hivewire/task-1")
    hive.cli("task", "retry", id)
    queue.work("--usd-each", "2")
    assert queue.states() == ["review", "review"]


def test_a_killed_run_goes_on_with_what_it_had_left(queue, hive):
    hold = Hold()
    steps = [writes(f"{n}.txt", **COSTLY)[0] for n in range(9)]
    queue.add("dear", [*steps[:2], writes("x.txt", before=hold)[0], *steps[2:]])
    run = queue.start("--usd", "2.5")
    hold.reached()
    run.kill()
    hive.kill_daemon()
    hive.cli("up")
    hold.release()
    hive.reaches("exited", "task-1")
    assert len(queue.asked("dear")) == 4 and "was killed" in hive.cli("report").stdout
    assert "goes on with a run" in queue.work("--usd", "2.5", ok=False).stderr
    assert queue.states() == ["blocked"] and len(queue.asked("dear")) == 4


@pytest.mark.parametrize("detached", [False, True])
def test_a_run_that_is_stopped_keeps_its_work(queue, hive, detached):
    hold = Hold()
    id = queue.add("slow", [writes("x.txt")[0], Step(before=hold), *writes("y.txt")])
    run = queue.start(*["--detach"] * detached)
    hold.reached()
    hive.cli("work", "--stop") if detached else run.send_signal(signal.SIGINT)
    assert run.wait(60) == (0 if detached else 1)
    assert queue.states() == ["ready"] and hive.agent("task-1")["state"] == "exited"
    hold.release()
    queue.work("--merge")
    assert queue.task(id)["files"] == 2 and queue.has_left_nothing()


def test_a_task_that_is_dropped_at_work_leaves_a_ref(queue, hive, shop):
    hold = Hold()
    id = queue.add("slow", [writes("x.txt")[0], Step(before=hold)])
    run = queue.start()
    hold.reached()
    assert "to get its work back" in hive.cli("task", "drop", id).stdout
    hold.release()
    assert run.wait(60) == 0 and "x.txt" in shop.git("log", "--all", "--stat")
    assert queue.has_left_nothing()


def test_two_runs_share_the_queue(queue):
    for number in range(6):
        queue.add(f"t{number}", writes(f"{number}.txt"))
    runs = [queue.start("--merge", "--parallel", "2") for _ in range(2)]
    assert [run.wait(100) for run in runs] == [0, 0] and queue.states() == ["merged"] * 6
    assert [len(queue.asked(f"t{number}")) for number in range(6)] == [2] * 6


def test_a_pause_holds_the_run_and_a_halt_blocks_one_task(queue, hive):
    holds = [Hold(), Hold()]
    for number, hold in enumerate(holds):
        queue.add(f"t{number}", writes(f"{number}.txt", before=hold)[:1] + writes(f"{number}.txt"))
    run = queue.start("--parallel", "2")
    for hold in holds:
        hold.reached()
    hive.cli("pause", "task-1")
    hive.cli("halt", "task-2")
    for hold in holds:
        hold.release()
    assert "halted" in queue.reaches("2", "blocked")["reason"]
    until(lambda: queue.task("1")["reason"] == "It is paused.")
    hive.cli("resume", "task-1")
    assert run.wait(60) == 1 and queue.states() == ["review", "blocked"]
    hive.cli("task", "retry", "2")
    queue.work()


def test_what_no_task_could_get_past_ends_the_run(queue, shop):
    for number in range(5):
        queue.add(f"t{number}", [])
    shop.commit({".hivewire.toml": "worktree.setup = 'echo no registry; false'"})
    assert "hivewire trust" in queue.work(ok=False).stderr and queue.states() == ["ready"] * 5
    queue.hive.cli("trust", "--yes")
    assert "3 tasks in a row could not start" in queue.work(ok=False).stdout
    assert queue.states() == ["blocked"] * 3 + ["ready"] * 2
    assert "no registry" in queue.task("1")["output"]


def test_the_users_edits_hold_up_only_the_landing(queue, shop):
    id = queue.add("edit", writes("a.txt"))
    shop.write({"a.txt": "mine\n"})
    queue.work("--merge")
    assert queue.task(id)["state"] == "review" and "a.txt" in queue.task(id)["reason"]
    assert (shop.root / "a.txt").read_text() == "mine\n"


def test_a_check_that_hangs_or_prints_a_key(queue, hive, shop):
    queue.configure("tasks.tries = 1\ntasks.silent_seconds = 8")
    shop.trust("check.command = 'echo $MY_TOKEN; test -e y.txt || sleep 600'")
    queue.env["MY_TOKEN"] = "an-unusual-shape"
    id = queue.add("hangs", [*writes("x.txt"), *writes("y.txt", answer="an-unusual-shape")])
    queue.work("--merge")
    assert "took over 8 s" in queue.asked("hangs")[-1] and queue.task(id)["result"] == "[MY_TOKEN]"
    assert not hive.files_containing("an-unusual-shape") and queue.has_left_nothing()


def test_progress_on_a_terminal_and_one_notification(queue, hive, terminal, upstream):
    hold = Hold()
    queue.configure(
        f'notify.urls = ["json://127.0.0.1:{upstream.port}"]\nnotify.long_turn_seconds = 0'
    )
    queue.add("first", writes("x.txt"))
    queue.add("second", [Step("Which one?", before=hold)])
    terminal.hivewire(*queue.command(["--merge", "--usd", "5"]), env=queue.env)
    terminal.shows("task 1 merged: first", 60, beside=["task-2  working", "of $5.00"])
    hold.release()
    terminal.shows("exit=1", beside=["It asks: Which one?"])
    until(lambda: upstream.requests)
    assert len(upstream.requests) == 1 and "1 merged, 1 blocked" in str(upstream.requests)


def test_a_run_touches_only_its_own_branch(queue, hive, shop):
    first = queue.add("first", writes("one.txt"))
    second = queue.add("second", writes("two.txt"), after=[first])
    queue.work()
    shop.git("branch", "-m", "old")
    assert "--into" in hive.cli("task", "merge", first, ok=False).stderr
    hive.cli("task", "merge", first, "--into", "old")
    shop.git("checkout", "-qb", "main")
    assert f"task {second} is for old" in queue.work("--merge", ok=False).stdout
    hive.cli("task", "retry", second)
    said = queue.work("--merge", "--squash").stdout
    assert "in main" in said and "I have written it." in said and "work back" not in said
    assert shop.git("diff", "--name-only", "old", "main") == "two.txt"


def test_a_check_that_cannot_run_uses_no_tries_and_ends_the_run(queue, hive, shop):
    shop.trust("check.command = 'pytset'")
    ids = [queue.add(f"t{n}", writes(f"{n}.txt")) for n in range(4)]
    assert "fails on main too" in queue.work(ok=False).stdout
    assert queue.states() == ["blocked"] * 3 + ["ready"] and len(queue.asked("t0")) == 2
    hive.cli("task", "retry", *ids[:2])
    assert queue.states() == ["ready", "ready", "blocked", "ready"]


def test_a_review_with_no_verdict_is_not_an_objection(queue, model):
    steps, id = iter(writes("a1.txt")), queue.add("job", [])
    model.respond("job", lambda r: Step("done") if "Review the" in str(r) else next(steps))
    queue.work("--review", shlex.join(PRETEND), ok=False)
    assert "gave no verdict" in queue.task(id)["reason"] and len(queue.asked("job")) == 4


def test_work_that_was_sent_back_lands_on_the_first_parent_line(queue, hive, shop):
    def mend():
        yield from writes("mine.txt", "BAD")[:1]
        shop.commit({"theirs.txt": "x\n"})
        yield from [Step("Done."), *writes("mine.txt")]

    id = queue.add("job", mend())
    queue.work("--merge")
    assert shop.git("diff", "--name-only", "main^", "main") == "mine.txt"
    assert shop.git("log", "-1", "--format=%s").startswith("Merge task-1")
    assert (queue.task(id)["files"], queue.task(id)["added"]) == (1, 1)
