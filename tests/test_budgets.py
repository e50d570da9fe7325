import re
import time

import pytest

from hivewire.demo.script import Step
from tests.support.bridge import Proxy
from tests.support.hive import bash, context, denial, until


def may_work(hive, agent="bob"):
    return "continue" not in hive.send("PreToolUse", agent=agent, **bash("ls"))


def test_a_cap_warns_once_stops_and_survives_a_crash(hive):
    hive.send("UserPromptSubmit")
    hive.cli("budget", "bob", "--usd", "$4")
    hive.send("CostSample", usd=3)
    assert hive.send("PostToolUse") == {}
    hive.kill_daemon()
    hive.cli("up")
    for _ in range(2):
        hive.send("CostSample", usd=0.25)
    assert context(hive.send("PostToolUse")).count("of its $4.00") == 1
    hive.send("Stop")
    hive.send("CostSample", usd=1.5, subagent="background")
    assert (hive.agent()["usd"], hive.agent()["over_budget"]) == (5, True)
    assert "$5.00 of its $4.00" in denial(hive.send("PreToolUse", subagent="background"))
    assert hive.send("UserPromptSubmit")["continue"] is False
    assert hive.agent()["stop_reason"] == "budget"
    assert "stays stopped" in hive.cli("resume", "bob").stdout and not may_work(hive)
    assert "may go on" in hive.cli("budget", "bob", "--more", "2").stderr
    hive.send("CostSample", usd=1.9)
    assert may_work(hive)
    hive.send("CostSample", usd=0.1)
    assert not may_work(hive)
    hive.cli("budget", "bob", "--off")
    assert may_work(hive) and hive.json("budget") == []


def test_tokens_leave_out_cache_reads(hive):
    hive.cli("run", "--name", "bob", "--tokens", "1k", "--engine", "generic", "true")
    hive.send("CostSample", input=500, output=400, cache_creation=99, cache_read=10**6)
    assert may_work(hive)
    hive.send("CostSample", output=1)
    assert not may_work(hive)
    assert re.search(r"bob +1,000 tokens +1,000 tokens", hive.cli("budget").stdout)


def test_a_hive_wide_cap_is_per_day_and_covers_newcomers(hive):
    hive.send("CostSample", usd=100, time=time.time() - 86400)
    hive.send("CostSample", agent="eve", usd=6)
    hive.cli("budget", "--all", "--usd", "10")
    assert may_work(hive)
    hive.send("CostSample", agent="eve", usd=4)
    assert not any(may_work(hive, name) for name in ("bob", "eve", "newcomer"))
    assert "daily $10.00" in hive.cli("run", "--engine", "generic", "true").stderr
    [cap] = hive.json("budget")
    assert cap["used"] == 10 and 0 < cap["resets_at"] - time.time() <= 90_000
    hive.cli("budget", "--all", "--more", "1")
    hive.send("CostSample", usd=0.5)
    hive.cli("restart")
    assert may_work(hive) and hive.json("budget")[0]["resets_at"] is None
    hive.send("CostSample", usd=0.5)
    assert not may_work(hive, "eve")


@pytest.mark.parametrize("who", ["bob", "--all"])
def test_an_unpriced_model_is_never_free_under_a_dollar_cap(hive, who):
    hive.send("CostSample", model="homemade-1.5", input=1000)
    assert may_work(hive)
    hive.cli("budget", who, "--usd", "5")
    reason = denial(hive.send("PreToolUse", **bash("ls")))
    assert may_work(hive, "eve")
    hive.configure(re.search(r"prices\..*", reason)[0])
    until(lambda: may_work(hive))
    assert hive.agent()["usd"] == 0.001


def test_run_says_when_it_can_tell_that_a_model_has_no_price(hive):
    def said(model):
        env = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "OPENAI_MODEL": model}
        return hive.cli("run", "--usd", "5", "--engine", "qwen", "true", env=env).stderr

    assert 'prices."homemade"' in said("homemade") and "price" not in said("gpt-4o")


def test_at_the_cap_no_bridged_request_goes_out_even_with_the_daemon_away(hive, model):
    proxy = Proxy(hive, model.url)
    hive.cli("budget", "--all", "--tokens", "5000")
    proxy.chat(model.script("main", [Step("big", input_tokens=9000)]), stream=False).read()
    assert b"Over budget" in proxy.chat("more").read()
    assert proxy.chat("a title", tools=[]).status == 400
    hive.kill_daemon(for_good=True)
    assert b"not answering" in proxy.chat("more").read()
    assert len(model.exchanges) == 1


def test_quota(hive):
    def report(agent, five_hour, resets_at):
        window = {"used_percentage": five_hour, "resets_at": resets_at}
        hive.shim("--status", {"rate_limits": {"five_hour": window, "seven_day": None}}, agent)

    for absent in ({}, {"rate_limits": None}, {"rate_limits": {"five_hour": {}}}):
        hive.shim("--status", absent, "keyed")
    assert hive.json("quota") == []
    hive.shim("SessionStart", agent="other")
    hive.cli("budget", "--quota", "85")
    resets = time.time() + 4
    report("bob", 84, resets)
    assert may_work(hive)
    report("eve", 85.5, resets)
    report("bob", 84, resets)  # an idle CLI repeats itself
    assert not may_work(hive) and may_work(hive, "other")
    assert hive.agent()["stop_reason"] == "quota"
    [plan] = hive.json("quota")
    assert (plan["five_hour"]["used_percentage"], plan["seven_day"]) == (85.5, None)
    assert "claude plan: 5 hours 86%" in hive.cli("ps").stdout
    until(lambda: may_work(hive))
    assert time.time() >= resets


def test_standing_rules_and_budgets(hive):
    hive.configure('[rules]\ndeny = ["Bash(rm *)"]\n[budget]\nagent_usd = 2\n')
    until(lambda: hive.op("rules"))
    assert denial(hive.send("PreToolUse", **bash("rm x")))
    assert "config.toml" in hive.error("unrule", "--all", "Bash(rm *)")
    hive.send("CostSample", usd=2)
    assert not may_work(hive)
    hive.cli("budget", "bob", "--usd", "3")
    assert may_work(hive)
    assert "agent_usd = 2.0  # default: (not set)" in hive.cli("config").stdout

    hive.configure('[rules]\ndeny = [\n  "Edit",\n  "Bash(",\n]\n')
    assert "line 4" in hive.error("config")
    hive.configure("[breaker]\nstop_repeat = 4\n")
    assert 'Did you mean "stop_repeats"' in hive.error("config")
    assert denial(hive.send("PreToolUse", **bash("rm x")))


def test_bad_budgets_are_refused(hive):
    hive.send("SessionStart")
    for args in (
        ["--usd", "5"],
        ["bob", "--usd", "-1"],
        ["bob", "--usd", "nan"],
        ["--quota", "120"],
    ):
        hive.error("budget", *args)
    assert "2.50" in hive.error("budget", "bob", "--usd", "1,5")
    assert "operator" in hive.error("budget", "bob", "--off", env={"AGENT_ID": "bob"})
    assert hive.json("budget") == []
