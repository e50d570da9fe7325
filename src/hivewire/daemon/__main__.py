"""Start the daemon in the background. Exits once one answers, or with the reason why none can."""

import os
import sys
import time
from contextlib import suppress

from hivewire.errors import HiveError
from hivewire.platform import system
from hivewire.platform.paths import HivePaths

RIVAL_SECONDS = 20  # for another daemon to finish starting or stopping
READY = b"ready"


def main() -> None:
    os.umask(0o077)
    paths = HivePaths.from_environment()
    told = _detach(paths)
    try:
        paths.create()
        if _take_lock(paths):
            _run(paths, told)
        else:
            _tell(told, READY)
    except HiveError as error:
        _tell(told, str(error).encode(errors="replace"))


def _detach(paths: HivePaths) -> int:
    """Returns in a process that is no child of the agent whose hook started it, with a pipe to
    this one, which waits for a word and exits."""
    if sys.argv[1:]:
        told = os.dup(1)
        os.dup2(2, 1)
        return told
    import subprocess

    # Not a fork, after which macOS forbids the system libraries that watch files.
    heard, told = os.pipe()
    again, quiet = [sys.executable, *sys.orig_argv[1:], "detached"], subprocess.DEVNULL
    subprocess.Popen(again, stdin=quiet, stdout=told, stderr=quiet, **system.DETACHED)
    os.close(told)
    word = os.read(heard, 4096)
    if not system.WINDOWS:  # where the child's console would keep the pipe open
        os.read(heard, 1)  # until a child that is not needed has gone
    sys.exit(0 if word == READY else word.decode() or f"the daemon crashed. See {paths.log}")


def _take_lock(paths: HivePaths) -> bool:
    """False if a daemon answers. The lock is held for life, and alone says that one is running."""
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + RIVAL_SECONDS
    while time.monotonic() < deadline:
        if system.try_lock(lock):
            return True
        with suppress(OSError), system.connect(str(paths.socket), 1):
            return False
        time.sleep(0.02)
    raise HiveError(f"process {paths.lock.read_text()} holds {paths.lock} but does not answer.")


def _tell(pipe: int, word: bytes) -> None:
    with suppress(OSError):  # the starter gave up waiting
        os.write(pipe, word)


def _run(paths: HivePaths, told: int) -> None:
    os.dup2(os.open(paths.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    paths.lock.write_text(str(os.getpid()))
    system.forbid_core_dumps()
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 10_240)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))

    from hivewire.daemon.lifecycle import run

    def on_ready() -> None:
        _tell(told, READY)
        os.close(told)

    run(paths, on_ready)


if __name__ == "__main__":
    main()
