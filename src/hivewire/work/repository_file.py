"""`.hivewire.toml`: the rules and the commands that travel with a repository."""

from hashlib import sha256
from pathlib import Path

from hivewire.config.loading import MAX_CONFIG_BYTES, parse_settings, read_text
from hivewire.config.settings import RepositoryFile
from hivewire.errors import HiveError
from hivewire.git.running import Git

NAME = ".hivewire.toml"


def in_checkout(folder: Path) -> RepositoryFile:
    if (path := folder / NAME).exists() and not path.is_file():
        raise HiveError(f"{path} is not a file.")
    return parse_settings(read_text(path), path, RepositoryFile)


def committed(folder: Path, revision: str, title: str | None = None) -> RepositoryFile:
    said = Git(folder).attempt("cat-file", "blob", f"{revision}:{NAME}")
    origin = f"{NAME} on {title or revision.removeprefix('refs/heads/')}"
    if len(said.out) > MAX_CONFIG_BYTES:
        raise HiveError(f"{origin} is larger than 1 MiB.")
    return parse_settings(said.out.removeprefix("\ufeff"), origin, RepositoryFile)


def commands(file: RepositoryFile) -> dict[str, str]:
    named = {"setup": file.worktree.setup, "check": file.check.command}
    return {kind: command for kind, command in named.items() if command.strip()}


def digest(kind: str, command: str) -> str:
    return sha256(ascii((kind, command)).encode()).hexdigest()
