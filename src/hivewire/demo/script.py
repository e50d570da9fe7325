"""What a scripted model says."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: dict[str, Any] | str  # a string makes a free-form call, where the API has those
    namespace: str | None = None


@dataclass(frozen=True)
class Step:
    """One reply."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    status: int = 200
    lasts: bool = True  # an error repeats for as long as the CLI retries
    before: Callable[[], object] | None = None  # run first, and may block
    midway: Callable[[], object] | None = None  # run between the text and the calls
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 200
    more_usage: dict[str, Any] = field(default_factory=dict)  # in the API's own words


@dataclass(frozen=True)
class Tokens:
    input: int
    output: int
    cache_read: int
    cache_creation: int


@dataclass(frozen=True)
class Reply:
    id: str
    model: str
    step: Step
    tokens: Tokens
    request: dict[str, Any] = field(repr=False)


def call(name: str, /, **tool_input: Any) -> Step:
    return Step(calls=(ToolCall(name, tool_input),))
