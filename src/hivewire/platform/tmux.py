"""The hive's own tmux server: a session for each spawned agent, and none of the user's settings."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hivewire.errors import HiveError
from hivewire.platform.paths import HivePaths
from hivewire.platform.system import WINDOWS, clean_environment

_SETTINGS = {
    "remain-on-exit": "on",  # so that `peek` can show why an agent ended
    "history-limit": "10000",
    "escape-time": "10",
    "assume-paste-time": "0",  # or keys that come together, as over SSH, would skip our bindings
    "focus-events": "on",
    "mouse": "on",
    "extended-keys": "always",  # most CLIs ask for them in a way that tmux does not know
    "extended-keys-format": "csi-u",
    "set-clipboard": "on",
    "allow-passthrough": "on",
    "set-titles": "on",
    "set-titles-string": "#W: #T",
    "status-left": "",
    "status-right": "Ctrl-b d leaves it running ",
    "window-status-current-format": " #W",
}
# What a terminal sends to a program that has not asked to tell these keys apart.
_PLAIN_KEYS = {"C-Enter": "Enter", "C-BSpace": "C-h", "C-Tab": "Tab"}
_IS_EXTENDED, _TAKES_C_J = "#{==:#{@newline},S-Enter}", "#{==:#{@newline},C-j}"
_OTHER_NEWLINE = f"if -F '{_TAKES_C_J}' 'send-keys C-j' 'send-keys Enter'"
_BINDINGS = [
    ("unbind", "-aq", "-T", "prefix"),
    ("bind", "d", "detach-client"),
    ("bind", "[", "copy-mode"),
    ("bind", "C-b", "send-prefix"),
    ("bind", "C-z", "send-keys"),
    ("bind", "Any", "send-prefix ; send-keys"),
    ("bind", "-n", "C-z", "suspend-client"),  # no shell in the pane could bring the CLI back
    ("bind", "-n", "S-Enter", "if", "-F", _IS_EXTENDED, "send-keys", _OTHER_NEWLINE),
    *(("bind", "-n", f"S-{key}", "send-keys", key) for key in ("Space", "BSpace", "Escape")),
    *(
        ("bind", "-n", key, "if", "-F", _IS_EXTENDED, "send-keys", f"send-keys {plain}")
        for key, plain in _PLAIN_KEYS.items()
    ),
]
# tmux assumes these only of a few terminals, though the rest ignore what they do not know.
_FEATURES = "extkeys,clipboard,focus,bpaste,title,cstyle,ccolour,sync,hyperlinks"
# tmux continues a pane's own process whenever that stops, so the agent is a child of this one.
_PARENT = ("/bin/sh", "-c", 'trap : INT QUIT; "$@"; exit $?', "sh")
_FACTS = "pane_pid pane_tty pane_dead pane_in_mode cursor_x cursor_y session_activity"


class Pane(NamedTuple):
    pid: int
    tty: str
    dead: bool
    scrolled: bool  # someone is reading back, and keys would go to tmux
    column: int
    row: int
    last_key: int  # when
    screen: str

    def has_unread_keys(self) -> bool:
        """Then its screen does not show all that has been typed."""
        assert sys.platform != "win32"
        import fcntl
        import termios

        tty = os.open(self.tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            return any(fcntl.ioctl(tty, termios.FIONREAD, bytes(4)))
        finally:
            os.close(tty)


class Tmux:
    def __init__(self, where: HivePaths | Path) -> None:
        """The hive's own server, or the one at that socket."""
        self._socket = (
            where if isinstance(where, Path) else where.socket_folder / f"{where.socket.stem}.tmux"
        )

    def command(self, *args: str) -> list[str]:
        if WINDOWS:
            raise HiveError("background agents need tmux, so on Windows they need WSL.")
        if not (program := shutil.which("tmux")):
            raise HiveError("background agents need tmux: apt install tmux, or brew install tmux")
        return [program, "-u", "-f", os.devnull, "-S", str(self._socket), *args]

    def _run(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                self.command(*args),
                env=clean_environment(),
                cwd="/",
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
                timeout=10,
            )
        except subprocess.TimeoutExpired:
            raise HiveError(f"the tmux server at {self._socket} does not answer.") from None

    def start(self, module: str, argument: str) -> str:
        """Run a module of ours in a new session, and return the session's name."""
        session = f"a{secrets.token_hex(6)}"
        settings = [word for pair in _SETTINGS.items() for word in ("set", "-gq", *pair, ";")]
        settings += [word for binding in _BINDINGS for word in (*binding, ";")]
        program = [*_PARENT, sys.executable, "-P", "-m", module, argument]
        new = ["new-session", "-d", "-s", session, "-x", "120", "-y", "40", *program]
        # With nobody attached it would fail, and tmux would show that over the next new pane.
        detach = f"if -F '#{{session_attached}}' 'detach-client -s {session}'"
        on_death = ["set-hook", "-t", session, "pane-died", detach]
        for _ in range(3):  # a server whose last session has just closed turns clients away
            if not (done := self._run(*settings, *new, ";", *on_death)).returncode:
                return session
        raise HiveError(f"tmux did not start: {done.stderr.strip()}")

    def label(self, session: str, name: str, newline_key: str) -> None:
        keys = ("set", "-t", _first_pane(session), "@newline", newline_key)
        self._run("rename-window", "-t", _first_pane(session), name, ";", *keys)

    def attach_command(self, session: str) -> list[str]:
        has_all_colours = os.environ.get("COLORTERM") in ("truecolor", "24bit")
        return self.command(
            "-T", "RGB," * has_all_colours + _FEATURES, "attach", "-E", "-t", session
        )

    def look(self, session: str | None, *capture_flags: str) -> Pane | None:
        if not (session and self._socket.exists()):
            return None
        target, facts = _first_pane(session), ",".join(f"#{{{name}}}" for name in _FACTS.split())
        capture = ["capture-pane", "-p", "-t", target, *capture_flags]
        done = self._run("display", "-p", "-t", target, facts, ";", *capture)
        if done.returncode:
            return None
        head, _, screen = done.stdout.partition("\n")
        pid, tty, dead, scrolled, *numbers = head.split(",")
        column, row, last_key = map(int, numbers)
        return Pane(int(pid), tty, dead == "1", scrolled != "0", column, row, last_key, screen)

    def reap(self, session: str) -> int | None:
        """The exit status of a program that has ended; None after a signal, or if tmux is gone.

        tmux built with utempter can miss an exit, and then holds on to whoever is attached. The
        end of any other child makes it look again.
        """
        status = ["display", "-p", "-t", _first_pane(session), "#{pane_dead_status}"]
        said = self._run("run-shell", "true", ";", *status).stdout.strip()
        return int(said) if said else None

    def paste(self, session: str, line: str) -> None:
        paste = ["paste-buffer", "-p", "-d", "-b", session, "-t", _first_pane(session)]
        self._run("load-buffer", "-b", session, "-", ";", *paste, stdin=line)

    def press_enter(self, session: str) -> None:
        self._run("send-keys", "-t", _first_pane(session), "Enter")

    def press(self, session: str, keys: tuple[str, ...]) -> bool:
        return self.press_in_pane(_first_pane(session), keys)

    def press_in_pane(self, pane: str, keys: tuple[str, ...], tty: str | None = None) -> bool:
        """With `tty`, only if that is the pane's terminal."""
        if tty and self._run("display", "-p", "-t", pane, "#{pane_tty}").stdout.strip() != tty:
            return False
        self._run("copy-mode", "-q", "-t", pane)  # or tmux would take the keys itself
        return self._run("send-keys", "-t", pane, *keys).returncode == 0

    def has_socket(self) -> bool:
        return self._socket.exists()

    def remake_socket(self, agent_pid: int) -> None:
        """tmux does that on SIGUSR1. Its server is an ancestor of each spawned agent."""
        assert sys.platform != "win32"
        import psutil

        with suppress(psutil.Error):
            for server in psutil.Process(agent_pid).parents():
                if str(self._socket) in " ".join(server.cmdline()) and "tmux" in server.name():
                    server.send_signal(signal.SIGUSR1)
                    deadline = time.monotonic() + 1
                    while not self.has_socket() and time.monotonic() < deadline:
                        time.sleep(0.01)
                    return

    def close(self, session: str | None) -> None:
        if session and self._socket.exists():
            self._run("kill-session", "-t", f"={session}")

    def close_pane(self, pane: str) -> None:
        self._run("kill-pane", "-t", pane)

    def close_all(self) -> None:
        if self._socket.exists():
            self._run("kill-server")
            self._socket.unlink(missing_ok=True)


def press_in_own_tmux(pid: int, keys: tuple[str, ...]) -> bool:
    """For an agent that the user has run in a tmux of their own."""
    import psutil

    from hivewire.platform.processes import terminal_of

    env, tty = psutil.Process(pid).environ(), terminal_of(pid)
    if not (tty and env.get("TMUX") and env.get("TMUX_PANE")):
        return False
    return Tmux(Path(env["TMUX"].rsplit(",", 2)[0])).press_in_pane(env["TMUX_PANE"], keys, tty)


def _first_pane(session: str) -> str:
    return f"={session}:0.0"
