"""Put the shim into a hive, and spell the command that runs it."""

import os
import shlex
import sys
from importlib.resources import files

from hivewire.protocol.paths import HivePaths, write_private

_LIBRARY = ("protocol/offline.py", "protocol/shrink.py", "shim/rare.py")


def install_shim(paths: HivePaths) -> None:
    package = files("hivewire")
    for module in _LIBRARY:
        write_private(paths.shim.parent / "hivewire" / module, (package / module).read_bytes())
    for plugin in (package / "shim/plugins").iterdir():
        write_private(paths.shim.parent / "plugins" / plugin.name, plugin.read_bytes())
    write_private(paths.shim, (package / "shim/hook.py").read_bytes())


def hook_command(paths: HivePaths, engine: str, event: str) -> str:
    """A shell line that needs no PATH and no venv."""
    interpreter = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    words = [interpreter, "-I", "-S", str(paths.shim), engine, event]
    # Python exits 2 when the hive has been deleted, which a CLI takes as "block this".
    return f"{shlex.join(words)} 2>/dev/null || exit 0"
