"""The operator's blocking client. Keep its imports light: every command pays for them."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from hivewire import __version__
from hivewire.protocol import offline, system
from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import HivePaths, require_private, write_private
from hivewire.protocol.shrink import MAX_FRAME

LONG_POLL = 10.0  # the longest that the daemon sits on a request that waits for news
_TIMEOUT = LONG_POLL + 10

# The daemon and tmux outlive whoever starts them, so they get none of their keys.
_LASTING_ENVIRONMENT = (
    *("HOME", "USER", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "PYTHONPATH"),
    *("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
    *("SYSTEMROOT", "USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA", "TEMP", "PATHEXT"),
)


class DaemonAway(HiveError):
    """Nobody listens, or the daemon hung up without an answer."""


class NotRunning(DaemonAway):
    """The request was never sent."""


class Outdated(Exception):
    """The daemon is of an older version, or its Python has gone."""


class Unreachable(HiveError):
    """This process may not use the socket."""


def clean_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _LASTING_ENVIRONMENT if name in os.environ}


def daemon_recipe(paths: HivePaths) -> dict[str, Any]:
    return {
        "argv": [sys.executable, "-P", "-m", "hivewire.daemon"],
        "env": clean_environment() | {"HIVE_HOME": str(paths.home)},
    }


class Client:
    def __init__(self, paths: HivePaths | None = None) -> None:
        self.paths = paths or HivePaths.from_environment()

    def call(self, op: str, /, patience: float = _TIMEOUT, **args: Any) -> Any:
        """Run an operation, starting the daemon if none is running, or only an older one."""
        try:
            python = self.paths.shim_python
            if not python.exists() and python.is_symlink():  # gone in an upgrade, from under both
                self.call_running("status")
                raise Outdated
            return self._request(op, args, patience, __version__)
        except Outdated:
            # Its own recipe would let a hook bring the old version back.
            self.write_recipe()
            with suppress(DaemonAway):  # another command was first
                self.stop_daemon("make_way")
        except NotRunning:
            pass
        self.start_daemon()
        return self._request(op, args, patience)

    def call_running(self, op: str, /, patience: float = _TIMEOUT, **args: Any) -> Any:
        return self._request(op, args, patience)

    def write_recipe(self) -> None:
        recipe = json.dumps(daemon_recipe(self.paths)).encode()
        write_private(Path(offline.recipe_path(str(self.paths.home))), recipe)

    def _request(
        self, op: str, args: dict[str, Any], patience: float, version: str | None = None
    ) -> Any:
        caller = os.environ.get("AGENT_ID")
        request = {"hivewire_op": op, "args": args, "caller": caller, "version": version}
        frame = json.dumps(request).encode() + b"\n"
        if len(frame) > MAX_FRAME:
            raise HiveError(f"that is too long: a command carries {MAX_FRAME // 1024} KiB at most.")
        answer = json.loads(self._exchange(frame, patience))
        if "outdated" in answer:
            raise Outdated
        if "result" not in answer:
            raise HiveError(answer.get("error", "the daemon could not read the command."))
        return answer["result"]

    def send(self, event: dict[str, Any]) -> Any:
        """A flat frame, as any program may."""
        return json.loads(self._exchange(json.dumps(event).encode() + b"\n", _TIMEOUT))

    def start_daemon(self) -> None:
        self.paths.create()
        if failure := offline.start_daemon(daemon_recipe(self.paths), timeout=30):
            raise HiveError(failure)

    def stop_daemon(self, op: str, **args: Any) -> Any:
        """Run an operation that stops the daemon, and return once it is gone."""
        try:
            pid = self.call_running("status")["pid"]
        except NotRunning:  # one that has crashed alone knows who is still running
            pid = self.call("status")["pid"]
        result = self.call_running(op, **args)
        deadline = time.monotonic() + _TIMEOUT
        while time.monotonic() < deadline:
            with self.paths.lock.open() as lock:
                # Or a hook has already started its successor.
                if lock.read() != str(pid) or system.try_lock(lock.fileno()):
                    return result
            time.sleep(0.01)
        raise HiveError(f"the daemon, pid {pid}, has not stopped. See {self.paths.log}")

    def _exchange(self, frame: bytes, patience: float) -> bytes:
        try:
            require_private(self.paths.socket_folder)
            daemon = system.connect(str(self.paths.socket), patience)
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            raise NotRunning("the daemon is not running. Start it: hivewire up") from None
        except OSError as error:
            raise Unreachable(f"cannot reach {self.paths.socket}: {error.strerror}.") from None
        with daemon:
            try:
                daemon.sendall(frame)
                answer = b"".join(iter(lambda: daemon.recv(1 << 20), b""))
            except TimeoutError:
                pid = self.paths.lock.read_text().strip()
                raise HiveError(
                    f"the daemon does not answer. If it is suspended: kill -CONT {pid}"
                ) from None
            except ConnectionError:
                answer = b""
        if not answer.endswith(b"\n"):
            raise DaemonAway(f"the daemon stopped before it answered. See {self.paths.log}")
        return answer
