"""What rules need to know of the disk. This class is an empty one; the daemon has the real one."""

from collections.abc import Callable, Iterator

from hivewire.protocol.effects import Sweep


class Disk:
    """Paths are absolute, with forward slashes."""

    def resolved(self, path: str) -> str:
        return path

    def all_resolved(self, paths: list[str]) -> Iterator[str]:
        return map(self.resolved, paths)

    def exists(self, path: str) -> bool:
        return False

    def is_folder(self, path: str) -> bool:
        return False

    def checkout_of(self, path: str) -> str | None:
        return None

    def expanded(self, glob: str) -> Iterator[str]:
        return iter(())

    def swept(self, top: str, sweep: Sweep, wanted: Callable[[str], bool]) -> Iterator[str]:
        """The files under a folder that the sweep reaches. `wanted` is given a folder's paths,
        a line each, and says whether any of them is worth a closer look."""
        return iter(())

    def would_show(self, path: str, sweep: Sweep) -> bool:
        """Whether a search finds anything in that file."""
        return True
