"""Start an agent's resident shim, and start it again if its keeper has been killed too."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

from hivewire.platform import system
from hivewire.platform.paths import HivePaths, write_private

# Its words name no Python, so that it outlasts a `pkill -f python`. It gives up if that is gone.
_KEEPER = """exec 3<&0; (until "$RESIDENT_PROGRAM" -I -S "$RESIDENT_SCRIPT" <&3; do
[ $? -gt 128 ] || exit; done) &"""
FILE = "resident.json"  # its keeper and it hold a lock on this


class Resident(NamedTuple):
    agent_id: str
    launch_id: str
    engine: str
    port: int
    secret: str


def begin(paths: HivePaths, agent_id: str, launch_id: str, engine: str) -> tuple[str, str] | None:
    """For the process that is about to become the agent. Its URL and secret, if it can have one."""
    if sys.platform != "linux" or os.environ.get("HIVE_NO_RESIDENT"):
        return None
    with suppress(OSError):
        # The agent inherits this, so nobody else can take the port even if the resident is gone.
        claim = _bound(0)
        port, secret = claim.getsockname()[1], os.urandom(18).hex()
        resident = Resident(agent_id, launch_id, engine, port, secret)
        write_private(paths.agent(agent_id) / FILE, json.dumps(resident).encode())
        if keep_up(paths, agent_id, launch_id, os.getpid()):
            os.set_inheritable(claim.detach(), True)
            return f"http://127.0.0.1:{port}", secret
    return None


def _bound(port: int) -> socket.socket:
    """Only the same user can bind beside it."""
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    bound.bind(("127.0.0.1", port))
    return bound


def keep_up(paths: HivePaths, agent_id: str, launch_id: str, pid: int) -> bool:
    """Returns whether one had to be started. Raises OSError."""
    with (paths.agent(agent_id) / FILE).open("r+b") as file:
        if sys.platform != "linux" or not system.try_lock(file.fileno()):
            return False
        if (resident := Resident(*json.load(file))).launch_id != launch_id:
            return False
        env = system.clean_environment() | {
            "HIVE_HOME": str(paths.home),
            "HIVE_SOCK": str(paths.socket),
            "HIVE_LAUNCH": launch_id,
            "RESIDENT_AGENT": agent_id,
            "RESIDENT_ENGINE": resident.engine,
            "RESIDENT_SECRET": resident.secret,
            "RESIDENT_PROGRAM": str(paths.shim_python),
            "RESIDENT_SCRIPT": str(paths.shim.parent / "hivewire/shim/resident.py"),
        }
        with _bound(resident.port) as listener, open(os.pidfd_open(pid), "rb", 0) as agent:
            listener.listen(128)
            subprocess.run(
                ["/bin/sh", "-c", _KEEPER],
                env=env,
                cwd="/",
                stdin=listener.fileno(),
                stdout=agent,
                stderr=subprocess.DEVNULL,
                pass_fds=[file.fileno()],
                start_new_session=True,
            )
        return True
