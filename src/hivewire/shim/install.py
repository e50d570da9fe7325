"""Put the shim into a hive, and spell the command that runs it."""

import os
import re
import shlex
import sys
from pathlib import Path

from hivewire.errors import HiveError
from hivewire.platform.paths import HivePaths, write_private
from hivewire.platform.system import WINDOWS
from hivewire.protocol import offline

_LIBRARY = ("protocol/offline.py", "protocol/shrink.py", "platform/system.py", "platform/pipes.py")
_SHIMS = ("shim/rare.py", "shim/waiter.py", "shim/resident.py")


def install_shim(paths: HivePaths) -> None:
    package = Path(__file__).parents[1]
    for module in _LIBRARY + _SHIMS:
        write_private(paths.shim.parent / "hivewire" / module, (package / module).read_bytes())
    for plugin in (package / "shim/plugins").iterdir():
        write_private(paths.shim.parent / "plugins" / plugin.name, plugin.read_bytes())
    write_private(paths.shim, (package / "shim/hook.py").read_bytes())
    if not WINDOWS:
        _link_python(paths)


def _interpreter() -> str:
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def _link_python(paths: HivePaths) -> None:
    """Hooks name this link, so one change mends those of all running agents after an upgrade."""
    draft = paths.shim_python.with_name(f".python.{os.getpid()}")
    draft.unlink(missing_ok=True)
    draft.symlink_to(_interpreter())
    draft.replace(paths.shim_python)


def _bare_python(paths: HivePaths, *args: object) -> str:
    """A shell line that needs no PATH and no venv."""
    words = [str(_interpreter() if WINDOWS else paths.shim_python), "-I", "-S", *map(str, args)]
    if sys.platform == "win32":
        return " ".join(map(_for_any_windows_shell, words))
    return f"{shlex.join(words)} 2>/dev/null"


if sys.platform == "win32":

    def _for_any_windows_shell(word: str) -> str:
        """CLIs use cmd, PowerShell or Git's bash, which agree on little but bare words with forward
        slashes. So a path with a space goes by its short name, where the disk has those."""
        import ctypes

        short = ctypes.create_unicode_buffer(1024)
        if " " in word and ctypes.windll.kernel32.GetShortPathNameW(word, short, len(short)):
            word = short.value
        word = word.replace("\\", "/")
        if set(word) & set("%$`"):
            raise HiveError(f"no hook can name {word} safely. Use a folder without %, $ or `.")
        return word if re.fullmatch(r"[\w/:.~-]+", word) else f'"{word}"'


def hook_command(paths: HivePaths, engine: str, event: str, is_global: bool = False) -> str:
    """If the shim cannot run at all, a gated agent's calls get the denial that the daemon has
    left. Otherwise it succeeds: Python exits with 2 when the hive has been deleted, which a CLI
    takes as "block this"."""
    command = _bare_python(paths, paths.shim, engine, event)
    if WINDOWS:
        return command
    # Grok wants a default for a variable that may be unset. fish, which others may use, has none.
    home, name = ("${HIVE_HOME:-}", "${AGENT_ID:-}") if is_global else ("$HIVE_HOME", "$AGENT_ID")
    denial = offline.denial_path(home, name, event)
    line = f'{command} || cat "{denial}" 2>/dev/null || exit 0'
    return f'[ -z "{name}" ] || {line}' if is_global else line


def waiter_command(paths: HivePaths) -> str:
    """A shell line that succeeds once the agent should be woken."""
    return _bare_python(paths, paths.shim.parent / "hivewire/shim/waiter.py")
