"""Which repository a folder belongs to, read from git's own files: running git would be slow."""

import os
from contextlib import suppress
from pathlib import Path

from hivewire.errors import HiveError

# Dependencies and caches, which a tool can make again.
DISPOSABLE_FOLDERS = (
    *("node_modules", ".venv", "venv", ".tox", ".nox", "__pycache__", ".mypy_cache", ".ruff_cache"),
    *(".pytest_cache", ".hypothesis", ".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache"),
)


def checkout_root(folder: Path) -> Path | None:
    return Path(root) if (root := _checkout_root(str(folder))) else None


def _checkout_root(folder: str) -> str | None:
    """With strings, since `ps` asks this for every agent, and pathlib takes four times as long."""
    while not os.path.exists(f"{folder}/.git"):
        if folder == (folder := os.path.dirname(folder)) or not folder:
            return None
    return folder


def repository_root(folder: Path) -> Path:
    """The main checkout, also from one of its worktrees; outside git, the folder itself."""
    try:
        if not (root := checkout_root(folder)):
            return folder
        git_dir = Path(_git_dir(root))
        if not (git_dir / "commondir").is_file():
            return root
        common = (git_dir / (git_dir / "commondir").read_text("utf-8").strip()).resolve()
    except (OSError, ValueError):
        return folder
    return common.parent if common.name.startswith(".") else common


def project_root(folder: str | Path) -> str:
    """The same for every folder and worktree of a repository, and through any symlink."""
    return str(repository_root(Path(os.path.realpath(folder))))


def lasting_mark(root: str) -> str | None:
    """What a repository keeps when it is moved, and what no copy or later one in its place has."""
    try:
        made = os.stat(os.path.join(root, ".git", "description"))
    except OSError:
        return None
    return f"{made.st_ino} {made.st_mtime_ns}"


def named_root(folder: str) -> str:
    """For a folder that the operator has named."""
    if not os.path.isdir(folder):
        raise HiveError(f"{folder} is not a folder. Give a repository's path, and not its name.")
    return project_root(folder)


def branch_name(folder: Path | str) -> str | None:
    try:
        root = _checkout_root(str(folder))
        head = _read(f"{_git_dir(root)}/HEAD") if root else ""
    except (OSError, ValueError):
        return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None


def branch_stamp(project: str, branch: str) -> tuple[int, ...]:
    """It changes whenever the branch moves, and whenever anything is fetched."""
    stamps: list[int] = []
    common = project  # that of a bare repository
    with suppress(OSError, ValueError):
        common = _git_dir(project) if os.path.exists(f"{project}/.git") else project
    for name in (f"refs/heads/{branch}", "packed-refs", "reftable", "FETCH_HEAD"):
        with suppress(OSError):
            stamps += [(found := os.stat(f"{common}/{name}")).st_mtime_ns, found.st_ino]
    return tuple(stamps)


def _git_dir(root: Path | str) -> str:
    if os.path.isfile(marker := f"{root}/.git"):
        return os.path.join(root, _read(marker).removeprefix("gitdir:").strip())
    return marker


def _read(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file.read().decode().strip()
