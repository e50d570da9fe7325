"""Every view, with few and many agents, on a desktop and a phone, and by keyboard alone."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support.hive import bash, until
from tests.support.page import MARKUP, VIEWS, busy_hive, go, lapsed_call, letter

pytestmark = pytest.mark.slow

LOOKS = [("light", 1280), ("dark", 390), ("dark", 1280), ("light", 390)]
CONTROLS = "main :is(a, button, input, select, textarea, summary)"
REACHED = "() => { document.activeElement.reached = true; return document.activeElement.tagName }"
MISSED = "all => all.filter((e) => e.checkVisibility() && !e.reached).map((e) => e.outerHTML)"


def populate(hive, shop, agents):
    if agents:
        shop.worker({"a.txt": f"one\n{MARKUP}\n", "new.txt": "a long line " * 40})
        busy_hive(hive, MARKUP)
        letter(hive, "bob", MARKUP)
        hive.op("add_tasks", project=str(hive.project), texts=[MARKUP])
        hive.op("budget", change={"usd": 50})
    for number in range(agents - 3):
        hive.send("PreToolUse", agent=f"a{number}", cwd=str(hive.project), **bash("make"))
    return VIEWS if agents else VIEWS | {"": "Nobody is here", "agent/bob": "no agent named"}


@pytest.mark.parametrize("agents", [0, 3, 200])
def test_every_view_is_accessible_fits_and_keeps_markup_as_text(hive, shop, page, agents):
    for view, sign in populate(hive, shop, agents).items():
        go(page, view, sign)
        for scheme, width in LOOKS[: 2 if agents > 3 else 4]:
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            page.set_viewport_size({"width": width, "height": 800})
            found = Axe().run(page).response["violations"]
            assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], view
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width, view
        assert page.locator("#injected, main img[src=x]").count() == 0
        assert page.evaluate("() => document.getAnimations().length") == 0


def test_the_keyboard_reaches_every_control(hive, shop, page):
    views = populate(hive, shop, 3)
    lapsed_call(hive, "deploy now", agent="ann")
    for view, sign in views.items():
        go(page, view, sign)

        def has_reached_all():
            for _ in range(20):
                page.keyboard.press("Tab")
                page.evaluate(REACHED)
            return not page.locator(CONTROLS).evaluate_all(MISSED)

        until(has_reached_all, explain=lambda: page.locator(CONTROLS).evaluate_all(MISSED))
    go(page, "")
    (approve := page.get_by_role("button", name="Approve")).click(trial=True)
    approve.press("Enter")
    until(lambda: "ann" not in [hold["agent_id"] for hold in hive.op("approvals")])
