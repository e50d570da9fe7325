"""The MCP server: who may call what, and that no tool gives more than its caller has."""

import json
import urllib.error
import urllib.request

import psutil
import pytest

from hivewire import engines
from hivewire.engines import rights
from hivewire.errors import HiveError
from tests.support.hive import bash, denial, until
from tests.tasks.conftest import writes

FOR_ALL = {"send_mail", "list_agents", "read_result", "ask_human"}
FOR_GODS = {"add_task", "spawn_agent", "steer_agent", "wait_for", "kill_agent"}


class Session:
    """An agent whose CLI only sleeps, and a client that has its token."""

    def __init__(self, hive, name, *options):
        (cli := hive.root / "claude").exists() or cli.write_text("#!/bin/sh\nexec sleep 100\n")
        cli.chmod(0o755)
        process = psutil.Process(hive.start("run", "--name", name, *options, cli).pid)
        until(lambda: process.name() == "sleep")
        self.env = process.environ()

    def ask(self, method, token=None, **params):
        headers = {
            "Authorization": f"Bearer {token or self.env['HIVE_TOOLS_TOKEN']}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        request = urllib.request.Request(self.env["HIVE_TOOLS_URL"], body.encode(), headers)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=60) as response:
            return json.load(response)["result"]

    def use(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["content"][0]["text"]


def has_the_sdk(hive):
    return any("pydantic_core" in each.path for each in psutil.Process(hive.pid).memory_maps())


@pytest.mark.slow
def test_the_caller_is_known_by_its_token(hive, shop):
    assert "HIVE_TOOLS_TOKEN" not in Session(hive, "plain").env and not has_the_sdk(hive)
    boss, rival = Session(hive, "boss", "--god"), Session(hive, "rival", "--god")
    assert {tool["name"] for tool in boss.ask("tools/list")["tools"]} == FOR_ALL | FOR_GODS
    assert has_the_sdk(hive) and not hive.files_containing(boss.env["HIVE_TOOLS_TOKEN"])
    hive.cli("restart")
    rival.use("send_mail", to="boss", body="hello")
    assert hive.inbox("boss", 1)[0]["from"] == "rival"
    assert "only those that it started" in boss.use("kill_agent", name="plain")
    assert "give the agent's name" in boss.use("kill_agent", name="")
    assert "unknown field `auto`" in boss.use("spawn_agent", prompt="x", auto=True)
    assert "not an agent of yours" in boss.use("spawn_agent", prompt="x", name="plain")
    assert "more rights than you" in boss.use("spawn_agent", prompt="x", engine="pi")
    assert "no engine named" in boss.use("spawn_agent", prompt="x", engine="/bin/sh")
    assert "could do nothing" in boss.use("spawn_agent", prompt="x", usd=0)
    assert "yourself" in boss.use("wait_for", names="boss")
    boss.use("add_task", text="one")
    assert "waits for task 1" in boss.use("add_task", text="two", after=1)
    hive.cli("kill", "rival")
    for token in ("a-guess", rival.env["HIVE_TOOLS_TOKEN"]):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            boss.ask("tools/list", token)


@pytest.mark.slow
def test_workers_spend_from_their_launchers_cap(hive, shop, tmux):
    boss = Session(hive, "boss", "--god", "--usd", "3")
    for name in ("ada", "eve"):
        assert "has started" in boss.use("spawn_agent", prompt="x", name=name, usd=100)
        hive.send("CostSample", agent=name, usd=1.5)
    for name in ("ada", "eve"):
        assert "of boss's $3.00" in denial(hive.send("PreToolUse", agent=name, **bash("ls")))
    assert hive.agent("boss")["over_budget"]
    assert "denied for eve" in hive.cli("deny", "boss", "Bash(rm *)").stdout
    assert "ada: may go on" in hive.cli("budget", "boss", "--more", "1").stderr


@pytest.mark.slow
def test_a_god_that_must_ask_cannot_feed_a_run_that_need_not(queue, hive, model):
    boss = Session(hive, "boss", "--god", "--deny", "Write(secret.txt)")
    text = f"later\n{model.script('later', writes('secret.txt')[:1] + writes('x.txt'))}"
    step, answer = writes("first.txt")
    queue.add(
        "first",
        (each for each in (step, answer) if each is step or boss.use("add_task", text=text)),
    )
    queue.work()
    assert queue.states() == ["review", "ready"]
    queue.work(ok=None)
    assert "Write(secret.txt)" in hive.cli("rules", "task-2").stdout
    assert not (hive.paths.worktree("task-2") / "secret.txt").exists()


@pytest.mark.parametrize(
    ("engine", "given", "passed_on"),
    [
        ("claude", "-p hi --permission-mode plan --resume 12", "--permission-mode plan"),
        (
            "claude",
            "--disallowedTools Bash Edit --new-flag",
            "--disallowedTools Bash Edit --new-flag",
        ),
        ("claude", "--model=opus hi -c -- --also", "--model=opus"),
        ("codex", "exec -s read-only -p strict -c a=1 hi", "-s read-only -p strict -c a=1"),
        ("claude", "--new-flag word", None),
    ],
)
def test_a_worker_gets_its_launchers_flags(engine, given, passed_on):
    own = engines.get(engine)
    if passed_on is None:
        with pytest.raises(HiveError, match="cannot pass on"):
            rights.for_a_worker(own, given.split(), own, False)
    else:
        assert rights.for_a_worker(own, given.split(), own, False) == passed_on.split()


def test_another_cli_cannot_shed_them():
    codex, claude = engines.get("codex"), engines.get("claude")
    with pytest.raises(HiveError, match="more rights"):
        rights.for_a_worker(claude, ["--permission-mode", "plan"], codex, False)
    assert rights.for_a_worker(codex, [], claude, False) == ["--permission-mode", "manual"]
    assert "read-only" in rights.for_a_worker(claude, ["--permission-mode=manual"], codex, False)
