"""What is spelt differently on Windows. Standard library only, like the shim that uses it."""

import os
import sys
from typing import Any, NoReturn

WINDOWS = sys.platform == "win32"
_NEW_GROUP_WITHOUT_A_WINDOW = 0x200 | 0x8000000

# For `subprocess`: a process that outlives its starter's terminal and Ctrl-C.
DETACHED: dict[str, Any] = (
    {"creationflags": _NEW_GROUP_WITHOUT_A_WINDOW} if WINDOWS else {"start_new_session": True}
)

if sys.platform == "win32":
    from hivewire.platform.pipes import Pipe

    connect = Pipe.connected

    def try_lock(descriptor: int) -> bool:
        import msvcrt

        os.lseek(descriptor, 4096, os.SEEK_SET)  # a locked byte cannot be read, so past the text
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            return False
        return True

    def become(program: str, argv: list[str], env: dict[str, str]) -> NoReturn:
        """There is no exec, so this process stays, and leaves Ctrl-C to its child."""
        import signal
        import subprocess

        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call([program, *argv[1:]], env=env))

    def append_errors() -> None:
        """Nobody else writes there on Windows."""

    def forbid_core_dumps() -> None:
        """Windows writes none unless it is told to."""

else:
    import socket

    def connect(address: str, patience: float) -> socket.socket:
        daemon = socket.socket(socket.AF_UNIX)
        try:
            daemon.settimeout(patience)
            daemon.connect(address)
        except OSError:
            daemon.close()
            raise
        return daemon

    def try_lock(descriptor: int) -> bool:
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def become(program: str, argv: list[str], env: dict[str, str]) -> NoReturn:
        """Replace this process, so that nothing of ours sits between the user and the program."""
        import signal

        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(program, argv, env)

    def append_errors() -> None:
        """If standard error is a file, the program must not write over the daemon's lines."""
        import fcntl

        if os.path.isfile("/dev/fd/2"):
            fcntl.fcntl(2, fcntl.F_SETFL, fcntl.fcntl(2, fcntl.F_GETFL) | os.O_APPEND)

    def forbid_core_dumps() -> None:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def clean_environment() -> dict[str, str]:
    """For the daemon and tmux, which outlive whoever starts them, and so get none of their keys."""
    lasting = (
        *("HOME", "USER", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "PYTHONPATH"),
        *("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
        *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
        *("SYSTEMROOT", "USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA", "TEMP", "PATHEXT"),
    )
    return {name: os.environ[name] for name in lasting if name in os.environ}
