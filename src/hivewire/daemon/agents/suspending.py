"""Freeze the processes of an agent that is suspended, and thaw them when it no longer is."""

import asyncio
import signal
import sys
import time
from contextlib import suppress

import psutil

from hivewire.core.agents import links
from hivewire.core.agents.agent import Agent, Process
from hivewire.daemon.agents import telling
from hivewire.daemon.runtime import Runtime
from hivewire.platform import processes

SHELL_SECONDS = 0.3  # for its shell to print a prompt, which would overwrite our line


def suspend(runtime: Runtime, agent: Agent, why: str) -> None:
    links.suspend(runtime.hive, agent, why, time.time())
    review(runtime)
    runtime.commit()


def review(runtime: Runtime) -> None:
    """Also freezes one again that was continued by hand, as with `fg`."""
    for agent in runtime.hive.present():
        process = agent.process
        if process and (process.suspended or process.frozen) and processes.lives(*process.identity):
            before = process.frozen
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                _freeze(agent, process, root) if process.suspended else _continue(process, root)
            if process.frozen != before:
                runtime.hive.touch(agent)


def _freeze(agent: Agent, process: Process, root: psutil.Process) -> None:
    if not process.frozen and processes.reads_keys(root.pid):
        process.terminal_modes = processes.terminal_modes(root.pid)
    process.frozen = True
    if root.status() == psutil.STATUS_STOPPED:
        return
    line = f"hivewire: {agent.agent_id} is suspended: {links.suspension(agent)}"
    asyncio.get_running_loop().call_later(SHELL_SECONDS, _say, root, line)
    frozen: set[psutil.Process] = set()
    for _ in range(5):  # until none has been forked meanwhile
        for member in (found := {root, *root.children(recursive=True)} - frozen):
            with suppress(psutil.Error):
                member.suspend()
        frozen |= found
        if not found:
            break


def _continue(process: Process, root: psutil.Process) -> None:
    """A shell takes the terminal back from a job that stops. Only its `fg` can hand it over
    again, and that does not bring back the modes that a full-screen CLI needs."""
    modes = process.terminal_modes
    shell_has_it = modes and processes.terminal_modes(root.pid) not in (modes, None)
    if shell_has_it and root.status() == psutil.STATUS_STOPPED:
        return
    thaw(process)
    if shell_has_it and sys.platform != "win32":
        processes.terminal_modes(root.pid, restore=modes)
        root.send_signal(signal.SIGWINCH)  # to draw itself again
    process.frozen, process.terminal_modes = False, None


def thaw(process: Process) -> None:
    with suppress(psutil.Error):
        root = psutil.Process(process.pid)
        for member in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                member.resume()


def _say(member: psutil.Process, line: str) -> None:
    """In its terminal, which is where the user sees it stop."""
    telling.write(processes.terminal_of(member.pid), f"\r\n{line}\r\n")
