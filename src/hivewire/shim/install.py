"""Put the shim into a hive, and spell the command that runs it."""

import os
import shlex
import sys
from importlib.resources import files

from hivewire.protocol.paths import HivePaths, write_private

_LIBRARY = ("protocol/offline.py", "protocol/shrink.py", "shim/rare.py", "shim/waiter.py")


def install_shim(paths: HivePaths) -> None:
    package = files("hivewire")
    for module in _LIBRARY:
        write_private(paths.shim.parent / "hivewire" / module, (package / module).read_bytes())
    for plugin in (package / "shim/plugins").iterdir():
        write_private(paths.shim.parent / "plugins" / plugin.name, plugin.read_bytes())
    write_private(paths.shim, (package / "shim/hook.py").read_bytes())


def _bare_python(*args: object) -> str:
    """A shell line that needs no PATH and no venv."""
    interpreter = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
    return f"{shlex.join([interpreter, '-I', '-S', *map(str, args)])} 2>/dev/null"


def hook_command(paths: HivePaths, engine: str, event: str) -> str:
    # Python exits 2 when the hive has been deleted, which a CLI takes as "block this".
    return f"{_bare_python(paths.shim, engine, event)} || exit 0"


def waiter_command(paths: HivePaths) -> str:
    """A shell line that succeeds once the agent should be woken."""
    return _bare_python(paths.shim.parent / "hivewire/shim/waiter.py")
