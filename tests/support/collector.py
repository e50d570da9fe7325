"""A collector of OTLP spans on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.hive import until


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.spans, self.requests, self.status = [], [], 200
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def serve(self, hive, more=""):
        hive.configure(f'[otlp]\nendpoint = "http://127.0.0.1:{self.server_port}"\n{more}')
        hive.cli("restart")

    def named(self, start, count=1):
        def found():
            return [span for span in self.spans if span.name.startswith(start)]

        until(lambda: len(found()) >= count, explain=lambda: [span.name for span in self.spans])
        return sorted(found(), key=lambda span: span.start_time_unix_nano)

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers))
        self.server.may_answer.wait()
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        with suppress(ConnectionError):
            self.send_response(self.server.status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def log_message(self, *_):
        pass
