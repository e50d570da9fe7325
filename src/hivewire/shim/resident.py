"""The shim, kept alive for one agent, whose CLI posts its hooks to it. Linux only.

It runs from a copy in the hive, on the bare interpreter, and imports as little as it can. Its
keeper holds the listening socket, so no hook is refused while this is being started again.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import fcntl
import os
import select
import sys
import time
from _operator import _compare_digest as compare_digest

MAX_HEAD = 8192
MAX_STRANGERS = 32  # connections that have not yet shown the secret
HEAD_SECONDS = 10

Request = tuple[str, bytes, dict[bytes, bytes]]

_ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
_REFUSAL = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
_strangers: dict[_socket.socket, None] = {}  # the oldest first


def _thaw_on_input(descriptor: int) -> None:
    """If this process is stopped, the kernel continues it as soon as there is something to do."""
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(descriptor, fcntl.F_SETSIG, _signal.SIGCONT)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, fcntl.fcntl(descriptor, fcntl.F_GETFL) | os.O_ASYNC)


def _next_request(client: _socket.socket, secret: bytes) -> Request | None:
    """The event, its payload and the headers. Nothing follows until that is answered."""
    received = b""
    while b"\r\n\r\n" not in received[:MAX_HEAD]:
        if len(received) > MAX_HEAD or not (part := client.recv(65536)):
            return None
        received += part
    head, _, body = received.partition(b"\r\n\r\n")
    first, *lines = head.split(b"\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (x.partition(b":") for x in lines)}
    if not compare_digest(headers.get(b"x-hivewire-secret", b""), secret):
        client.sendall(_REFUSAL)
        return None
    _strangers.pop(client, None)
    client.settimeout(None)
    parts, missing = [body], int(headers[b"content-length"]) - len(body)
    while missing > 0:
        if not (part := client.recv(min(missing, 1 << 20))):
            return None
        parts.append(part)
        missing -= len(part)
    return first.split()[1][1:].decode(), b"".join(parts), headers


def _answer(client: _socket.socket, engine: str, event: str, payload: bytes, pid: int) -> bytes:
    def wait_for(daemon: _socket.socket, seconds: float) -> None:
        """A held call is withdrawn when the CLI gives it up."""
        _thaw_on_input(daemon.fileno())
        if daemon not in select.select([daemon, client], [], [], seconds)[0]:
            raise TimeoutError

    try:
        return bytes(hook.answer(engine, event, payload, pid, wait_for))
    except Exception:  # as when Python has been removed, so that `rare` cannot be imported
        path = f"{os.environ['HIVE_HOME']}/gates/replies/{os.environ['AGENT_ID']}/{event}"
        if not os.path.exists(path):
            return b""
        with open(path, "rb") as denial:
            return denial.read()


def _serve(client: _socket.socket, engine: str, secret: bytes) -> None:
    try:
        while request := _next_request(client, secret):
            event, payload, headers = request
            pid = int(headers.get(b"x-hivewire-pid", 0))
            answer = _answer(client, engine, event, payload, pid) or b"{}"
            client.sendall(_ANSWER % (len(answer), answer))
            if headers.get(b"connection") == b"close":
                break
    except (OSError, ValueError, LookupError):
        pass
    finally:
        _strangers.pop(client, None)
        client.close()


def _accept(listener: _socket.socket, engine: str, secret: bytes) -> None:
    client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
    client.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    client.settimeout(HEAD_SECONDS)
    _thaw_on_input(client.fileno())
    _strangers[client] = None
    for oldest in list(_strangers)[:-MAX_STRANGERS]:
        _strangers.pop(oldest, None)
        oldest.shutdown(_socket.SHUT_RDWR)
    _thread.start_new_thread(_serve, (client, engine, secret))


def main() -> None:
    """Standard input is the listening socket. Standard output can be read once the agent ends."""
    engine, secret = os.environ["RESIDENT_ENGINE"], os.environb[b"RESIDENT_SECRET"]
    # Only now, or `kill` would take this process for one that the agent has left running.
    os.environ["AGENT_ID"] = os.environ["RESIDENT_AGENT"]
    listener = _socket.socket(fileno=0)
    listener.setblocking(False)
    _thaw_on_input(0)
    _thread.stack_size(1 << 22)
    while 1 not in select.select([0, 1], [], [])[0]:
        try:
            _accept(listener, engine, secret)
        except (OSError, RuntimeError):
            time.sleep(0.001)


if __name__ == "__main__":
    sys.path.insert(0, __file__[: -len("hivewire/shim/resident.py")])
    import hook  # type: ignore[import-not-found]

    main()
    os._exit(0)
