# usage: hook.py ENGINE EVENT, or hook.py ENGINE --status
# Wraps stdin in an envelope, sends it to the daemon and prints the answer. This file is compiled
# at every run, so it holds the usual path only; rare.py has the rest.
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Wait = Callable[[Any, float], None] | None

COPIES = __file__[: -len("hook.py")]

if sys.platform == "win32":
    import os as system

    sys.path.insert(0, COPIES)
    from hivewire.platform.system import connect

    env = {name.encode(): system.fsencode(value) for name, value in system.environ.items()}
else:
    import _socket
    import posix as system

    env = system.environ

    def connect(path: str, patience: float) -> _socket.socket:
        """As in platform/system.py, whose imports would double our time."""
        if system.lstat(path).st_uid != system.getuid():
            raise PermissionError
        daemon = _socket.socket(_socket.AF_UNIX)
        daemon.settimeout(patience)
        daemon.connect(path)
        return daemon


def answer(engine: str, event: str, payload: bytes, parent: int, held: "Wait" = None) -> bytes:
    """What the CLI is to be told. `held` waits in our place while a call is held."""

    def ask(frame: bytes, patience: float) -> bytes:
        answer = silence = b""
        try:
            daemon = connect(env[b"HIVE_SOCK"].decode(errors="surrogateescape"), patience)
            daemon.sendall(frame)
            while answer[-1:] != b"\n" and (part := daemon.recv(65536)):
                answer += part
                while answer[:1] == b"+":  # as in protocol/offline.py, whose imports are slow
                    seconds, _, answer = answer[1:].partition(b"\n")
                    daemon.settimeout(int(seconds))
                    silence = b"!\n"
                    if held and not answer:
                        held(daemon, int(seconds))
        except OSError:
            pass
        return answer if answer[-1:] == b"\n" else silence

    began = time.monotonic()
    head = b"hivewire/1\t%b\t%b\t%b\t%b\t%d\t" % (
        env[b"AGENT_ID"],
        env.get(b"HIVE_LAUNCH", b""),
        engine.encode(),
        event.encode(),
        parent,
    )
    frame = head + payload.replace(b"\n", b" ") + b"\n"
    status = event == "--status"
    usual = len(frame) <= 262144 and not (status and b"HIVE_STATUS_COMMAND" in env)
    said = ask(frame, 1 if status else 4.8) if usual else None
    if said and said[:1] == b"=":
        return said[1:-1]
    if COPIES not in sys.path:
        sys.path.insert(0, COPIES)
    from hivewire.shim import rare

    return rare.finish(ask, head, payload, event, said, began)


def main() -> None:
    payload = sys.stdin.buffer.read()
    if env.get(b"AGENT_ID") and env.get(b"HIVE_SOCK"):
        sys.stdout.buffer.write(answer(sys.argv[1], sys.argv[2], payload, system.getppid()))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main()
    finally:
        system._exit(0)
