"""The resident shim, behind a stand-in for Claude Code that only sleeps."""

import json
import os
import shutil
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import psutil
import pytest

from tests.support.hive import bash, denial, is_gone, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a resident")


def launch(hive, version="2.1.358"):
    (cli := hive.root / "versions" / version).parent.mkdir(exist_ok=True)
    cli.write_text("#!/bin/sh\nexec sleep 100\n")
    cli.chmod(0o755)
    agent = psutil.Process(hive.start("run", "--name", "bob", "--engine", "claude", cli).pid)
    until(lambda: agent.name() == "sleep")
    hooks = json.loads((hive.paths.agent("bob") / "settings.json").read_text())["hooks"]
    return agent, hooks["PreToolUse"][0]["hooks"][0]


class Resident:
    def __init__(self, hive):
        self.hive, (self.agent, self.handler) = hive, launch(hive)
        self.port = int(self.handler["url"].split(":")[2].partition("/")[0])
        hive.op("deny", rule="Bash(rm *)")
        assert self.denies("rm x")

    def send(self, payload, headers=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        headers = self.handler["headers"] if headers is None else headers
        connection.request("POST", "/PreToolUse", json.dumps(payload), headers)
        return connection

    def answer(self, payload):
        return json.load(self.send(payload).getresponse())

    def denies(self, command):
        return denial(self.answer(bash(command)))

    def processes(self):
        """Its keeper, and then itself."""
        return until(self.hive.residents)[0]


@pytest.fixture
def resident(hive):
    return Resident(hive)


def test_it_is_small_and_ends_with_its_agent(hive, resident):
    assert not resident.denies("ls")
    large = {"tool_name": "Write", "tool_input": {"file_path": "a", "content": "x" * 2_000_000}}
    assert resident.answer(large) == {} and hive.events()[-1]["tool_name"] == "Write"
    own = resident.processes()
    assert sum(each.memory_info().rss for each in own) < 20e6
    assert hive.op("kill", who="bob") == ["ended bob"]
    until(lambda: all(is_gone(each.pid) for each in own))


def test_nobody_else_can_use_its_port_or_take_it(hive, resident):
    before = hive.events()
    for headers in ({}, {"X-Hivewire-Secret": "a guess", "Origin": "http://example.com"}):
        assert resident.send(bash("ls"), headers).getresponse().status == 403
    idlers = [socket.create_connection(("127.0.0.1", resident.port)) for _ in range(100)]
    assert hive.events() == before and resident.denies("rm x")
    for each in idlers:
        each.close()
    hive.kill_daemon(for_good=True)
    for each in resident.processes():
        each.kill()
        until(lambda each=each: is_gone(each.pid))
    with pytest.raises(OSError, match="in use"):
        socket.create_server(("127.0.0.1", resident.port))


@pytest.mark.slow
def test_killed_or_frozen_it_answers_again(hive, resident):
    (first := resident.processes()[1]).kill()
    until(lambda: is_gone(first.pid))
    assert resident.denies("rm x") and not resident.denies("ls")
    for each in resident.processes():
        each.suspend()
        until(lambda each=each: each.status() == psutil.STATUS_STOPPED)
    assert resident.denies("rm x") and not resident.denies("ls")
    for each in (old := resident.processes()):
        each.kill()
    until(lambda: set(resident.processes()).isdisjoint(old))
    assert resident.denies("rm x")


@pytest.mark.slow
def test_an_idle_agents_is_started_again_and_the_journal_says_so(hive, resident):
    hive.shim("Stop")
    hive.reaches("idle")
    for each in (old := resident.processes()):
        each.kill()
    until(lambda: set(resident.processes()).isdisjoint(old))
    until(lambda: "resident-restarted" in str(hive.events()))
    assert resident.denies("rm x")


@pytest.mark.slow
def test_its_gates_hold_whatever_becomes_of_the_daemon(hive, resident):
    read = {"tool_name": "Read", "tool_input": {"file_path": "a"}}
    hive.kill_daemon()
    assert "operator's rule" in resident.denies("rm x")
    os.kill(pid := hive.pid, signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        gated, spared = pool.map(resident.answer, [bash("ls"), read])
    assert "not answering" in denial(gated) and spared == {}
    os.kill(pid, signal.SIGCONT)
    hive.cli("down", "--force")
    assert not resident.denies("rm x")


def test_without_its_files_it_still_denies(hive, resident):
    hive.kill_daemon(for_good=True)
    shutil.rmtree(hive.paths.shim.parent)
    assert "hooks cannot run" in resident.denies("rm x")


def test_a_held_call_is_answered_or_withdrawn(hive, resident):
    hive.op("ask", rule="Bash(deploy*)")
    waiting = resident.send(bash("deploy"))
    [hold] = hive.held()
    assert not resident.denies("ls")
    resident.processes()[1].suspend()
    hive.op("approve", id=hold["id"])
    assert json.load(waiting.getresponse()) == {}
    waiting = resident.send(bash("deploy again"))
    hive.held()
    waiting.close()
    until(lambda: not hive.op("approvals"))


@pytest.mark.parametrize(
    ("version", "settings"),
    [
        ("2.1.99", {}),
        ("unknown", {}),
        ("2.1.358", {"allowedHttpHookUrls": []}),
        ("2.1.358", {"sandbox": {"enabled": True}}),
        ("2.1.358", {"env": {"NO_PROXY": "example.com"}}),
    ],
)
def test_where_posting_might_fail_its_hooks_are_commands(hive, version, settings):
    (folder := hive.user_home / ".claude").mkdir()
    (folder / "settings.json").write_text(json.dumps(settings))
    assert launch(hive, version)[1]["type"] == "command"
