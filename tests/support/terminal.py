"""A real terminal: a tmux server of the test's own."""

import shlex
import subprocess
import tempfile
import time
from functools import partial

from tests.support import needs
from tests.support.hive import HIVEWIRE, PATIENCE, until


class Terminal:
    def __init__(self, hive):
        self._program = needs.program("tmux")
        self._hive = hive
        self.is_known = False  # whether what runs in it can tell that this is tmux
        self._folder = tempfile.TemporaryDirectory()  # short enough for a socket

    def tmux(self, *args, check=True):
        command = [self._program, "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/s", *args]
        done = subprocess.run(command, env=self._hive.env, capture_output=True, check=check)
        return done.stdout.decode()

    def hivewire(self, *args, env=None, width=120):
        self._start([HIVEWIRE, *args], env, width)

    def shell(self, env):
        self._start(["bash", "--norc"], env | {"PS1": "shell: "}, 120)
        self.shows("shell:")

    def _start(self, command, env, width):
        variables = self._hive.env | {"TERM": "xterm-256color"} | (env or {})
        words = [*(f"{k}={v}" for k, v in variables.items()), *command]
        known = 'TMUX="$TMUX" TMUX_PANE="$TMUX_PANE"' * self.is_known
        line = f"env -i {known} {shlex.join(map(str, words))}; echo exit=$?; exec cat"
        self.tmux("new", "-d", "-x", str(width), "-y", "40", "-c", self._hive.project, line)

    def attach(self, name):
        self.hivewire("attach", name)
        self.shows("Ctrl-b d")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, text, seconds=PATIENCE, beside=()):
        """A screen can be caught half drawn, so all that a test needs of it is waited for."""

        def whole():
            screen = self.screen()
            return all(part in screen for part in (text, *beside)) and screen

        return until(whole, seconds, self.screen)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def insist(self, action, done):
        """A CLI ignores input for a moment after a dialog has opened or closed."""

        def attempt():
            action()
            deadline = time.monotonic() + 4
            return until(lambda: done() or (time.monotonic() > deadline and "again")) != "again"

        until(attempt, explain=self.screen)

    def draft(self, line):
        paste = partial(self.tmux, "set-buffer", line, ";", "paste-buffer", "-p", "-d")
        self.insist(paste, lambda: line in self.screen())

    def submit(self, line):
        """Some CLIs take an Enter that follows a paste too soon for a line break."""

        def below():  # not the whole screen, which such a line break can scroll
            return self.screen().rpartition(line)[2].split()

        def is_at_rest():
            nonlocal words, changed
            if words != (words := below()):
                changed = time.monotonic()
            return time.monotonic() > min(changed + 0.3, began + 3)

        self.draft(line)
        words, began = below(), (changed := time.monotonic())
        until(is_at_rest)
        self.insist(partial(self.press, "Enter"), lambda: below() != words)

    def answer(self, dialog, key="Enter"):
        self.shows(dialog)
        self.insist(partial(self.press, key), lambda: dialog not in self.screen())

    def close(self):
        self.tmux("kill-server", check=False)
        self._folder.cleanup()
