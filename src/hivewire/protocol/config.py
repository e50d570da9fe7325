"""The hive's config.toml: its shape, its defaults, and errors that name the line."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from hivewire.protocol.bridging import Api
from hivewire.protocol.errors import HiveError, did_you_mean
from hivewire.protocol.events import Count, Dollars, Percent
from hivewire.protocol.rule import MAX_RULES, check_rule

MAX_CONFIG_BYTES = 1024 * 1024

KeyPath = tuple[str, ...]
Threshold = Annotated[int, Meta(ge=2)]


class Price(Struct):
    """Dollars per million tokens. A cache price that is left out is the input price."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_creation: Dollars | None = None


class UserBridge(Struct):
    api: Api
    base_url_env: Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")]
    inbox_delivery: Literal["terminal"] = "terminal"
    upstream: str | None = None


class UserEngine(Struct):
    bridge: UserBridge
    programs: list[str] = []
    auto_flags: list[str] = []
    resume_flags: list[str] = []


class Rules(Struct):
    deny: Annotated[list[str], Meta(max_length=MAX_RULES)] = []
    ask: Annotated[list[str], Meta(max_length=MAX_RULES)] = []


class Budget(Struct):
    agent_usd: Dollars | None = None
    agent_tokens: Count | None = None
    daily_usd: Dollars | None = None
    daily_tokens: Count | None = None
    quota: Percent | None = None


class Breaker(Struct):
    enabled: bool = True
    warn_repeats: Threshold = 5
    stop_repeats: Threshold = 10
    warn_failures: Threshold = 12
    stop_failures: Threshold = 30

    def __post_init__(self) -> None:
        if self.warn_repeats >= self.stop_repeats or self.warn_failures >= self.stop_failures:
            raise ValueError("each warn_ threshold must be below its stop_ threshold")


class Approvals(Struct):
    seconds: Annotated[float, Meta(gt=0)] = 570


class Notify(Struct):
    desktop: bool = True
    urls: list[str] = []
    details: bool = False
    long_turn_seconds: Annotated[float, Meta(ge=0)] = 30


class Office(Struct):
    max_agents: Annotated[int, Meta(ge=1)] = 8
    max_hops: Annotated[int, Meta(ge=1)] = 30
    wake_seconds: Annotated[float, Meta(gt=0)] = 10


class Journal(Struct):
    days: Annotated[float, Meta(gt=0)] = 90
    rows: Annotated[int, Meta(ge=1000, le=10**12)] = 2_000_000


class Web(Struct):
    public_url: Annotated[str, Meta(pattern=r"^https://[\w.-]+(:\d+)?/?$")] | None = None


class Config(Struct):
    hosts: list[Annotated[str, Meta(pattern=r"^[^-\s]\S*$")]] = []
    rules: Rules = field(default_factory=Rules)
    budget: Budget = field(default_factory=Budget)
    breaker: Breaker = field(default_factory=Breaker)
    approvals: Approvals = field(default_factory=Approvals)
    notify: Notify = field(default_factory=Notify)
    office: Office = field(default_factory=Office)
    journal: Journal = field(default_factory=Journal)
    web: Web = field(default_factory=Web)
    prices: dict[str, Price] = {}
    windows: dict[str, Annotated[int, Meta(gt=0, le=10**12)]] = {}
    engines: dict[Annotated[str, Meta(pattern=r"^\w[\w-]{0,23}$")], UserEngine] = {}


class _BadSetting(Exception):
    def __init__(self, keys: KeyPath, problem: str) -> None:
        self.keys, self.problem = keys, problem


def load_config(path: Path) -> Config:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise HiveError(f"{path} is larger than 1 MiB.")
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except FileNotFoundError:
        if path.is_symlink():
            raise HiveError(f"{path} is a link to {path.readlink()}, which is gone.") from None
        return Config()
    except UnicodeDecodeError:
        raise HiveError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, RecursionError) as error:
        raise HiveError(f"cannot read {path}: {error}") from None
    except tomllib.TOMLDecodeError as error:
        last_line = f"at line {len(text.splitlines())}, the end"
        raise HiveError(f"{path}: {str(error).replace('at end of document', last_line)}") from None
    try:
        _check(table, Config, ())
    except _BadSetting as bad:
        raise HiveError(f"{path}, line {_line_of(bad.keys, text)}: {bad.problem}") from None
    config = msgspec.convert(table, Config)
    for rule in config.rules.deny + config.rules.ask:
        try:
            check_rule(rule)
        except HiveError as error:
            line = (
                text.count("\n", 0, text.find(rule)) + 1
                if rule in text
                else _line_of(("rules",), text)
            )
            raise HiveError(f"{path}, line {line}: {error}") from None
    return config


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
