"""Reading JSON that other programs wrote."""

import json
from typing import Any

import msgspec

Json = dict[str, Any]


def loads(data: bytes | msgspec.Raw, shape: Any = Any) -> Any:
    """Raises ValueError for anything that is not such JSON, or is nested too deeply to read."""
    try:
        try:
            return msgspec.json.decode(data, type=shape)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            # JavaScript cuts strings inside a surrogate pair, and msgspec refuses the half.
            whole = json.dumps(json.loads(str(data, errors="replace")), ensure_ascii=False)
            return msgspec.json.decode(whole.encode(errors="replace"), type=shape)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def dig(tree: Any, *keys: str) -> Any:
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree
