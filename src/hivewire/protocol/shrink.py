"""Fit a payload into one frame. Standard library only: the shim runs a copy of this file."""

import json
from typing import Any

MAX_FRAME = 256 * 1024
CUT_MARK = "\u2026[cut by hivewire"


def fit(payload: Any, room: int = MAX_FRAME - 1) -> bytes:
    """Encode the payload, cutting its longest parts until it takes at most `room` bytes."""
    encoded = _encode(payload)
    longest = room // 2
    while len(encoded) > room and longest >= 64:
        encoded = _encode(_cut(payload, longest))
        longest //= 4
    return encoded


def _encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _mark(whole: Any) -> str:
    """The digest keeps two values apart that differ only in what was cut."""
    from hashlib import sha256

    data = whole.encode(errors="replace") if isinstance(whole, str) else _encode(whole)
    return f"{CUT_MARK} {sha256(data).hexdigest()[:32]}]"


def _cut(value: Any, longest: int) -> Any:
    most_items = max(longest // 16, 32)
    if isinstance(value, str) and len(value) > longest:
        return value[:longest] + _mark(value)
    if isinstance(value, list):
        items = [_cut(item, longest) for item in value[:most_items]]
        return [*items, _mark(value)] if len(value) > most_items else items
    if isinstance(value, dict):
        fields = {key: _cut(item, longest) for key, item in list(value.items())[:most_items]}
        return {**fields, CUT_MARK: _mark(value)} if len(value) > most_items else fields
    return value
