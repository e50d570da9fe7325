"""Running git."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from hivewire.errors import HiveError
from hivewire.platform import system

# A git hook that runs hivewire has these, and they would point every command at its repository.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
# An agent can write a nested repository's settings, and a monitor is a command.
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false")


class Said(NamedTuple):
    status: int
    out: str
    errors: str


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}


_looking: set["subprocess.Popen[bytes]"] = set()
_abandoned = threading.Event()


def abandon_looking() -> None:
    """End each git that only looks, so that no thread keeps this process from exiting."""
    _abandoned.set()
    for child in list(_looking):
        child.kill()


@contextmanager
def _abandonable(child: "subprocess.Popen[bytes]") -> Iterator[None]:
    _looking.add(child)
    with suppress(OSError, AttributeError):
        os.setpriority(os.PRIO_PROCESS, child.pid, 10)  # hooks go first
    try:
        if _abandoned.is_set():
            child.kill()
        yield
    finally:
        _looking.discard(child)
    if _abandoned.is_set():
        raise HiveError("the daemon is stopping. Try again.")


@dataclass(frozen=True)
class Git:
    folder: Path
    env: dict[str, str] = field(default_factory=dict)

    def attempt(self, *args: str, stdin: str = "", to_the_end: bool = False) -> Said:
        """`to_the_end` is for a step that must not be cut short, even if this process is."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            try:
                child = subprocess.Popen(
                    ["git", *_SETTINGS, "-C", self.folder, *args],
                    env=environment() | {"GIT_OPTIONAL_LOCKS": "0"} | self.env,
                    stdin=subprocess.PIPE,
                    stdout=out,
                    stderr=errors,
                    **system.DETACHED if to_the_end else {},
                )
            except FileNotFoundError:
                raise HiveError("this needs git. Install it.") from None
            with _abandonable(child) if "GIT_OBJECT_DIRECTORY" in self.env else nullcontext():
                child.communicate(os.fsencode(stdin))
            out.seek(0), errors.seek(0)
            return Said(child.returncode, os.fsdecode(out.read()), os.fsdecode(errors.read()))

    def __call__(self, *args: str, stdin: str = "", to_the_end: bool = False) -> str:
        said = self.attempt(*args, stdin=stdin, to_the_end=to_the_end)
        if said.status:
            raise HiveError(f"git failed in {self.folder}: {(said.errors or said.out).strip()}")
        return said.out.removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        said = self.attempt(*args)
        return None if said.status else said.out.strip()

    def names(self, *args: str, stdin: str = "") -> list[str]:
        """For a command with `-z`."""
        return [name for name in self(*args, stdin=stdin).split("\0") if name]

    def commit_of(self, revision: str) -> str | None:
        return self.maybe("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}")

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.maybe("merge-base", "--is-ancestor", commit, of) is not None

    def own_file(self, name: str) -> Path:
        """One of git's, such as MERGE_HEAD."""
        return self.folder / self("rev-parse", "--git-path", name)

    @contextmanager
    def with_draft_index(self) -> Iterator["Git"]:
        """A copy of the index, so that the real one is never changed or left locked."""
        with tempfile.TemporaryDirectory() as folder:
            if (real := self.own_file("index")).exists():
                shutil.copy2(real, f"{folder}/index")
            yield replace(self, env=self.env | {"GIT_INDEX_FILE": f"{folder}/index"})

    @contextmanager
    def only_looking(self) -> Iterator["Git"]:
        """Whatever objects it makes go nowhere near the repository."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "info").mkdir()
            Path(folder, "info/alternates").write_bytes(os.fsencode(self.own_file("objects")))
            yield replace(self, env=self.env | {"GIT_OBJECT_DIRECTORY": folder})
