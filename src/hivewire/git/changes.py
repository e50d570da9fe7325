"""What an agent has changed, and whether a branch has it. No branch or checkout is changed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hivewire.errors import HiveError
from hivewire.git.projects import branch_name
from hivewire.git.running import Git
from hivewire.protocol.workspace import Change, Workspace

# What the CLIs keep for themselves in a checkout. It is no part of an agent's work.
CLIS_OWN = (".aider.*.history*", ".aider.tags.cache.v*", ".claude/settings.local.json")
READY_MARK = "hivewire-ready"  # among git's own files; its time is when the set-up ended
SQUASHED_FROM = "Squashed-from"  # a trailer
MAX_SQUASHES_TRIED = 50
PATHS_AT_ONCE = 200  # on a command line

_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "-M", "--ignore-submodules=dirty")
_COUNTS = re.compile(r"([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0")
_MADE_HERE = r"commit|cherry-pick|revert|rebase \((pick|continue)|.*: Merge made"


class FileChange(NamedTuple):
    path: str
    added: int
    removed: int
    is_binary: bool = False
    old_path: str | None = None


class Survey(NamedTuple):
    base: str
    files: list[FileChange]
    merged: bool

    @property
    def size(self) -> Change:
        added, removed = sum(f.added for f in self.files), sum(f.removed for f in self.files)
        return Change(len(self.files), added, removed, self.merged)


def note_work(draft: Git, *leaving_out: str) -> None:
    """Enter the new files in a draft of the index, so that `diff` and `add -u` take them in. What
    the set-up has left is no work, until it is changed."""
    own = (f":(top,exclude,glob)**/{name}{under}" for name in CLIS_OWN for under in ("", "/**"))
    left = _left_by_set_up(draft)
    new = left.intersection(draft.names("ls-files", "-z", "--others") if left else ())
    adding = ("add", "--intent-to-add", "--all", "--ignore-errors", ":/", *own, *leaving_out)
    said = draft.attempt("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", *adding)
    if said.status not in (0, 1):  # 1 is for a repository inside it that has no commit
        raise HiveError(f"git failed in {draft.folder}: {said.errors.strip()}")
    for flag, names in (("--force-remove", new), ("--assume-unchanged", left - new)):
        if names:
            draft.attempt("update-index", flag, "-z", "--stdin", stdin="\0".join(names))


def stage_work(draft: Git, *leaving_out: str) -> None:
    note_work(draft, *leaving_out)
    draft("-c", "core.sparseCheckout=false", "add", "--update")


def mark_ready(tree: Path, was_set_up: bool) -> list[str]:
    """Returns the files that the set-up has left, and that git does not ignore."""
    left = differing(tree, "HEAD") if was_set_up else []
    Git(tree).own_file(READY_MARK).write_bytes(os.fsencode("\0".join(left)))
    return left


def _left_by_set_up(git: Git) -> set[str]:
    if not (mark := git.own_file(READY_MARK)).exists():
        return set()
    paths = {name: git.folder / name for name in os.fsdecode(mark.read_bytes()).split("\0") if name}
    ready = mark.stat().st_mtime
    return {
        n for n, path in paths.items() if os.path.lexists(path) and path.lstat().st_ctime <= ready
    }


def survey(workspace: Workspace, project: Path) -> Survey:
    with _with_new_files(Path(workspace.folder)) as git:
        # Read once, or a commit that is made meanwhile would make unmerged work look merged.
        tip, target = git.commit_of("HEAD"), workspace.target or branch_name(project)
        base = _start(git, workspace, tip, target)
        files = _files(git, base)
        if not workspace.is_own:
            committed = {f.path for f in _files(git, base, tip)} if tip else ()
            files = [f for f in files if f.path in committed or _is_recent(workspace, f.path)]
        if not (workspace.is_own and files and tip and tip != base):
            return Survey(base, files, False)
        return Survey(base, files, is_merged(git, tip, target) and not _files(git, tip))


def patch(workspace: Workspace, found: Survey) -> Iterator[str]:
    paths = [f":(literal){p}" for each in found.files for p in (each.old_path, each.path) if p]
    parts = [paths[at : at + PATHS_AT_ONCE] for at in range(0, len(paths), PATHS_AT_ONCE)]
    with _with_new_files(Path(workspace.folder)) as git:
        for part in [[]] if workspace.is_own else parts:
            if text := git(*_DIFF, "--src-prefix=a/", "--dst-prefix=b/", found.base, "--", *part):
                yield f"{text}\n"


def patch_between(git: Git, old: str, new: str) -> str:
    return git(*_DIFF, old, new, "--")


def differing(checkout: Path, commit: str) -> list[str]:
    """The files, new ones included, that are not as that commit has them."""
    with _with_new_files(checkout) as git:
        return git.names(*_DIFF, "--no-renames", "--name-only", "-z", commit, "--")


@contextmanager
def _with_new_files(checkout: Path) -> Iterator[Git]:
    if not (checkout / ".git").exists():
        raise HiveError(f"{checkout} is gone.")
    with Git(checkout).only_looking() as looking, looking.with_draft_index() as git:
        note_work(git)
        yield git


def _files(git: Git, *commits: str) -> list[FileChange]:
    listed = git("-c", "core.bigFileThreshold=20m", *_DIFF, "--numstat", "-z", *commits, "--")
    return [
        FileChange(path, int(plus.strip("-") or 0), int(minus.strip("-") or 0), plus == "-", old)
        for plus, minus, old, path in (found.groups() for found in _COUNTS.finditer(listed))
    ]


def _start(git: Git, workspace: Workspace, tip: str | None, target: str | None) -> str:
    """Where its own work begins: what it has merged in from its target is not its own."""
    base = workspace.base and git.commit_of(workspace.base)
    if not (workspace.is_own and tip):
        return base or git("hash-object", "-t", "tree", "--stdin")
    tips = filter(None, [tip, git.commit_of("MERGE_HEAD")])
    fork = target and git.maybe("merge-base", f"refs/heads/{target}", *tips)
    if not (fork and base):
        return fork or base or tip
    if fork == tip:  # its work has been merged, or it has only caught up
        made = git("log", "--walk-reflogs", "--format=%H %gs", "HEAD", "--")
        return base if re.search(rf"(?m)^{tip} ({_MADE_HERE})", made) else tip
    return base if git.is_ancestor(fork, base) and git.is_ancestor(base, tip) else fork


def _is_recent(workspace: Workspace, name: str) -> bool:
    """In the user's checkout, what they had changed before it began is not its work."""
    path = Path(workspace.folder, name)
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    return nearest.lstat().st_ctime >= workspace.since


def is_merged(git: Git, tip: str, branch: str | None) -> bool:
    """Whether the branch or its upstream has all of that work, squashed or rebased if need be."""
    names = (f"refs/heads/{branch}", f"{branch}@{{upstream}}") if branch else ()
    targets = dict.fromkeys(filter(None, map(git.commit_of, names)))
    return any(git.is_ancestor(tip, each) or has_a_copy(git, tip, each) for each in targets)


def has_a_copy(git: Git, tip: str, target: str) -> bool:
    try:
        tree, conflicts = merged_tree(git, target, tip)
    except HiveError:
        return False
    if not conflicts:
        return tree == git.tree_of(target)
    # The copy may have been edited since.
    paths = [f":(literal){path}" for path in conflicts[:PATHS_AT_ONCE]]
    since = git("rev-list", "--reverse", f"{tip}..{target}", "--", *paths).split()
    return any(
        merged_tree(git, commit, tip) == (git.tree_of(commit), [])
        for commit in since[:MAX_SQUASHES_TRIED]
    )


def foreign_base(git: Git, base: str | None, tip: str, branch: str) -> str | None:
    """The commit that it began at, if that would bring commits to the branch that are not its own.
    The user may have amended or dropped them since, or they are another branch's."""
    homes = (f"refs/heads/{branch}", f"{branch}@{{upstream}}")
    is_carried = base and git.is_ancestor(base, tip)
    return (
        base if base and is_carried and not any(git.is_ancestor(base, h) for h in homes) else None
    )


def to_merge_with(git: Git, target: str, tip: str, foreign: str | None) -> str:
    """The target, or a twin of it that also descends from what must not be merged, or not again."""
    trailers = f"--format=%(trailers:key={SQUASHED_FROM},valueonly)"
    squashed = git("log", trailers, f"--grep=^{SQUASHED_FROM}: ", f"{tip}..{target}", "--").split()
    landed = (each for each in squashed if each.isalnum() and git.is_ancestor(each, tip))
    if not (settled := next(landed, foreign)):
        return target
    who = ("-c", "user.name=hivewire", "-c", "user.email=agent@hivewire.invalid")
    twin = ("commit-tree", "--no-gpg-sign", "-m", "Catch up", "-p", target, "-p", settled)
    return git(*who, *twin, f"{target}^{{tree}}")


def merged_tree(
    git: Git, target: str, tip: str, foreign: str | None = None
) -> tuple[str, list[str]]:
    """And the files that conflict. No checkout is touched."""
    target = to_merge_with(git, target, tip, foreign)
    said = git.attempt("merge-tree", "--write-tree", "--name-only", "-z", target, tip)
    if said.status not in (0, 1) or not said.out:
        is_old = "usage:" in said.errors
        raise HiveError("merging needs git 2.38 or later." if is_old else said.errors.strip())
    tree, *conflicts = said.out.partition("\0\0")[0].strip("\0").split("\0")
    return tree, conflicts or ["(a folder)"] * said.status
