"""An agent's work, and the task queue, from the page."""

import pytest
from playwright.sync_api import expect

from hivewire.demo.script import Step
from tests.support.hive import context, until
from tests.support.page import MARKUP, button, go, press
from tests.tasks.conftest import CHECK, Queue, writes

pytestmark = pytest.mark.slow


def test_only_the_diff_that_was_shown_is_merged(hive, shop, page):
    shop.trust(CHECK)
    tree, start = shop.worker({"new.txt": f"BAD {MARKUP}\n"}), shop.head()
    hive.reaches("exited")
    hive.send("UserPromptSubmit", prompt=f"add a file\nwith {MARKUP}")
    hive.send("Stop", last_assistant_message=f"Added.\n{MARKUP}")
    go(page, "agent/bob")
    for label in ("What it was asked", "Its answer"):
        expect(page.get_by_label(label)).to_contain_text(MARKUP)
    expect(page.locator(".diff .line.added")).to_have_text(f"+BAD {MARKUP}")
    button(page, "Merge").dblclick()
    expect(page.get_by_label("Its output")).to_contain_text("nothing was merged")
    press(page, "Send the failure back")
    until(lambda: hive.agent()["queued_steers"], explain=page.locator("main").inner_text)
    assert "new.txt" in context(hive.send("UserPromptSubmit"))
    hive.send("Stop")
    expect(page.get_by_role("heading", name="Sent back")).to_be_visible()
    expect(page.get_by_label("What it was asked")).to_contain_text("add a file")
    button(page, "Merge").click(trial=True)
    page.route("**/op/patch", lambda route: route.abort("aborted"))  # so the page cannot know yet
    shop.write({"new.txt": "unread\n"}, tree)
    press(page, "Merge")
    expect(page.locator("#toast")).to_contain_text("has changed since it was shown")
    assert shop.head() == start
    page.unroute("**/op/patch")
    page.reload()
    expect(page.locator(".diff .line.added")).to_have_text("+unread")
    press(page, "Check")
    expect(page.get_by_label("Its output")).to_contain_text("can be merged into main")
    assert shop.head() == start
    press(page, "Merge")
    expect(page.get_by_label("Its output")).to_contain_text("merged bob into main")
    assert (shop.root / "new.txt").read_text() == "unread\n"
    page.errors[:] = [error for error in page.errors if "net::ERR" not in error]


def test_discarded_work_can_be_got_back(hive, shop, page):
    shop.trust(CHECK)
    tree = shop.worker({"new.txt": "BAD\n"})
    hive.cli("merge", "bob", ok=False)
    go(page, "agent/bob", "Last check")
    expect(page.get_by_label("Its output")).to_contain_text("new.txt")
    button(page, "Discard").dblclick()
    press(page, "Cancel")
    press(page, "Discard")
    assert tree.exists()
    press(page, "Discard it")
    expect(page.get_by_role("dialog")).to_contain_text("to get its work back")
    assert not tree.exists() and shop.git("for-each-ref", "refs/hivewire/removed")


def test_tasks_are_added_answered_merged_and_dropped(hive, shop, model, tmux, page):
    queue = Queue(hive, shop, model)
    go(page, "tasks")
    scripts = {"good": writes("good.txt"), "asks": [Step("Red or blue?")], "idle": []}
    for name, steps in scripts.items():
        page.get_by_label("A new task").fill(f"{MARKUP}\n{model.script(name, steps)}")
        press(page, "Add task")
        expect(page.get_by_label("A new task")).to_have_value("")
    queue.work(ok=False)
    expect(page.get_by_label("The report")).to_contain_text("It asks: Red or blue?")
    page.get_by_label("Answer for task 2").fill("blue")
    button(page, "Retry task 2").dblclick()
    press(page, "Drop task 3")
    press(page, "Drop it")
    until(lambda: queue.states() == ["review", "ready", "dropped"])
    assert not hive.op("agent_page", name="task-2")["agent"]["needs_you"]
    assert "via hivewire: blue" in hive.cli("task", "show", "2").stdout
    assert not page.locator("#injected").count()
    page.get_by_role("link", name="Read the diff, and merge").click()
    expect(page.get_by_label("Its output")).to_contain_text("running the check")
    press(page, "Merge")
    expect(page.locator("main")).to_contain_text("Task 1 is merged")
    assert (shop.root / "good.txt").exists()
