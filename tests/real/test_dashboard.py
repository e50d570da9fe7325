"""The page, with real CLIs behind it."""

import time

import pytest
from playwright.sync_api import expect

from hivewire.demo.script import Step
from tests.support import clis
from tests.support.hive import until
from tests.support.page import go, press

pytestmark = pytest.mark.usefixtures("tmux")


def test_claudes_own_prompt_is_answered_and_its_screen_is_shown(claude, hive, model, page):
    steps = [claude.shell("touch yes"), claude.shell("touch no"), Step("both were asked")]
    claude.spawn(*claude.asking, options=("--prompt", model.script("main", steps)))
    go(page, "agent/bob", "its own prompt")
    for name, answer in (("yes", "Approve"), ("no", "Reject")):
        expect(page.locator(".request")).to_contain_text(f"touch {name}")
        press(page, answer)
    expect(page.get_by_label("Its screen")).to_contain_text("both were asked")
    expect(page.get_by_label("Its answer")).to_have_text("both were asked")
    assert claude.wrote("yes") and not claude.wrote("no")
    expect(page.locator(".turn li", has=page.locator(".cause"))).to_contain_text(["touch no"])
    assert not page.locator("[data-outcome=running]").count()


@pytest.mark.parametrize("kind", [clis.Claude, clis.Codex, clis.Gemini], ids=lambda k: k.engine)
def test_mail_wakes_an_idle_agent(kind, hive, model, page):
    cli = kind(hive, model)
    cli.spawn(options=("--prompt", model.script("main", [Step("at rest")])))
    hive.reaches("idle")
    go(page, "mail")
    page.get_by_label("To", exact=True).select_option("bob")
    page.get_by_label("A message").fill("the schema has changed")
    press(page, "Send")
    until(lambda: any("the schema has changed" in each for each in cli.requests("main")), 60)


def test_quota_and_a_budgets_notification(claude, hive, model, upstream, page):
    hive.configure(f'notify.desktop = false\nnotify.urls = ["json://127.0.0.1:{upstream.port}"]')
    claude.env["CLAUDE_CODE_OAUTH_TOKEN"] = claude.env.pop("ANTHROPIC_AUTH_TOKEN")
    plan = {"status": "allowed", "5h-utilization": 0.4, "5h-reset": int(time.time()) + 3600}
    model.extra_headers = {f"anthropic-ratelimit-unified-{k}": str(v) for k, v in plan.items()}
    claude.spawn()
    go(page, "rules")
    page.get_by_label("Cap for").select_option("bob")
    page.get_by_label("Amount").fill("0.1")
    press(page, "Set cap")
    until(lambda: hive.op("caps"))
    prompt = model.script("main", [Step("costly", output_tokens=60_000)])
    hive.op("steer", who="bob", text=prompt)
    until(lambda: any(b"is stopped at" in each.body for each in upstream.requests), 60)
    go(page, "", "Over budget")
    go(page, "costs", "Plan quota")
    expect(page.get_by_role("img", name="5 hours: 40% used")).to_be_visible()
