"""The text of a reply. It is read only once the reply has proved to be the last of its turn."""

from contextlib import suppress

from hivewire.bridge.dialects.base import Dialect
from hivewire.bridge.framing import BOM, framing_for, positions
from hivewire.protocol import jsonio

MAX_KEPT = 12 * 1024 * 1024  # of a reply as it came


def text_of_reply(dialect: Dialect, chunks: list[bytes]) -> str | None:
    body = b"".join(chunks).removeprefix(BOM).lstrip()
    if not body:
        return None
    framing, words = framing_for(body), []
    for block in filter(None, [framing.feed(body), bytes(framing.rest)]):
        for start, end in framing.spans(block, sorted(positions(block, b"{"))):
            with suppress(ValueError):
                words += dialect.words_in(
                    jsonio.table(jsonio.loads(framing.data(block[start:end])))
                )
    return "".join(each for each in words if isinstance(each, str)) or None
