"""An agent's own git worktree and branch. Nothing here discards work."""

import filecmp
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hivewire.errors import HiveError
from hivewire.git.projects import DISPOSABLE_FOLDERS, checkout_root, repository_root
from hivewire.platform import system
from hivewire.text import some

_CACHE_FILES = ("*.pyc", ".DS_Store", "*.egg-info", ".coverage", ".eslintcache", "*.tsbuildinfo")
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")  # in a folder, as in Cargo's target


def _git(folder: Path, *args: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *args], capture_output=True, text=True, errors="replace"
        )
    except FileNotFoundError:
        raise HiveError("worktrees need git. Install it.") from None
    if done.returncode:
        raise HiveError(f"git {args[0]} failed in {folder}: {done.stderr.strip()}")
    return done.stdout.strip()


def _branch(tree: Path) -> str:
    return f"hivewire/{tree.name}"


@contextmanager
def _alone(tree: Path) -> Iterator[None]:
    """git trips over a worktree that another git is still making."""
    tree.parent.mkdir(exist_ok=True)
    with (tree.parent.parent / "worktrees.lock").open("a") as lock:
        while not system.try_lock(lock.fileno()):
            time.sleep(0.02)
        yield


def create(tree: Path, cwd: Path) -> Path:
    """Branch off what is checked out at `cwd`. Returns the same folder in the new tree."""
    if not (root := checkout_root(cwd)):
        raise HiveError(f"--worktree needs a git repository, and {cwd} is in none.")
    if not tree.exists():
        if not _git(root, "rev-list", "-1", "--ignore-missing", "HEAD", "--"):
            raise HiveError(f"--worktree needs a commit to start from. Make a first one in {root}.")
        with _alone(tree):
            _clear_remains(root, tree)
            _git(root, "worktree", "add", "--quiet", "-b", _branch(tree), str(tree))
    elif repository_root(tree).resolve() != repository_root(root).resolve():
        raise HiveError(f"{tree.name} has a worktree of another project. Choose another --name.")
    inside = tree / cwd.relative_to(root)
    return inside if inside.is_dir() else tree


def _clear_remains(root: Path, tree: Path) -> None:
    """What git still knows of a worktree whose folder someone has deleted."""
    if not _git(root, "for-each-ref", f"refs/heads/{(branch := _branch(tree))}"):
        return
    if _git(root, "rev-list", "-1", branch, "--not", f"--exclude={branch}", "--branches", "--"):
        raise HiveError(
            f"the branch {branch} has commits that no other branch has. "
            "Merge it first, or choose another --name."
        )
    with suppress(HiveError):  # git has forgotten it already
        _git(root, "worktree", "remove", str(tree))
    _git(root, "branch", "-D", branch)


def remove(tree: Path) -> None:
    """With its branch. Raises, and leaves both, if either holds work that is nowhere else."""
    if not tree.exists():
        return
    repository, branch = repository_root(tree), _branch(tree)
    if _git(tree, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"):
        raise HiveError(f"{tree} has uncommitted changes. Commit or discard them first.")
    if ignored := _ignored_work(tree, repository):
        raise HiveError(
            f"{tree} has files that git ignores: {some(ignored)}. Move or delete them first."
        )
    own = _git(tree, "for-each-ref", "--format=%(refname)", f"refs/heads/{branch}").split()
    if _git(tree, "rev-list", "-1", "HEAD", *own, "--not", f"--exclude={branch}", "--branches"):
        raise HiveError(f"{tree} has commits that no other branch has. Merge {branch} first.")
    _git(repository, "worktree", "remove", str(tree))
    if own:
        _git(repository, "branch", "-D", branch)


def _ignored_work(tree: Path, repository: Path) -> list[str]:
    """Ignored files, but for caches, dependencies, links and copies of the repository's own."""

    def is_work(path: Path) -> bool:
        if (
            path.is_symlink()
            or path.name in DISPOSABLE_FOLDERS
            or any(map(path.match, _CACHE_FILES))
        ):
            return False
        if path.is_dir():
            is_cache = any((path / mark).exists() for mark in _CACHE_MARKS)
            return not is_cache and any(map(is_work, path.iterdir()))
        twin = repository / path.relative_to(tree)
        return not (twin.is_file() and filecmp.cmp(path, twin, shallow=False))

    listed = _git(tree, "status", "--porcelain", "-z", "--ignored=matching").split("\0")
    names = [entry[3:] for entry in listed if entry.startswith("!! ")]
    return [
        str(path.relative_to(tree))
        for name in names
        if is_work(top := tree / name)
        for path in (filter(is_work, sorted(top.iterdir())) if top.is_dir() else [top])
    ]
