"""A private hive, driven the way users and their CLIs drive it."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from hivewire.api.client import Client, daemon_recipe
from hivewire.api.operations import BY_NAME
from hivewire.platform.paths import HivePaths
from hivewire.shim.install import hook_command

HIVEWIRE = str(Path(sys.executable).with_name("hivewire"))
CAPTURES = Path(__file__).parents[1] / "captures"
PATIENCE = 60  # seconds; on a busy machine, a real CLI can take over 20 to start


def until(condition, seconds=PATIENCE, explain=lambda: ""):
    began = time.monotonic()
    while not (found := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still not so after {seconds} s\n{explain()}"
        time.sleep(min(0.02 + waited / 10, 0.1))
    return found


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def git(folder, *args):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    return subprocess.check_output(["git", *who, "-C", folder, *args], text=True)


def denial(reply):
    specific = reply.get("hookSpecificOutput", {})
    return specific.get("permissionDecision") == "deny" and specific["permissionDecisionReason"]


def context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


class Hive:
    program = HIVEWIRE
    patience = 60

    def __init__(self, root, name="hive"):
        self.root = root
        self.paths = HivePaths(root / name)
        self.user_home = root / "home"
        self.project = self.user_home / "shop"
        self.project.mkdir(parents=True, exist_ok=True)
        (root / "tmp").mkdir(exist_ok=True)
        subprocess.run(["git", "init", "-q", "-b", "main", self.project], check=True)
        self.env = {
            "HOME": str(self.user_home),
            "HIVE_HOME": str(self.paths.home),
            "TMPDIR": str(root / "tmp"),
            "PATH": "/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SSL_CERT_FILE": os.devnull,  # loading the system's takes each server 50 ms
        }
        self._children = []
        self.readers = []  # threads on the children's output

    def cli(self, *args, ok=True, env=None, cwd=None, stdin=""):
        done = subprocess.run(
            [self.program, *map(str, args)],
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            **{"input": stdin} if stdin else {"stdin": subprocess.DEVNULL},
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=100,
        )
        assert ok is None or (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    def start_daemon(self):
        """As `up` does, with one process less."""
        self.paths.create()
        subprocess.run(daemon_recipe(self.paths)["argv"], env=self.env, cwd="/", check=True)

    def error(self, *args, **how):
        said = self.cli(*args, ok=False, **how).stderr
        assert said.startswith("Error: ") and said.count("\n") == 1, said
        return said

    def start(self, *args, env=None, program=None, **how):
        how = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True} | how
        child = subprocess.Popen(
            [program or self.program, *map(str, args)],
            env=self.env | (env or {}),
            cwd=self.project,
            **how,
        )
        self._children.append(child)
        return child

    def json(self, *args):
        return json.loads(self.cli(*args, "--json").stdout)

    def op(self, op, /, **args):
        """The same operations as the commands, without a process each."""
        return Client(self.paths).call_running(BY_NAME[op], **args)

    def agent(self, name="bob"):
        return next((agent for agent in self.op("ps") if agent["agent_id"] == name), {})

    def reaches(self, state, name="bob", seconds=PATIENCE):
        def reached():
            return (agent := self.agent(name)).get("state") == state and agent

        return until(reached, seconds, lambda: f"{self.agent(name)}\n{self.events(name)}")

    def events(self, name=None):
        return self.op("events", name=name, after=0)["entries"]

    def drop(self, owner, name, letter):
        data = letter if isinstance(letter, bytes) else json.dumps(letter).encode()
        (path := self.paths.outbox(owner) / name).write_bytes(data)
        return path

    def inbox(self, name, count=0):
        """Its messages in order, once it has that many."""
        until(lambda: len(os.listdir(self.paths.inbox(name))) >= count)
        return [json.loads(path.read_text()) for path in sorted(self.paths.inbox(name).iterdir())]

    def screen(self, name="bob"):
        return "\n".join(self.op("peek", name=name))

    def shows(self, text, name="bob"):
        until(lambda: text in self.screen(name), 60, lambda: self.screen(name))

    def held(self, count=1):
        """The queue of approvals, once it has that many."""
        return until(lambda: len(held := self.op("approvals")) >= count and held)

    def fill(self, rows, agents=20):
        """A year of journal and ledger, that many rows each, written with the daemon down."""
        self.cli("down")
        counter = (
            f"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {rows})"
        )
        when = f"{time.time()} - ({rows} - n) * {365 * 86400 / rows}"
        with closing(sqlite3.connect(self.paths.database)) as database, database:
            database.execute(
                f"{counter} INSERT INTO journal (time, agent_id, event, tool_name, summary)"
                f" SELECT {time.time()}, 'a' || (n % {agents}),"
                " 'PreToolUse', 'Bash', 'pytest -q' FROM c"
            )
            database.execute(
                f"{counter} INSERT INTO ledger SELECT NULL, {when}, 'a' || (n % {agents}), 'shop',"
                f" 'claude', 0, 's' || (n / 2000) || '-' || (n % {agents}), 'm' || (n % 3),"
                " 1000, 50, 200, 0, 0, 0.01, NULL, n, NULL, NULL,"
                f" date({when}, 'unixepoch', 'localtime'), 'main', NULL FROM c"
            )
        self.cli("up")
        for number in range(agents):
            self.send("PreToolUse", agent=f"a{number}", **bash("make"))

    def sql(self, statement):
        with closing(sqlite3.connect(self.paths.database)) as database, database:
            return database.execute(statement).fetchall()

    def configure(self, text):
        self.paths.create()
        self.paths.config.write_text(text)

    @property
    def pid(self):
        return self.op("status")["pid"]

    def kill_daemon(self, for_good=False):
        """For good, no hook can bring it back, though a command can."""
        if for_good:
            (self.paths.home / "daemon.json").write_text('{"argv": ["false"], "env": {}}')
        os.kill(pid := self.pid, 9)
        until(lambda: is_gone(pid))

    def connect(self):
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(self.patience)
        client.connect(str(self.paths.socket))
        return client

    def raw(self, data):
        answer = b""
        with self.connect() as client, suppress(ConnectionError):
            client.sendall(data)
            answer = client.makefile("rb").read()
        return answer

    def send(self, event, agent="bob", **fields):
        frame = {"hook_event_name": event, "agent_id": agent, **fields}
        return json.loads(self.raw(json.dumps(frame).encode() + b"\n"))

    def shim(self, event, payload=None, agent="bob", engine="claude", env=None):
        done = subprocess.run(
            hook_command(self.paths, engine, event),
            shell=True,
            input=payload if isinstance(payload, bytes) else json.dumps(payload or {}).encode(),
            env={"AGENT_ID": agent, "HIVE_SOCK": str(self.paths.socket)} | (env or {}),
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode() if event == "--status" else json.loads(done.stdout or "{}")

    def files_containing(self, secret):
        files = (path for path in self.paths.home.rglob("*") if path.is_file())
        return [path for path in files if secret.encode() in path.read_bytes()]

    def processes(self):
        """Whatever this test started, however deep: they all inherit its HOME."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.user_home):
                    found.append(process)
        return found

    def residents(self):
        """Each with its keeper before it."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if "".join(process.cmdline()).endswith("resident.py"):
                    found.append((process.parent(), process))
        return found

    def kill_everything(self):
        while left := self.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()

    def close(self):
        self.kill_everything()
        for reader in self.readers:
            reader.join()
        for child in self._children:
            with child:  # closes its pipes, and reaps it
                pass
        self.paths.socket.unlink(missing_ok=True)
        log = self.paths.log.read_text() if self.paths.log.exists() else ""
        assert "Traceback" not in log, log
