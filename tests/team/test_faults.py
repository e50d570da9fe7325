"""The database is stopped, killed or hangs: agents go on, and afterwards the totals are exact."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from hivewire.errors import HiveError
from hivewire.protocol.usage import NO_USAGE
from tests.support.hive import bash, denial, until
from tests.support.postgres import Line, Postgres, programs
from tests.support.team import QUICK, Team, spend, sync_quickly

pytestmark = pytest.mark.slow


@pytest.fixture
def own_server():
    with Postgres(programs()) as server:
        yield server


def is_exact(team):
    def without_key(rows):
        return [{**row, "key": None} for row in rows]

    team.ada.op("team_sync")
    shared, own = team.lead.op("team_cost", name="ada"), team.ada.op("cost", by="project")
    assert without_key(shared) == without_key(own)
    return team.ada.op("team_standing")["unsent"] == 0


def test_offline_the_policy_holds_with_its_allowance(own_server, lead, hive):
    team = Team(own_server.new_database(), lead, hive)
    lead.cli("deny", "--team", "Bash(git push*)")
    lead.cli("budget", "--team", "--offline", "--usd", "3")
    spend(hive, 50)
    hive.op("team_sync")
    own_server.stop()
    assert "refused" in hive.error("team", "sync") and "refused" in lead.error("pause", "--team")
    spend(hive, 2)
    hive.kill_daemon()
    hive.cli("up")
    assert denial(hive.send("PreToolUse", **bash("git push")))
    assert not denial(hive.send("PreToolUse", **bash("ls")))
    spend(hive, 1)
    assert "offline allowance of $3.00" in denial(hive.send("PreToolUse", **bash("ls")))
    assert "wait to be sent: 2" in hive.cli("team", "status").stdout
    assert "Offline" in hive.cli("doctor", ok=False).stdout
    spend(lead, 1)
    assert "join it again: 1" in lead.cli("team", "leave").stdout
    spend(lead, 10)
    own_server.start()
    lead.cli("team", "join", team.url)
    assert team.costs(name="lead") == {"lead": (1, 1)}
    assert len(lead.json("team", "status")["members"][1]["hives"]) == 1
    sync_quickly(hive)
    until(lambda: not hive.agent()["over_budget"])
    assert is_exact(team)


def test_a_week_offline_and_a_server_that_is_killed_in_mid_exchange(own_server, lead, hive):
    team, week = Team(own_server.new_database(), lead, hive), 7 * 86400
    hive.cli("down")
    earlier = f"json_set(value, '$.joined', {time.time() - week - 60})"
    hive.sql(f"UPDATE settings SET value = {earlier} WHERE name = 'team'")
    own_server.stop()
    hive.cli("up")
    for number in range(1700):
        spend(hive, 0.25, time=time.time() - week + 300 * number)
    own_server.start()
    with psycopg.connect(team.url) as admin, ThreadPoolExecutor() as pool:
        admin.execute("LOCK hivewire.rules")  # which an exchange reads after it has written
        syncing = pool.submit(hive.op, "team_sync")
        until(lambda: team.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        own_server.kill()
        admin.close()
        assert isinstance(syncing.exception(), HiveError)
    own_server.start()
    assert is_exact(team) and team.costs() == {"ada": (1700, 425)}
    assert len(team.costs(by="day")) >= 6


@pytest.mark.parametrize("fault", ["cut", "hang"])
def test_an_exchange_whose_answer_is_lost_counts_once(postgres, team, hive, fault):
    with Line(postgres.port) as line:
        hive.op("team_join", url=line.url(team.adas_url), cwd="/")
        line.fault = fault
        spend(hive, 1)
        sync_quickly(hive)
        until(lambda: line.faults)
        spend(hive, 2)
        assert not denial(hive.send("PreToolUse", **bash("ls")))
        if fault == "hang":  # it has answered while the exchange still waits
            assert not hive.op("team_standing")["trouble"]
            until(lambda: "no answer within" in str(hive.op("team_standing")))
        hive.cli("restart")
        hive.kill_daemon()
        line.fault = None
        hive.cli("up")
        assert is_exact(team) and team.costs() == {"ada": (2, 3)}


def test_a_request_that_grows_or_gets_its_price_later_is_corrected(team, hive):
    spend(hive, None, model="new", input=1_000_000, sample_id="a")
    assert is_exact(team) and team.costs() == {"ada": (1, None)}
    spend(hive, None, model="new", input=1_000_000, output=1_000_000, sample_id="a")
    assert is_exact(team)
    hive.configure(f"{QUICK}prices.new = {{input = 1, output = 2}}")
    until(lambda: team.costs() == {"ada": (1, 3)})
    assert is_exact(team)


def test_a_stand_in_for_unknown_usage_is_withdrawn(team, hive):
    spend(hive, None, model=NO_USAGE, input=0)
    spend(hive, 1)
    assert is_exact(team) and team.costs() == {"ada": (2, 1)}
    hive.cli("down")
    hive.sql("INSERT INTO outbox (id, time) SELECT id, time FROM ledger WHERE usd IS NULL")
    hive.sql("DELETE FROM ledger WHERE usd IS NULL")
    hive.cli("up")
    assert is_exact(team) and team.costs() == {"ada": (1, 1)}


def test_offline_a_new_day_starts_from_zero_and_the_operator_is_told(team, hive, upstream):
    team.lead.cli("budget", "--team", "--usd", "5")
    spend(team.lead, 5)
    team.lead.op("team_sync")
    hive.op("team_sync")
    assert denial(hive.send("PreToolUse", **bash("ls")))
    hive.cli("down", "--force")
    team.lead.cli("team", "remove", "ada")
    for field in ("heard", "elsewhere_on"):
        earlier = f"json_set(value, '$.{field}', json_extract(value, '$.{field}') - 86400)"
        hive.sql(f"UPDATE settings SET value = {earlier} WHERE name = 'team'")
    hive.configure(f'notify = {{desktop = false, urls = ["json://127.0.0.1:{upstream.port}"]}}')
    hive.cli("up")
    until(lambda: any(b"cannot reach its team" in each.body for each in upstream.requests))
    assert not denial(hive.send("PreToolUse", **bash("ls")))
    spend(hive, 5)
    assert denial(hive.send("PreToolUse", **bash("ls")))
