"""The daemon is hard to upset: by bad data, by much data, and by changes around it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hivewire.daemon.agents.forgetting import MAX_EXITED
from tests.support.hive import Hive, bash, denial, until
from tests.test_cost import reply_line

SLEEPER = ("--engine", "generic", "sleep", "100")


def test_a_cost_that_makes_no_sense_is_set_aside_and_stops_nothing(hive):
    nonsense, sound = ({"usage": {"input": tokens, "cost": {"total": 1}}} for tokens in (-5, 5))
    hive.shim("CostSample", nonsense, engine="pi")
    hive.cli("down")
    for payload in (nonsense, {"usage": [1]}, sound):
        hive.shim("CostSample", payload, engine="pi")
    assert [row["input"] for row in hive.json("cost")] == [5]
    assert len(list(hive.paths.home.glob("spool/*.unreadable"))) == 3
    hive.cli("run", "--engine", "generic", "true")
    hive.cli("down")


@pytest.mark.slow
def test_hooks_are_answered_in_the_midst_of_repricing(hive):
    hive.fill(20_000)
    hive.cli("down")
    hive.sql("UPDATE ledger SET usd = NULL")
    hive.cli("up")
    hive.configure('prices."m*" = {input = 10, output = 0, cache_read = 0}')

    def unpriced():
        assert hive.send("PreToolUse", **bash("ls")) == {}
        return hive.sql("SELECT count(*) FROM ledger WHERE usd IS NULL")[0][0]

    assert until(lambda: (left := unpriced()) < 20_000 and [left]) != [0]
    hive.kill_daemon()
    assert sum(row["usd"] for row in hive.json("cost")) == pytest.approx(200)


@pytest.mark.slow
def test_one_agents_transcripts_hold_up_no_other_agents_hook(hive):
    hive.configure("budget.agent_usd = 1000")
    hive.cli("up")
    folder = hive.root / "busy/subagents"
    folder.mkdir(parents=True)
    for number in range(600):
        lines = (reply_line(f"r{number}-{line}", 1) for line in range(10))
        (folder / f"agent-{number}.jsonl").write_text("".join(lines))

    def prompt(name):
        (path := hive.root / f"{name}.jsonl").touch()
        return hive.shim("UserPromptSubmit", {"transcript_path": str(path)}, name)

    def counted():
        return hive.sql("SELECT count(*) FROM ledger")[0][0]

    prompt("calm")
    with ThreadPoolExecutor() as pool:
        pool.submit(prompt, "busy")
        until(counted)
        prompt("calm")
        assert counted() < 6000
    until(lambda: counted() == 6000)


def test_a_value_from_a_later_version_is_no_damage(hive):
    hive.send("UserPromptSubmit", session_id="s1")
    hive.send("SessionStart", agent="ada")
    hive.cli("goal", "bob", "ship it")
    hive.cli("deny", "bob", "Bash(rm *)")
    hive.cli("deny", "ada", "Bash(rm *)")
    hive.cli("down")
    novel = "'$.stop_reason', 'sunspots', '$.launch.link', 'radio', '$.mood', 1"
    hive.sql(f"UPDATE agents SET record = json_set(record, {novel})")
    switch = """'$.switches', json('["frozen"]')"""
    hive.sql(f"UPDATE scopes SET gates = json_set(gates, {switch}) WHERE name = 'ada'")
    assert "damaged" not in hive.cli("up").stderr
    assert (hive.agent()["goal"], hive.agent()["session_id"]) == ("ship it", "s1")
    assert "Bash(rm *)" in denial(hive.send("PreToolUse", **bash("rm x")))
    assert hive.agent("ada")["paused"] and len(hive.json("rules")) == 2


def test_after_a_crash_it_starts_on_its_last_good_settings(hive):
    hive.configure('rules.deny = ["Bash(rm *)"]')
    hive.cli("up")
    hive.configure('rules.deny = ["Bash(rm *)"')
    hive.kill_daemon()
    assert hive.shim("PreToolUse", bash("ls")) == {}
    assert "Bash(rm *)" in denial(hive.shim("PreToolUse", bash("rm x")))
    assert "line 1" in hive.cli("doctor", ok=False).stdout
    hive.cli("halt", "bob")
    hive.cli("down")
    assert "line 1" in hive.error("ps")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has inotify")
def test_exited_agents_cost_no_watches_and_never_fill_the_hive(hive):
    hive.cli("down")
    last = MAX_EXITED + 2
    count = f"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {last})"
    record = "json_object('agent_id', 'a' || n, 'since', n, 'state', 'exited')"
    hive.sql(f"{count} INSERT INTO agents SELECT 'a' || n, {record} FROM c")
    for folder in (hive.paths.worktree("a1"), *(hive.paths.outbox(f"a{n}") for n in range(9, 99))):
        folder.mkdir(parents=True)
    hive.start("run", "--name", "bob", *SLEEPER)

    def watches():
        files = Path(f"/proc/{hive.pid}/fdinfo").iterdir()
        return subprocess.run(["cat", *files], capture_output=True).stdout.count(b"inotify wd:")

    until(lambda: "bob" in hive.cli("ps").stdout)
    until(lambda: watches() == 1 and "a3" not in hive.op("names"))
    assert {"a1", "a2", "a4"} & set(hive.op("names")) == {"a1", "a4"}
    hive.cli("kill", "bob")
    until(lambda: watches() == 0)


def test_all_periods_agree_after_the_time_zone_has_changed_the_date(cold_hive):
    hive, hour = cold_hive, datetime.now(UTC).hour
    # In these two zones it is about noon, on different days.
    offset = (11 - hour) % 24
    zones = [f"A{24 - offset:+}", f"B{-offset:+}"] if offset else ["A+23", "B-1"]
    for zone, other in (zones, zones[::-1]):
        hive.cli("up", env={"TZ": zone})
        hive.send("CostSample", usd=6)
        hive.cli("restart", env={"TZ": other})
    for since in ("1h", "2h", "20h", "today", "3d"):
        assert hive.json("cost", "--since", since)[0]["usd"] == 12, since
    hive.cli("budget", "--all", "--usd", "10")
    assert hive.agent()["over_budget"]


def test_uninstall_works_from_a_deleted_folder_and_other_commands_say_why_not(hive):
    def from_nowhere(*args):
        line = 'mkdir gone; cd gone; rmdir ../gone; exec "$@"'
        command = ["sh", "-c", line, "sh", hive.program, *args]
        return subprocess.run(command, env=hive.env, cwd=hive.root, capture_output=True, text=True)

    assert "folder has been deleted" in from_nowhere("run", *SLEEPER).stderr
    assert [from_nowhere(name).returncode for name in ("ps", "doctor", "uninstall")] == [0, 0, 0]


def test_spawned_agents_stay_in_reach_when_their_sockets_are_cleaned_away(tmp_path, tmux):
    hive = Hive(tmp_path, "deep" * 40)
    try:
        hive.cli("spawn", "--name", "bob", "--engine", "generic", "sh", "-c", "echo hi; sleep 100")
        for socket in hive.paths.socket_folder.glob(f"{hive.paths.socket.stem}.*"):
            socket.unlink()
        assert "hi" in hive.cli("peek", "bob").stdout
        hive.cli("down", "--force")
        until(lambda: not hive.processes())
    finally:
        hive.close()
