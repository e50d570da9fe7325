"""Setting a team up, joining it and leaving it."""

import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import psycopg
import pytest

from hivewire.errors import HiveError
from hivewire.team import address, admin, database
from tests.support.hive import bash, denial, until
from tests.support.postgres import PASSWORD, Postgres, programs
from tests.support.team import spend

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("newest", [False, True])
def test_from_nothing_to_a_team_and_back_over_tls(lead, hive, newest):
    with Postgres(programs(newest), "fsync=off", "log_statement=all") as server:
        url = f"{server.new_database()}?sslmode=verify-full&sslrootcert={server.authority}"
        said = [lead.cli("team", "init", "-", "--name", "Lead", stdin=f"\ufeff{url}\r\n")]
        assert "as lead, its admin, over TLS" in said[0].stdout
        adas = lead.cli("team", "invite", "Ada").stdout.strip()
        assert PASSWORD not in adas and "verify-full" in adas
        spend(hive, 7)
        said += [hive.cli("team", "join", adas)]
        assert "No prompt, answer, command, branch or path leaves" in said[1].stdout
        spend(hive, 2)
        assert "Sent " in hive.cli("team", "sync").stdout
        assert [(row["key"], row["usd"]) for row in lead.json("cost", "--team")] == [("ada", 2)]
        assert [agent["usd"] for agent in lead.json("ps", "--team")] == [2]
        members = lead.json("team", "status")["members"]
        assert [(each["name"], each["state"]) for each in members] == [
            ("ada", "online"),
            ("lead", "online"),
        ]
        assert "only the team's admin" in hive.error("team", "invite", "eve")
        assert "another admin" in hive.error("team", "init", adas)

        with psycopg.connect(adas) as open_session:
            open_session.execute("SELECT hivewire.hello()")
            lead.cli("team", "remove", "ada")
            with pytest.raises(psycopg.OperationalError):
                until(lambda: not open_session.execute("SELECT hivewire.hello()"))
        assert "If you were removed" in hive.error("team", "sync")
        spend(hive, 3)
        hive.cli("team", "join", again := lead.cli("team", "invite", "ada").stdout.strip())
        assert lead.json("cost", "--team", "ada")[0]["usd"] == 5

        said += [each.cli(*words, ok=None) for each in (lead, hive) for words in COMMANDS]
        hive.cli("team", "leave")
        assert lead.json("team", "status")["members"][0]["state"] == "left"
        assert "in no team" in hive.error("team", "status")
        for secret in (PASSWORD, urlsplit(adas).password, urlsplit(again).password):
            assert (
                secret
                not in str([(each.stdout, each.stderr) for each in said]) + server.log.read_text()
            )
            assert not hive.files_containing(secret)
        assert lead.files_containing(PASSWORD) == [lead.paths.team_login]
        assert lead.paths.team_login.stat().st_mode & 0o777 == 0o600


COMMANDS = [("team", "status"), ("team", "status", "--json"), ("config",), ("events",), ("status",)]


def test_a_password_leaves_the_process_list_while_the_server_keeps_us_waiting(hive):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://ada:{PASSWORD}@127.0.0.1:{mute.getsockname()[1]}/team"
        joining = hive.start("team", "join", url)
        with mute.accept()[0]:
            for process in hive.processes():
                with suppress(psutil.Error):
                    assert PASSWORD not in str(process.cmdline())
        mute.close()
        assert joining.wait() == 1


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ada:s3cret@127.0.0.1/team",
        "ada:s3cret@127.0.0.1/team",
        "postgresql://ada:x@s3cret@127.0.0.1/team",
        "postgresql://ada:s3cret/x@127.0.0.1/team",
        "postgresql://ada:s3cret%zz@127.0.0.1/team",
        "postgresql://ada:s3cret/team",
        "postgresql://ada:p@ss/s3cret@127.0.0.1/team",
        "postgresql://ada:s3cret@127.0.0.1/team?nonsense=1",
        "",
    ],
)
def test_a_url_that_cannot_be_read_is_not_quoted(url):
    with pytest.raises(HiveError, match="not a URL like") as refusal:
        address.parse(url, "/")
    assert "s3cret" not in str(refusal.value)


def test_another_machine_is_reached_only_over_tls_unless_the_url_says_otherwise():
    def mode(rest):
        return address.parse(f"postgres://ada@{rest}", "/").get("sslmode")

    assert [mode("db.example/t"), mode("localhost/t"), mode("db.example/t?sslmode=disable")] == [
        "require",
        None,
        "disable",
    ]
    own = address.parse("postgresql://lead:pw@[::1]:5/t?sslkey=k&sslrootcert=ca.pem", "/here")
    theirs = address.parse(address.for_member(own, "t 1", "a@b", "new"), "/")
    expected = {"host": "::1", "port": "5", "sslrootcert": "/here/ca.pem", "dbname": "t 1"}
    assert theirs == expected | {"user": "a@b", "password": "new"}


def test_mistakes_name_their_cause_and_change_nothing(postgres, team, cold_hive):
    lead, other = team.lead, postgres.new_database(rights="")
    assert "it has no team" in lead.error("team", "join", other)
    assert "First: hivewire team leave" in lead.error("team", "init", other)
    assert "First: hivewire team leave" in lead.error("team", "join", team.adas_url)
    assert "password authentication" in lead.error("team", "join", other.replace(PASSWORD, "no"))
    assert "--again" in lead.error("team", "invite", "ADA")
    assert 'Did you mean "ada"' in lead.error("team", "invite", "adda", "--again")
    assert "cannot be the name" in lead.error("team", "invite", 'x"; DROP ROLE y')
    assert 'Did you mean "ada"' in lead.error("team", "remove", "adda")
    assert "cannot be removed" in lead.error("team", "remove", "lead")
    assert "no member" in lead.error("budget", "--team", "--member", "eve", "--usd", "1")
    assert "no member" in lead.error("cost", "--team", "eve")
    assert "is not a rule" in lead.error("deny", "--team", "git push")
    assert "there already" in lead.cli("team", "init", team.url).stdout
    lead.cli("team", "leave")
    assert "CREATEROLE" in lead.error("team", "init", other)
    assert "time zone" in lead.error("team", "init", other, "--zone", "Mars/Base")
    assert "only the operator" in cold_hive.error("team", "leave", env=as_agent(cold_hive))


def as_agent(hive):
    hive.send("SessionStart")
    return {"AGENT_ID": "bob"}


def test_only_costs_states_and_names_leave_the_machine(team, hive):
    (secret := hive.user_home / "own/surprise").mkdir(parents=True)
    (namesake := hive.user_home / "clients/acme/shop").mkdir(parents=True)
    hive.cli("team", "private", secret.parent)
    assert "stays private" in hive.error("team", "private", "--off", secret)
    hive.send("UserPromptSubmit", prompt="my words", cwd=str(hive.project), session_id="session-1")
    hive.send("PreToolUse", **bash("make deploy"))
    spend(hive, 1, model="/models/home/big.gguf")
    spend(hive, 2, agent="surprise-claude", cwd=str(secret))
    spend(hive, 4, agent="eve", cwd=str(namesake))
    spend(hive, 8, time=time.time() - 3600)
    hive.op("team_sync")
    stored = str(team.dump())
    for words in ("my words", "deploy", "surprise", "acme", "/home", "session-1", "main"):
        assert words not in stored
    assert team.costs(by="project") == {"shop": (2, 5), "(private)": (1, 2)}
    assert {each["agent_id"] for each in team.lead.json("ps", "--team")} == {
        "bob",
        "eve",
        "(private)",
    }


def test_a_later_format_is_migrated_to_and_releases_get_along_or_are_told(team, monkeypatch):
    spend(team.ada, 1)
    team.ada.op("team_sync")
    where = address.parse(team.url, "/")
    monkeypatch.setattr(database, "FORMAT", 2)
    monkeypatch.setattr(database, "OLDEST_FORMAT", 2)
    monkeypatch.setattr(admin, "step", {2: "ALTER TABLE hivewire.usage ADD more int"}.get)
    with database.connected(where) as connection:
        with pytest.raises(HiveError, match="Its admin upgrades it"):
            database.greet(connection, None)
        assert not admin.set_up(connection, None, "UTC", None)
        assert database.greet(connection, None).format == 2
    spend(team.ada, 1)
    team.ada.op("team_sync")
    assert team.costs() == {"ada": (2, 2)}

    team.sql("INSERT INTO hivewire.rules (action, rule) VALUES ('sandbox', 'Bash')")
    assert "cannot read: sandbox Bash" in team.ada.cli("team", "status").stdout
    assert denial(team.ada.send("PreToolUse", **bash("ls")))
    team.sql("UPDATE hivewire.team SET oldest_client = 2")
    assert "needs a newer hivewire" in team.ada.error("team", "sync")
