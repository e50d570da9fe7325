"""Mail as the page and `top` show it."""

from hivewire.api.results import ShownLetter
from hivewire.core.mail import Message

SHOWN = 4000  # characters, until the rest is asked for


def shown(message: Message, unread: bool) -> ShownLetter:
    left_out = max(len(message.body) - SHOWN, 0)
    return {
        **message.public(),
        "body": message.body[:SHOWN],
        "unread": unread,
        "left_out": left_out,
    }
