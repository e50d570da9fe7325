"""A `Read(…)`, `Edit(…)` or `Write(…)` rule, and the names by which a file is known to it."""

import posixpath
import re
from itertools import islice
from typing import NamedTuple

from hivewire.core.rules.disk import Disk
from hivewire.core.rules.globs import compiled, literals
from hivewire.platform.system import WINDOWS
from hivewire.protocol.effects import Access
from hivewire.protocol.rule import MAX_ALTERNATIVES, Rule
from hivewire.text import expand_braces

_ACCESSES: dict[str | None, tuple[Access, ...]] = {
    "read": ("read",),
    "edit": ("edit", "write"),
    "write": ("write",),
    None: ("read", "edit", "write"),
}
_CLAUDE_WORKTREE = re.compile(r".*/\.claude/worktrees/[^/]+(?=/)")
_HOME = re.compile(r"(?i)^(~|\$home|\$\{home\})(?=$|[/\\])")


def portable(path: str, home: str) -> str:
    """With `~` filled in. `C:\\a` becomes `/C:/a`, so that posixpath serves everywhere."""
    if path[:1] in "~$":
        path = _HOME.sub(lambda _: home, path)
    return re.sub(r"^(?=[A-Za-z]:)", "/", path.replace("\\", "/")) if WINDOWS else path


class Names(NamedTuple):
    """Of one file, in lower case."""

    absolute: str
    from_roots: list[str]  # from the top of its checkout, and from the agent's folder
    from_cwd: str
    parts: list[str]  # without the folders above the project


def names_of(path: str, cwd: str, agent_folder: str, disk: Disk) -> Names:
    project = disk.checkout_of(agent_folder)
    in_worktree = _CLAUDE_WORKTREE.match(path)
    checkout = in_worktree[0] if in_worktree else disk.checkout_of(path)
    roots = {agent_folder, project or agent_folder}
    top = project or posixpath.dirname(agent_folder)
    if checkout and (in_worktree or not path.startswith(f"{top}/")):  # another copy of it, perhaps
        top = checkout
        roots.add(
            posixpath.normpath(f"{checkout}/{_relative(agent_folder, project or agent_folder)}")
        )
    roots.add(checkout or agent_folder)
    parts = [part for part in _relative(path, top).lower().split("/") if part not in ("..", ".")]
    from_roots = [_relative(path, root).lower() for root in roots]
    return Names(path.lower(), from_roots, _relative(path, cwd).lower(), parts)


def _relative(path: str, folder: str) -> str:
    if path.startswith(f"{folder}/"):
        return path[len(folder) + 1 :]
    return posixpath.relpath(path, folder)


def path_matchers(rule: Rule, home: str, disk: Disk) -> list["PathMatcher"]:
    glob = rule.glob or "*"
    matchers = []
    for each in {glob, *islice(expand_braces(glob), MAX_ALTERNATIVES)}:
        each = portable(each.strip(), home)
        matchers.append(PathMatcher(rule, each, from_project=not each.startswith(("//", home))))
        # The rule may name a symlink, such as a home folder or macOS's /tmp.
        if (folder := re.match(r"/+([^*?\[{]*)(?=/|$)", each)) and folder[1]:
            start = rule.text.lower().find(folder[1])
            spelt = rule.text[start : start + len(folder[1])] if start >= 0 else folder[1]
            if (real := disk.resolved(f"/{spelt}")) != f"/{spelt}":
                matchers.append(PathMatcher(rule, real + each[folder.end() :], from_project=False))
    return matchers


class PathMatcher:
    def __init__(self, rule: Rule, glob: str, from_project: bool) -> None:
        self.rule, self.accesses = rule, _ACCESSES[rule.effect]
        glob = self.glob = posixpath.normpath(re.sub("^/+", "/", glob.lower()))
        shallow = glob.replace("**/", "")  # `**/` also stands for no folder at all
        folder = re.sub(r"(?<=[^*])/\*+$", "", shallow)
        # A folder covers what is in it, and the other way round.
        self._globs = (glob, shallow, folder, f"{shallow}/*", f"{glob}/*")
        self._from_project = from_project
        # As in .gitignore, a name alone counts at any depth. As in Claude Code, so does `name/**`.
        name = glob.removeprefix("**/").removesuffix("/**")
        self._name = None if "/" in name else name
        self.needle = literals(folder)[0].strip("/.") if folder[:2] != ".." else ""

    def matches(self, names: Names) -> bool:
        match = compiled(*self._globs).match
        if self.glob.startswith("/"):
            inside = (f"/{name}" for name in names.from_roots if not name.startswith(".."))
            return bool(match(names.absolute) or (self._from_project and any(map(match, inside))))
        if self._name and any(map(compiled(self._name).match, names.parts)):
            return True
        if self.glob.startswith("*"):
            inside_project = "/".join(names.parts)
            return bool(match(inside_project) or ("/" in self.glob and match(names.absolute)))
        return any(map(match, [*names.from_roots, names.from_cwd]))

    def may_lie_under(self, folder: str) -> bool:
        """False spares a walk through that folder."""
        if not self.glob.startswith("/"):
            return True
        start, folder = re.split(r"[*?\[]", self.glob)[0], folder.lower().rstrip("/") + "/"
        return self._from_project or start.startswith(folder) or folder.startswith(start)
