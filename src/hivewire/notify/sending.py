"""Deliver messages, each channel on its own, so that a slow one holds up no other."""

import asyncio
import json
import logging
import os
import re
import sys
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from hivewire.notify import desktop
from hivewire.notify.channels import DESKTOP, name_of

SEND_SECONDS = 20
MAX_QUEUED = 50  # per channel; past that, the oldest are dropped

Message = tuple[str, str]  # a title and a body


def defused(text: str) -> str:
    """Agent text must not mention anyone in a chat, or pass for a link's markup there."""
    return re.sub(r"([@<\]])", "\\1\N{ZERO WIDTH SPACE}", text)


async def send(channel: str, messages: list[Message]) -> str | None:
    """Why it failed, if it did."""
    if channel != DESKTOP:
        safe = [(defused(title), defused(body)) for title, body in messages]
        job = json.dumps({"url": channel, "messages": safe}).encode()
        return await _run([sys.executable, "-P", "-m", "hivewire.notify"], {}, job)
    if not desktop.is_there():
        return "the daemon was started outside a desktop session. From one, run: hivewire restart"
    failures = [await _run(*desktop.command(*message), b"") for message in messages]
    return next(filter(None, failures), None)


async def _run(argv: list[str], env: dict[str, str], stdin: bytes) -> str | None:
    pipe = asyncio.subprocess.PIPE
    try:
        child = await asyncio.create_subprocess_exec(
            *argv, env=os.environ | env, stdin=pipe, stdout=asyncio.subprocess.DEVNULL, stderr=pipe
        )
    except OSError:
        return f"{argv[0]} is not installed"
    try:
        _, said = await asyncio.wait_for(child.communicate(stdin), SEND_SECONDS)
    except TimeoutError:
        return f"no answer in {SEND_SECONDS} s"
    finally:
        with suppress(ProcessLookupError):
            child.kill()
    last_line = said.decode(errors="replace").strip().rpartition("\n")[2]
    return (last_line or "it failed") if child.returncode else None


class Courier:
    def __init__(self) -> None:
        self._queues: dict[str, deque[Message]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._last_failure: dict[str, str | None] = {}

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Courier"]:
        try:
            yield self
        finally:
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=1)
            for task in self._tasks:
                task.cancel()

    def post(self, channel: str, message: Message) -> None:
        if channel not in self._queues:
            self._queues[channel] = deque(maxlen=MAX_QUEUED)
            self._tasks.add(task := asyncio.create_task(self._drain(channel)))
            task.add_done_callback(self._tasks.discard)
        self._queues[channel].append(message)

    async def _drain(self, channel: str) -> None:
        queue = self._queues[channel]
        try:
            while queue:
                failure = await send(channel, [queue.popleft() for _ in range(min(len(queue), 10))])
                if failure and failure != self._last_failure.get(channel):
                    logging.warning("cannot notify %s: %s", name_of(channel), failure)
                self._last_failure[channel] = failure
        finally:
            del self._queues[channel]
