"""A model server that follows scripts, and remembers what it was asked and what it reported.

The last `RUN:<name>` in a user's message picks the script. Each request that offers tools takes
the script's next step; any other request, and any after the last step, is answered "done".
"""

import json
import re
import secrets
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from hivewire.demo.providers import MIDWAY, PROVIDERS, Provider, user_texts
from hivewire.demo.script import Reply, Step, Tokens
from hivewire.protocol.jsonio import Json


@dataclass
class Exchange:
    path: str
    headers: Message
    body: Json
    script: str | None = None
    tokens: Tokens | None = None  # None if no usage was reported


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, remembers: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.exchanges: list[Exchange] = []
        self.remembers = remembers
        self.takes_a_step: Callable[[Json], bool] = lambda request: bool(request.get("tools"))
        self.sends_request_ids = True
        self.extra_headers: dict[str, str] = {}
        self._scripts: dict[str, Callable[[Json], Step | None]] = {}
        self._errors: dict[str, Step] = {}
        self._served = 0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def script(self, name: str, steps: Iterable[Step]) -> str:
        """Returns the prompt that starts it."""
        remaining = iter(steps)
        return self.respond(name, lambda request: next(remaining, None))

    def respond(self, name: str, step_for: Callable[[Json], Step | None]) -> str:
        """A script whose steps depend on the request."""
        self._scripts[name] = step_for
        return f"RUN:{name}"

    def reply_to(self, exchange: Exchange, provider: Provider) -> Reply:
        request = exchange.body
        asked = re.findall(r"RUN:(\w+)", "\n".join(user_texts(request)))
        with self._lock:
            self._served += 1
            step, number = None, self._served
            if asked and asked[-1] in self._scripts and self.takes_a_step(request):
                name = exchange.script = asked[-1]
                step = self._errors.get(name) or self._scripts[name](request)
                if step and step.status != 200 and step.lasts:
                    self._errors[name] = step
        step = step or Step("done")
        # Every reply's counts differ, so that a lost or doubled one shows in any total.
        tokens = Tokens(
            step.input_tokens or 1000 + number,
            step.output_tokens or 50 + number,
            cache_read=step.cached_tokens,
            cache_creation=30 * provider.writes_cache,
        )
        in_path = re.search(r"/models/([^:/]+)", exchange.path)
        model = in_path[1] if in_path else request.get("model", "scripted")
        return Reply(secrets.token_hex(6), model, step, tokens, request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ModelServer

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # the CLI was interrupted
            super().handle()

    def do_GET(self) -> None:
        self._send_json(404, {})

    def do_POST(self) -> None:
        exchange = Exchange(self.path, self.headers, json.loads(self._read_body() or "{}"))
        path = self.path.partition("?")[0]
        provider = next((PROVIDERS[end] for end in PROVIDERS if path.endswith(end)), None)
        reply = provider and self.server.reply_to(exchange, provider)
        if self.server.remembers:
            self.server.exchanges.append(exchange)
        if not (provider and reply):
            return self._send_json(200, {"input_tokens": 1000} if "count" in path else {})
        if reply.step.before:
            reply.step.before()
        if reply.step.status != 200:
            error = {"type": "invalid_request_error", "message": "scripted failure"}
            return self._send_json(reply.step.status, {"type": "error", "error": error})
        exchange.tokens = reply.tokens
        if exchange.body.get("stream") or "stream" in path:
            return self._send_stream(reply, provider, ends_with_done=path.endswith("completions"))
        return self._send_json(200, provider.whole(reply), reply)

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b"")
        return b"".join(chunks)

    def _begin(self, status: int, reply: Reply | None, headers: dict[str, str]) -> None:
        self.send_response(status)
        if reply and self.server.sends_request_ids:
            self.send_header("request-id", f"req_{reply.id}")
        for name, value in (headers | self.server.extra_headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, status: int, body: Json, reply: Reply | None = None) -> None:
        data = json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(data))}
        self._begin(status, reply, headers)
        self.wfile.write(data)

    def _send_stream(self, reply: Reply, provider: Provider, ends_with_done: bool) -> None:
        def write(text: str) -> None:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(text.encode()), text.encode()))

        headers = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        self._begin(200, reply, headers)
        midway = reply.step.midway
        for event in provider.stream(reply):
            if event is not MIDWAY:
                name = f"event: {event['type']}\n" if "type" in event else ""
                write(f"{name}data: {json.dumps(event)}\n\n")
            elif midway:
                midway()
                midway = None
        if ends_with_done:
            write("data: [DONE]\n\n")
        write("")
