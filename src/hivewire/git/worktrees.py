"""Making a git worktree, with the ignored files that it needs."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hivewire.errors import HiveError
from hivewire.git import changes
from hivewire.git.projects import branch_name, checkout_root, repository_root
from hivewire.git.running import Git
from hivewire.platform import processes, system
from hivewire.platform.paths import HivePaths
from hivewire.text import shorten

INCLUDE_FILE = ".worktreeinclude"
MARK = "HIVE_RUN_IN"  # a variable of the commands that hivewire runs in a worktree


class Origin(NamedTuple):
    checkout: Path
    commit: str
    branch: str | None  # on which the work is to land


def branch_of(tree: Path) -> str:
    return f"hivewire/{tree.name}"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lock:
        while not system.try_lock(lock.fileno()):
            time.sleep(0.02)
        yield


def origin(cwd: Path, revision: str | None) -> Origin:
    if not (root := checkout_root(cwd)):
        raise HiveError(f"a worktree needs a git repository, and {cwd} is in none.")
    git, current = Git(root), branch_name(root)
    git("rev-parse", "--git-dir")  # for git's own words on a repository that it refuses
    if not revision:
        if not (commit := git.commit_of("HEAD")):
            raise HiveError(
                f"a worktree needs a commit to start from, and {root} has none. "
                "Make one: git add -A && git commit --allow-empty -m start"
            )
        return Origin(root, commit, current)
    if not (commit := git.commit_of(f"refs/heads/{revision}") or git.commit_of(revision)):
        raise HiveError(f'{root} has no branch, tag or commit "{revision}". See: git branch -a')
    full = git.maybe("rev-parse", "--symbolic-full-name", revision) or ""
    for name in (revision, full.removeprefix("refs/heads/"), full.split("/", 3)[-1]):
        if not full.startswith("refs/tags/") and git.commit_of(f"refs/heads/{name}"):
            return Origin(root, commit, name)
    return Origin(root, commit, current if git.is_ancestor(commit, "HEAD") else None)


def create(tree: Path, start: Origin, branch: str | None, paths: HivePaths) -> list[str]:
    """Returns remarks. If it fails, nothing is left."""
    git = Git(start.checkout)
    with locked(paths.worktrees_lock):  # git trips over a worktree that another git is making
        remarks = _clear_remains(git, tree, branch) if branch else []
        head = ("--no-track", "-b", branch) if branch else ("--detach",)
        said = git.attempt("worktree", "add", "--quiet", "--force", *head, str(tree), start.commit)
        words = shorten((said.errors + said.out).strip(), 500)
        if not (tree / ".git").exists():
            if branch and git.commit_of(f"refs/heads/{branch}") == start.commit:
                git.maybe("branch", "-D", branch)
            raise HiveError(f"git could not make the worktree: {words}")
    if said.status:
        remarks.append(f"its files are there, but the post-checkout hook failed: {words or '-'}")
    return remarks


def delete(tree: Path, project: Path, paths: HivePaths) -> None:
    """With all that is in it, and what its commands have left running. Its branch stays."""
    processes.kill_all_with(MARK, str(tree))
    removal = ("worktree", "remove", "--force", "--force", str(tree))
    with locked(paths.worktrees_lock):
        # git first, which outlives a kill of ours, so that no entry stays without its folder.
        if Git(project).attempt(*removal, to_the_end=True).status:
            shutil.rmtree(tree, ignore_errors=True)
            Git(project).attempt(*removal, to_the_end=True)
    if tree.exists():
        raise HiveError(f"part of {tree} cannot be deleted. Delete it by hand.")


def _clear_remains(git: Git, tree: Path, branch: str) -> list[str]:
    """What git still knows of a worktree whose folder someone has deleted."""
    if not (tip := git.commit_of(f"refs/heads/{branch}")):
        return []
    git.maybe("worktree", "remove", "--force", str(tree))
    if is_on_another_branch(git, tip, branch):
        git("branch", "-D", branch)
        return []
    git("branch", "--move", branch, kept := f"{branch}.{tip[:8]}")
    return [f"an earlier {branch} had commits of its own, so it is now {kept}"]


def is_on_another_branch(git: Git, tip: str, branch: str) -> bool:
    return not git("rev-list", "-1", tip, "--not", f"--exclude={branch}", "--branches", "--")


def copy_included(checkout: Path, tree: Path) -> list[str]:
    """The files that git ignores and that `.worktreeinclude` names. Returns remarks."""
    lists = (folder / INCLUDE_FILE for folder in (checkout, tree))
    if not (patterns := next((each for each in lists if each.is_file()), None)):
        return []
    git, remarks = Git(checkout), []
    named = git("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    ignored = git.attempt("check-ignore", "-z", "--stdin", stdin=named).out
    for name in filter(None, ignored.split("\0")):
        source, copy = checkout / name, tree / name
        try:
            if not os.path.lexists(copy) and copy.resolve().is_relative_to(tree.resolve()):
                copy.parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir() and not source.is_symlink():  # a repository of its own
                    shutil.copytree(source, copy, symlinks=True)
                else:
                    shutil.copy2(source, copy, follow_symlinks=False)
        except OSError as error:
            remarks.append(f"{name} could not be copied: {error.strerror or error}")
    return remarks


def is_linked(tree: Path, project: Path) -> bool:
    """Whether git still knows it as a worktree. That is mended if its repository has moved."""
    if not (tree / ".git").is_file():
        return False
    if repository_root(tree) == tree and project.is_dir():
        Git(project).maybe("worktree", "repair", str(tree))
    return repository_root(tree) != tree


def uncommitted(tree: Path) -> list[str]:
    return changes.differing(tree, "HEAD")
