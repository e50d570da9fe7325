"""Tell the user why an agent stands still, in the place where they are looking."""

import os
import sys
from contextlib import suppress

from hivewire.core.agents.agent import Agent
from hivewire.platform import processes
from hivewire.text import printable


def tell(agent: Agent, words: str) -> None:
    """On its standard error, once. A full-screen CLI shows the reason itself, and nobody is
    looking at one in the background."""
    process = agent.process
    if not process or agent.launch.tmux_session or process.last_told == (agent.turn.number, words):
        return
    process.last_told = agent.turn.number, words
    if not processes.reads_keys(process.pid) and processes.lives(*process.identity):
        own = f"/proc/{process.pid}/fd/2" if sys.platform == "linux" else None
        write(own or processes.terminal_of(process.pid), f"hivewire: {printable(words)}\n")


def write(path: str | None, text: str) -> None:
    with suppress(OSError, AttributeError):
        if path:
            flags = os.O_WRONLY | os.O_APPEND | os.O_NOCTTY | os.O_NONBLOCK
            with open(os.open(path, flags), "wb", buffering=0) as stream:
                stream.write(text.encode())
