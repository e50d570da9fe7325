"""An agent's own git worktree and branch. Nothing here discards work."""

import subprocess
from pathlib import Path

from hivewire.protocol.errors import HiveError
from hivewire.protocol.project import checkout_root, repository_root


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


def create(tree: Path, cwd: Path) -> Path:
    """Branch off what is checked out at `cwd`. Returns the same folder in the new tree."""
    if not (root := checkout_root(cwd)):
        raise HiveError(f"--worktree needs a git repository, and {cwd} is in none.")
    if not tree.exists():
        _git(root, "rev-parse", "--verify", "HEAD^{commit}")
        _git(root, "worktree", "add", "--quiet", "-b", _branch(tree), str(tree))
    elif repository_root(tree).resolve() != repository_root(root).resolve():
        raise HiveError(f"{tree.name} has a worktree of another project. Choose another --name.")
    inside = tree / cwd.relative_to(root)
    return inside if inside.is_dir() else tree


def remove(tree: Path) -> None:
    """With its branch. Raises, and leaves both, if either holds work that is nowhere else."""
    if not tree.exists():
        return
    repository, branch = repository_root(tree), _branch(tree)
    if _git(tree, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"):
        raise HiveError(f"{tree} has uncommitted changes. Commit or discard them first.")
    own = _git(tree, "for-each-ref", "--format=%(refname)", f"refs/heads/{branch}").split()
    if _git(tree, "rev-list", "-1", "HEAD", *own, "--not", f"--exclude={branch}", "--branches"):
        raise HiveError(f"{tree} has commits that no other branch has. Merge {branch} first.")
    _git(repository, "worktree", "remove", str(tree))
    if own:
        _git(repository, "branch", "-D", branch)
