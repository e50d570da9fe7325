"""What a hive lives through over the years: pruning, damage, upgrades and removal."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from tests.support.hive import bash, context, denial, until

FORMATS = sorted((Path(__file__).parent / "formats").glob("*.db"))


def spoil(hive, table):
    [[page]] = hive.sql(f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'")
    with hive.paths.database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xa5" * 4096)


def test_the_journal_and_log_are_pruned_and_the_ledger_is_not(hive):
    hive.fill(5000)
    hive.cli("down")
    hive.sql(f"UPDATE journal SET time = {time.time() - 91 * 86400} WHERE seq <= 500")
    hive.paths.log.write_text("x" * 6_000_000)
    hive.cli("up")
    until(lambda: hive.sql("SELECT min(seq) FROM journal") == [(501,)])
    assert hive.paths.log.stat().st_size == 0
    hive.configure("journal.rows = 1000")
    hive.cli("restart")
    until(lambda: hive.sql("SELECT count(*) FROM journal") == [(1000,)])
    assert sum(row["requests"] for row in hive.json("cost")) == 5000


def test_an_unreadable_database_is_set_aside_and_no_gate_opens(hive):
    hive.send("SessionStart")
    hive.cli("deny", "bob", "Bash(git push*)")
    hive.cli("down")
    hive.paths.database.write_bytes(b"rubbish" * 1000)
    assert "damaged" in hive.cli("up").stderr and "damaged" in hive.cli("doctor", ok=False).stdout
    [aside] = hive.paths.home.glob("damaged-*/hive.db")
    assert aside.read_bytes() == b"rubbish" * 1000
    assert denial(hive.send("PreToolUse", **bash("git push")))


@pytest.mark.parametrize("table", ["journal", "rollup", "ledger_by_sample"])
def test_what_can_be_read_of_a_damaged_database_is_kept(hive, table):
    hive.send("CostSample", model="m", input=5, usd=2)
    hive.cli("deny", "bob", "Bash(git push*)")
    hive.cli("down")
    spoil(hive, table)

    def rescued():
        hive.cli("cost", ok=None)
        hive.shim("CostSample", {"model": "m", "usd": 1, "sample_id": "a"}, engine="generic")
        return hive.json("status").get("damaged")

    until(rescued)
    until(lambda: hive.json("cost")[0]["usd"] == 3)
    assert "git push*" in denial(hive.send("PreToolUse", **bash("git push")))


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.stem)
def test_every_released_format_opens_whole(cold_hive, stored):
    hive = cold_hive
    hive.configure("journal.days = 100_000")
    shutil.copy(stored, hive.paths.database)
    [cost] = hive.json("cost")
    assert (cost["key"], cost["input"], cost["usd"]) == ("bob", 1200, 0.25)
    assert hive.agent("ada")["paused"] and hive.agent()["session_id"] == "s1"
    assert hive.json("budget")[0]["agent_id"] == "bob"
    assert [each["body"] for each in hive.json("mail", "list")] == ["pull first"]
    assert hive.events("bob")[0]["event"] == "SessionStart"
    assert denial(hive.send("PreToolUse", **bash("git push")))
    told = context(hive.send("UserPromptSubmit"))
    assert all(words in told for words in ("ship it", "use v2", "pull first"))


@pytest.mark.parametrize("purge", [False, True])
def test_uninstall_stops_everything_and_keeps_the_ledger_unless_told(hive, terminal, purge):
    hive.cli("engines", "install", "gemini")
    hive.cli("spawn", "--name", "bob", "--engine", "generic", "sleep", "100")
    hive.send("CostSample", model="m", usd=2)
    assert hive.error("uninstall", env={"AGENT_ID": "bob"})
    hive.cli("uninstall", *["--purge"] * purge)
    until(lambda: not hive.processes())
    left = [path for path in hive.user_home.glob(".gemini/**/*") if path.is_file()]
    assert not left and hive.paths.home.exists() != purge
    assert len(hive.json("cost")) == (not purge)


def test_uninstall_deletes_nothing_in_a_folder_that_is_no_hive(cold_hive):
    cold_hive.configure("# mine")
    cold_hive.cli("uninstall", "--purge")
    assert os.listdir(cold_hive.paths.home) == ["config.toml"]


def test_an_older_command_leaves_a_newer_daemon_be(hive):
    pid, request = hive.pid, {"hivewire_op": "status", "version": "0.0.9"}
    assert json.loads(hive.raw(json.dumps(request).encode() + b"\n"))["result"]["pid"] == pid


def test_a_damaged_database_of_an_earlier_format_is_rescued_too(cold_hive):
    cold_hive.paths.create()
    shutil.copy(FORMATS[0], cold_hive.paths.database)
    spoil(cold_hive, "ledger_by_time")
    cold_hive.paths.database.with_suffix(".damaged").touch()
    assert cold_hive.json("cost")[0]["usd"] == 0.25 and cold_hive.agent("ada")["paused"]
