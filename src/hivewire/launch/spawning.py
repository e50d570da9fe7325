"""`run`, in a pane of the hive's tmux server.

The caller's command and environment may hold keys, so they reach the pane over a private socket,
and never a file or a command line. This module is also the program that the pane starts with.
"""

import json
import os
import re
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.errors import HiveError
from hivewire.launch import worktree
from hivewire.launch.options import Options
from hivewire.launch.prepare import Plan
from hivewire.platform.tmux import Tmux

START_SECONDS = 60
# By these a CLI would take the pane for the terminal that `spawn` was typed in.
_CALLERS_TERMINAL = re.compile(
    r"TMUX|TMUX_PANE|STY|COLUMNS|LINES|TERM_PROGRAM.*|LC_TERMINAL.*|VTE_VERSION|WT_SESSION"
    r"|(KITTY|WEZTERM|ITERM|GHOSTTY|ZELLIJ)_.*|ZELLIJ"
)


def spawn(
    client: Client, options: Options, plan: Plan, say: Callable[[str], None]
) -> tuple[str, list[str]]:
    """The agent's name and remarks, once it is on the wire."""
    tmux = Tmux(client.paths)
    tmux.command()
    client.call(api.status)  # tmux's socket goes into the hive, which may not exist yet
    with (
        worktree.placed(client, options, plan, say) as (options, cwd),
        ExitStack() as on_failure,
        tempfile.TemporaryDirectory(dir="/tmp") as folder,  # short enough for a socket
        socket.create_server(address := f"{folder}/s", family=socket.AF_UNIX) as listener,
    ):
        session = tmux.start("hivewire.launch.spawning", address)
        on_failure.callback(tmux.close, session)
        env = {k: v for k, v in os.environ.items() if not _CALLERS_TERMINAL.fullmatch(k)}
        env |= {"PWD": str(cwd), "HIVE_HOME": str(client.paths.home)}
        answer = _hand_over(listener, env, asdict(replace(options, tmux_session=session)))
        on_failure.pop_all()
    tmux.label(session, answer["agent_id"], plan.engine.newline_key)
    return answer["agent_id"], answer["remarks"]


def _hand_over(listener: socket.socket, env: dict[str, str], options: dict[str, Any]) -> Any:
    answer = {"error": "its tmux pane did not start. See: hivewire doctor"}
    listener.settimeout(START_SECONDS)
    with suppress(OSError), listener.accept()[0] as pane:
        pane.sendall(json.dumps([env, options]).encode() + b"\n")
        for line in pane.makefile():  # until the exec closes it; a failed one adds a line
            answer = json.loads(line)
    if "error" in answer:
        raise HiveError(answer["error"])
    return answer


def _in_the_pane(address: str) -> None:
    tmux, pane = Tmux(Path(os.environ["TMUX"].rsplit(",", 2)[0])), os.environ["TMUX_PANE"]
    with socket.socket(socket.AF_UNIX) as caller:
        try:
            caller.connect(address)
            env, options = json.loads(caller.makefile().readline())
            env["TERM"] = os.environ["TERM"]
            os.environ.clear()
            os.environ.update(env)
            os.chdir(env["PWD"])
            prepared = Plan(Client(), Options(**options)).join()
            _tell(caller, {"agent_id": prepared.agent_id, "remarks": prepared.remarks})
            prepared.become()
        except (HiveError, OSError, ValueError) as error:
            _tell(caller, {"error": str(error)})
    tmux.close_pane(pane)  # its caller may have been killed


def _tell(caller: socket.socket, answer: dict[str, Any]) -> None:
    with suppress(OSError):
        caller.sendall(json.dumps(answer).encode() + b"\n")


if __name__ == "__main__":
    _in_the_pane(sys.argv[1])
