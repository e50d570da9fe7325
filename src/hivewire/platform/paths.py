"""Where a hive keeps things, and the check that those places are private."""

import os
import stat
from pathlib import Path

from hivewire.errors import HiveError
from hivewire.platform.system import WINDOWS

MAX_SOCKET_PATH = 103  # macOS; Linux allows 107


class HivePaths:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.config = home / "config.toml"
        self.last_good_config = home / "config.last-good.toml"
        self.database = home / "hive.db"
        self.price_list = home / "prices.json"
        self.team_login = home / "team.json"
        self.lock = home / "daemon.lock"
        self.log = home / "daemon.log"
        self.shim = home / "shim" / "hook.py"
        self.shim_python = home / "shim" / "python"
        self.socket = _socket_path(home)
        self.socket_folder = home if WINDOWS else self.socket.parent
        self.agents = home / "agents"
        self.worktrees = home / "worktrees"
        self.worktrees_lock = home / "worktrees.lock"
        self.merges = home / "merges"
        self.set_aside = home / "removed"
        self.drafts = home / "post"

    @classmethod
    def from_environment(cls) -> "HivePaths":
        home = os.environ.get("HIVE_HOME") or "~/.hivewire"
        return cls(Path(os.path.abspath(os.path.expanduser(home))))

    def agent(self, name: str) -> Path:
        return self.agents / name

    def inbox(self, name: str) -> Path:
        return self.agent(name) / "inbox"

    def outbox(self, name: str) -> Path:
        return self.agent(name) / "outbox"

    def worktree(self, name: str) -> Path:
        return self.worktrees / name

    def task_lock(self, id: int) -> Path:
        return self.home / "tasks" / f"{id}.lock"

    def create(self) -> None:
        for folder in {self.home, self.socket_folder}:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise HiveError(f"cannot create {folder}: {error.strerror}.") from error
            require_private(folder)


def require_private(folder: Path) -> None:
    found = folder.lstat()
    if stat.S_ISLNK(found.st_mode):
        raise HiveError(f"{folder} is a symlink. Set HIVE_HOME to a real folder.")
    if WINDOWS:
        return  # its access list decides, which Python narrows when it makes a folder of mode 0700
    if found.st_uid != os.getuid():
        raise HiveError(f"{folder} belongs to another user. Set HIVE_HOME to a folder of yours.")
    if found.st_mode & 0o022:
        raise HiveError(f"other users can write to {folder}. Check it, then: chmod 700 {folder}")
    if found.st_mode & 0o077:
        folder.chmod(0o700)  # made by a plain mkdir; nobody else could have put anything in it


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that readers never see half of it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
    draft.replace(path)


def _socket_path(home: Path) -> Path:
    usual = home / "hooks.sock"
    if not WINDOWS and len(os.fsencode(usual)) <= MAX_SOCKET_PATH:
        return usual
    from hashlib import sha1

    digest = sha1(os.fsencode(home)).hexdigest()[:12]
    if WINDOWS:
        return Path(rf"\\.\pipe\hivewire-{digest}")
    # Not TMPDIR: hooks and the daemon must agree on the path whatever their environments say.
    return Path(f"/tmp/hivewire-{os.getuid()}/{digest}.sock")
