"""The team's rules, pause and caps, on a member's hive."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from hivewire.core.team.membership import Membership
from tests.support.hive import bash, denial, until
from tests.support.team import spend, sync_quickly

pytestmark = pytest.mark.slow


def refused(hive, command="ls", agent="bob"):
    return denial(hive.send("PreToolUse", agent=agent, **bash(command)))


def test_a_rule_arrives_by_itself_and_cannot_be_loosened_here(team, hive, lead):
    lead.cli("deny", "--team", "Bash(git push*)")
    assert refused(lead, "git push")
    until(lambda: hive.op("rules"))
    assert [(each["who"], each["source"]) for each in hive.json("rules")] == [("the team", "team")]
    assert "the team's rule" in hive.cli("rules", "--try", "git push").stdout
    assert refused(hive, "git push -f") and not refused(hive)
    for who in ("--all", "bob", "--project=."):
        assert "Only its admin can" in hive.error("unrule", who, "Bash(git push*)")
    assert "only the team's admin" in hive.error("unrule", "--team", "Bash(git push*)")
    assert "denied, which wins" in hive.cli("ask", "--all", "Bash(git push*)").stdout
    hive.cli("unrule", "--all", "Bash(git push*)")

    hive.kill_daemon(for_good=True)
    assert denial(hive.shim("PreToolUse", bash("git push"), agent="newcomer"))
    hive.cli("up")
    assert refused(hive, "git push")
    lead.cli("unrule", "--team", "bash(git push*)")
    hive.op("team_sync")
    assert not refused(hive, "git push")
    assert [e["event"] for e in hive.events() if "the team" in e.get("summary", "")] == [
        "deny",
        "unrule",
    ]


def test_no_resume_here_lifts_the_teams_pause(team, hive, lead):
    hive.send("SessionStart")
    hive.cli("pause", "--all")
    hive.cli("resume", "bob")  # which makes it exempt from the hive's
    lead.cli("pause", "--team")
    hive.op("team_sync")
    for who in ("bob", "--all", "--project=."):
        said = hive.cli("resume", who).stdout
        assert "only its admin" in said and "resumed" not in said and refused(hive)
    assert "resume --team" in str([refused(hive) for _ in range(4)])
    assert "the team is paused" in hive.cli("run", "--engine", "generic", "true").stderr
    lead.cli("resume", "--team")
    hive.op("team_sync")
    assert not refused(hive)
    lead.cli("pause", "--team")
    hive.op("team_sync")
    hive.cli("team", "leave")
    assert not refused(hive)


def test_one_members_spending_stops_anothers_agent_until_the_cap_is_raised(team, hive, lead):
    sync_quickly(hive, lead)
    lead.cli("budget", "--team", "--usd", "10")
    spend(hive, 4)
    spend(lead, 5)
    until(lambda: [cap["used"] for cap in hive.op("caps")] == [9])
    assert not refused(hive)
    spend(lead, 1)
    until(lambda: hive.agent()["over_budget"])
    assert "$10.00 of the team's daily $10.00" in refused(hive) and refused(hive, agent="new")
    for words in ("--all --usd 99", "bob --more 99", "--all --off"):
        hive.cli("budget", *words.split())
        assert refused(hive)
    lead.cli("budget", "--team", "--usd", "20")
    until(lambda: not hive.agent()["over_budget"])


def test_a_members_own_spending_counts_at_once_and_only_once(team, hive, lead):
    spend(hive, 1)
    lead.cli("budget", "--team", "--each", "--usd", "3", "--tokens", "1k")
    lead.cli("budget", "--team", "--member", "Ada", "--usd", "5")
    for _ in range(2):
        hive.op("team_sync")
    spend(hive, 3)
    spend(lead, 3)
    hive.cli("restart")
    assert [(cap["cap"], cap["used"]) for cap in hive.op("caps")] == [(5, 4), (1000, 20)]
    assert "--member lead --usd" in refused(lead) and not refused(hive)
    spend(hive, 1)
    assert refused(hive)
    assert {cap["who"] for cap in hive.json("budget", "--team")} == {"each member", "member ada"}
    lead.cli("budget", "--team", "--member", "lead", "--usd", "9")
    assert "member lead" not in hive.cli("budget", "--team").stdout and not refused(lead)
    lead.cli("budget", "--team", "--member", "ada", "--off")
    hive.op("team_sync")
    assert hive.op("caps")[0]["cap"] == 3


def test_a_day_is_the_teams_also_when_its_clocks_change():
    team = Membership("t", "ada", "Europe/Berlin", "h", time.time(), time.time())
    start, end = team.day(datetime(2027, 3, 28, 12, tzinfo=ZoneInfo("UTC")).timestamp())
    assert start == datetime(2027, 3, 27, 23, tzinfo=ZoneInfo("UTC")).timestamp()
    assert end - start == 23 * 3600
