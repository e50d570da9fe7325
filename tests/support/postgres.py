"""A PostgreSQL server of our own on loopback, and a line to it that can be made to fail."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import trustme

from tests.support.hive import is_gone, until
from tests.support.needs import missing
from tests.support.ports import free_port

NEWEST = Path(__file__).parents[2] / ".tools/postgresql-18/bin"
PASSWORD = "lead-s3cret"


def programs(newest=False):
    found = [NEWEST] if newest else sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    found = [folder for folder in found if (folder / "initdb").exists()]
    return found[-1] if found else missing(f"PostgreSQL{' 18' * newest} is not installed")


class Postgres:
    """As a managed service: passwords and TLS, and an admin who is no superuser."""

    def __init__(self, programs, *settings):
        self._programs, self.port, self._settings = programs, free_port(), settings
        self.folder = Path(tempfile.mkdtemp(prefix="pg", dir="/tmp"))
        self.log, self.authority = self.folder / "log", self.folder / "ca.pem"
        self._how = {"cwd": "/", "env": {"PATH": "/usr/bin:/bin"}}
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        key = self.folder / "server.pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(key)
        key.chmod(0o600)
        if os.geteuid() == 0:  # as whom it refuses to run
            self._how["user"] = pwd.getpwnam("nobody").pw_uid
            for path in (self.folder, key):
                os.chown(path, self._how["user"], -1)
        options = "-U postgres -E UTF8 --no-locale -N --auth-local=trust --auth-host=scram-sha-256"
        command = [programs / "initdb", *options.split(), self.folder / "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._how)
        self.start()

    def start(self):
        key = self.folder / "server.pem"
        settings = ["listen_addresses=127.0.0.1", "ssl=on", f"ssl_cert_file={key}"]
        settings += [f"ssl_key_file={key}", *self._settings]
        command = [self._programs / "postgres", "-D", self.folder / "data", "-k", self.folder]
        command += ["-p", str(self.port), *(f"--{each}" for each in settings)]
        with self.log.open("ab") as log:
            self._server = subprocess.Popen(command, stderr=log, **self._how)
        until(self._answers, 60, self.log.read_text)

    def _answers(self):
        with suppress(psycopg.OperationalError), self.as_superuser():
            return True

    def as_superuser(self, database="postgres"):
        return psycopg.connect(
            host=str(self.folder), port=self.port, user="postgres", dbname=database, autocommit=True
        )

    def new_database(self, rights="CREATEROLE"):
        """The URL of its owner."""
        name = f"lead{secrets.token_hex(3)}"
        with self.as_superuser() as server:
            server.execute("SET log_statement = none")
            server.execute(f"CREATE ROLE {name} LOGIN {rights} PASSWORD '{PASSWORD}'")
            server.execute(f"CREATE DATABASE {name} OWNER {name}")
            server.execute(f"REVOKE ALL ON DATABASE {name} FROM PUBLIC")
        return f"postgresql://{name}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def stop(self):
        self._server.send_signal(signal.SIGINT)
        self._server.wait()

    def kill(self):
        self._server.send_signal(signal.SIGSTOP)  # so that it starts no more
        children = psutil.Process(self._server.pid).children()
        for process in children:
            with suppress(psutil.Error):
                process.kill()
        self._server.kill()
        self._server.wait()
        until(lambda: all(is_gone(each.pid) for each in children))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Line:
    """It relays without TLS. `fault` says what becomes of the answer to an exchange."""

    def __init__(self, port):
        self._server, self._port = socket.create_server(("127.0.0.1", 0)), port
        self.port, self.fault, self.faults = self._server.getsockname()[1], None, 0
        self._ends = [self._server]
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct):
        return f"{direct.replace(f':{self._port}/', f':{self.port}/')}?sslmode=disable"

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._server.accept()[0]
                self._ends += [
                    client,
                    server := socket.create_connection(("127.0.0.1", self._port)),
                ]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.fault and b'"is_paused"' in data:
                    self.faults += 1
                    if self.fault == "hang":
                        return
                    break
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
