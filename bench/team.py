"""A team of 500 with a long history, and how far a few hives overshoot a cap."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg

from bench.measure import fresh_hive, meanwhile, medians, process, row, table
from hivewire.team import address, admin, database
from tests.support.hive import HIVEWIRE, bash, denial
from tests.support.postgres import Postgres, programs
from tests.support.team import Team, request, spend

MEMBERS, DAYS, ROWS_A_DAY = 500, 400, 25_000
AGENT = dict.fromkeys(("agent_id", "project", "engine", "model", "state"), "something-usual")
AGENT |= {"marks": [], "seconds": 1, "usd": 1, "unpriced": 0}
AGENT |= {"context_used": 5000, "context_size": 200_000}
# Each day, a member works on two of their six projects with two of four models.
ONE_DAY = f"""
    INSERT INTO hivewire.usage
    SELECT extract(epoch FROM day) + n, 'm' || n %% {MEMBERS}, n, day,
        'project-' || n %% {MEMBERS} / 5 + (ago / 7 + n / 500 %% 2) %% 6, 'claude',
        'model-' || (ago / 30 + n / 1000 %% 2) %% 4, 1, 900, 300, 40000, 2000, 0.04, false, false
    FROM generate_series(1, {ROWS_A_DAY}) n, CAST(%s AS int) ago,
        CAST(current_date - ago AS date) day
"""
REPORTS = (
    "cost --team",
    "cost --team --by project",
    "cost --team --by model --since 30d",
    "cost --team --by project --since 90d",
    "cost --team --by day --since 30d",
    "cost --team --by month",
    "ps --team",
)


def invite_all(team):
    with database.connected(address.parse(team.url, "/"), 600) as connection:
        hello = database.greet(connection, None)
        logins = [admin.invite(connection, hello, f"m{n}", False) for n in range(MEMBERS)]
        name = connection.info.dbname
    urls = [address.for_member(address.parse(team.url, "/"), name, *each) for each in logins]
    for url in urls:
        team.report(url, agents={"agents": [AGENT] * 3, "left_out": 0})
    return urls


def fill(team, days):
    with psycopg.connect(team.url, autocommit=True) as connection:
        for ago in days:
            connection.execute(ONE_DAY, [ago])
        connection.execute("VACUUM ANALYZE hivewire.usage, hivewire.sums, hivewire.hives")


def measure(team, urls):
    hive = team.ada

    def twenty_requests():
        for _ in range(20):
            spend(hive, 0.01)

    def everybody():
        with ThreadPoolExecutor(4) as pool:
            usage = [[request(id=n) for n in range(5)] for _ in urls]
            list(pool.map(lambda url, rows: team.report(url, *rows), urls, usage))

    def wait_during_a_backlog():
        for _ in range(3000):
            spend(hive, 0.01)
        return meanwhile(hive, lambda: hive.op("team_sync"))[1]

    commands = [process([HIVEWIRE, *each.split()], hive.env) for each in REPORTS]
    return [
        *medians(15, lambda _: hive.op("team_sync"), before=[twenty_requests]),
        *medians(7, *commands),
        *medians(7, lambda: hive.op("team_page", period="7d", most=20)),
        *medians(1, everybody),
        wait_during_a_backlog(),
    ]


def history(server):
    with fresh_hive() as lead, fresh_hive() as hive:
        team = Team(server.new_database(), lead, hive)
        urls, columns, tenth = invite_all(team), [], DAYS // 10
        for days in (range(tenth), range(tenth, DAYS)):
            fill(team, reversed(days))
            columns.append(measure(team, urls))
        [[size]] = team.sql("SELECT pg_size_pretty(pg_database_size(current_database()))")
    table(f"{MEMBERS} members", *(f"{days * ROWS_A_DAY:,} requests" for days in (tenth, DAYS)))
    titles = ["An exchange of 20 requests", *(f"`{each}`" for each in REPORTS)]
    titles += [
        "The Team view",
        "All members exchange once",
        "A hook's longest wait during a backlog",
    ]
    for title, *times in zip(titles, *columns, strict=True):
        row(title, *(f"{each:.0f} ms" for each in times))
    print(f"\nThe database takes {size}.")


def overshoot(server, hives=5, cap=100, usd=0.1, seconds=0.5):
    """Each hive has one agent, which pays that much that often until it is refused."""

    def work(hive):
        hive.send("UserPromptSubmit")
        while not denial(hive.send("PreToolUse", **bash(f"make {time.time()}"))):
            spend(hive, usd)
            time.sleep(seconds)
        hive.op("team_sync")

    with ExitStack() as stack:
        lead, *others = everyone = [stack.enter_context(fresh_hive()) for _ in range(hives)]
        team = Team(server.new_database(), lead, others[0])
        lead.cli("budget", "--team", "--usd", cap)
        for number, hive in enumerate(others[1:]):
            hive.cli("team", "join", team.invite(f"m{number}"))
        with ThreadPoolExecutor(hives) as pool:
            list(pool.map(work, everyone))
        over = sum(usd for _, usd in team.costs().values()) - cap
    rate = hives * usd / seconds
    print(
        f"\n{hives} hives that spend ${rate:.2f} a second together overshoot ${cap} by ${over:.2f}."
    )


def main():
    with Postgres(programs()) as server:
        history(server)
        overshoot(server)
