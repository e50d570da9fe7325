"""A SOCKS5 proxy that remembers where it was asked to go, and always goes to loopback."""

import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class SocksServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address, self.asked = f"127.0.0.1:{self.server_address[1]}", []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)


class _Handler(StreamRequestHandler):
    def handle(self):
        read = self.rfile.read
        read(read(2)[1])
        self.wfile.write(b"\5\0")
        by_name = read(4)[3] == 3
        self.server.asked.append(
            read(read(1)[0]).decode() if by_name else socket.inet_ntoa(read(4))
        )
        with socket.create_connection(("127.0.0.1", int.from_bytes(read(2)))) as far:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            threading.Thread(target=_pump, args=[far, self.request], daemon=True).start()
            _pump(self.request, far)


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
