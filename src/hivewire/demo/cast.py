"""The demo's agents: who they are, and what the scripted model has them do."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from hivewire.demo.script import Step, call


@dataclass(frozen=True)
class Role:
    name: str
    project: str
    branch: str
    model: str
    window: int
    goal: str
    turn: tuple[Step, ...]

    def script(self) -> Iterator[Step]:
        """The same turn over and over, with a context that fills up and is compacted."""
        steps = (step for _ in count() for step in (*self.turn, Step("Done.")))
        for number, step in enumerate(steps):
            filled = 0.08 + 0.022 * (number + 5 * len(self.name)) % 0.7
            yield replace(
                step,
                before=partial(time.sleep, 0.4),
                input_tokens=int(self.window * filled),
                output_tokens=200 + 137 * number % 900,
            )


CAST = (
    Role(
        "ada",
        "shop",
        "main",
        "claude-sonnet-4-5",
        200_000,
        "ship the checkout fix",
        (
            call("Read", file_path="src/checkout.ts"),
            call("Edit", file_path="src/checkout.ts"),
            call("Bash", command="npm test"),
            call("Bash", command="npm publish"),
        ),
    ),
    Role(
        "bob",
        "api",
        "fix-42",
        "gpt-5",
        400_000,
        "move the client to the v2 endpoint",
        (
            call("Grep", pattern="/v1/orders"),
            call("Edit", file_path="src/api.py"),
            call("Bash", command="pytest -q && git push --force"),
            call("Bash", command="pytest -q"),
        ),
    ),
    Role(
        "cleo",
        "docs",
        "guides",
        "claude-haiku-4-5",
        200_000,
        "bring the guides up to date",
        (
            call("Glob", pattern="guides/**/*.md"),
            call("WebFetch", url="https://example.com/changelog"),
            call("Write", file_path="guides/upgrading.md"),
        ),
    ),
)
