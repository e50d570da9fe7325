"""The operator's blocking client. Keep its imports light: every command pays for them."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from hivewire import __version__
from hivewire.api import operations
from hivewire.api.operations import Arguments, Operation, Result
from hivewire.errors import HiveError
from hivewire.platform import system
from hivewire.platform.paths import HivePaths, require_private, write_private
from hivewire.protocol import offline
from hivewire.protocol.shrink import MAX_FRAME

LONG_POLL = 10.0  # the longest that the daemon sits on a request that waits for news
_TIMEOUT = LONG_POLL + 10


class DaemonAway(HiveError):
    """Nobody listens, or the daemon hung up without an answer."""


class NotRunning(DaemonAway):
    """The request was never sent."""


class Outdated(Exception):
    """The daemon is of an older version, or its own files have gone."""


class Unreachable(HiveError):
    """This process may not use the socket."""


def daemon_recipe(paths: HivePaths) -> dict[str, Any]:
    return {
        "argv": [sys.executable, "-P", "-m", "hivewire.daemon"],
        "env": system.clean_environment() | {"HIVE_HOME": str(paths.home)},
    }


def _as_plain_data(struct: object) -> Any:
    import msgspec

    return msgspec.to_builtins(struct)


class Client:
    def __init__(self, paths: HivePaths | None = None, patience: float = _TIMEOUT) -> None:
        self.paths, self._patience = paths or HivePaths.from_environment(), patience

    def within(self, seconds: float) -> "Client":
        return Client(self.paths, seconds)

    def call(
        self,
        operation: Operation[Arguments, Result],
        /,
        *_: Arguments.args,
        **args: Arguments.kwargs,
    ) -> Result:
        """Starts the daemon if none is running, or only an outdated one."""
        try:
            return self._request(operation, args, __version__)
        except Outdated:
            # Its own recipe would let a hook bring the old version back.
            self.write_recipe()
            with suppress(DaemonAway):  # another command was first
                self.stop_daemon(operations.make_way)
        except NotRunning:
            pass
        self.start_daemon()
        return self._request(operation, args)

    def call_running(
        self,
        operation: Operation[Arguments, Result],
        /,
        *_: Arguments.args,
        **args: Arguments.kwargs,
    ) -> Result:
        return self._request(operation, args)

    def call_through_restarts(
        self,
        operation: Operation[Arguments, Result],
        /,
        *_: Arguments.args,
        **args: Arguments.kwargs,
    ) -> Result:
        """Outlasts a restart or a crash, but does not undo a `down`."""
        try:
            return self._request(operation, args)
        except DaemonAway:
            if not offline.should_be_running(str(self.paths.home)):
                raise HiveError("the daemon was stopped. Start it: hivewire up") from None
        return self.call(operation, *_, **args)

    def write_recipe(self) -> None:
        recipe = json.dumps(daemon_recipe(self.paths)).encode()
        write_private(Path(offline.recipe_path(str(self.paths.home))), recipe)

    def _request(
        self, operation: Operation[Any, Result], args: dict[str, Any], version: str | None = None
    ) -> Result:
        caller = os.environ.get("AGENT_ID")
        request = {
            "hivewire_op": operation.name,
            "args": args,
            "caller": caller,
            "version": version,
        }
        frame = json.dumps(request, default=_as_plain_data).encode() + b"\n"
        if len(frame) > MAX_FRAME:
            raise HiveError(f"that is too long: a command carries {MAX_FRAME // 1024} KiB at most.")
        answer = json.loads(self._exchange(frame, self._patience))
        if "outdated" in answer:
            raise Outdated
        if "result" not in answer:
            raise HiveError(answer.get("error", "the daemon could not read the command."))
        result: Result = answer["result"]
        return result

    def send(self, event: dict[str, Any]) -> Any:
        """A flat frame, as any program may."""
        return json.loads(self._exchange(json.dumps(event).encode() + b"\n", _TIMEOUT))

    def start_daemon(self) -> None:
        self.paths.create()
        if failure := offline.start_daemon(daemon_recipe(self.paths), timeout=30):
            raise HiveError(failure)

    def stop_daemon(
        self,
        operation: Operation[Arguments, Result],
        /,
        *_: Arguments.args,
        **args: Arguments.kwargs,
    ) -> Result:
        """Run an operation that stops the daemon, and return once it is gone."""
        try:
            pid = self.call_running(operations.status)["pid"]
        except NotRunning:  # restart a crashed daemon first: only it knows who is running
            pid = self.call(operations.status)["pid"]
        result = self._request(operation, args)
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
            way = " In a sandbox, use the tools of the MCP server hivewire."
            way *= "HIVE_TOOLS_URL" in os.environ
            raise Unreachable(f"cannot reach {self.paths.socket}: {error.strerror}.{way}") from None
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
