"""Run a bridge. One that `run` has started gets a keeper, which brings it back after a crash.

The keeper holds the listening socket all the while, so the address stays the same, requests wait
for the new bridge, and nobody else can bind the port and be sent the agent's key.
"""

import json
import os
import sys
import time

from hivewire.errors import HiveError
from hivewire.platform import system

RESTART_PAUSE = 0.1


def main() -> None:
    system.forbid_core_dumps()  # its memory holds keys
    if not system.WINDOWS and (launched := os.environ.get("HIVE_PROXY_SETTINGS")):
        if os.fork():  # so that it is no child of the CLI, which `run` is about to become
            os._exit(0)
        _keep(json.loads(launched)["agent_pid"])

    from hivewire.bridge.server import run
    from hivewire.bridge.settings import read_settings

    try:
        run(read_settings(os.environ))
    except HiveError as error:
        sys.exit(f"Error: {error}")


def _keep(agent_pid: int) -> None:
    """Returns in each new bridge. The keeper imports next to nothing, and so stays small."""
    while bridge := os.fork():
        if os.waitpid(bridge, 0)[1] == 0:
            os._exit(0)
        time.sleep(RESTART_PAUSE)
        try:
            os.kill(agent_pid, 0)
        except OSError:
            os._exit(0)


if __name__ == "__main__":
    main()
