"""Reading a CLI's own settings files. They are only ever read."""

import glob
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hivewire.errors import HiveError
from hivewire.protocol.jsonio import dig

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except (OSError, UnicodeError) as error:
        raise HiveError(f"cannot read {path}: {type(error).__name__}.") from None


def read_json(path: Path, comments: bool = True) -> dict[str, Any]:
    """A missing or blank file is an empty object."""
    return parse_json(read_text(path), path, comments)


def parse_json(text: str, origin: object, comments: bool = True) -> dict[str, Any]:
    if comments:
        text = _STRING_OR_COMMENT.sub(lambda m: m[1] or "\n" * m[0].count("\n"), text)
    try:
        content = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise HiveError(f"{origin}, line {error.lineno}: not valid JSON. Mend it.") from None
    if not isinstance(content, dict):
        raise HiveError(f"{origin} must hold a JSON object. Mend it.")
    return content


def read_yaml(path: Path) -> Any:
    import yaml

    try:
        return yaml.safe_load(read_text(path))
    except yaml.YAMLError:
        raise HiveError(f"{path} is not valid YAML. Mend it.") from None


def read_dotenv(path: Path, *, interpolate: bool) -> dict[str, str]:
    from io import StringIO

    from dotenv import dotenv_values

    values = dotenv_values(stream=StringIO(read_text(path)), interpolate=interpolate)
    return {name: value for name, value in values.items() if value is not None}


def last_set(layers: Iterable[Any], *keys: str) -> Any:
    """A setting from the strongest layer that has it; the weakest comes first."""
    values = [value for layer in layers if (value := dig(layer, *keys)) is not None]
    return values[-1] if values else None


def globs(folder: Path, *patterns: str) -> list[str]:
    return [os.path.join(glob.escape(str(folder)), pattern) for pattern in patterns]
