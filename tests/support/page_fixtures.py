"""The fixtures `browser` and `page`."""

from functools import partial
from typing import is_typeddict

import pytest
from playwright.sync_api import expect

from hivewire.api import results
from tests.support.browser import CHROMIUM, chromium
from tests.support.needs import missing

expect.set_options(timeout=20_000)
RESULTS = [set(each.__annotations__) for each in vars(results).values() if is_typeddict(each)]
# Every object that the page gets from the daemon reports each field that is read but not there.
WATCH_FIELDS = """{
  const tell = (_, name, object) => {
    if (typeof name === "symbol" || name in Object.prototype) return Object.prototype[name];
    if (!["then", "toJSON"].includes(name)) absent(name, Object.keys(object));
  };
  const watched = new Proxy({}, { get: tell });
  const watch = (_, value) =>
    value?.constructor === Object ? Object.setPrototypeOf(value, watched) : value;
  const [parse, assign] = [JSON.parse, Object.assign];
  JSON.parse = (text) => parse(text, watch);
  Response.prototype.json = async function () { return JSON.parse(await this.text()); };
  Object.assign = (target, ...sources) =>
    assign("recent" in target ? watch(0, target) : target, ...sources);
}"""
ENVELOPE = {"result", "error", "order", "recent"}


def note_absence(errors, name, present):
    """An optional field may be absent. One that no result declares has been renamed."""
    present = set(present) - ENVELOPE
    if name not in ENVELOPE and not any({name, *present} <= fields for fields in RESULTS):
        errors.append(f"the page reads {name}, which is not among {sorted(present)}")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        missing("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(hive, browser):
    """Signed in. The test fails on any error in the console, and on any field that it lacks."""
    page = browser.new_context().new_page()
    page.set_default_timeout(20_000)
    page.errors = []
    page.expose_function("absent", partial(note_absence, page.errors))
    page.add_init_script(WATCH_FIELDS)
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.goto(hive.cli("open", "--print").stdout.strip())
    page.get_by_text("Nobody is here yet").wait_for()
    yield page
    page.context.close()
    assert page.errors == []
