"""Steps that the tests of the page share."""

import json
import time

from tests.support.hive import bash

VIEWS = {
    "": "need",
    "agent/bob": "Turn 1",
    "tasks": "Since ",
    "mail": "Send",
    "lanes": "all agents together",
    "costs": "Burn rate",
    "rules": "Budgets",
    "team": "in no team",
}
MARKUP = '<img src=x onerror="document.title=1"><b id=injected>'


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    """Again if it has moved just then, as a person would."""
    for _ in range(5):
        page.evaluate("() => document.getElementById('toast').replaceChildren()")
        button(page, name).click()
        if "only just changed" not in page.locator("#toast").text_content():
            return
    raise AssertionError(f"{name} does not hold still")


def go(page, view, sign=None):
    page.evaluate("view => { location.hash = `#/${view}` }", view)
    page.locator("main").get_by_text(sign or VIEWS[view]).locator("visible=true").first.wait_for()


def middle(locator):
    """Once it can be pressed."""
    locator.click(trial=True)
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def lapsed_call(hive, command, agent="bob", **call):
    """One that can be approved late, so that no thread has to wait for it."""
    hive.op("ask", rule=call.get("tool_name", "Bash(deploy*)"))
    hive.send("PreToolUse", agent=agent, patience=0.001, **call or bash(command))


def letter(hive, sender, body):
    request = {"hivewire_op": "mail_send", "args": {"letter": {"to": "human", "body": body}}}
    assert b"result" in hive.raw(json.dumps(request | {"caller": sender}).encode() + b"\n")


def spend(hive, day, usd, agent="bob"):
    noon = time.mktime((*day.timetuple()[:3], 12, 0, 0, 0, 0, -1))
    hive.sql(
        "INSERT INTO ledger (time, agent_id, subscription, input, output, cache_read,"
        f" cache_creation, estimated, usd, day) VALUES ({noon}, '{agent}', 0, 1, 1, 0, 0, 0, {usd},"
        f" '{day}')"
    )


def busy_hive(hive, text):
    hive.cli("deny", "--all", "Bash(rm *)")
    hive.send("UserPromptSubmit", cwd=f"/{text}", session_id=text, model=text, prompt=text)
    hive.op("goal", name="bob", text=text)
    hive.op("steer", who="bob", text=text)
    for event in ("PreToolUse", "PostToolUse"):
        hive.send(event, **bash(text))
    hive.op("steer", who="bob", text="still to come")
    hive.send("PreToolUse", **bash(f"rm {text}"))
    window = {"total_input_tokens": 90, "context_window_size": 100}
    hive.send("Status", context_window=window, rate_limits={"five_hour": {"used_percentage": 40}})
    hive.send("CostSample", model=text, input=10, cache_read=30, estimated=True)
    hive.send("CostSample", model="priced", usd=1)
    hive.send("PermissionRequest", tool_name=text, tool_input={text: text})
    for _ in range(10):
        hive.send("PostToolUse", agent="looper", **bash(text))
    hive.send("SessionEnd", agent="gone")
