"""Reading config.toml and .hivewire.toml, with errors that name the line."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from hivewire.config.settings import Config, RepositoryFile
from hivewire.errors import HiveError, did_you_mean
from hivewire.protocol.rule import check_rule, parse_rule

MAX_CONFIG_BYTES = 1024 * 1024

KeyPath = tuple[str, ...]
Settings = TypeVar("Settings", Config, RepositoryFile)


class _BadSetting(Exception):
    def __init__(self, keys: KeyPath, problem: str) -> None:
        self.keys, self.problem = keys, problem


def load_config(path: Path, with_rules: bool = True) -> Config:
    """Checking many rules takes a while, and the daemon does it too."""
    text = read_text(path)
    return parse_config(text, path) if with_rules else _parse(text, path, Config)


@lru_cache(maxsize=1)
def parse_config(text: str, path: Path) -> Config:
    return parse_settings(text, path, Config)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise HiveError(f"{path} is larger than 1 MiB.")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        if path.is_symlink():
            raise HiveError(f"{path} is a link to {path.readlink()}, which is gone.") from None
        return ""
    except UnicodeDecodeError:
        raise HiveError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise HiveError(f"cannot read {path}: {error}") from None


def parse_settings(
    text: str, path: Path | str, shape: type[Settings], check_rules: bool = True
) -> Settings:
    config = _parse(text, path, shape)
    for rule in config.rules.deny + config.rules.ask:
        try:
            check_rule(rule) if check_rules else parse_rule(rule)
        except HiveError as error:
            line = (
                text.count("\n", 0, text.find(rule)) + 1
                if rule in text
                else _line_of(("rules",), text)
            )
            raise HiveError(f"{path}, line {line}: {error}") from None
    return config


def _parse(text: str, path: Path | str, shape: type[Settings]) -> Settings:
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise HiveError(f"cannot read {path}: it is nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        last_line = f"at line {len(text.splitlines())}, the end"
        raise HiveError(f"{path}: {str(error).replace('at end of document', last_line)}") from None
    try:
        _check(table, shape, ())
    except _BadSetting as bad:
        raise HiveError(f"{path}, line {_line_of(bad.keys, text)}: {bad.problem}") from None
    return msgspec.convert(table, shape)


def _check(value: Any, shape: Any, keys: KeyPath) -> None:
    """Check the leaves first, so that an error is pinned to the innermost key."""
    if isinstance(value, dict) and getattr(shape, "__origin__", None) is dict:
        for key, item in value.items():
            _check(item, shape.__args__[1], (*keys, key))
    elif isinstance(value, dict) and (fields := _fields_of(shape)):
        for key, item in value.items():
            if key not in fields:
                raise _BadSetting((*keys, key), f'unknown key "{key}".{did_you_mean(key, fields)}')
            _check(item, fields[key], (*keys, key))
    try:
        msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise _BadSetting(keys, f"{'.'.join(keys)}: {error}") from None


def _fields_of(shape: Any) -> dict[str, Any]:
    if isinstance(shape, type) and issubclass(shape, Struct):
        return {each.name: each.type for each in msgspec.structs.fields(shape)}
    return {}


def _line_of(keys: KeyPath, text: str) -> int:
    """tomllib keeps no positions, so follow the keys down the file."""
    bare = re.sub(r"(?m)^\s*?#.*$", lambda comment: "\n" * comment[0].count("\n"), text)
    position = 0
    for key in keys:
        pattern = re.compile(rf"""(?<![\w-]){re.escape(key)}["']?\s*[=.\]]""")
        if found := pattern.search(bare, position):
            position = found.start()
    return bare.count("\n", 0, position) + 1
