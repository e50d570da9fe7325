"""Run a bridge. One that `run` has started has a keeper, which brings it back after a crash."""

import os
import signal
import sys

from hivewire.bridge.server import run
from hivewire.bridge.settings import read_settings
from hivewire.errors import HiveError
from hivewire.platform import system


def main() -> None:
    system.forbid_core_dumps()  # its memory holds keys
    try:
        run(read_settings(os.environ))
    except HiveError as error:
        sys.exit(f"Error: {error}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # or its keeper would take this end for a crash


if __name__ == "__main__":
    main()
