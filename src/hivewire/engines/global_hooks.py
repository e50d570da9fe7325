"""Add and remove the one entry of ours that a CLI with no per-launch hooks needs."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from hivewire.engines import files
from hivewire.engines.descriptor import GlobalHook
from hivewire.errors import HiveError
from hivewire.platform.paths import write_private


def _present(entry: GlobalHook) -> Any:
    content = files.read_json(entry.path, comments=False)  # a rewrite would lose comments
    return content.get(entry.key) if entry.key else content


def is_installed(entries: list[GlobalHook]) -> bool:
    return any(map(_present, entries))


def install(entries: list[GlobalHook]) -> None:
    for entry in [entry for entry in entries if _present(entry) != entry.content]:
        shared = files.read_json(entry.path) | {entry.key: entry.content} if entry.key else None
        _write(entry.path, shared or entry.content)


def uninstall(entries: list[GlobalHook]) -> list[Path]:
    installed = list(filter(_present, entries))
    for entry in installed:
        theirs = files.read_json(entry.path) if entry.key else {}
        theirs.pop(entry.key or "", None)
        if theirs or entry.path.is_symlink():
            _write(entry.path, theirs)
        else:
            entry.path.unlink()
    for folder in (parent for entry in installed for parent in entry.path.parents):
        if "hivewire" in folder.parts[-2:]:
            with suppress(OSError):  # not empty
                folder.rmdir()
    return [entry.path for entry in installed]


def _write(path: Path, content: Any) -> None:
    target = Path(os.path.realpath(path))  # it may be a link into the user's dotfiles
    try:
        mode = target.stat().st_mode if target.exists() else None
        write_private(target, (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode())
        if mode:
            target.chmod(mode)
    except OSError as error:
        raise HiveError(f"cannot write {path}: {error.strerror}.") from None
