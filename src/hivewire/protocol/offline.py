"""What the shim and the bridge do when the daemon gives no answer at once: wait for it, bring it
back, keep its gates shut, and keep their costs for later.

Standard library only: the shim runs a copy of this file, which must outlive the venv.
"""

import json
import os
from contextlib import suppress
from typing import Any

PATIENCE = 4.8  # seconds; with a client's own start-up, an agent waits less than 5
# Before its answer, the daemon may send HELD and the seconds to wait for the operator. In place of
# an answer it may send RESTARTING, and the next daemon must then be asked.
HELD, RESTARTING = b"+", b"~\n"
NEWCOMERS = ".all"  # stands for agents that have not joined yet; no name starts with a dot


def recipe_path(home: str) -> str:
    """How to start the daemon. The file exists from its start until `down`, so through a crash."""
    return os.path.join(home, "daemon.json")


def gate_path(home: str, agent_id: str) -> str:
    return os.path.join(home, "gates", f"{agent_id}.json")


def denial_path(home: str, agent_id: str, event: str) -> str:
    """The reply to that event for a gated agent, for a hook to print if Python cannot run."""
    return os.path.join(home, "gates", "replies", agent_id, event)


def spool_path(home: str) -> str:
    """A folder of cost samples, a frame to a file, that the daemon has yet to store."""
    return os.path.join(home, "spool")


def spool(home: str, frame: bytes, ending: str = ".json") -> None:
    os.makedirs(folder := spool_path(home), 0o700, exist_ok=True)
    draft = os.path.join(folder, os.urandom(12).hex())
    with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(frame.rstrip())
    os.replace(draft, draft + ending)


def start_daemon(recipe: dict[str, Any], timeout: float) -> str | None:
    """Return once a daemon answers, or with the reason why none does."""
    import subprocess

    from hivewire.platform.system import DETACHED

    try:
        starter = subprocess.run(
            recipe["argv"],
            env=recipe["env"],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=timeout,
            **DETACHED,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"the daemon did not start: {error}"
    if starter.returncode == 0:
        return None
    said = starter.stderr.decode(errors="replace").strip()
    return said.rpartition("\n")[2] or f"the daemon exited with status {starter.returncode}."


def revive(home: str, timeout: float) -> bool:
    """Restart a daemon that crashed. One that was stopped on purpose stays stopped."""
    recipe = _read(recipe_path(home))
    return recipe is not None and start_daemon(recipe, timeout) is None


def split_hold(received: bytes) -> tuple[int, bytes]:
    """The seconds for which the call is held, or 0, and the rest of what was received."""
    if not received.startswith(HELD):
        return 0, received
    seconds, _, rest = received[1:].partition(b"\n")
    return int(seconds), rest


def retries(answer: bytes | None) -> int:
    """How often to revive the daemon and ask again. `answer` is empty if nobody answered, and None
    if the daemon died over a held call. In a restart, the first tries may find the old daemon."""
    return 3 if answer == RESTARTING else 1 if answer == b"" else 0


def should_be_running(home: str) -> bool:
    return os.path.exists(recipe_path(home))


def stand_down(home: str) -> None:
    """Make a stop a deliberate one: nothing revives the daemon, and its gates lapse."""
    import shutil

    with suppress(FileNotFoundError):
        os.unlink(recipe_path(home))
    shutil.rmtree(os.path.join(home, "gates", "replies"), ignore_errors=True)


def standing_gate(home: str, agent_id: str) -> dict[str, Any] | None:
    """The daemon's last word on an agent: whether `tools` are gated, which of them are `spared`,
    and the `replies` to give."""
    if not should_be_running(home):
        return None
    return read_gate(home, agent_id) or read_gate(home, NEWCOMERS)


def read_gate(home: str, agent_id: str) -> dict[str, Any] | None:
    return _read(gate_path(home, agent_id))


def might_catch(gate: dict[str, Any], tool_name: object) -> bool:
    return bool(gate["tools"]) and str(tool_name).lower() not in gate.get("spared", ())


def _read(path: str) -> dict[str, Any] | None:
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return None
