"""What a member can do with their own login and plain SQL."""

import psycopg
import pytest
from psycopg import errors

from tests.support.team import request

pytestmark = pytest.mark.slow


def test_no_table_can_be_read_or_changed(team, postgres):
    team.lead.cli("deny", "--team", "Bash(git push*)")
    team.lead.cli("budget", "--team", "--usd", "5")
    eve = team.invite("eve")
    team.report(eve, request())
    for each in (team.lead, team.ada):
        each.cli("down")
    before = team.dump()
    [[group]] = team.sql("SELECT 'hivewire_' || id FROM hivewire.team")
    forms = ("TABLE {}", "DELETE FROM {}", "TRUNCATE {}", "DROP TABLE {}", "COPY {} TO STDOUT")
    forms += ("INSERT INTO {} DEFAULT VALUES", "ALTER TABLE {} DISABLE ROW LEVEL SECURITY")
    attempts = [form.format(f"hivewire.{table}") for table in before for form in forms]
    attempts += [
        "UPDATE hivewire.caps SET amount = 99",
        "UPDATE hivewire.usage SET usd = 0",
        "SELECT hivewire.add_up('{}', -1)",
        "CREATE TABLE hivewire.more ()",
        "DROP FUNCTION hivewire.exchange",
        f"SET ROLE {group}_ada",
        f"SET SESSION AUTHORIZATION {group}_ada",
        f"ALTER ROLE {group}_ada PASSWORD 'x'",
        "CREATE ROLE friend LOGIN",
    ]
    for attempt in attempts:
        with pytest.raises(errors.InsufficientPrivilege):
            team.sql(attempt, url=eve)
    with postgres.as_superuser() as server:  # as a careless server's admin might
        server.execute(f"GRANT pg_read_all_data, pg_write_all_data TO {group}_eve")
    assert team.sql("TABLE hivewire.usage", url=eve) == []
    team.sql("DELETE FROM hivewire.rules", url=eve)
    assert team.dump() == before


def test_usage_is_ones_own_and_only_grows(team):
    eve, first = team.invite("eve"), request(usd=5)
    team.report(team.adas_url, first)
    team.report(eve, first | {"usd": 2, "member": "ada"})
    nothing = {"requests": 0, "usd": None, "input": 0, "output": 0}
    for lower in (nothing, {"usd": 1, "input": 0}, {"day": "2020-01-01", "project": "q"}):
        team.report(team.adas_url, first | lower)
    for bad in ({"usd": -5}, {"usd": "NaN"}, {"id": 2, "input": -1}, {"requests": -1}):
        with pytest.raises(errors.CheckViolation):
            team.report(team.adas_url, first | bad)
    assert team.costs() == {"ada": (1, 5), "eve": (1, 2)}
    assert team.lead.op("team_cost", name="ada", by="project")[0]["input"] == 10
    team.report(team.adas_url, request(time=9e9))
    assert len(team.costs(by="day")) == 1  # a day to come would escape today's cap


def test_a_table_of_ones_own_cannot_stand_in_for_the_teams(team):
    team.lead.cli("budget", "--team", "--member", "lead", "--usd", "5")
    with psycopg.connect(team.url, autocommit=True) as admin:
        admin.execute(f"GRANT TEMP ON DATABASE {admin.info.dbname} TO PUBLIC")
    with psycopg.connect(team.adas_url, autocommit=True) as ada:
        ada.execute(
            "CREATE TEMP TABLE members AS"
            " SELECT 'lead' AS name, session_user AS login, false AS is_removed;"
            " GRANT ALL ON members TO PUBLIC"
        )
        [[hello, overview]] = ada.execute("SELECT hivewire.hello(), hivewire.overview()")
    assert (hello["member"], hello["is_admin"], overview["caps"]) == ("ada", False, [])


def test_an_open_transaction_holds_up_neither_a_colleague_nor_a_removal(team):
    eve = team.invite("eve")
    with pytest.raises(psycopg.OperationalError), psycopg.connect(eve) as open_session:
        report = '{"hive":"h","host":"h","release":"1","agents":"","has_left":false,"usage":[]}'
        open_session.execute("SELECT hivewire.exchange(%s)", [report])
        open_session.execute("ALTER ROLE SESSION_USER PASSWORD 'mine'")
        team.ada.op("team_sync")
        team.lead.cli("team", "remove", "eve")
        open_session.execute("SELECT hivewire.hello()")
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(eve)
