"""Other machines, through a real sshd and a real Prometheus of the test's own."""

import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.hive import HIVEWIRE, Hive, bash, context, until
from tests.support.needs import missing
from tests.support.ports import fetch, free_port, listens

pytestmark = pytest.mark.slow


def program(name):
    return shutil.which(name, path="/usr/sbin:/usr/bin") or missing(f"{name} is not installed")


@pytest.fixture
def far(hive, tmp_path):
    """A second hive, at the host `far`. The host `mute` accepts a connection and says nothing."""
    sshd, ssh, port, far = program("sshd"), program("ssh"), free_port(), Hive(tmp_path)
    (far.user_home / ".local/bin").mkdir(parents=True)
    (far.user_home / ".local/bin/hivewire").symlink_to(HIVEWIRE)
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    settings = [
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub",
        "StrictModes no\nPidFile none\nPasswordAuthentication no\nUsePAM yes",
        f"SetEnv HOME={far.user_home} HIVE_HOME={far.paths.home}",
    ]
    (tmp_path / "sshd").write_text("\n".join(settings))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        (tmp_path / "ssh_config").write_text(
            f"Host far\nPort {port}\nHost mute\nPort {mute.getsockname()[1]}\nHost *\n"
            f"HostName 127.0.0.1\nUser {getpass.getuser()}\nIdentityFile {key}\nLogLevel ERROR\n"
            "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
        )
        (wrapper := tmp_path / "bin/ssh").parent.mkdir()
        wrapper.write_text(f'#!/bin/sh\nexec {ssh} -F {shlex.quote(str(tmp_path))}/ssh_config "$@"')
        wrapper.chmod(0o755)
        hive.env["PATH"] = f"{wrapper.parent}:{hive.env['PATH']}"
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # as root, sshd insists on it
        with subprocess.Popen([sshd, "-D", "-f", tmp_path / "sshd"]) as server:
            try:
                until(lambda: listens(port))
                far.cli("up")
                yield far
            finally:
                server.kill()
                far.close()


def test_a_command_runs_on_another_host(hive, far):
    far.send("SessionStart")
    words = 'it\'s $(touch pwned); `id` "fine"'
    hive.cli("--host", "far", "steer", "bob", words)
    assert words in context(far.send("PostToolUse", **bash("ls")))
    assert 'no agent named "ada"' in hive.error("--host=far", "pause", "ada")


def test_ps_and_cost_merge_all_hosts_and_name_one_that_is_down(hive, far):
    for each, usd in ((hive, 1), (far, 2)):
        each.send("CostSample", model="m", usd=usd)
    far.send("CostSample", model="m", usd=9, time=time.time() - 3 * 86400)
    far.send("Notification", notification_type="permission_prompt")
    far.configure('hosts = ["far"]')  # which must not be followed
    hive.configure('hosts = ["far"]')
    assert [agent["host"] for agent in hive.json("ps")] == ["far", None]
    costs = hive.json("cost", "--since", "1d")
    assert [(row["key"], row["usd"]) for row in costs] == [("bob@far", 2), ("bob", 1)]
    assert [row["usd"] for row in hive.json("cost", "--by", "model")] == [12]
    hive.configure('hosts = ["mute", "far"]')
    listed = hive.cli("ps")
    assert "mute is left out" in listed.stderr and "far   bob" in listed.stdout


def test_prometheus_scrapes_with_a_token_that_opens_nothing_else(hive, tmp_path):
    hive.send("CostSample", model="m", input=7, usd=1.5, cwd='/a/b"\\\n}')
    granted, port = hive.json("metrics"), free_port()
    origin, header = granted["url"].removesuffix("/metrics"), f"Bearer {granted['token']}"
    for url, headers in ((granted["url"], {}), (f"{origin}/api/stream", {"Authorization": header})):
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(urllib.request.Request(url, headers=headers))
    job = {
        "job_name": "hivewire",
        "scrape_interval": "1s",
        "authorization": {"credentials": granted["token"]},
        "static_configs": [{"targets": [origin.removeprefix("http://")]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    command = [program("prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]

    def values(query):
        url = f"http://127.0.0.1:{port}/api/v1/query?query={query}"
        with suppress(OSError), fetch(url) as response:
            return [float(each["value"][1]) for each in json.load(response)["data"]["result"]]

    with subprocess.Popen(command, cwd=tmp_path, env=hive.env, stderr=subprocess.DEVNULL) as server:
        try:
            until(lambda: values("hivewire_cost_usd_total") == [1.5], 60)
            assert values("sum(hivewire_tokens_total)") == [7]
            assert values("hivewire_agent_paused") == [0]
        finally:
            server.kill()
