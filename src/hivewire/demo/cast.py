"""The demo's agents: who they are, and what the scripted model has them do."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

from hivewire.demo.script import Step, call

THINKING_SECONDS = 0.9


@dataclass(frozen=True)
class Role:
    name: str
    place: tuple[str, str]  # its project and branch
    model: str
    window: int
    goal: str
    turn: tuple[Step, ...]
    rest: float = 3  # seconds between turns
    bridged: bool = False
    stuck: bool = False  # its tools always give the same result

    def script(self) -> Iterator[Step]:
        """The same turn over and over, with a context that fills up and is compacted."""
        head_start = sum(map(ord, self.name)) % 40
        for number, step in enumerate(cycle((*self.turn, Step("Done.")))):
            used = int(self.window * (0.1 + 0.012 * (number + head_start) % 0.75))
            yield replace(
                step,
                before=partial(time.sleep, THINKING_SECONDS / (6 if self.stuck else 1)),
                input_tokens=used // 50,
                cached_tokens=used - used // 50,  # as with real agents, nearly all of it
                output_tokens=200 + 137 * number % 700,
            )


def _mail(to: str, body: str) -> Step:
    return call("Mail", to=to, body=body)


def _edit(path: str, old: str = "", new: str = "") -> Step:
    return call("Edit", file_path=path, old_string=old, new_string=new)


CAST = (
    Role(
        "ada",
        ("shop", "main"),
        "claude-sonnet-4-5",
        200_000,
        "ship the checkout fix",
        (
            _edit("src/checkout.ts"),
            call("Bash", command="npm test && npm publish --access public"),
            call("Read", file_path="CHANGELOG.md"),
            _edit("CHANGELOG.md"),
        ),
        rest=20,
    ),
    Role(
        "bob",
        ("api", "fix-42"),
        "gpt-5",
        400_000,
        "move the client to the v2 endpoint",
        (
            call("Grep", pattern="/v1/orders"),
            _edit("src/api.py"),
            call("Bash", command="pytest -q && git push --force"),
            call("Bash", command="pytest -q tests/test_orders.py"),
            call("Read", file_path="src/models.py"),
            _edit("src/models.py"),
            call("Bash", command="ruff check src"),
        )
        * 3
        + (_mail("fay", "The v2 client is on fix-42. Could you review it?"),),
    ),
    Role(
        "cleo",
        ("docs", "guides"),
        "claude-haiku-4-5",
        200_000,
        "bring the guides up to date",
        (
            call("Glob", pattern="guides/**/*.md"),
            call("WebFetch", url="https://example.com/changelog"),
            call("Write", file_path="guides/upgrading.md"),
        )
        * 5
        + (_mail("ada", "The upgrade guide now covers the new checkout."),),
        bridged=True,
    ),
    Role(
        "dex",
        ("checkout", "flaky-tests"),
        "gemini-2.5-flash",
        1_000_000,
        "make the end-to-end tests pass",
        (call("Bash", command="npm run e2e -- --retries 3"),) * 30,
        stuck=True,
    ),
    Role(
        "eve",
        ("infra", "postgres-17"),
        "claude-haiku-4-5",
        200_000,
        "plan the database upgrade",
        (
            call("Read", file_path="db/main.tf"),
            call("Bash", command="terraform plan -out upgrade.plan"),
            _edit("runbooks/upgrade.md"),
        )
        * 4,
        rest=12,
        bridged=True,
    ),
    Role(
        "fay",
        ("api", "review"),
        "gpt-5-mini",
        400_000,
        "review the open pull requests",
        (
            _mail("bob", "src/auth.py still calls /v1/orders. Is that yours to move?"),
            call("Bash", command="gh pr diff 118"),
            call("Read", file_path="src/auth.py"),
        ),
        rest=45,
    ),
)
NEAR_ITS_CAP = "eve"
