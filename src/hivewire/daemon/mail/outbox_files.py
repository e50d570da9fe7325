"""An outbox's files. A sandboxed agent writes there, so no symlink is ever followed."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hivewire.platform.system import WINDOWS


def version(found: os.stat_result) -> str:
    return f"/{found.st_ino}/{found.st_mtime_ns}/{found.st_size}"


@dataclass(frozen=True)
class Outbox:
    descriptor: int | None  # of the folder; Windows has none, and goes by `path`
    path: Path = Path()

    def waiting(self) -> list[str]:
        """Oldest first. A listing can miss a file that appears during it and yet show a later one,
        so only those count that are no newer than what an earlier listing showed."""
        if not (newest := max(self._ages(), default=None)):
            return []
        return [name for written, name in sorted(self._ages()) if (written, name) <= newest]

    def _ages(self) -> Iterator[tuple[int, str]]:
        for name in os.listdir(self.path if self.descriptor is None else self.descriptor):
            if not (name.startswith(".") or name.endswith((".tmp", ".part", "~"))):
                with suppress(FileNotFoundError):
                    yield self.look_at(name).st_mtime_ns, name

    def look_at(self, name: str) -> os.stat_result:
        return os.lstat(self.path / name, dir_fd=self.descriptor)

    def read(self, name: str, found: os.stat_result, most: int) -> bytes:
        if not stat.S_ISREG(found.st_mode):
            raise ValueError("it is a symlink" if stat.S_ISLNK(found.st_mode) else "it is no file")

        def opener(path: str, flags: int) -> int:
            flags |= 0 if WINDOWS else os.O_NOFOLLOW | os.O_NONBLOCK
            return os.open(path, flags, dir_fd=self.descriptor)

        with open(self.path / name, "rb", opener=opener) as file:
            data = file.read(min(found.st_size, most))
            if version(os.fstat(file.fileno())) != version(found):
                raise FileNotFoundError  # it has changed, and its event will bring us back
        return data

    def move(self, name: str, target: Path) -> None:
        target.parent.mkdir(exist_ok=True)
        os.rename(self.path / name, target, src_dir_fd=self.descriptor)

    def remove(self, name: str, found: os.stat_result) -> None:
        if version(self.look_at(name)) == version(found):  # or it is already the next letter
            os.unlink(self.path / name, dir_fd=self.descriptor)


@contextmanager
def open_outbox(path: Path) -> Iterator[Outbox]:
    if WINDOWS:
        if path.resolve() != path.parent.resolve() / path.name:
            raise NotADirectoryError
        yield Outbox(None, path)
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield Outbox(descriptor)
    finally:
        os.close(descriptor)
