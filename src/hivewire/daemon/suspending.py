"""Freeze the processes of an agent that is suspended, and thaw them when it no longer is."""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

from hivewire.core import links
from hivewire.core.agent import Agent, Launch
from hivewire.daemon.hub import Hub
from hivewire.protocol import processes

SHELL_SECONDS = 0.3  # for its shell to print a prompt, which would overwrite our line


def suspend(hub: Hub, agent: Agent, why: str) -> None:
    links.suspend(hub.hive, agent, why, time.time())
    review(hub)
    hub.commit()


def review(hub: Hub) -> None:
    """Also freezes one again that was continued by hand, as with `fg`."""
    for agent in hub.hive.present():
        launch = agent.launch
        if launch and (launch.suspended or launch.frozen) and processes.lives(*launch.process):
            before = launch.frozen
            with suppress(psutil.Error):
                root = psutil.Process(launch.pid)
                _freeze(agent, launch, root) if launch.suspended else _continue(launch, root)
            if launch.frozen != before:
                hub.hive.touch(agent)


def _freeze(agent: Agent, launch: Launch, root: psutil.Process) -> None:
    if not launch.frozen and processes.reads_keys(root.pid):
        launch.terminal_modes = processes.terminal_modes(root.pid)
    launch.frozen = True
    if root.status() == psutil.STATUS_STOPPED:
        return
    line = f"hivewire: {agent.agent_id} is suspended: {links.suspension(agent)}"
    asyncio.get_running_loop().call_later(SHELL_SECONDS, _say, root, line)
    frozen: set[psutil.Process] = set()
    for _ in range(5):  # until none has been forked meanwhile
        for process in (found := {root, *root.children(recursive=True)} - frozen):
            with suppress(psutil.Error):
                process.suspend()
        frozen |= found
        if not found:
            break


def _continue(launch: Launch, root: psutil.Process) -> None:
    """A shell takes the terminal back from a job that stops. Only its `fg` can hand it over
    again, and that does not bring back the modes that a full-screen CLI needs."""
    modes = launch.terminal_modes
    shell_has_it = modes and processes.terminal_modes(root.pid) not in (modes, None)
    if shell_has_it and root.status() == psutil.STATUS_STOPPED:
        return
    thaw(launch)
    if shell_has_it and sys.platform != "win32":
        processes.terminal_modes(root.pid, restore=modes)
        root.send_signal(signal.SIGWINCH)  # to draw itself again
    launch.frozen, launch.terminal_modes = False, None


def thaw(launch: Launch) -> None:
    with suppress(psutil.Error):
        root = psutil.Process(launch.pid)
        for process in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                process.resume()


def _say(process: psutil.Process, line: str) -> None:
    """In its terminal, which is where the user sees it stop."""
    with suppress(OSError, AttributeError):
        if terminal := processes.terminal_of(process.pid):
            descriptor = os.open(terminal, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
            with open(descriptor, "wb", buffering=0) as screen:
                screen.write(f"\r\n{line}\r\n".encode())
