"""What the daemon and the bridge need to know about agents' processes."""

import os
import sys
import time
from contextlib import suppress

import psutil

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "busybox"}
_SHELLS |= {f"{name}.exe" for name in ("sh", "bash", "cmd", "powershell", "pwsh")}


def birth(pid: int) -> int | None:
    """A number that tells a living process from any other with its pid.

    psutil hashes a start time that holds still. The one that it reports moves whenever the clock
    is set, on Linux and on macOS.
    """
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else hash(process)
    except (psutil.Error, OSError):
        return None


def lives(pid: int, born: int) -> bool:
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
    try:
        return any(parent.pid == ancestor for parent in psutil.Process(pid).parents())
    except (psutil.Error, OSError):
        return False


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
