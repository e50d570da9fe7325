"""The dashboard in Chromium. A control counts by its effect on a hook's reply."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from hivewire.text import duration
from tests.support.hive import bash, context, denial, until
from tests.support.page import MARKUP, busy_hive, go, press

pytestmark = pytest.mark.slow


def test_pause_resume_halt_and_steer(hive, page):
    def reply():
        return hive.send("PreToolUse", **bash("make"))

    reply()
    card = page.locator("[data-agent=bob]")
    expect(card).to_contain_text("Bash: make")
    for button, mood, blocked in (
        ("Pause bob", "paused", "paused"),
        ("Resume bob", "tool", None),
        ("Pause all", "paused", "paused"),
        ("Resume all", "tool", None),
        ("Halt bob", "paused", "halted"),
    ):
        press(page, button)
        expect(card).to_have_attribute("data-mood", mood)
        assert blocked in denial(reply()) if blocked else reply() == {}
    press(page, "Resume bob")

    page.get_by_role("button", name="Steer bob").focus()
    page.keyboard.press("Enter")
    page.keyboard.type("use ")
    hive.send("Notification", agent="ada", notification_type="permission_prompt")
    expect(page.locator(".card").first).to_have_attribute("data-agent", "ada")
    page.keyboard.type("v2\n")  # the draft and the focus have outlasted the move
    expect(card).to_contain_text("1 queued")
    assert "use v2" in context(hive.send("PostToolUse"))


def test_finished_stays_lit_and_counted_until_seen(hive, page):
    hive.send("UserPromptSubmit", agent="ada")
    hive.send("UserPromptSubmit")
    hive.send("Stop")
    expect(page).to_have_title("(1) hivewire")
    page.reload()
    expect(page.locator(".card").first).to_contain_text("Finished")
    press(page, "Seen bob")
    expect(page).to_have_title("hivewire")


def test_approvals_show_the_whole_change(hive, page):
    hive.cli("ask", "--all", "Edit")
    change = {
        "file_path": "a.py",
        "old_string": "keep\nold",
        "new_string": "keep\n" + "new " * 999 + "end",
    }
    with ThreadPoolExecutor() as pool:
        for button, refused in (("Approve", False), ("Reject", True)):
            held = pool.submit(hive.send, "PreToolUse", tool_name="Edit", tool_input=change)
            expect(page.locator(".request .removed")).to_have_text("- old")
            expect(page.locator(".request .added")).to_contain_text("new end")
            page.get_by_label("Reason for rejecting").fill("too long")
            press(page, button)
            assert ("too long" in str(held.result())) == refused
            expect(page.locator(".request")).to_have_count(0)


def test_rules_budgets_and_the_goal_are_edited(hive, page):
    hive.send("CostSample", usd=3)
    page.get_by_role("link", name="Rules").click()
    page.get_by_label("Rule", exact=True).fill("Bash(")
    press(page, "Add rule")
    expect(page.locator("#toast")).to_contain_text("not a rule")
    page.get_by_label("Rule", exact=True).fill("Bash(rm *)")
    press(page, "Add rule")
    until(lambda: denial(hive.send("PreToolUse", **bash("rm x"))))
    press(page, "Remove Bash(rm *)")
    until(lambda: hive.send("PreToolUse", **bash("rm x")) == {})

    page.get_by_label("Cap for").select_option("bob")
    page.get_by_label("Amount").fill("2.5")
    press(page, "Set cap")
    until(lambda: "Over budget" in str(hive.send("UserPromptSubmit")))
    press(page, "Remove the cap of $2.50 on bob")
    until(lambda: hive.send("UserPromptSubmit") == {})

    go(page, "agent/bob")
    page.get_by_label("Standing goal").fill("ship it")
    press(page, "Set goal")
    until(lambda: "ship it" in context(hive.send("UserPromptSubmit")))


def test_an_agents_page_and_the_costs(hive, page):
    busy_hive(hive, "make")
    go(page, "agent/bob")
    steps = page.locator(".turn li")
    expect(steps.filter(has_text="Bash make").locator(".note")).to_have_text("0.0s")
    for text, outcome in (
        ("rm make", "denied"),
        ("Steer make", "delivered"),
        ("still to come", "queued"),
    ):
        expect(steps.filter(has_text=text)).to_contain_text(outcome)
    expect(page.get_by_text("Its own prompt is open.")).to_be_visible()
    expect(page.get_by_role("img", name="now 90% of 100 tokens")).to_be_visible()
    go(page, "costs")
    for text in ("~$1.00+?", "$4.00+?/h", "75%", "Plan quota", "no price"):
        expect(page.locator("main")).to_contain_text(text)


def test_a_lost_connection_is_plain_and_nothing_is_missed(hive, page):
    hive.send("SessionStart")
    hive.cli("steer", "bob", "before")
    expect(page.locator(".feed li")).to_have_count(1)
    hive.kill_daemon()
    expect(page.get_by_role("alert")).to_contain_text("Disconnected")
    hive.cli("steer", "bob", "meanwhile")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator(".feed .note")).to_have_text(["meanwhile", "before"])
    page.errors[:] = [error for error in page.errors if "net::ERR" not in error]


def test_a_link_works_once_and_through_a_tunnel(hive, browser):
    def pump(source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                sink.sendall(data)

    def tunnel():
        with suppress(OSError):
            while near := listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", int(port)))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    hive.send("SessionStart")
    port, link = hive.json("status")["url"].rpartition(":")[2], hive.op("sign_in_link")
    with socket.create_server(("127.0.0.1", 0)) as listener, browser.new_context() as tabs:
        threading.Thread(target=tunnel, daemon=True).start()
        (page := tabs.new_page()).goto(link.replace(port, str(listener.getsockname()[1]), 1))
        press(page, "Halt bob")
        until(lambda: hive.agent()["halted"])
        assert "code" not in page.url and tabs.cookies() == []
        (second := tabs.new_page()).goto(link)  # another origin, as the port differs
        expect(second.get_by_text("For the demo")).to_be_visible()
        listener.shutdown(socket.SHUT_RDWR)


def test_mail_to_the_operator_is_answered_from_the_queue(hive, page):
    hive.send("SessionStart")
    hive.cli("mail", "send", "human", MARKUP, "--subject", MARKUP, env={"AGENT_ID": "bob"})
    expect(page).to_have_title("(1) hivewire")
    page.get_by_label("Answer bob").fill("go ahead")
    press(page, "Reply")
    expect(page).to_have_title("hivewire")
    assert "go ahead" in context(hive.send("UserPromptSubmit"))
    go(page, "mail")
    expect(page.locator(".panel .letter .body")).to_have_text([MARKUP, "go ahead"])


def test_a_spawned_agents_screen_is_shown(hive, page, terminal):
    shell = ["sh", "-c", f"echo '{MARKUP}'; exec cat"]
    hive.cli("spawn", "--name", "bob", "--engine", "generic", *shell)
    hive.send("UserPromptSubmit")
    go(page, "agent/bob")
    expect(page.get_by_label("Its screen")).to_have_text(MARKUP)


def test_the_page_words_a_duration_as_the_commands_do(page):
    seconds = [-1, 0, 59.9, 60, 3599, 3600, 3900, 86399, 86400, 10**7]
    worded = "async (all) => all.map((await import('./static/format.js')).duration)"
    assert page.evaluate(worded, seconds) == list(map(duration, seconds))


def test_a_projects_rule_and_cap_are_shown_and_removed(hive, page):
    hive.cli("deny", "--project", ".", "Bash(rm *)")
    hive.cli("budget", "--project", ".", "--usd", "5")
    page.get_by_role("link", name="Rules").click()
    expect(page.get_by_role("cell", name="project shop", exact=True)).to_have_count(2)
    page.get_by_role("button", name="Remove Bash(rm *)").click()
    page.get_by_role("button", name="Remove the cap of $5.00 on project shop").click()
    expect(page.get_by_text("No caps.")).to_be_visible()
    assert hive.json("rules") == hive.json("budget") == []
