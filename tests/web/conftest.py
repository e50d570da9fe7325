import pytest

from tests.support.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(hive, browser):
    """Signed in. The test fails on any error in the console."""
    page = browser.new_page()
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.goto(hive.cli("open", "--print").stdout.strip())
    page.get_by_text("Nobody is here yet").wait_for()
    yield page
    page.close()
    assert page.errors == []
