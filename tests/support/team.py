"""The fixtures `postgres` and `team`: an admin's hive, `lead`, and `hive` as the member ada."""

import json
import time

import psycopg
import pytest

from tests.support.hive import Hive
from tests.support.postgres import Postgres, programs

QUICK = "team.sync_seconds = 0.2\n"


class Team:
    def __init__(self, url, lead, hive):
        self.url, self.lead, self.ada = url, lead, hive
        lead.start_daemon()
        lead.op("team_init", url=url, cwd="/", name="lead", zone="UTC")
        self.adas_url = self.invite("ada")
        hive.op("team_join", url=self.adas_url, cwd="/")

    def invite(self, name):
        return self.lead.op("team_invite", name=name, again=False)

    def sql(self, statement, *values, url=None):
        with psycopg.connect(url or self.url, autocommit=True) as connection:
            done = connection.execute(statement, values or None)
            return done.description and done.fetchall()

    def dump(self):
        tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'hivewire'")
        return {name: self.sql(f"SELECT * FROM hivewire.{name}") for [name] in tables}

    def costs(self, **query):
        return {r["key"]: (r["requests"], r["usd"]) for r in self.lead.op("team_cost", **query)}

    def report(self, url, *usage, agents=None, **fields):
        """As a client of the member's own making would."""
        report = {"hive": "h", "host": "h", "release": "1", "day": "2027-01-01", "has_left": False}
        report |= {"agents": agents or {"agents": [], "left_out": 0}, "usage": usage} | fields
        return self.sql("SELECT hivewire.exchange(%s)", json.dumps(report), url=url)[0][0]


def request(**fields):
    counts = {"input": 10, "output": 1, "cache_read": 0, "cache_creation": 0, "requests": 1}
    about = {"project": "p", "engine": "e", "model": "m", "estimated": False, "subscription": False}
    return {"time": time.time(), "id": 1, "usd": 1} | counts | about | fields


def spend(hive, usd, agent="bob", **fields):
    sample = {"model": "m", "input": 10, "usd": usd, "cwd": str(hive.project)} | fields
    hive.send("CostSample", agent=agent, **sample)


def sync_quickly(*hives):
    for hive in hives:
        hive.configure(QUICK)
        hive.op("reload")


@pytest.fixture(scope="session")
def postgres():
    with Postgres(programs(), "fsync=off", "log_statement=all") as server:
        yield server


@pytest.fixture
def lead(tmp_path_factory):
    hive = Hive(tmp_path_factory.mktemp("lead"))
    yield hive
    hive.close()


@pytest.fixture
def team(postgres, lead, hive):
    return Team(postgres.new_database(), lead, hive)
