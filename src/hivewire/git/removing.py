"""Removing an agent's worktree and branch. Work that is nowhere else is never simply deleted."""

import filecmp
import secrets
import shlex
import time
from pathlib import Path

from hivewire.errors import HiveError
from hivewire.git import changes, merging, worktrees
from hivewire.git.projects import DISPOSABLE_FOLDERS, branch_name
from hivewire.git.running import Git
from hivewire.platform.paths import HivePaths
from hivewire.text import some

_CACHE_FILES = ("*.pyc", ".DS_Store", "*.egg-info", ".coverage", ".eslintcache", "*.tsbuildinfo")
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")  # in a folder, as in Cargo's target


def check_removable(tree: Path, project: Path, target: str | None) -> None:
    """Raises if it holds work that is nowhere else."""
    name = tree.name
    discard = f"To discard it: hivewire rm {name} --force"
    if not worktrees.is_linked(tree, project):
        if tree.exists() and any(tree.iterdir()):
            raise HiveError(
                f"{tree} has lost its repository, {project}. If that was moved, run this in its "
                f"new place. {discard}"
            )
        return
    git, keep = Git(tree), f"To keep that: hivewire merge {name}."
    if files := worktrees.uncommitted(tree):
        what = f"uncommitted changes: {some(files)}"
        if git.commit_of("MERGE_HEAD"):  # those would be the target's files, and not its own
            what = f"a merge under way, and work of its own. See: hivewire diff {name}"
        raise HiveError(f"{tree} has {what}. {keep} {discard}")
    if files := _ignored_work(tree, project):
        raise HiveError(f"{tree} has files that git ignores: {some(files)}. Move them. {discard}")
    if files := _nested_work(git):
        raise HiveError(f"{tree} has unpushed work in {some(files)}. Push it. {discard}")
    branch = worktrees.branch_of(tree)
    for tip in {git.commit_of("HEAD"), git.commit_of(f"refs/heads/{branch}")} - {None}:
        if tip and not _is_elsewhere(git, tip, branch, target or branch_name(project)):
            raise HiveError(f"{branch} has commits that are not merged. {keep} {discard}")


def _is_elsewhere(git: Git, tip: str, branch: str, target: str | None) -> bool:
    with git.only_looking() as looking:
        return worktrees.is_on_another_branch(git, tip, branch) or changes.is_merged(
            looking, tip, target
        )


def remove(
    tree: Path, project: Path, target: str | None, paths: HivePaths, force: bool = False
) -> list[str]:
    """Returns lines that tell what has been kept, and where."""
    if not force:
        check_removable(tree, project, target)
    repository, branch = Git(project), worktrees.branch_of(tree)
    tip, is_linked = (
        repository.commit_of(f"refs/heads/{branch}"),
        worktrees.is_linked(tree, project),
    )
    lines, commits = [], [tip] if tip else []
    if is_linked and force:
        commits = [_snapshot(Git(tree), project, commits)]
    elif is_linked:
        commits += filter(None, [Git(tree).commit_of("HEAD")])
    elif tip and not force and not _is_elsewhere(repository, tip, branch, target):
        worktrees.delete(tree, project, paths)
        return [f"its folder was gone, and its commits stay on the branch {branch}"]
    for commit in dict.fromkeys(commits):
        if not worktrees.is_on_another_branch(repository, commit, branch):
            repository(
                "update-ref", ref := f"refs/hivewire/removed/{tree.name}-{commit[:8]}", commit
            )
            way = shlex.join(["git", "-C", str(project), "branch", tree.name, ref])
            lines += [f"to get its work back: {way}"] * force
    if tree.exists() and any(tree.iterdir()) and (not is_linked or _nested_work(Git(tree))):
        lines.append(f"its files are kept in {_set_aside(tree, repository, is_linked, paths)}")
    worktrees.delete(tree, project, paths)
    if tip and repository.maybe("branch", "-D", branch) is None:
        lines.append(f"the branch {branch} stays, since it is checked out elsewhere")
    return lines


def _snapshot(git: Git, project: Path, tips: list[str]) -> str:
    """A commit of all that is in the worktree, after its own and its branch's."""
    parents = list(dict.fromkeys(filter(None, [git.commit_of("HEAD"), *tips])))
    with git.with_draft_index() as draft:
        inner = (f":(exclude,literal){name}" for name in _nested_work(git))
        changes.stage_work(draft, *inner)
        if ignored := _ignored_work(git.folder, project):
            adding = ("add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
            draft("--literal-pathspecs", *adding, stdin="\0".join(ignored))
        tree = draft("write-tree")
    if len(parents) == 1 and tree == git.tree_of(parents[0]):
        return parents[0]
    message = f"Uncommitted work of {git.folder.name}"
    return merging.commit(git, git.folder.name, tree, parents, message, signed=False)


def _set_aside(tree: Path, repository: Git, is_linked: bool, paths: HivePaths) -> Path:
    """For what no ref can hold."""
    paths.set_aside.mkdir(exist_ok=True)
    aside = paths.set_aside / f"{tree.name}-{time.strftime('%Y-%m-%d')}-{secrets.token_hex(3)}"
    if is_linked and (head := Git(tree).commit_of("HEAD")):
        Git(tree)("update-ref", "--no-deref", "HEAD", head)  # which frees its branch
    tree.rename(aside)
    if is_linked:
        repository.maybe("worktree", "repair", str(aside))
    return aside


def _nested_work(git: Git) -> list[str]:
    """Submodules and other repositories inside it, with changes or commits that no remote has."""
    listed = git.names("ls-files", "-z", "--stage", "--others", "--exclude-standard")
    names = [e.split("\t", 1)[-1] for e in listed if e.startswith("160000 ") or e.endswith("/")]
    return [
        name.rstrip("/")
        for name in names
        if ((inner := Git(git.folder / name)).folder / ".git").exists()
        if inner.maybe("status", "--porcelain") != ""
        or inner.maybe("rev-list", "-1", "--all", "--not", "--remotes", "--tags") != ""
    ]


def _ignored_work(tree: Path, project: Path) -> list[str]:
    """Ignored files, but for caches, dependencies, links, copies and what the set-up has made."""
    git = Git(tree)
    ready = mark.stat().st_mtime if (mark := git.own_file(changes.READY_MARK)).exists() else 0

    def work_in(path: Path) -> list[Path]:
        if (
            path.is_symlink()
            or path.name in DISPOSABLE_FOLDERS
            or any(map(path.match, _CACHE_FILES + changes.CLIS_OWN))
        ):
            return []
        if path.is_dir():
            is_cache = any((path / mark).exists() for mark in _CACHE_MARKS)
            return [] if is_cache else [p for each in sorted(path.iterdir()) for p in work_in(each)]
        twin = project / path.relative_to(tree)
        is_copy = twin.is_file() and filecmp.cmp(path, twin, shallow=False)
        return [path] * (path.is_file() and path.stat().st_ctime > ready and not is_copy)

    listed = git.names("status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=all")
    tops = [tree / entry[3:] for entry in listed if entry.startswith("!! ")]
    return [path.relative_to(tree).as_posix() for top in tops for path in work_in(top)]
