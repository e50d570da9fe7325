"""What the daemon and the bridge need to know about agents' processes."""

import sys
import time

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


def started_a_tool(cli: int, after: float, recursive: bool = False) -> bool:
    """Whether it has started a child since that time that has been running for a second now."""
    try:
        rounding = 0.0
        if sys.platform == "linux":  # psutil knows the time of boot only to the second
            rounding = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
        starts = (
            child.create_time() + rounding for child in psutil.Process(cli).children(recursive)
        )
        return any(after < start < time.time() - 1 for start in starts)
    except (psutil.Error, OSError):
        return False
