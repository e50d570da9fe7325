"""The user's own Qwen Code settings and `.env` files, as one launch would see them."""

import re
from pathlib import Path
from typing import Any

from hivewire.engines import files
from hivewire.engines.invocation import Invocation

SYSTEM_VARIABLE = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
DEFAULTS_VARIABLE = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
_REFERENCE = re.compile(r"\$(?:(\w+)|\{([^}]+)\})")
_NEVER_SECRET = {"id", "name", "envKey", "description", "type", "wireApi"}


class Settings:
    def __init__(self, invocation: Invocation, *, with_project: bool = True) -> None:
        self.folder = Path(
            invocation.env.get("QWEN_HOME") or invocation.home / ".qwen"
        ).expanduser()
        usual = invocation.system_folder(
            linux="/etc/qwen-code",
            macos="/Library/Application Support/QwenCode",
            windows="C:/ProgramData/qwen-code",
        )
        system = Path(invocation.env.get(SYSTEM_VARIABLE) or usual / "settings.json")
        self.defaults_path = Path(
            invocation.env.get(DEFAULTS_VARIABLE) or system.with_name("system-defaults.json")
        )
        self.system, self.defaults = files.read_json(system), files.read_json(self.defaults_path)
        own = [
            self.folder / "settings.json",
            *[invocation.cwd / ".qwen/settings.json"] * with_project,
        ]
        self._layers = [self.defaults, *map(files.read_json, own), self.system]

        self.env: dict[str, str] = {}
        for layer in self._layers:
            self.env |= layer.get("env") or {}
        dotenvs = [invocation.home / ".env", invocation.home / ".qwen/.env", self.folder / ".env"]
        for path in dotenvs + (_nearest_dotenv(invocation) if with_project else []):
            self.env |= files.read_dotenv(path, interpolate=False)
        self.env |= invocation.env

    def get(self, *keys: str) -> Any:
        return self.resolved(files.last_set(self._layers, *keys))

    def resolved(self, value: Any) -> Any:
        """With `$NAME` filled in, as Qwen Code does throughout its settings."""
        return _map_strings(
            value, lambda _, text: _REFERENCE.sub(lambda m: self.env.get(m[1] or m[2], m[0]), text)
        )

    def by_reference(self, content: dict[str, Any], env: dict[str, str], label: str) -> Any:
        """Settings safe to write down: their texts move into `env`, as any may be a key."""

        def refer(key: str, text: str) -> str:
            if key in _NEVER_SECRET or "$" in text[:1]:
                return text
            env[name := f"HIVE_QWEN_{label}_{len(env)}"] = self.resolved(text)
            return f"${{{name}}}"

        return _map_strings(content, refer)


def _nearest_dotenv(invocation: Invocation) -> list[Path]:
    for folder in (invocation.cwd, *invocation.cwd.parents):
        if folder == invocation.home:
            break
        for path in (folder / ".qwen/.env", folder / ".env"):
            if path.is_file():
                return [path]
    return []


def _map_strings(value: Any, change: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _map_strings(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change, key) for item in value]
    return change(key, value) if isinstance(value, str) else value
