"""The daemon's web server: the dashboard, agents' tools, and the route for CLIs' OTLP logs."""

import asyncio
import hmac
import socket
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import web

from hivewire import engines
from hivewire.daemon import operations
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.tools.route import ToolsRoute
from hivewire.engines.payloads import UNREADABLE
from hivewire.protocol import jsonio
from hivewire.protocol.usage import Finding
from hivewire.web import guards
from hivewire.web.routes import Dashboard

MAX_BATCH_BYTES = 16 * 1024 * 1024


async def serve_http(runtime: Runtime, watcher: Watcher, listening: socket.socket) -> None:
    """Until it is cancelled."""

    async def receive_logs(request: web.Request) -> web.Response:
        offered = request.headers.get("X-Hivewire-Secret", "").encode(errors="replace")
        if not hmac.compare_digest(offered, runtime.secret.encode()):
            raise web.HTTPUnauthorized
        if request.match_info["signal"] != "logs":
            return web.json_response({})  # Gemini CLI sends all three
        try:
            records = list(_log_records(jsonio.loads(await request.read())))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise web.HTTPBadRequest(text="not OTLP logs in JSON") from None
        agent = runtime.hive.agents.get(request.match_info["agent"])
        read = engines.of(agent.engine).read_log_record if agent else None
        if agent and read:
            findings: list[Finding] = []
            for record in records:
                with suppress(*UNREADABLE):  # it must not stop the ones after it
                    findings += read(record)
            if findings and not await watcher.usage.record(agent, findings):
                raise web.HTTPServiceUnavailable  # the exporter sends it again
        return web.json_response({})

    guard = guards.same_site_only(lambda: runtime.hive.config.web.public_url)
    app = web.Application(client_max_size=MAX_BATCH_BYTES, middlewares=[guard])
    app.on_response_prepare.append(guards.add_headers)
    app.add_routes(
        Dashboard(
            partial(operations.perform, runtime, watcher), runtime.store.tokens, runtime.stopping
        ).routes()
    )
    app.router.add_post("/otlp/{agent}/v1/{signal:logs|metrics|traces}", receive_logs)
    tools = ToolsRoute(runtime, watcher)
    app.cleanup_ctx.append(tools.lifetime)
    app.router.add_post("/mcp", tools.handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listening).start()
        await asyncio.Future()
    finally:
        await runner.cleanup()


def _log_records(batch: Any) -> Iterator[dict[str, Any]]:
    for resource in batch.get("resourceLogs", ()):
        for scope in resource.get("scopeLogs", ()):
            for record in scope.get("logRecords", ()):
                yield {
                    attribute["key"]: next(iter(attribute.get("value", {}).values()), None)
                    for attribute in record.get("attributes", ())
                }
