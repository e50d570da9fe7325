"""Starting, stopping, and who may connect."""

import os
import shutil
import socket
import stat
import tempfile
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from hivewire.config.loading import load_config
from hivewire.daemon import listener
from hivewire.errors import HiveError
from hivewire.store import database
from tests.support.hive import Hive, is_gone, until
from tests.support.ports import fetch


def test_status_never_starts_the_daemon(cold_hive):
    assert cold_hive.json("status")["running"] is False
    cold_hive.cli("down")
    assert not cold_hive.paths.home.exists()


def test_up_restart_and_down(hive):
    first = hive.json("status")
    assert first["running"] and first["socket"] == str(hive.paths.socket)
    hive.cli("up")
    assert hive.json("status") == first
    hive.cli("restart")
    second = hive.json("status")
    assert second["pid"] != first["pid"] and second["url"] == first["url"]
    hive.cli("down")
    assert not hive.json("status")["running"] and not hive.paths.socket.exists()
    until(lambda: not hive.processes())


def test_racing_starts_over_a_stale_socket_leave_one_daemon(hive):
    hive.kill_daemon()
    assert hive.paths.socket.exists()
    starts = [hive.start("up") for _ in range(6)]
    assert [start.wait() for start in starts] == [0] * 6
    assert [process.pid for process in hive.processes()] == [hive.pid]


def test_a_vanished_socket_is_bound_again(hive):
    pid = hive.pid
    hive.paths.socket.unlink()
    hive.cli("up")
    assert hive.pid == pid


def test_the_daemon_ends_when_its_hive_is_deleted(hive):
    pid = hive.pid
    shutil.rmtree(hive.paths.home)
    until(lambda: is_gone(pid))
    assert not hive.paths.home.exists()


def test_the_daemon_starts_clean(cold_hive):
    cold_hive.cli("up", env={"OPENAI_API_KEY": "sk-hunter2"})
    daemon = psutil.Process(cold_hive.pid)
    assert "OPENAI_API_KEY" not in daemon.environ() and daemon.cwd() == "/"
    assert os.getsid(daemon.pid) != os.getsid(0)
    assert not cold_hive.files_containing("hunter2")
    for path in [cold_hive.paths.home, *cold_hive.paths.home.rglob("*")]:
        assert path.is_symlink() or stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_long_path_gets_a_short_socket(tmp_path):
    hive = Hive(tmp_path, "deep" * 40)
    try:
        hive.cli("up")
        assert len(hive.json("status")["socket"]) < 104
        assert hive.send("Stop") == {}
    finally:
        hive.close()


def test_a_hive_that_others_could_tamper_with_is_refused(cold_hive):
    cold_hive.paths.home.mkdir()
    cold_hive.paths.home.chmod(0o777)
    assert "chmod 700" in cold_hive.error("up")
    cold_hive.paths.home.rmdir()
    cold_hive.paths.home.symlink_to(cold_hive.project)
    assert "symlink" in cold_hive.error("ps")


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_another_user_gets_no_answer_even_past_the_file_permissions():
    with tempfile.TemporaryDirectory() as folder:
        hive = Hive(Path(folder))
        hive.cli("up")

        def as_nobody():
            if not (child := os.fork()):
                os.setuid(65534)
                try:
                    os._exit(bool(hive.raw(b'{"hook_event_name":"Stop","agent_id":"x"}\n')))
                except PermissionError:
                    os._exit(2)
            return ["hung up on", "answered", "shut out"][os.waitpid(child, 0)[1] >> 8]

        try:
            os.chmod(folder, 0o755)
            assert as_nobody() == "shut out"
            hive.paths.home.chmod(0o755)
            hive.paths.socket.chmod(0o777)
            assert as_nobody() == "hung up on"
            assert hive.op("ps") == []
        finally:
            hive.close()


def test_the_peers_uid_is_read_rightly():
    one, other = socket.socketpair()
    with one, other:
        assert listener._peer(one) == (os.getpid(), os.getuid())


def test_telemetry_needs_the_secret(hive):
    url = hive.json("status")["url"] + "/otlp/bob/v1/logs"
    kind = {"Content-Type": "application/json"}
    for headers in ({}, {"X-Hivewire-Secret": "guess"}):
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(urllib.request.Request(url, b"{}", headers | kind))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\n\n[prices\n", "line 3"),
        ('# prices\n[prices.m]\ninput = 1\noutput = "', "line 4"),
        ('# output = 1\n[prices.m]\ninput = 1\noutput = "2"\n', "line 4: prices.m.output"),
        ("[prices.a]\ninput = 1\noutput = 1\n[prices.b]\noutput = 1\ninput = -1\n", "line 6"),
        ("\n[prices.m]\ninput = 1\n", "line 2.*output"),
        ("[prices.m]\ninput = nan\noutput = 1\n", "line 2"),
        ("\n[Prices.m]\n", 'line 2: unknown key "Prices". Did you mean "prices"'),
    ],
)
def test_a_broken_config_names_its_line(tmp_path, text, said):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(HiveError, match=said):
        load_config(tmp_path / "config.toml")


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "config.toml").write_bytes(b"\xef\xbb\xbf[prices.m]\r\n\r\ninput=1\r\noutput=2\r\n")
    assert load_config(tmp_path / "config.toml").prices["m"].output == 2


def test_a_broken_config_never_costs_a_running_daemon(hive):
    pid = hive.pid
    hive.configure("\nnonsense")
    assert "line 2" in hive.error("restart")
    assert "line 2" in hive.error("run", "--engine", "generic", "true")
    assert hive.pid == pid
    hive.cli("down")
    assert "line 2" in hive.error("up")


def test_migrations_apply_whole_or_not_at_all(tmp_path, monkeypatch):
    def fails_halfway(connection):
        connection.execute("DROP TABLE settings")
        connection.execute("nonsense")

    path, steps = tmp_path / "hive.db", database.STEPS
    with closing(database.Store(path)) as store:
        store.settings.set("kept", "yes")
    monkeypatch.setattr(database, "STEPS", [*steps, fails_halfway])
    with pytest.raises(HiveError, match="syntax"):
        database.open_database(path)
    monkeypatch.setattr(database, "STEPS", [*steps, lambda connection: None])
    with closing(database.Store(path)) as store:
        assert store.settings.get("kept") == "yes"
    monkeypatch.undo()
    with pytest.raises(HiveError, match="newer hivewire"):
        database.open_database(path)
