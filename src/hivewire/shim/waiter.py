"""A background hook that succeeds once its idle agent has something to read.

Standard library only: it runs from a copy in the hive. A later one of the same agent replaces it.
"""

import json
import os
import socket
import sys
import time


def main() -> bool:
    args = {"name": os.environ["AGENT_ID"], "launch": os.environ["HIVE_LAUNCH"]}
    request = json.dumps({"hivewire_op": "await_wake", "args": args}).encode() + b"\n"
    hive, cli = os.environ["HIVE_HOME"], os.getppid()
    while os.getppid() == cli and os.path.exists(os.path.join(hive, "daemon.json")):
        try:
            with socket.socket(socket.AF_UNIX) as daemon:
                daemon.connect(os.environ["HIVE_SOCK"])
                daemon.sendall(request)
                return bool(json.loads(daemon.makefile().readline()).get("result"))
        except (OSError, ValueError):
            time.sleep(0.5)  # the daemon is restarting
    return False


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
