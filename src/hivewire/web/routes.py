"""The page, signing in, operations, and the live stream."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import msgspec
from aiohttp import web

from hivewire.api import operations
from hivewire.api.operations import Arguments, Operation, Result
from hivewire.api.results import Floor
from hivewire.errors import HiveError
from hivewire.protocol import jsonio
from hivewire.protocol.jsonio import Json
from hivewire.store.tokens import Tokens
from hivewire.web.guards import bearer

FRAME_SECONDS = 0.016  # changes within this time reach a viewer as one
SECONDS_PER_AGENT = 0.0001  # or a viewer of a crowd would take the time that hooks need
HEARTBEAT_SECONDS = 3
KEPT_ANSWERS = 500
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


@dataclass
class Dashboard:
    perform: Callable[[str, Json], Awaitable[Any]]  # an operation, by its name
    tokens: Tokens
    stopping: asyncio.Event
    # An action whose answer was lost is sent again under the same key, and happens only once.
    _answers: dict[str, asyncio.Task[bytes]] = field(default_factory=dict)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self.page),
            web.get(r"/static/{name:[\w-]+\.(html|js|css|svg)}", self.page),
            web.post("/api/sign-in", self.sign_in),
            web.post("/api/op/{name}", self.operate),
            web.get("/api/stream", self.stream),
            web.get("/metrics", self.metrics),
        ]

    async def page(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if not (file := files("hivewire.web") / "static" / name).is_file():
            raise web.HTTPNotFound
        kind = _TYPES[name.rpartition(".")[2]]
        return web.Response(body=file.read_bytes(), content_type=kind, charset="utf-8")

    async def sign_in(self, request: web.Request) -> web.Response:
        if not (granted := self.tokens.trade(str((await _body(request)).get("code")))):
            raise web.HTTPUnauthorized
        return web.json_response({"token": granted[0], "lasting": granted[1]})

    async def _call(
        self,
        operation: Operation[Arguments, Result],
        /,
        *_: Arguments.args,
        **args: Arguments.kwargs,
    ) -> Result:
        result: Result = await self.perform(operation.name, args)
        return result

    def _require_token(self, request: web.Request) -> None:
        if not self.tokens.admits(bearer(request), "browser", "device"):
            raise web.HTTPUnauthorized

    async def operate(self, request: web.Request) -> web.Response:
        self._require_token(request)
        operation = operations.BY_NAME.get(request.match_info["name"])
        if not (operation and operation.for_page):
            raise web.HTTPNotFound
        body, key = await _body(request), request.headers.get("Idempotency-Key")
        if not (answer := self._answers.get(key or "")):
            answer = asyncio.create_task(self._answer(operation.name, body))
        if key:
            self._answers[key] = answer
            if len(self._answers) > KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
        return web.Response(body=await answer, content_type="application/json")

    async def _answer(self, name: str, args: Json) -> bytes:
        try:
            return msgspec.json.encode({"result": await self.perform(name, args)})
        except HiveError as error:
            return msgspec.json.encode({"error": str(error)})

    async def metrics(self, request: web.Request) -> web.Response:
        if not self.tokens.admits(bearer(request), "metrics"):
            raise web.HTTPUnauthorized
        from hivewire.web.metrics import exposition  # most hives are never scraped

        agents, costs = await self._call(operations.ps), await self._call(operations.cost)
        body, content_type = await asyncio.to_thread(exposition, agents, costs)
        return web.Response(body=body, headers={"Content-Type": content_type})

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """A line for each change. A viewer that reads slowly only gets fewer, larger steps."""
        self._require_token(request)
        after = request.query.get("after", "")
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        await response.prepare(request)
        sent = None
        with suppress(ConnectionError, HiveError):
            floor = await self._call(
                operations.floor, after=int(after[:12]) if after.isdecimal() else None
            )
            while (
                self.tokens.admits(bearer(request), "browser", "device")
                and not self.stopping.is_set()
            ):
                await response.write(msgspec.json.encode(_changes(sent, floor)) + b"\n")
                if "once" in request.query:
                    break
                await asyncio.sleep(max(FRAME_SECONDS, SECONDS_PER_AGENT * len(floor["agents"])))
                sent = floor
                floor = await self._call(
                    operations.floor,
                    after=sent["after"],
                    revision=sent["revision"],
                    seconds=HEARTBEAT_SECONDS,
                )
        return response


def _changes(before: Floor | None, floor: Floor) -> Json:
    """What differs. `order` lists all the agents, and `agents` only those that have changed."""
    known = {agent["agent_id"]: agent for agent in before["agents"]} if before else {}
    changed: Json = {
        key: value for key, value in floor.items() if not before or value != before.get(key)
    }
    changed["agents"] = [a for a in floor["agents"] if a != known.get(a["agent_id"])]
    changed["order"] = [agent["agent_id"] for agent in floor["agents"]]
    return changed


async def _body(request: web.Request) -> Json:
    try:
        return dict(jsonio.loads(await request.read(), Json))
    except ValueError:
        raise web.HTTPBadRequest(text="not a JSON object") from None
