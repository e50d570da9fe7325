"""A launch as the user asked for it: arguments, environment and folder."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hivewire.errors import HiveError

BLIND = "so hivewire could neither see nor stop this agent"


@dataclass(frozen=True)
class Invocation:
    args: list[str]
    env: Mapping[str, str]
    cwd: Path

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def options(self) -> list[str]:
        return self.args[: self.args.index("--")] if "--" in self.args else self.args

    @property
    def has_telemetry_variables(self) -> bool:
        """Our own settings would then take the user's data, or mix with theirs."""
        return any(name.startswith("OTEL_") for name in self.env)

    def folder(self, variable: str, usual: str) -> Path:
        """The CLI's own, in the user's home unless that variable moves it."""
        return self.cwd / (self.env.get(variable) or self.home / usual)

    def path(self, written: str) -> Path:
        """As a setting gives it, perhaps with `~`."""
        return self.home / written[2:] if written.startswith("~/") else self.cwd / written

    def system_folder(self, *, linux: str, macos: str, windows: str) -> Path:
        """Where an administrator puts the CLI's settings."""
        return Path({"darwin": macos, "win32": windows}.get(sys.platform, linux))

    def has_flag(self, *flags: str) -> bool:
        return any(arg.partition("=")[0] in flags for arg in self.options)

    def values(self, *flags: str) -> list[str]:
        options, found = self.options, []
        for arg, following in zip(options, [*options[1:], ""], strict=False):
            name, equals, value = arg.partition("=")
            if name in flags:
                found.append(value if equals else following)
        return found

    def value(self, *flags: str) -> str | None:
        return next(reversed(self.values(*flags)), None)

    def refuse(self, because: str, *flags: str) -> None:
        for flag in filter(self.has_flag, flags):
            raise HiveError(f"{flag} {because}, {BLIND}. Leave it out.")

    def refuse_sandbox(self, variable: str, setting: object) -> None:
        """For a sandbox that holds the whole CLI, and so its hooks too."""
        chosen = str(self.env.get(variable) or setting).lower()
        if self.has_flag("-s", "--sandbox") or chosen not in ("none", "false", "0"):
            raise HiveError(f"its sandbox cuts it off from the hive, {BLIND}. Turn it off.")
