"""The bridge's line to the daemon, and what it does while the daemon is away."""

import asyncio
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import msgspec

from hivewire.bridge.settings import Settings
from hivewire.platform import system
from hivewire.protocol import offline, shrink
from hivewire.protocol.events import NO_OPINION, Decision, Kind

SHORT_PATIENCE = 0.25  # after a time-out, so that one request does not wait many times over
IMPATIENT_SECONDS = 10

Transfer = Callable[[Any], Awaitable[Any]]


class Link:
    def __init__(self, settings: Settings, show: Callable[[bytes], None] | None) -> None:
        self._settings, self._show = settings, show
        self._loop = asyncio.get_running_loop()
        self._impatient_until = 0.0
        self._reports: asyncio.Task[None] | None = None
        self._unstored: dict[str, bytes] = {}  # cost samples on their way
        self.enforces = settings.socket is not None
        self._identity = {
            "agent_id": settings.agent_id,
            "session_id": settings.session_id,
            "launch": settings.launched and settings.launched.launch,
            "bridge_pid": os.getpid(),
        }

    def tell(self, event: Kind, **fields: Any) -> None:
        """Send a frame that needs no answer, after those before it."""
        frame, sample_id = self._frame(event, fields), fields.get("sample_id")
        if self.enforces:
            if sample_id:
                self._unstored[sample_id] = frame
            self._reports = self._loop.create_task(self._report(self._reports, frame, sample_id))

    async def _report(
        self, before: asyncio.Task[None] | None, frame: bytes, sample_id: str | None
    ) -> None:
        if before:
            await before
        answer = await self._send(frame)
        lost = answer is None or answer.get("stored") is False
        if sample_id and self._unstored.pop(sample_id, None) and lost:
            self._spool(frame)

    async def close(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.settled(), seconds)
        while self._unstored:
            self._spool(self._unstored.popitem()[1])

    async def settled(self) -> None:
        if self._reports and not self._reports.done():
            await asyncio.shield(self._reports)

    async def ask(self, event: Kind, **fields: Any) -> Decision:
        await self.settled()  # a cap is checked against all that has been spent
        answer = await self._send(self._frame(event, fields))
        if answer is None:
            return self._standing_decision(event, fields.get("tool_name"))
        specific = answer.get("hookSpecificOutput", {})
        denied = specific.get("permissionDecision") == "deny"
        return Decision(
            deny=specific.get("permissionDecisionReason") or "Denied." if denied else None,
            stop=answer.get("stopReason") or "Stopped."
            if answer.get("continue") is False
            else None,
            context=specific.get("additionalContext"),
        )

    def gate(self) -> dict[str, Any] | None:
        """What the daemon has left on disk about this agent's gates."""
        if not (self.enforces and self._settings.agent_id):
            return None
        return offline.standing_gate(self._settings.home, self._settings.agent_id)

    def _standing_decision(self, event: Kind, tool_name: str | None) -> Decision:
        if gate := self.gate():
            if event is Kind.TOOL_USE and offline.might_catch(gate, tool_name):
                return Decision(deny=gate["reason"])
            if gate["blocked"]:
                return Decision(stop=gate["reason"])
        return NO_OPINION

    def _frame(self, event: Kind, fields: dict[str, Any]) -> bytes:
        whole = {"hook_event_name": event, **self._identity, **fields}
        known = {name: value for name, value in whole.items() if value is not None}
        frame = msgspec.json.encode(known)
        frame = (frame if len(frame) < shrink.MAX_FRAME else shrink.fit(known)) + b"\n"
        if self._show:
            self._show(frame)
        return frame

    async def _send(self, frame: bytes) -> dict[str, Any] | None:
        """None if no daemon answered."""
        if not self._settings.socket:
            return {}
        path, home = self._settings.socket, self._settings.home
        impatient = self._loop.time() < self._impatient_until
        try:
            async with asyncio.timeout(SHORT_PATIENCE if impatient else offline.PATIENCE) as limit:
                answer = await self._exchange(path, frame, limit)
                tries = offline.retries(answer) if answer or not impatient else 0
                while tries:
                    if answer == offline.RESTARTING:
                        limit.reschedule(self._loop.time() + offline.PATIENCE)
                    revived = await asyncio.to_thread(offline.revive, home, offline.PATIENCE)
                    answer = await self._exchange(path, frame, limit) if revived else b""
                    tries = tries - 1 if answer == b"" else offline.retries(answer)
            reply = msgspec.json.decode(answer or b"", type=dict[str, Any])
        except TimeoutError:
            self._impatient_until = self._loop.time() + IMPATIENT_SECONDS
            return None
        except msgspec.DecodeError:
            return None
        self._impatient_until = 0
        return None if reply.get("rejected") else reply

    async def _exchange(self, path: str, frame: bytes, limit: asyncio.Timeout) -> bytes | None:
        """Empty if nobody answered; None if the daemon died over a held call."""
        answer, held = b"", False
        with suppress(OSError), self._connect(path) as (send, receive):
            await send(frame)
            while not answer.endswith(b"\n") and (part := await receive(65536)):
                seconds, answer = offline.split_hold(answer + part)
                if seconds:
                    limit.reschedule(self._loop.time() + seconds)
                    held = True
        return None if held and not answer else answer

    @contextmanager
    def _connect(self, path: str) -> Iterator[tuple[Transfer, Transfer]]:
        loop = self._loop
        if sys.platform == "win32":  # this loop cannot wait on a pipe; closing it ends a transfer
            with system.connect(path, offline.PATIENCE) as pipe:
                pipe.settimeout(86400)
                yield (
                    partial(asyncio.to_thread, pipe.sendall),
                    partial(asyncio.to_thread, pipe.recv),
                )
            return
        if os.lstat(path).st_uid != os.getuid():
            raise PermissionError
        with system.connect(path, 0) as daemon:
            yield partial(loop.sock_sendall, daemon), partial(loop.sock_recv, daemon)

    def _spool(self, frame: bytes) -> None:
        try:
            offline.spool(self._settings.home, frame)
        except OSError as error:
            logging.error("cannot keep a cost sample for later: %s", error.strerror)
