"""Photograph the demo's dashboard for the README.

usage: uv run python -m tools.screenshot
"""

from pathlib import Path

from hivewire.api import operations as api
from hivewire.demo.office import open_office
from tests.support.browser import chromium

PICTURE = Path(__file__).resolve().parent.parent / "docs/floor.png"

with open_office() as client, chromium() as browser:
    page = browser.new_page(
        viewport={"width": 1180, "height": 1000}, color_scheme="dark", device_scale_factor=1.5
    )
    page.goto(client.call(api.sign_in_link))
    for mood in ("waiting", "finished", "tripped", "tool"):
        page.locator(f".card[data-mood={mood}]").first.wait_for()
    page.screenshot(path=PICTURE)
