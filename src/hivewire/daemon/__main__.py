"""Start the daemon in the background. Exits once one answers, or with the reason why none can."""

import fcntl
import os
import resource
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import HivePaths

RIVAL_SECONDS = 20  # for another daemon to finish starting or stopping
READY = b"ready"


def main() -> None:
    os.umask(0o077)
    paths = HivePaths.from_environment()
    try:
        paths.create()
        if not _take_lock(paths):
            return
    except HiveError as error:
        sys.exit(str(error))
    heard, told = os.pipe()
    if os.fork():  # so that the daemon is no child of the agent whose hook started it
        os.close(told)
        word = os.read(heard, 4096)
        sys.exit(0 if word == READY else word.decode() or f"the daemon crashed. See {paths.log}")
    os.close(heard)
    _run(paths, lambda word: _tell(told, word))


def _take_lock(paths: HivePaths) -> bool:
    """False if a daemon answers. The lock is held for life, and alone says that one is running."""
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + RIVAL_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.settimeout(1)
                if probe.connect_ex(str(paths.socket)) == 0:
                    return False
            time.sleep(0.02)
        else:
            return True
    raise HiveError(f"process {paths.lock.read_text()} holds {paths.lock} but does not answer.")


def _tell(pipe: int, word: bytes) -> None:
    with suppress(BrokenPipeError):  # the starter gave up waiting
        os.write(pipe, word)
    os.close(pipe)


def _run(paths: HivePaths, tell: Callable[[bytes], None]) -> None:
    os.dup2(os.open(paths.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    paths.lock.write_text(str(os.getpid()))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 10_240)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))

    from hivewire.daemon.lifecycle import run

    try:
        run(paths, on_ready=lambda: tell(READY))
    except HiveError as error:
        tell(str(error).encode(errors="replace"))


if __name__ == "__main__":
    main()
