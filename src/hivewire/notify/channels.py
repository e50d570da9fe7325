"""Where notifications go, and how each place may be named."""

import re

from hivewire.config.settings import Notify

DESKTOP = "desktop"


def chosen(settings: Notify) -> list[str]:
    return [DESKTOP] * settings.desktop + settings.urls


def name_of(channel: str) -> str:
    """The rest of an Apprise URL is its secret."""
    scheme = re.match(r"[\w+.-]{1,20}://", channel)
    return channel if channel == DESKTOP else f"{scheme[0] if scheme else ''}…"
