# usage: hook.py ENGINE EVENT, or hook.py ENGINE --status
# Wraps stdin in an envelope, sends it to the daemon and prints the answer. This file is compiled
# at every run, so it holds the usual path only; rare.py has the rest.
import sys
import time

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


def ask(frame: bytes, patience: float) -> bytes:
    answer = silence = b""
    try:
        daemon = connect(env[b"HIVE_SOCK"].decode(errors="surrogateescape"), patience)
        daemon.sendall(frame)
        while part := daemon.recv(65536):
            answer += part
            if answer[:1] == b"+":  # as in protocol/offline.py, whose imports would slow each hook
                seconds, _, answer = answer[1:].partition(b"\n")
                daemon.settimeout(int(seconds))
                silence = b"!\n"
    except OSError:
        pass
    return answer if answer[-1:] == b"\n" else silence


def main() -> None:
    payload = sys.stdin.buffer.read()
    if not (env.get(b"AGENT_ID") and env.get(b"HIVE_SOCK")):
        return
    began = time.monotonic()
    event = sys.argv[2]
    head = b"hivewire/1\t%b\t%b\t%b\t%b\t%d\t" % (
        env[b"AGENT_ID"],
        env.get(b"HIVE_LAUNCH", b""),
        sys.argv[1].encode(),
        event.encode(),
        system.getppid(),
    )
    frame = head + payload.replace(b"\n", b" ") + b"\n"
    status = event == "--status"
    usual = len(frame) <= 262144 and not (status and b"HIVE_STATUS_COMMAND" in env)
    answer = ask(frame, 1 if status else 4.8) if usual else None
    if answer and answer[:1] == b"=":
        answer = answer[1:-1]
    else:
        sys.path.insert(0, COPIES)
        from hivewire.shim import rare

        answer = rare.finish(ask, head, payload, event, answer, began)
    sys.stdout.buffer.write(answer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main()
    finally:
        system._exit(0)
