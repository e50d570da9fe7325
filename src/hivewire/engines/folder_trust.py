"""Extend the user's trust in a repository to its worktree, for one launch."""

from collections.abc import Callable
from pathlib import Path

from hivewire.engines import files
from hivewire.engines.descriptor import Attachment, Wiring
from hivewire.engines.invocation import Invocation
from hivewire.git.projects import checkout_root, repository_root


def nearest_verdict(invocation: Invocation, verdicts: dict[Path, object]) -> object:
    """On the same folder in the main checkout."""
    tree = checkout_root(invocation.cwd) or invocation.cwd
    twin = repository_root(tree) / invocation.cwd.relative_to(tree)
    resolved = {
        path.resolve(): verdict for path, verdict in verdicts.items() if verdict is not None
    }
    return next((resolved[each] for each in (twin, *twin.parents) if each in resolved), None)


def by_trusted_folders(
    variable: str, home: Callable[[Invocation], Path]
) -> Callable[[Invocation, Wiring], Attachment]:
    """For Gemini CLI and Qwen Code, which are given a longer copy of the user's list."""

    def extend(invocation: Invocation, wiring: Wiring) -> Attachment:
        path = invocation.env.get(variable) or home(invocation) / "trustedFolders.json"
        theirs = files.read_json(Path(path))
        verdicts: dict[Path, object] = {
            Path(name).parent if level == "TRUST_PARENT" else Path(name): level
            for name, level in theirs.items()
        }
        if not (level := nearest_verdict(invocation, verdicts)):
            return Attachment()
        own = {str(invocation.cwd): "TRUST_FOLDER" if level == "TRUST_PARENT" else level}
        copy = wiring.folder / "trustedFolders.json"
        return Attachment(env={variable: str(copy)}, files={copy: own | theirs})

    return extend
