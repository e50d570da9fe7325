"""The steps of a merge. The target moves in one step, and no checkout is ever forced."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from hivewire.errors import HiveError
from hivewire.git import changes
from hivewire.git.running import Git
from hivewire.text import some

LANDING_SECONDS = 120  # for which a git that has outlived its merge is waited for
_CONFLICT_MARK = re.compile(rb"(?m)^(<{7}|>{7}) ")
_UNDER_WAY = {"rebase-merge": "rebase", "rebase-apply": "rebase", "CHERRY_PICK_HEAD": "cherry-pick"}


class Rejected(HiveError):
    """The agent's work is at fault, so the agent can be asked to mend it."""

    def __init__(
        self, cause: str, output: str = "", *, conflicts: bool = False, checked: bool = False
    ) -> None:
        super().__init__(cause)
        self.output, self.conflicts, self.checked = output, conflicts, checked


class InTheWay(HiveError):
    """The state of the user's checkout is at fault."""


def _with_identity(git: Git, name: str) -> Git:
    """The user's own, or else the agent's, as on a machine that runs jobs."""
    if git.maybe("var", "GIT_COMMITTER_IDENT") and git.maybe("var", "GIT_AUTHOR_IDENT"):
        return git
    facts = {"NAME": name, "EMAIL": "agent@hivewire.invalid"}
    env = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in facts.items()}
    return replace(git, env=git.env | env)


def commit(
    git: Git, name: str, tree: str, parents: list[str], message: str, signed: bool = True
) -> str:
    signs = signed and git.maybe("config", "--type=bool", "commit.gpgSign") == "true"
    options = [*(word for parent in parents for word in ("-p", parent)), *["-S"] * signs]
    return _with_identity(git, name)("commit-tree", *options, tree, stdin=f"{message}\n")


def commit_all(tree: Path, project: Path, message: str, hooks: bool) -> None:
    """What is uncommitted in an agent's worktree. That also concludes a merge begun there."""
    git = _with_identity(Git(tree), tree.name)
    for file, what in _UNDER_WAY.items():
        if git.own_file(file).exists():
            raise Rejected(f"a {what} is under way in {tree}. It must be finished or aborted.")
    if unresolved := _still_in_conflict(git):
        raise Rejected(f"conflict markers are left in {some(unresolved)}.")
    is_merging = git.commit_of("MERGE_HEAD")
    with git.with_draft_index() as draft:
        changes.stage_work(draft)
        if is_merging or draft("write-tree") != git.tree_of("HEAD"):
            words = ("--no-edit", "--cleanup=strip") if is_merging else ("-m", message)
            # The worktree may lack the user's hooks, or have the agent's version of them.
            theirs = f"core.hooksPath={Git(project).own_file('hooks')}"
            said = draft.attempt(
                "-c", theirs, "commit", "--quiet", *words, *["--no-verify"] * (not hooks)
            )
            if said.status:
                raise Rejected(
                    "git or one of its hooks refused the commit.", said.out + said.errors
                )
    git("reset", "--quiet", to_the_end=True)


def _still_in_conflict(git: Git) -> list[str]:
    names = git.names("diff", "--name-only", "-z", "--diff-filter=U")
    if theirs := git.commit_of("MERGE_HEAD"):  # `git add` alone resolves nothing
        names += changes.merged_tree(git, theirs, "HEAD")[1]
    return [
        name
        for name in dict.fromkeys(names)
        if (path := git.folder / name).is_file() and _CONFLICT_MARK.search(path.read_bytes())
    ]


def begin_merge(tree: Path, commit: str, target: str) -> bool:
    """Of the target into an agent's worktree, so that it only has files to edit. In a sandbox it
    could not run the merge itself."""
    git = _with_identity(Git(tree), tree.name)
    git.attempt("merge", "--no-commit", "--no-ff", "-m", f"Merge {target}", commit, to_the_end=True)
    return bool(git.commit_of("MERGE_HEAD"))


def checkout_of(git: Git, branch: str) -> Path | None:
    """Where the branch is checked out."""
    common = git.folder / git("rev-parse", "--git-common-dir")
    for note in (
        *common.glob("rebase-*/head-name"),
        *common.glob("worktrees/*/rebase-*/head-name"),
    ):
        if note.read_text("utf-8").strip() == f"refs/heads/{branch}":
            raise InTheWay(f"{branch} is being rebased. Finish that, and merge again.")
    for entry in git("worktree", "list", "--porcelain", "-z").split("\0\0"):
        place, *facts = entry.split("\0")
        if f"branch refs/heads/{branch}" in facts and (path := Path(place[9:])).is_dir():
            return path
    return None


def _touched(git: Git, old: str, new: str) -> list[str]:
    return git.names("diff-tree", "-r", "--name-only", "-z", old, new)


def check_room(git: Git, branch: str, old: str, new: str) -> None:
    """Raises if landing would touch a file that the user is editing."""
    if checkout := checkout_of(git, branch):
        edited = set(changes.differing(checkout, old))
        if files := [name for name in _touched(git, old, new) if name in edited]:
            raise InTheWay(
                f"nothing was merged: {checkout} has uncommitted changes to {some(files)}. "
                "Commit or move them, or run git stash -u, and merge again."
            )


def land(git: Git, branch: str, old: str, new: str, journal: Path) -> bool:
    """False if the branch is no longer at `old`."""
    ref, checkout = f"refs/heads/{branch}", checkout_of(git, branch)
    if git.commit_of(ref) != old:
        return False
    check_room(git, branch, old, new)
    journal.write_text(json.dumps([branch, old, new]))
    if checkout:
        forward = ("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", new)
        plain = ("-c", f"branch.{branch}.mergeOptions=")
        said = Git(checkout).attempt(*plain, *forward, to_the_end=True)
    else:
        said = git.attempt("update-ref", "-m", "hivewire merge", ref, new, old, to_the_end=True)
    if git.is_ancestor(new, ref):
        journal.unlink()
        return True
    recover(git, journal, was_killed=said.status < 0)
    if git.commit_of(ref) == old:
        raise InTheWay(f"nothing was merged: {(said.errors or said.out).strip()}")
    return False


def recover(git: Git, journal: Path, was_killed: bool = True) -> None:
    """Undo what a landing has left, if it was cut short before the branch had moved."""
    with suppress(FileNotFoundError, ValueError):
        branch, old, new = json.loads(journal.read_text())
        began, ref = journal.stat().st_mtime, f"refs/heads/{branch}"
        for process in psutil.process_iter(["name", "cmdline"]):
            if process.info["name"] == "git" and new in (process.info["cmdline"] or ()):
                psutil.wait_procs([process], LANDING_SECONDS)
        checkout = checkout_of(git, branch)
        there = Git(checkout) if checkout else git
        for name in ("index", "HEAD", "ORIG_HEAD", ref) if was_killed else ():
            lock = there.own_file(f"{name}.lock")
            if lock.exists() and began <= lock.stat().st_mtime < began + LANDING_SECONDS:
                _unlink_if_stale(lock, there.folder)
        if checkout and git.commit_of(ref) == old:
            _take_back(there, old, new)
    journal.unlink(missing_ok=True)


def _unlink_if_stale(lock: Path, checkout: Path) -> None:
    running = (each.info for each in psutil.process_iter(["name", "cwd"]))
    if not any(each["name"] == "git" and each["cwd"] == str(checkout) for each in running):
        lock.unlink()


def _take_back(git: Git, old: str, new: str) -> None:
    """Only the files that are exactly as `new` has them, so no edit of the user's is among them."""
    others = set(changes.differing(git.folder, new))
    if written := "\0".join(name for name in _touched(git, old, new) if name not in others):
        git("update-index", "--add", "--remove", "-z", "--stdin", stdin=f"{written}\0")
        restore = ("restore", "--staged", "--worktree", f"--source={old}")
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        git("--literal-pathspecs", *restore, *from_stdin, stdin=written, to_the_end=True)
