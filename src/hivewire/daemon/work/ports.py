"""Ranges of ports for worktrees, so that their servers and tests do not collide."""

import os
import socket
import zlib

from hivewire.daemon.runtime import Runtime
from hivewire.errors import HiveError
from hivewire.platform import processes
from hivewire.protocol.workspace import PORTS

RANGES = list(range(20_000, 32_000, PORTS))  # below those that systems hand out by themselves


def claim(runtime: Runtime, pid: int) -> int:
    """The first port of a range that is this process's while it lives, or until an agent has it."""
    claims = {port: by for port, by in runtime.port_claims.items() if processes.lives(*by)}
    taken = {*claims, *(a.worktree.port for a in runtime.hive.agents.values() if a.worktree)}
    start = zlib.crc32(os.fsencode(runtime.paths.home)) % len(RANGES)  # apart from other hives
    for first in RANGES[start:] + RANGES[:start]:
        if first not in taken and all(map(_is_free, range(first, first + PORTS))):
            runtime.port_claims = claims | {first: (pid, processes.birth(pid) or "")}
            return first
    raise HiveError("no range of ports is free. Remove some worktrees: hivewire rm --exited")


def _is_free(port: int) -> bool:
    try:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True
