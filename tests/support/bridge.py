"""A stand-alone bridge, and an upstream whose every byte the test decides."""

import json
import socketserver
import subprocess
import threading
from contextlib import suppress
from http.client import HTTPConnection, parse_headers
from types import SimpleNamespace

from tests.support.hive import until

CHAT = "/v1/chat/completions"
TOOLS = [{"type": "function", "function": {"name": "Bash"}}]


def head(status=200, **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode()


STREAM_HEAD = head(Content_Type="text/event-stream", Transfer_Encoding="chunked")


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def whole(body, status=200, **headers):
    return head(status, Content_Length=len(body), **headers) + body


def chat_event(finish_reason=None, usage=None, **delta):
    choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
    event = {"id": "c", "model": "gpt-4o", "choices": choices, "usage": usage}
    return b"data: %b\n\n" % json.dumps(event).encode()


def call_event(arguments, name=None):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chat_event(tool_calls=[{"index": 0, "id": name and "call_1", "function": function}])


class RawServer(socketserver.ThreadingTCPServer):
    """`reply` gets the request and yields bytes; yielding None hangs up."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.port}"
        self.requests = []
        self.reply = lambda request: [whole(b"{}")]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def streams(self, *events):
        self.reply = lambda request: [STREAM_HEAD, *map(chunk, [*events, b""])]


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            while line := self.rfile.readline():
                method, target, _ = line.decode().split()
                headers = parse_headers(self.rfile)
                body = self.rfile.read(int(headers.get("Content-Length", 0)))
                while "Transfer-Encoding" in headers and (
                    part := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
                ):
                    body += part
                request = SimpleNamespace(
                    method=method, target=target, headers=headers, body=body, socket=self.request
                )
                self.server.requests.append(request)
                for data in self.server.reply(request):
                    if data is None:
                        return
                    self.wfile.write(data)


class Proxy:
    def __init__(self, hive, upstream_url, api="openai", connected=True, env=None):
        settings = {"UPSTREAM_BASE_URL": upstream_url, "HIVE_PROXY_API": api, "AGENT_ID": "bob"}
        settings |= {"HIVE_SOCK": str(hive.paths.socket)} if connected else {}
        self.process = hive.start("proxy", env=settings | (env or {}), stderr=subprocess.PIPE)
        self.port = json.loads(self.process.stdout.readline())["port"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.frames = []
        hive.readers.append(threading.Thread(target=self._collect))
        hive.readers[-1].start()

    def _collect(self):
        for line in self.process.stdout:
            self.frames.append(json.loads(line))

    def named(self, event):
        return [frame for frame in self.frames if frame["hook_event_name"] == event]

    def emits(self, event, count=1):
        until(lambda: len(self.named(event)) >= count, explain=lambda: self.frames)
        return self.named(event)[count - 1]

    def send(self, target=CHAT, body=b"{}", method="POST", **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, target, body, headers)
        response = connection.getresponse()
        response.connection = connection
        return response

    def chat(self, *messages, tools=TOOLS, stream=True):
        listed = [{"role": "user", "content": m} if isinstance(m, str) else m for m in messages]
        request = {"model": "gpt-4o", "stream": stream, "messages": listed, "tools": tools}
        return self.send(body=json.dumps(request).encode())
