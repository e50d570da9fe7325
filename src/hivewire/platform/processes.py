"""What the daemon and the bridge need to know about agents' processes."""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "busybox"}
_SHELLS |= {f"{name}.exe" for name in ("sh", "bash", "cmd", "powershell", "pwsh")}


def birth(pid: int) -> str | None:
    """What tells a living process from any other with its pid, also after a reboot. It is stored,
    so it must hold still when the clock is set, as psutil's `create_time` does only on Windows."""
    try:
        if sys.platform == "linux":
            with open(f"/proc/{pid}/stat", "rb") as file:
                state, *fields = file.read().rpartition(b")")[2].split()
            return None if state in (b"Z", b"X") else f"{_boot_id()}+{int(fields[18])}"
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        if sys.platform == "darwin":
            return str(process._proc.create_time(monotonic=True))
        return str(process.create_time())
    except (psutil.Error, OSError, ValueError):
        return None


@cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def lives(pid: int, born: str) -> bool:
    return birth(pid) == born


def cli_behind(hook_parent: int, launched: int) -> int | None:
    """The process that fired a hook: its nearest ancestor that is not the hook's own shell."""
    try:
        process: psutil.Process | None = psutil.Process(hook_parent)
        while process and process.pid != launched and process.name() in _SHELLS:
            process = process.parent()
    except (psutil.Error, OSError):
        return None
    return process.pid if process else None


def descends_from(pid: int, ancestor: int) -> bool:
    return pid != ancestor and ancestor in lineage(pid)


def share_a_group(pid: int, other: int) -> bool:
    """A CLI's later stages are in its process group, and its tools are not."""
    if sys.platform == "win32":
        return True
    with suppress(OSError):
        return os.getpgid(pid) == os.getpgid(other)
    return False


def lineage(pid: int) -> list[int]:
    """The process and its ancestors, the nearest first."""
    try:
        return [pid, *(parent.pid for parent in psutil.Process(pid).parents())]
    except (psutil.Error, OSError):
        return []


def kill_all_with(variable: str, value: str) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(variable) == value and process.pid != os.getpid():
                process.kill()


def start_time(process: psutil.Process) -> float:
    rounding = 0.0
    if sys.platform == "linux":  # psutil knows the time of boot only to the second
        rounding = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return process.create_time() + rounding


def started_a_tool(cli: int, after: float, recursive: bool = False) -> bool:
    """Whether it has started a child since that time that has been running for a second now."""
    try:
        starts = map(start_time, psutil.Process(cli).children(recursive))
        return any(after < start < time.time() - 1 for start in starts)
    except (psutil.Error, OSError):
        return False


def terminal_of(pid: int) -> str | None:
    """The terminal that it reads from. psutil's own list of terminals is never refreshed."""
    if sys.platform == "win32":
        return None
    with suppress(psutil.Error, OSError):
        if sys.platform != "linux":
            return psutil.Process(pid).terminal()
        for descriptor in (0, 1):
            path = os.readlink(f"/proc/{pid}/fd/{descriptor}")
            if path.startswith(("/dev/pts/", "/dev/tty")):
                return path
    return None


def terminal_modes(pid: int, restore: list[int] | None = None) -> list[int] | None:
    """The four sets of flags of its terminal, as they were before any were restored."""
    if sys.platform == "win32" or not (terminal := terminal_of(pid)):
        return None
    import termios

    flags = os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK
    with suppress(OSError, termios.error), open(os.open(terminal, flags), "rb") as tty:
        modes = termios.tcgetattr(tty)
        if restore:
            termios.tcsetattr(tty, termios.TCSANOW, [*restore, *modes[4:]])
        return modes[:4]
    return None


def reads_keys(pid: int) -> bool:
    """Whether its terminal passes each key on, as for a full-screen program."""
    if sys.platform == "win32" or not terminal_of(pid):
        return False
    import termios

    modes = terminal_modes(pid)
    return not (modes and modes[3] & termios.ICANON)  # in doubt, it gets no signal
