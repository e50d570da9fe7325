"""Freeze the processes of an agent that is suspended, and thaw them when it no longer is."""

import os
import time
from contextlib import suppress

import psutil

from hivewire.core import links
from hivewire.core.agent import Agent, Launch
from hivewire.daemon.hub import Hub
from hivewire.protocol import processes


def suspend(hub: Hub, agent: Agent, why: str) -> None:
    links.suspend(hub.hive, agent, why, time.time())
    review(hub)
    hub.commit()


def review(hub: Hub) -> None:
    """Also freezes one again that was continued by hand, as with `fg`."""
    for agent in hub.hive.present():
        launch = agent.launch
        if launch and (launch.suspended or launch.frozen) and processes.lives(*launch.process):
            with suppress(psutil.Error):
                _bring_in_line(agent, launch, psutil.Process(launch.pid))
            if launch.frozen != bool(launch.suspended):
                launch.frozen = bool(launch.suspended)
                hub.hive.touch(agent)


def _bring_in_line(agent: Agent, launch: Launch, root: psutil.Process) -> None:
    if not launch.suspended:
        thaw(launch)
    elif root.status() != psutil.STATUS_STOPPED:
        _say(root, f"hivewire: {agent.agent_id} is suspended: {links.suspension(agent)}")
        frozen: set[psutil.Process] = set()
        for _ in range(5):  # until none has been forked meanwhile
            for process in (found := {root, *root.children(recursive=True)} - frozen):
                with suppress(psutil.Error):
                    process.suspend()
            frozen |= found
            if not found:
                break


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
