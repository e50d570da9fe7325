"""Mail as its sender writes it: a file in an outbox, or the same fields in a command."""

import codecs
import os
import re
import time
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

HUMAN, BROADCAST, GOD, POSTMASTER = "human", "broadcast", "god", "hivewire"
MAX_LETTER_BYTES = 1024 * 1024


class Letter(Struct):
    to: Annotated[str, Meta(max_length=200)]
    body: str
    subject: Annotated[str, Meta(max_length=300)] | None = None
    in_reply_to: Annotated[str, Meta(max_length=200)] | int | None = None


class HalfWritten(ValueError):
    """More bytes could make it a letter."""


def parse_letter(data: bytes) -> Letter:
    if len(data) > MAX_LETTER_BYTES:
        raise ValueError("it is larger than 1 MiB")
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=Letter)
    except (msgspec.DecodeError, RecursionError) as error:
        raise (HalfWritten if "truncated" in str(error) else ValueError)(str(error)) from None


def new_file_name() -> str:
    """Unique for good, so that a letter sent both by socket and by file counts once."""
    return f"sent-{time.time_ns()}-{os.urandom(6).hex()}.json"


def is_unique_name(name: str) -> bool:
    return bool(re.fullmatch(r"sent-\d+-[0-9a-f]{12}\.json", name))
