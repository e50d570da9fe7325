"""The daemon's loopback port, with the dashboard, and the route on which CLIs deliver OTLP logs."""

import hmac
import logging
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiohttp import web

from hivewire import engines
from hivewire.daemon import operations
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.usage.transcripts import findings_in
from hivewire.protocol import jsonio
from hivewire.web import guards
from hivewire.web.routes import Dashboard

MAX_BATCH_BYTES = 16 * 1024 * 1024


@asynccontextmanager
async def serve_http(runtime: Runtime, watcher: Watcher) -> AsyncIterator[str]:
    async def receive_logs(request: web.Request) -> web.Response:
        offered = request.headers.get("X-Hivewire-Secret", "").encode(errors="replace")
        if not hmac.compare_digest(offered, runtime.secret.encode()):
            raise web.HTTPUnauthorized
        try:
            records = list(_log_records(jsonio.loads(await request.read())))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise web.HTTPBadRequest(text="not OTLP logs in JSON") from None
        agent = runtime.hive.agents.get(request.match_info["agent"])
        read = engines.of(agent.engine).read_log_record if agent else None
        if agent and read:
            findings = [finding for record in records for finding in findings_in(read, record)]
            if not await watcher.usage.record(agent, findings):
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
    app.router.add_post("/otlp/{agent}/v1/logs", receive_logs)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        listening = _listen(runtime)
        await web.SockSite(runner, listening).start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
    finally:
        await runner.cleanup()


def _listen(runtime: Runtime) -> socket.socket:
    """The same port every time, because running agents hold it."""
    if port := runtime.store.settings.get("port"):
        try:
            return socket.create_server(("127.0.0.1", int(port)))
        except OSError as error:
            logging.warning("port %s: %s; running agents fall back on transcripts", port, error)
    listening = socket.create_server(("127.0.0.1", 0))
    runtime.store.settings.set("port", str(listening.getsockname()[1]))
    return listening


def _log_records(batch: Any) -> Iterator[dict[str, Any]]:
    for resource in batch.get("resourceLogs", ()):
        for scope in resource.get("scopeLogs", ()):
            for record in scope.get("logRecords", ()):
                yield {
                    attribute["key"]: next(iter(attribute.get("value", {}).values()), None)
                    for attribute in record.get("attributes", ())
                }
