"""The user's own Claude Code settings, as one launch would see them. Only ever read."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hivewire.engines.invocation import Invocation
from hivewire.git.projects import checkout_root


@dataclass(frozen=True)
class Setting:
    value: Any
    origin: str

    @property
    def is_on(self) -> bool:
        return str(self.value).strip().lower() in ("1", "true", "yes", "on")


def config_folder(invocation: Invocation) -> Path:
    return invocation.folder("CLAUDE_CONFIG_DIR", ".claude")


def managed_folder(invocation: Invocation) -> Path:
    return invocation.system_folder(
        linux="/etc/claude-code",
        macos="/Library/Application Support/ClaudeCode",
        windows="C:/Program Files/ClaudeCode",
    )


class Settings:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._layers = [(str(path), _read(path)) for path in _files(invocation)]  # weakest first
        self._layers += _given(invocation, "--settings")
        system = managed_folder(invocation)
        drop_ins = sorted((system / "managed-settings.d").glob("*.json"))
        remote = (
            config_folder(invocation) / "remote-settings.json"
        )  # its copy of the organisation's
        managed = [system / "managed-settings.json", *drop_ins, remote]
        self.managed = _given(invocation, "--managed-settings") + [
            (str(p), _read(p)) for p in managed
        ]
        self._layers += self.managed

    def get(self, key: str) -> Setting | None:
        found = [Setting(layer[key], origin) for origin, layer in self._layers if key in layer]
        return found[-1] if found else None

    def environment(self) -> dict[str, Setting]:
        """`env` in any settings file beats the process's own environment."""
        merged = {
            name: Setting(value, "the environment") for name, value in self._invocation.env.items()
        }
        for origin, layer in self._layers:
            if isinstance(layer.get("env"), dict):
                merged |= {name: Setting(value, origin) for name, value in layer["env"].items()}
        return merged


def _given(invocation: Invocation, flag: str) -> list[tuple[str, dict[str, Any]]]:
    if not (given := invocation.value(flag)):
        return []
    return [
        (flag, _parse(given) if given.lstrip().startswith("{") else _read(invocation.cwd / given))
    ]


def _files(invocation: Invocation) -> list[Path]:
    # The local file also counts from the top of the checkout; the shared one does not.
    local_folders = dict.fromkeys([checkout_root(invocation.cwd) or invocation.cwd, invocation.cwd])
    sources = {
        "user": [config_folder(invocation) / "settings.json"],
        "project": [invocation.cwd / ".claude/settings.json"],
        "local": [folder / ".claude/settings.local.json" for folder in local_folders],
    }
    chosen = "" if invocation.has_flag("--restricted") else invocation.value("--setting-sources")
    return [
        path
        for source, paths in sources.items()
        if chosen is None or source in chosen.replace(" ", "").split(",")
        for path in paths
    ]


def _read(path: Path) -> dict[str, Any]:
    try:
        return _parse(path.read_bytes())
    except OSError:
        return {}


def _parse(text: str | bytes) -> dict[str, Any]:
    """Broken settings are the CLI's to report; it goes on without them."""
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}
