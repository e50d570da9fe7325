"""Everything can be found, and nothing is cut without a sign."""

import csv
import time
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from hivewire.views import periods
from tests.support.hive import bash, until
from tests.support.page import button, go, lapsed_call, letter, press, spend

pytestmark = pytest.mark.slow


def calls(hive, numbers):
    for number in numbers:
        for event in ("PreToolUse", "PostToolUse"):
            hive.send(event, tool_use_id=f"c{number}", **bash(f"cat part{number}.txt"))
        hive.send("CostSample", usd=0.01)


def test_the_whole_history_of_an_agent_that_exited_long_ago(hive, page):
    hive.op("deny", rule="Bash(rm *)")
    for turn in range(5):
        hive.send("UserPromptSubmit")
        hive.send("PreToolUse", **bash("rm old" if turn == 0 else "ls"))
        calls(hive, range(turn * 300, turn * 300 + (250 if turn > 2 else 10)))
        hive.send("Stop")
    hive.send("SessionEnd")
    hive.op("seen", name="bob")
    hive.cli("down")
    hive.sql("UPDATE agents SET record = json_set(record, '$.since', 1000)")
    hive.cli("up")
    page.get_by_role("link", name="bob").first.click()
    expect(page.locator(".turn summary b")).to_have_text([f"Turn {n}" for n in range(5, 0, -1)])
    page.get_by_role("button", name="Show earlier steps").first.click()
    expect(page.locator(".turn").first.locator("li")).to_have_count(251)
    page.get_by_text("Turn 1").click()
    expect(page.get_by_text("part0.txt")).to_be_visible()
    page.get_by_label("Only denials").check()
    page.reload()
    expect(page.locator(".turn li")).to_have_count(1)
    expect(page.locator(".turn .cause")).to_have_text("The rule Bash(rm *)")
    page.errors[:] = [error for error in page.errors if "net::ERR" not in error]


def test_the_turns_hold_still_while_they_are_read(hive, page):
    hive.send("UserPromptSubmit")
    calls(hive, range(100))
    go(page, "agent/bob", "part20.txt")
    (read := page.get_by_text("part20.txt")).scroll_into_view_if_needed()
    place, newest = read.bounding_box(), page.locator(".turn").get_by_text("part119.txt")
    calls(hive, range(100, 120))
    expect(button(page, "Show newer steps")).to_be_visible()
    assert read.bounding_box() == place and not newest.count()
    press(page, "Show newer steps")
    expect(newest).to_be_visible()


def test_search_and_projects(hive, page):
    (other := hive.root / "other").mkdir()
    for name, folder in (("ann", hive.project), ("bob", hive.project), ("eve", other)):
        hive.send("UserPromptSubmit", agent=name, cwd=str(folder), prompt=f"fix {name[::-1]} café")
    page.get_by_label("Search agents").fill("CAFÉ nna")
    page.reload()
    expect(page.locator(".card h3")).to_have_text(["ann"])
    page.get_by_label("Search agents").fill("")
    page.get_by_label("Project", exact=True).select_option(label="shop")
    page.reload()
    expect(page.locator(".card h3")).to_have_text(["ann", "bob"])
    press(page, "Halt project shop")
    press(page, "Halt them")
    until(lambda: [agent["halted"] for agent in hive.op("ps")] == [True, True, False])


def test_long_calls_and_edits_on_a_phone(hive, page):
    page.set_viewport_size({"width": 390, "height": 700})
    lapsed_call(hive, "deploy " + "--some-option " * 2000 + "&& rm -rf data")
    edits = [{"old_string": f"a\nkeep\nb{n}", "new_string": f"A\nkeep\nB{n}"} for n in range(2)]
    lapsed_call(hive, None, tool_name="MultiEdit", tool_input={"file_path": "a", "edits": edits})
    first = page.locator(".request").first
    expect(first.locator(".label")).to_contain_text("28,021 characters")
    assert first.locator("pre").evaluate("pre => pre.scrollHeight <= pre.clientHeight + 1")
    assert first.locator("pre").inner_text().endswith("&& rm -rf data")
    first.get_by_role("button", name="characters between").click()
    assert len(first.locator("pre").inner_text()) == 28_021
    expect(page.locator(".request .added")).to_have_text(["+ A", "+ B0", "+ A", "+ B1"])


def test_mail_holds_together(hive, page):
    for name in ("ann", "bob"):
        hive.send("SessionStart", agent=name)
    letter(hive, "bob", "x" * 6400 + " the end")
    hive.sql(f"UPDATE mail SET time = {time.mktime((2025, 3, 4, 12, 0, 0, 0, 0, -1))}")
    for number in range(300):
        hive.op("mail_send", letter={"to": "ann", "body": f"note {number}"})
    go(page, "mail", "30 of 301 threads")
    thread = page.locator("section.panel").first
    expect(thread).to_contain_text("Mar 4, 2025")
    press(page, "Show the other 2,408 characters")
    expect(thread).to_contain_text("the end")
    thread.get_by_label("Answer bob").fill("go on")
    thread.get_by_role("button", name="Reply").click()
    expect(page).to_have_title("hivewire")
    hive.sql("UPDATE mail SET time = time - 3600")
    letter(hive, "bob", "it is done")
    expect(page.locator("section.panel").first.locator(".letter")).to_have_count(3)


def test_an_early_wait_survives_many_changes_of_state(hive):
    hive.send("UserPromptSubmit")
    now, states = time.time(), ("working", "idle")
    rows = [(now - 9000, "waiting"), *((now - 8940 + 4 * n, states[n % 2]) for n in range(2000))]
    hive.sql("INSERT INTO states VALUES " + ",".join(f"('bob', {t}, '{s}')" for t, s in rows))
    [lane] = hive.op("lanes", seconds=86400)["lanes"]
    assert lane["spans"][0]["state"] == "waiting" and len(lane["spans"]) <= 500
    assert (lane["working_text"], lane["waiting_text"]) == ("1h 6m", "1m")
    hive.op("rm", name="bob")
    report = hive.op("costs", period="7d")
    assert (report["working_text"], report["waiting_text"]) == ("1h 6m", "1m")


def test_costs_are_in_the_hives_days_for_any_range(hive, browser):
    for number in range(27):
        spend(hive, date(2025, 3, 1) + timedelta(days=number), number + 1, f"=a{number}")
    hive.send("CostSample", model="unheard-of", input=10)
    with browser.new_context(timezone_id="Pacific/Honolulu") as tabs:
        (page := tabs.new_page()).goto(hive.op("sign_in_link"))
        page.get_by_role("link", name="Costs").click()
        expect(page.locator(".stat", has_text="Burn rate")).to_contain_text("unknown")
        press(page, "All")
        expect(page.get_by_label("From")).to_have_value("2025-03-01")
        page.get_by_label("To", exact=True).fill("2025-03-27")
        press(page, "Weeks")
        page.reload()
        expect(page.locator(".bars div").first).to_have_attribute("title", "Mar 1: $3.00")
        expect(page.get_by_text("cost --since 2025-03-01 --until 2025-03-27")).to_be_visible()
        expect(page.get_by_text("… and 7 more")).to_be_visible()
        press(page, "Show more rows")
        expect(page.get_by_text("=a0")).to_be_visible()
        page.get_by_label("Rows of the CSV").select_option("agent")
        with page.expect_download() as download:
            press(page, "Download CSV")
        got = download.value.path().read_text()
    assert got == hive.cli("cost", "--csv", "--since=2025-03-01", "--until=2025-03-27").stdout
    assert next(csv.DictReader(got.splitlines()))["key"] == "'=a26"


@pytest.mark.parametrize(
    ("period", "days"),
    {
        "week": "2026-12-28 2027-01-03",
        "last-week": "2026-12-21 2026-12-27",
        "month": "2027-01-01 2027-01-03",
        "last-month": "2026-12-01 2026-12-31",
        "7d": "2026-12-28 2027-01-03",
    }.items(),
)
def test_calendar_periods(period, days):
    assert " ".join(map(str, periods.days_of(period, date(2027, 1, 3), date.min))) == days


def test_a_rule_is_tried_before_it_is_saved(hive, page):
    go(page, "rules")
    page.get_by_label("Rule", exact=True).fill("Bash(git push --force*)")
    for line, verdict in (("git -C x push -f", "It catches that"), ("git stash push", "does not")):
        page.get_by_label("A command to try it on").fill(line)
        press(page, "Try the rule")
        expect(page.locator(".verdict")).to_contain_text(verdict)
    assert hive.op("rules") == []
