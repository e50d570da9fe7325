"""A control acts once, on what was there to be read, and does only what it says."""

from collections import Counter

import pytest
from playwright.sync_api import expect

from hivewire.demo.script import Step
from tests.support.hive import bash, denial, until
from tests.support.page import button, go, lapsed_call, letter, middle, press
from tests.tasks.conftest import CHECK, Queue

pytestmark = pytest.mark.slow

# The answer to each action is kept from the page until the test lets it through.
SLOW_LINK = """() => {
  const fetched = fetch;
  window.sent = [];
  window.fetch = async (url, how) => {
    if (!how.headers["Idempotency-Key"]) return fetched(url, how);
    sent.push(url.split("/").at(-1));
    await new Promise((release) => (window.release = release));
    return fetched(url, how);
  };
}"""
# The control is pushed down, as by a new row above it, and the click follows at once.
CLICK_AS_IT_MOVES = """(control) => {
  control.style.translate = "0 90px";
  control.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
  control.style.translate = "";
  control.append("");
}"""
# The view, what is typed first, the button, and the one operation that it may send.
CONTROLS = [
    ("", {}, "Approve", "approve"),
    ("", {}, "Reject", "reject"),
    ("", {"Answer bob": "yes"}, "Reply", "mail_send"),
    ("", {}, "Dismiss", "mail_seen"),
    ("", {}, "Seen ann", "seen"),
    ("", {}, "Pause bob", "pause"),
    ("", {}, "Resume bob", "resume"),
    ("", {}, "Halt ann", "halt"),
    ("", {}, "Pause all", "pause"),
    ("", {}, "Resume all", "lift"),
    ("?group=1", {"Tell all of shop": "hello"}, "Steer project shop", "steer"),
    ("?group=1", {}, "Pause project shop", "pause"),
    ("?group=1", {}, "Resume project shop", "lift"),
    ("agent/bob", {"Standing goal": "ship"}, "Set goal", "goal"),
    ("agent/bob", {}, "Clear goal", "goal"),
    ("agent/bob", {}, "Interrupt", "interrupt"),
    ("agent/ann", {"What it should change": "more"}, "Send back", "steer"),
    ("rules", {"Rule": "Bash(make*)"}, "Add rule", "deny"),
    ("rules", {}, "Remove Bash(make*)", "unrule"),
    ("rules", {"Amount": "5"}, "Set cap", "budget"),
    ("rules", {}, "Remove the cap of $5.00 on all agents", "budget"),
    ("tasks", {"A new task": "tidy up"}, "Add task", "add_tasks"),
    ("mail", {"A message": "hello"}, "Send", "mail_send"),
]


def refuses_as_it_moves(page, control):
    control.click(trial=True)
    page.evaluate("() => { sent.length = 0; document.getElementById('toast').replaceChildren() }")
    control.evaluate(CLICK_AS_IT_MOVES)
    expect(page.locator("#toast")).to_contain_text("nothing was done")
    assert page.evaluate("() => sent") == []
    page.evaluate("() => document.getElementById('toast').replaceChildren()")


def acts_once(page, name, operation):
    refuses_as_it_moves(page, control := button(page, name).first)
    x, y = middle(control)
    control.dblclick()
    page.mouse.click(x, y)  # a third, of someone who has seen nothing happen
    page.keyboard.press("Enter")
    page.wait_for_function("() => window.release")
    assert page.evaluate("() => sent") == [operation], name
    page.evaluate("() => { window.release(); window.release = null }")
    if name == "Reply":  # which then marks the letter as read
        page.wait_for_function("() => window.release")
        page.evaluate("() => { window.release(); window.release = null }")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert "Not done" not in page.locator("#toast").inner_text(), name


def test_every_control_acts_once_under_a_move_a_double_click_and_a_slow_link(hive, shop, page):
    for name in ("ann", "bob"):
        hive.send("UserPromptSubmit", agent=name, cwd=str(hive.project))
    hive.send("Stop", agent="ann")
    for number in range(3):
        lapsed_call(hive, f"deploy {number}")
        letter(hive, "bob", f"letter {number}")
    page.evaluate(SLOW_LINK)
    for view, typed, name, operation in CONTROLS:
        page.evaluate("view => { location.hash = `#/${view}` }", view)
        button(page, name).first.wait_for()
        for label, text in typed.items():
            page.get_by_label(label, exact=True).first.fill(text)
        if view == "mail":
            page.get_by_label("To", exact=True).select_option("bob")
        acts_once(page, name, operation)
    assert [hold["summary"] for hold in hive.op("approvals")] == ["deploy 2"]
    assert len(hive.op("tasks", project=None)["tasks"]) == 1


def test_so_do_those_of_an_agents_work(hive, shop, page):
    shop.trust(CHECK)
    tree = shop.worker({"new.txt": "BAD\n"})
    hive.reaches("exited")
    hive.send("UserPromptSubmit")
    hive.send("Stop")
    page.evaluate(SLOW_LINK)
    go(page, "agent/bob")
    for name in ("Check", "Merge", "Send the failure back"):
        acts_once(page, name, "begin_errand")
        until(lambda: hive.op("agent_page", name="bob")["errand"]["ended"])
        page.reload()
        page.evaluate(SLOW_LINK)
    hive.send("SessionEnd")
    refuses_as_it_moves(page, button(page, "Discard"))
    press(page, "Discard")
    acts_once(page, "Discard it", "discard")
    assert not tree.exists()


def test_so_do_those_of_a_task(hive, shop, model, tmux, page):
    queue = Queue(hive, shop, model)
    for name in ("one", "two"):
        queue.add(name, [Step("Red or blue?")])
    queue.work(ok=False)
    page.evaluate(SLOW_LINK)
    go(page, "tasks")
    acts_once(page, "Retry task 1", "retry_task")
    refuses_as_it_moves(page, button(page, "Drop task 2"))
    press(page, "Drop task 2")
    acts_once(page, "Drop it", "drop_tasks")
    assert queue.states() == ["ready", "dropped"]


# A click, as the browser sends it, at the very moment when the control's row has gone.
CLICK_AFTER_A_CHANGE = """(control) => { window.clicked = new Promise((done) => {
  scrollTo(0, 0); // or the page would scroll back by itself as it gets shorter
  const box = control.getBoundingClientRect();
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
  const observer = new MutationObserver(() => {
    if (control.isConnected) return;
    observer.disconnect();
    const target = document.elementFromPoint(x, y);
    target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
    done(target.textContent);
  });
  observer.observe(document.querySelector("main"), { subtree: true, childList: true });
}) }"""


def test_a_click_is_not_taken_from_a_control_that_has_just_moved(hive, page):
    lapsed_call(hive, "deploy first")
    lapsed_call(hive, "deploy second")
    expect(button(page, "Approve")).to_have_count(2)
    (first := button(page, "Approve").first).click(trial=True)
    first.evaluate(CLICK_AFTER_A_CHANGE)
    hive.op("reject", id=hive.op("approvals")[0]["id"])
    assert page.evaluate("() => window.clicked") == "Approve"
    expect(page.locator("#toast")).to_contain_text("nothing was done")
    assert len(hive.op("approvals")) == 1
    press(page, "Approve")
    until(lambda: not hive.op("approvals"))


@pytest.mark.parametrize("text", ["Reject", "Dismiss", "Remove", "Drop"])
def test_nor_in_any_other_list(hive, shop, page, text):
    hive.send("UserPromptSubmit")
    view, add, remove_the_first = {
        "Reject": (
            "",
            lambda n: lapsed_call(hive, f"deploy {n}"),
            lambda: hive.op("reject", id=hive.op("approvals")[0]["id"]),
        ),
        "Dismiss": (
            "",
            lambda n: letter(hive, "bob", f"letter {n}"),
            lambda: hive.op("mail_seen", id="1"),
        ),
        "Remove": (
            "rules",
            lambda n: hive.op("deny", rule=f"Bash(make{n})"),
            lambda: hive.op("unrule", rule="Bash(make1)"),
        ),
        "Drop": (
            "tasks",
            lambda n: hive.cli("task", "add", f"job {n}"),
            lambda: hive.cli("task", "drop", "1"),
        ),
    }[text]
    for number in (1, 2):
        add(number)
    page.evaluate(SLOW_LINK)
    go(page, view)
    expect(controls := page.locator("button.acts:visible", has_text=text)).to_have_count(2)
    controls.first.click(trial=True)
    controls.first.evaluate(CLICK_AFTER_A_CHANGE)
    remove_the_first()
    assert page.evaluate("() => window.clicked") == text
    expect(page.locator("#toast")).to_contain_text("nothing was done")
    assert page.evaluate("() => sent") == []


def test_cards_keep_their_places_under_a_moving_pointer(hive, page):
    for name in ("ann", "bob"):
        hive.send("UserPromptSubmit", agent=name)
    middle(button(page, "Halt ann"))
    page.evaluate("""() => { window.aiming = setInterval(() => document.querySelector(".card")
        .dispatchEvent(new PointerEvent("pointermove", { bubbles: true })), 50) }""")
    hive.send("Stop")
    expect(page.locator("[data-agent=bob]")).to_contain_text("Finished")
    assert page.locator(".card").first.get_attribute("data-agent") == "ann"
    page.evaluate("() => clearInterval(aiming)")
    expect(page.locator(".card").first).to_have_attribute("data-agent", "bob")


def test_a_form_keeps_its_target(hive, page):
    for name in ("ann", "bob"):
        hive.send("SessionStart", agent=name)
    go(page, "mail")
    page.get_by_label("To", exact=True).select_option("bob")
    for body in ("one", "two"):
        page.get_by_label("A message").fill(body)
        press(page, "Send")
        expect(page.get_by_label("A message")).to_have_value("")
        letter(hive, "bob", "an answer")
        hive.send("SessionStart", agent=f"a-{body}")
    assert Counter(each["to"] for each in hive.op("mail_list")) == {"bob": 2, "human": 2}
    go(page, "rules")
    page.get_by_label("Cap for").select_option("bob")
    for amount, unit in (("50", "usd"), ("20", "usd"), ("5", "add"), ("900", "tokens")):
        page.get_by_label("Amount").fill(amount)
        page.get_by_label("Unit").select_option(unit)
        press(page, "Set cap")
        expect(page.get_by_label("Amount")).to_have_value("")
    assert [(cap["who"], cap["cap"]) for cap in hive.op("caps")] == [("bob", 25), ("bob", 900)]
    press(page, "Remove the cap of 900 tokens on bob")
    until(lambda: [cap["cap"] for cap in hive.op("caps")] == [25])


def test_resume_all_lifts_only_the_hives_pause(hive, page):
    for name in ("ann", "bob", "eve"):
        hive.send("UserPromptSubmit", agent=name)
    hive.op("halt", who="ann")
    hive.op("pause", who="eve")
    press(page, "Pause all")
    expect(page.get_by_text("The whole hive is paused")).to_be_visible()
    expect(page.locator("[data-agent=bob] .status")).to_have_text("Paused")
    press(page, "Resume all")
    expect(page.locator("#toast")).to_contain_text("ann stays stopped")
    refused = [
        denial(hive.send("PreToolUse", agent=a, **bash("ls"))) for a in ("ann", "bob", "eve")
    ]
    assert list(map(bool, refused)) == [True, False, True]


def test_any_number_of_tabs(hive, page):
    hive.send("UserPromptSubmit")
    tabs = [page.context.new_page() for _ in range(7)]
    for tab in tabs:
        tab.goto(page.url)
        expect(button(tab, "Halt bob")).to_be_visible()
    press(tabs[-1], "Halt bob")
    for tab in (page, *tabs):
        expect(tab.locator(".status")).to_contain_text("Halted")


def test_what_it_says_is_so_and_is_plain(hive, page):
    hive.configure("budget.daily_usd = 9")
    hive.op("reload")
    for number in range(40):
        hive.send("UserPromptSubmit", agent=f"a{number}", cwd=str(hive.project))
    go(page, "?group=1", "need")
    page.get_by_label("Tell all of shop").fill("hello")
    press(page, "Steer project shop")
    expect(button(page, "Show all 40 lines")).to_be_visible()
    assert page.locator("#toast").bounding_box()["height"] < 150
    go(page, "rules", "config.toml")
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    go(page, "agent/100%", 'no agent named "100%"')
    go(page, "rules")
    page.get_by_label("Unit").select_option("quota")
    page.get_by_label("Amount").fill("150")
    press(page, "Set cap")
    expect(page.locator("#toast")).to_have_text("Not done: the amount must be at most 100.")
    hive.kill_daemon()
    press(page, "Set cap")
    expect(page.locator("#toast")).to_contain_text("hivewire does not answer")
    page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if "net::ERR" not in error]
