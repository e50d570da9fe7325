"""The shim's rare paths: a huge payload, a daemon that is away, the user's own status line."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hivewire.protocol import offline, shrink

Ask = Callable[[bytes, float], bytes]

STATUS_PATIENCE = 1.0
# This file is HOME/shim/hivewire/shim/rare.py, but a global hook serves every hive from one copy.
HOME = os.environ.get("HIVE_HOME") or os.path.abspath(os.path.join(__file__, *[os.pardir] * 4))


def finish(
    ask: Ask, head: bytes, payload: bytes, event: str, answer: bytes | None, began: float
) -> bytes:
    """What to print. `answer` is the daemon's, empty if it gave none, None if it was not asked."""
    status = event == "--status"
    deadline = began + (STATUS_PATIENCE if status else offline.PATIENCE)

    def left() -> float:
        return max(deadline - time.monotonic(), 0.01)

    frame = head + _fitted(payload, shrink.MAX_FRAME - len(head) - 1) + b"\n"
    if answer is None:
        answer = ask(frame, left())
    tries = offline.retries(answer)
    # A suspended daemon has used up the time, so it is not sent the frame twice.
    while tries and (answer or left() > 0.1):
        if answer == offline.RESTARTING:
            deadline, tries = time.monotonic() + offline.PATIENCE, offline.retries(answer)
        answer = ask(frame, left()) if offline.revive(HOME, left()) else b""
        tries = offline.retries(answer) if answer else tries - 1
    if event == "CostSample" and not answer.startswith(b"="):
        offline.spool(HOME, frame)
    ours = answer[1:-1] if answer.startswith(b"=") else _standing_denial(payload, event)
    theirs = _users_status_line(payload) if status else b""
    return b"\n".join(part for part in (theirs, ours) if part)


def _fitted(payload: bytes, room: int) -> bytes:
    if len(payload) <= room:
        return payload.replace(b"\n", b" ")
    return shrink.fit(_parsed(payload), room)


def _parsed(payload: bytes) -> Any:
    try:
        return json.loads(payload.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _standing_denial(payload: bytes, event: str) -> bytes:
    gate = offline.standing_gate(HOME, os.environ["AGENT_ID"])
    if not gate or event not in gate["replies"]:
        return b""
    tool_name = _parsed(payload)
    for key in gate["tool_at"]:
        tool_name = tool_name.get(key) if isinstance(tool_name, dict) else None
    return str(gate["replies"][event]).encode() if offline.might_catch(gate, tool_name) else b""


def _users_status_line(payload: bytes) -> bytes:
    if command := os.environ.get("HIVE_STATUS_COMMAND"):
        import subprocess

        with suppress(OSError):
            theirs = subprocess.run(command, shell=True, input=payload, stdout=subprocess.PIPE)
            return theirs.stdout.rstrip(b"\r\n")
    return b""
