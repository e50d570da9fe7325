"""Relay one model reply: read it, have its calls decided, and report what it cost."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import msgspec
from aiohttp import ClientError, ClientResponse

from hivewire.bridge import codings
from hivewire.bridge.answers import MAX_KEPT
from hivewire.bridge.conversation import ModelRequest
from hivewire.bridge.dialects.base import ToolCall, Usage
from hivewire.bridge.downstream import Downstream
from hivewire.bridge.framing import MAX_EVENT
from hivewire.bridge.link import Link
from hivewire.bridge.shortcut import Shortcut
from hivewire.bridge.tap import Tap, TooLate
from hivewire.protocol.bridging import Role
from hivewire.protocol.events import Kind

KEEP_ALIVE_SECONDS = 5
STREAM_PATIENCE = 570  # for the operator; CLIs give even a live stream 10 or 15 minutes
DOCUMENT_PATIENCE = 50  # and its headers as little as one


class Cut(Exception):
    """The reply cannot be passed on whole. The message is for a CLI that has had nothing yet."""


class ModelReply:
    def __init__(
        self, link: Link, request: ModelRequest, role: Role, reply: ClientResponse, out: Downstream
    ) -> None:
        self._link, self._request, self._role = link, request, role
        self._reply, self._out = reply, out
        self.tap = Tap(request.dialect.reader(), partial(_may_stream, link))
        coding = reply.headers.get("Content-Encoding", "")
        self._decoder = codings.Decoder(coding) if codings.is_encoded(coding) else None
        self._keeper: asyncio.Task[None] | None = None
        # A small document's headers wait for its end: unless a call is denied, it goes out just
        # as it came, with its own length and encoding.
        is_document = not request.streamed and "event-stream" not in reply.content_type
        self._as_it_came: list[bytes] | None = None
        if link.enforces and is_document and (reply.content_length or self._decoder):
            self._as_it_came = []
        self.as_read: list[bytes] = []
        self._plain: list[bytes] = []
        self._verbatim = not link.enforces

    async def relay(self) -> None:
        """Raises Cut."""
        if self._as_it_came is None:
            await self._begin()
        try:
            shortcut = Shortcut(self._reply)
            while chunk := await self._read(shortcut):
                await self._relay_chunk(chunk)
            self.tap.finish()
            if not (self.tap.reader.ended or _has_an_end_mark(self._reply)):
                raise Cut("the upstream hung up in mid-reply.")
            await self._forward()
            await self._release_document()
        except ClientError:
            raise Cut("the upstream hung up in mid-reply.") from None
        except TooLate:
            raise Cut("a call was denied while it was being sent.") from None
        finally:
            if self._keeper:
                self._keeper.cancel()

    async def _begin(self) -> None:
        if self._decoder and not self._decoder.known:
            self._give_up_decoding()
        if not self._verbatim:
            self._out.may_differ()
        await self._out.begin()

    async def _read(self, shortcut: Shortcut) -> bytes:
        to = self._out.takes_chunks if self.tap.is_between_events and not self._decoder else None
        try:
            return await shortcut.read(to, self.tap.reader.needles)
        finally:
            if passed := shortcut.take_passed():
                self._out.note_write()
                self.tap.measure(passed)
                self._keep(passed)

    def _keep(self, plain: bytes) -> None:
        self.as_read.append(plain)
        if self.tap.size > MAX_KEPT:
            self.as_read.clear()

    async def _relay_chunk(self, chunk: bytes) -> None:
        if self._as_it_came is not None:
            self._as_it_came.append(chunk)
        elif self._verbatim:
            await self._out.write(chunk)
        try:
            for plain in self._decoder.feed(chunk) if self._decoder else (chunk,):
                self.tap.feed(plain)
                self._keep(plain)
                await self._forward()
        except codings.Undecodable:
            self._give_up_decoding()
        if self._as_it_came is not None and self.tap.size > MAX_EVENT:
            await self._release_document()

    def _give_up_decoding(self) -> None:
        if self._out.begun and not self._verbatim:
            raise Cut("the upstream's compression is broken.")
        self._decoder, self._verbatim = None, True
        self.tap.give_up()
        self._check_unreadable()

    async def _release_document(self) -> None:
        if self._as_it_came is None:
            return
        self._verbatim = not self.tap.rewrote
        body = b"".join(self._as_it_came if self._verbatim else self._plain)
        self._as_it_came, self._plain = None, []
        await self._begin()
        await self._out.write(body)

    async def _forward(self) -> None:
        await self._send_what_is_ready()
        for call in self.tap.due():
            decision = await self._link.ask(
                Kind.TOOL_USE,
                tool_name=call.name,
                tool_input=call.input,
                tool_use_id=call.id[:512] or None,
                patience=STREAM_PATIENCE if self._request.streamed else DOCUMENT_PATIENCE,
                **thread(self._role),
            )
            self.tap.decide(call, decision.deny or decision.stop)
            await self._send_what_is_ready()

    async def _send_what_is_ready(self) -> None:
        if self.tap.unreadable:
            self._check_unreadable()
        ready = self.tap.take()
        if self._as_it_came is not None:
            self._plain.append(ready)
        elif not self._verbatim:
            if ready:
                await self._out.write(ready)
            if self.tap.holding and not self._keeper:
                self._keeper = asyncio.create_task(self._keep_alive())

    def _check_unreadable(self) -> None:
        if (gate := self._link.gate()) and gate["tools"]:
            raise Cut("the reply cannot be read, so it cannot be checked against the rules.")
        self.tap.unreadable = False

    async def _keep_alive(self) -> None:
        loop = asyncio.get_running_loop()
        with suppress(ConnectionError):
            while True:
                await asyncio.sleep(KEEP_ALIVE_SECONDS / 5)
                if self.tap.holding and loop.time() - self._out.last_write >= KEEP_ALIVE_SECONDS:
                    await self._out.write(self.tap.keep_alive())

    def _usage(self) -> Usage | None:
        reader = self.tap.reader
        reported = reader.usage
        if reader.failed or (reported and reader.ended) or not self.tap.size:
            return reported
        output = self.tap.estimated_output()
        if not reported:
            return Usage(self._request.size // 4, output)
        # It has broken off, and its last report may be from before its first word.
        return replace(reported, output=output) if output > reported.output else reported

    def report_usage(self) -> None:
        """Whatever became of the reply: what the upstream has started on is paid for."""
        reader = self.tap.reader
        if not (usage := self._usage()):
            return
        model = reader.model or self._request.model
        upstream = str(self._reply.url.origin())
        if self._role == "main":
            used = reader.context or usage.input + usage.cache_read + usage.cache_creation
            window = {"total_input_tokens": used}
            self._link.tell(Kind.STATUS, model=model, context_window=window, upstream=upstream)
        self._link.tell(
            Kind.COST,
            model=model,
            **asdict(usage),
            usd=reader.usd,
            estimated=usage is not reader.usage,
            finish_reason=reader.finish_reason,
            sample_id=secrets.token_hex(12),
            time=time.time(),
            upstream=upstream,
            service_tier=reader.service_tier,
            speed=reader.billed.speed,
            region=reader.billed.region,
            web_searches=reader.billed.web_searches or None,
            **thread(self._role),
        )
        for advisor in reader.billed.advisors or ():
            about = {"sample_id": secrets.token_hex(12), "time": time.time(), "upstream": upstream}
            self._link.tell(Kind.COST, **msgspec.to_builtins(advisor) | about, **thread("side"))


def _may_stream(link: Link, call: ToolCall) -> bool:
    if not link.enforces:
        return True
    gate = link.gate()
    return gate is not None and not gate["tools"]


def thread(role: Role) -> dict[str, Any]:
    return {} if role == "main" else {"subagent": role}


def _has_an_end_mark(reply: ClientResponse) -> bool:
    """Without a length or chunks, a body that is cut looks just like a whole one."""
    return reply.content_length is not None or "Transfer-Encoding" in reply.headers
