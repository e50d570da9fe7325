"""Reading JSON that other programs wrote."""

import json
from typing import Any

import msgspec


def loads(data: bytes) -> Any:
    """Raises ValueError for anything that is not JSON, or is nested too deeply to read."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            # JavaScript cuts strings inside a surrogate pair, and msgspec refuses the half.
            whole = json.dumps(json.loads(data.decode(errors="replace")), ensure_ascii=False)
            return msgspec.json.decode(whole.encode(errors="replace"))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
