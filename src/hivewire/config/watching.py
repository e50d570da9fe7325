"""config.toml as the daemon follows it: when it changes, and what it last held that was good."""

from contextlib import suppress
from pathlib import Path

from hivewire.config.loading import parse_config, parse_settings, read_text
from hivewire.config.settings import Config
from hivewire.errors import HiveError
from hivewire.platform.paths import HivePaths, write_private

BLANK_SECONDS = 0.4  # some editors remove or empty a file for a moment as they save it


class ConfigFile:
    def __init__(self, paths: HivePaths) -> None:
        self._path, self._copy = paths.config, paths.last_good_config
        self._stamp: object = None
        self._copied: str | None = None
        self._blank_since: float | None = None

    def read(self) -> Config:
        self._stamp = _stamp(self._path)
        config = parse_config(text := read_text(self._path), self._path)
        if text != self._copied:
            with suppress(OSError):  # a full disk is reported elsewhere
                write_private(self._copy, text.encode())
                self._copied = text
        return config

    def last_good(self) -> Config | None:
        """With no copy, the file itself serves if its only fault is a rule that cannot match."""
        path = self._copy if self._copy.exists() else self._path
        with suppress(HiveError):
            return parse_settings(read_text(path), path, Config, check_rules=False)
        return None

    def has_changed(self, now: float) -> bool:
        stamp = _stamp(self._path)
        self._blank_since = None if stamp and stamp[2] else self._blank_since or now
        return stamp != self._stamp and abs(now - (self._blank_since or 0)) > BLANK_SECONDS


def _stamp(path: Path) -> tuple[int, int, int] | None:
    for look in (path.stat, path.lstat):  # the second is for a link that leads nowhere
        with suppress(OSError):
            found = look()
            return found.st_ino, found.st_mtime_ns, found.st_size
    return None
