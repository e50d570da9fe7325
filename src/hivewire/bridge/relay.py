"""Answer one request of the CLI: refuse it, pass it through, or treat it as a model request."""

import asyncio
import hmac
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

import msgspec
from aiohttp import ClientError, ClientResponse, web
from multidict import CIMultiDict

from hivewire.bridge import codings, dialects
from hivewire.bridge.answers import text_of_reply
from hivewire.bridge.conversation import ModelRequest, Roles
from hivewire.bridge.dialects.base import DENIED_TOOL, Dialect
from hivewire.bridge.downstream import Downstream, error_reply
from hivewire.bridge.link import Link
from hivewire.bridge.notes import Notes
from hivewire.bridge.refusals import Refusals
from hivewire.bridge.reply import Cut, ModelReply, thread
from hivewire.bridge.settings import Settings
from hivewire.bridge.turns import Ending, Turns
from hivewire.bridge.upstream import Upstream, end_to_end
from hivewire.platform.paths import write_private
from hivewire.protocol.bridging import LOOPBACK_HOST, Role
from hivewire.protocol.events import Decision, Kind

MAX_READ_REQUEST = 128 * 1024 * 1024  # a larger one is relayed unread

Body = bytes | AsyncIterator[bytes] | None
_HANG_UPS = (asyncio.CancelledError, ConnectionResetError)


class Relay:
    def __init__(self, settings: Settings, link: Link, upstream: Upstream) -> None:
        self._settings, self._link, self._upstream = settings, link, upstream
        self._dialects = dialects.BY_API[settings.api]
        self._prefix = f"/{settings.launched.secret}" if settings.launched else ""
        self._roles = Roles(settings.traits.signs)
        self._refusals = Refusals()
        self.turns = Turns(self._tell_of_stop)
        self._latest: object = None  # how the last main request ended
        self._notes = Notes()
        with suppress(OSError, msgspec.DecodeError):
            if settings.notes_file:  # left by a bridge that crashed, or by the resumed session's
                self._notes = msgspec.json.decode(settings.notes_file.read_bytes(), type=Notes)

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if refusal := self._refusal(request):
            return error_reply(self._dialects[0], *refusal)
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        target = request.raw_path[len(self._prefix) :]
        path = (self._upstream.base.path + unquote(target.partition("?")[0])).rstrip("/")
        dialect = next((each for each in self._dialects if each.paths.search(path)), None)
        try:
            if dialect and request.method == "POST":
                return await self._model_request(request, target, path, dialect)
            body = request.content.iter_any() if request.body_exists else None
            reply = await self._upstream.send(
                request.method, target, end_to_end(request.headers), body
            )
            return await _pass_through(request, reply)
        except (ClientError, TimeoutError, ValueError) as error:
            return error_reply(dialect or self._dialects[0], 502, self._upstream.explain(error))

    def _refusal(self, request: web.BaseRequest) -> tuple[int, str] | None:
        headers, target = request.headers, request.raw_path
        if not LOOPBACK_HOST.fullmatch(headers.get("Host", "")):
            return 403, "hivewire answers only under a loopback host name."
        if "Origin" in headers or "Sec-Fetch-Site" in headers:
            return 403, "hivewire does not serve web pages."
        segments = re.split(r"[/\\]", unquote(target.partition("?")[0]))
        if not target.startswith("/") or ".." in segments:
            return 400, "hivewire takes only plain paths."
        offered = f"/{segments[1]}"[: 2 * len(self._prefix)].encode(errors="replace")
        if not hmac.compare_digest(offered, self._prefix.encode()):
            return 404, "there is nothing at this path."
        if "websocket" in headers.get("Upgrade", "").lower():
            return 426, "hivewire cannot check calls inside a WebSocket. Use HTTP."
        return None

    async def _model_request(
        self, incoming: web.BaseRequest, target: str, path: str, dialect: Dialect
    ) -> web.StreamResponse:
        headers = end_to_end(incoming.headers)
        body = await _read_body(incoming)
        coding = headers.get("Content-Encoding")
        plain = codings.decoded(body, coding, MAX_READ_REQUEST) if isinstance(body, bytes) else None
        request = ModelRequest(dialect, path, plain)
        role = self._roles.of(request, incoming.headers)
        self.turns.request_began(role == "main")
        ending: Ending | None = Ending("error", 502)  # which is what the CLI gets if we raise
        try:
            decision = await self._ask_to_send(request, role)
            if decision.stop and role != "side":
                ending = Ending("done")
                return self._refusals.final_reply(request, decision.stop, incoming.query_string)
            if decision.deny:
                return error_reply(dialect, 400, decision.deny)
            response, ending = await self._exchange(
                incoming, target, headers, body, request, role, decision
            )
        except _HANG_UPS:
            ending = Ending("interrupted")
            raise
        finally:
            self.turns.request_ended(role == "main", ending)
        return response

    async def _ask_to_send(self, request: ModelRequest, role: Role) -> Decision:
        results = [result for _, said in reversed(request.news) for result in said.results]
        takes_context = bool(request.news)
        if role == "main":
            latest = len(request), request.news[:1]
            again, self._latest = latest == self._latest, latest
            if not (self.turns.open and (results or again)):
                return await self._link.ask(Kind.PROMPT, takes_context=takes_context)
        return await self._link.ask(
            Kind.MODEL_REQUEST, takes_context=takes_context, tool_results=results, **thread(role)
        )

    async def _exchange(
        self,
        incoming: web.BaseRequest,
        target: str,
        headers: CIMultiDict[str],
        body: Body,
        request: ModelRequest,
        role: Role,
        decision: Decision,
    ) -> tuple[web.StreamResponse, Ending | None]:
        """The response, and how it ended the turn, if it did."""
        if role == "main" and decision.context:
            self._notes.add(decision.context)
            self._save_notes()
        unanswered = self._notes.place(request, is_main=role == "main")
        self._refusals.mend(request)
        if self._settings.traits.ask_for_usage:
            request.set(request.dialect.ask_for_usage(request.options))
        if request.changed:
            body = request.encode()
            for stale in ("Content-Length", "Content-Encoding"):
                headers.popall(stale, None)

        reply = await self._upstream.send("POST", target, headers, body)
        if reply.status != 200:
            response: web.StreamResponse = web.Response(status=reply.status)
            with suppress(*_HANG_UPS):  # the status may be all that the CLI waits for
                response = await _pass_through(incoming, reply)
            return response, Ending("error", reply.status)
        out = Downstream(incoming, reply)
        relayed = ModelReply(self._link, request, role, reply, out)
        reader = relayed.tap.reader
        try:
            async with reply:
                await relayed.relay()
                await out.response.write_eof()
        except Cut as cut:
            if not out.begun:
                return error_reply(request.dialect, 502, f"hivewire: {cut}"), Ending("error", 502)
            out.cut()
            return out.response, Ending("error", 502, f"The connection was cut: {cut}")
        except _HANG_UPS:
            if not reader.failed and (reader.calls or not reader.ended):
                raise  # else it has had its whole answer, and only not the end of the body
        finally:
            relayed.report_usage()

        denials = [call for call in reader.calls if call.denial and role == "main"]
        for note in unanswered:
            note.answered = not reader.failed
        for call in denials:
            self._notes.add(
                f"Your {call.name} call, shown as {DENIED_TOOL}, was not run. {call.denial}"
            )
        if unanswered or denials:
            self._save_notes()
        if failure := relayed.tap.failure:
            return out.response, Ending("error", cause=failure)
        done = Ending("done", answer=partial(text_of_reply, request.dialect, relayed.as_read))
        return out.response, None if reader.calls else done

    def _tell_of_stop(self, ending: Ending) -> None:
        error = ending.cause or (
            ending.status and f"The request failed with status {ending.status}."
        )
        facts = {"stop_reason": ending.reason, "error": error}
        self._link.tell(Kind.STOP, last_assistant_message=ending.answer(), **facts)

    def _save_notes(self) -> None:
        if self._settings.notes_file:
            with suppress(OSError):  # they are still in memory, and the agent must go on
                write_private(self._settings.notes_file, msgspec.json.encode(self._notes))


async def _read_body(request: web.BaseRequest) -> Body:
    chunks, size = [], 0
    async for chunk in request.content.iter_any():
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_READ_REQUEST:
            return _followed_by(chunks, request.content.iter_any())
    return b"".join(chunks)


async def _followed_by(start: list[bytes], rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    while start:
        yield start.pop(0)
    async for chunk in rest:
        yield chunk


async def _pass_through(request: web.BaseRequest, reply: ClientResponse) -> web.StreamResponse:
    out = Downstream(request, reply)
    async with reply:
        try:
            await out.begin()
            async for chunk in reply.content.iter_any():
                await out.write(chunk)
        except ClientError:
            out.cut()
    return out.response
