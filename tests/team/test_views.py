"""`ps --team`, `cost --team` and the Team view."""

import json
import random
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.page import MARKUP, go
from tests.support.team import request, spend

pytestmark = pytest.mark.slow
HOSTILE = f"=1+1\x1b[2J\u202e\n{MARKUP}"


def hostile_colleague(team):
    agent = dict.fromkeys(("agent_id", "project", "engine", "model", "state"), HOSTILE)
    agent |= {"marks": [HOSTILE], "seconds": 1, "usd": 1, "unpriced": 0}
    floor = {"agents": [agent | {"context_used": 5, "context_size": 0}], "left_out": 7}
    eve, spent = team.invite("eve"), request(project=HOSTILE, model=HOSTILE)
    team.report(eve, spent, agents=floor, host=HOSTILE, release=HOSTILE)
    for number, rubbish in enumerate(["[" * 100_000, {"agents": [{"usd": "x"}]}]):
        team.report(eve, agents=rubbish, hive=str(number))


def fall_silent(team):
    team.ada.cli("down", "--force")
    team.sql("UPDATE hivewire.hives SET heard = heard - interval '2h' WHERE member = 'ada'")


def test_a_colleagues_text_stays_text_and_a_silent_hive_is_shown_as_such(team, lead):
    hostile_colleague(team)
    spend(team.ada, 2)
    team.ada.send("UserPromptSubmit")
    team.ada.op("team_sync")
    assert "working" in lead.cli("ps", "--team", "ada").stdout
    fall_silent(team)
    commands = ("ps --team", "team status", "cost --team --by project", "cost --team --by model")
    said = [lead.cli(*command.split()) for command in commands]
    for each in said:
        assert "=1+1" in each.stdout and not {"\x1b", "\u202e"} & set(each.stdout + each.stderr)
    assert "silent 2h 0m, was working" in said[0].stdout and "silent" in said[1].stdout
    assert "7 more agents" in said[0].stderr and "unreadable states" in said[0].stderr
    assert "'=1+1" in lead.cli("cost", "--team", "--by", "model", "--csv").stdout


def test_any_range_of_days_adds_up(team):
    chance, start = random.Random(1), date(2025, 11, 20)
    days = [start + timedelta(chance.randrange(130)) for _ in range(600)]
    spent = [(day, chance.choice("pq"), chance.randrange(9)) for day in days]

    def noon(day):
        return datetime(day.year, day.month, day.day, 12, tzinfo=UTC).timestamp()

    rows = [request(id=n, time=noon(d), project=p, usd=usd) for n, (d, p, usd) in enumerate(spent)]
    team.report(team.adas_url, *rows)
    keys = {
        "user": lambda day, project: "ada",
        "project": lambda day, project: project,
        "day": lambda day, project: str(day),
        "week": lambda day, project: str(day - timedelta(day.weekday())),
        "month": lambda day, project: f"{day:%Y-%m}",
    }
    edges = [None, date(2025, 12, 1), date(2025, 12, 31), date(2026, 1, 2), date(2026, 2, 28)]
    for first, last in ((a, b) for a in edges for b in edges if not (a and b and a > b)):
        for by, key in keys.items():
            expected = Counter()
            for day, project, usd in spent:
                if (first or day) <= day <= (last or day):
                    expected[key(day, project)] += usd
            found = team.costs(by=by, since=first and noon(first), until=last and noon(last))
            assert {key: usd for key, (_, usd) in found.items()} == expected, (first, last, by)


def test_the_page(page, team):
    hostile_colleague(team)
    spend(team.ada, 2)
    team.lead.cli("budget", "--team", "--usd", "4")
    team.lead.cli("pause", "--team")
    team.ada.op("team_sync")
    team.lead.cli("down")
    team.sql("UPDATE hivewire.hives SET heard = heard - interval '2h' WHERE member = 'lead'")
    go(page, "team", "$4.00 a day")
    expect(page.get_by_role("row").filter(has_text="lead")).to_contain_text("silent")
    expect(page.get_by_text("The team is paused.")).to_be_visible()
    assert MARKUP in page.inner_text("main") and not page.locator("#injected").count()
    for width, scheme in ((1280, "light"), (390, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        assert not Axe().run(page).response["violations"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    go(page, "rules", "its admin")


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_today_is_the_teams_wherever_it_is_asked_for(team, zone):
    team.report(team.adas_url, request(usd=1), request(usd=10, time=time.time() - 3 * 86400))
    for since in ("today", "2h", str(datetime.now(UTC).date())):
        said = team.lead.cli("cost", "--team", "--since", since, "--json", env={"TZ": zone}).stdout
        assert [row["usd"] for row in json.loads(said)] == [1]
