"""Requests that are easy to miss or to misprice."""

import json

import pytest

from hivewire.demo.script import Step
from tests.support import clis
from tests.support.hive import until

LARGE = {"input_tokens": 100_000, "output_tokens": 10_000, "cached_tokens": 0}
ADVICE = {"type": "advisor_message", "model": "claude-opus-5", "input_tokens": 90_000}
ADVICE |= {"output_tokens": 9000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
SEARCHES = {"server_tool_use": {"web_search_requests": 5, "web_fetch_requests": 3}}
CASES = [
    ("claude-opus-5", {"speed": "fast"}),
    ("claude-opus-4-7", {"speed": "fast"}),
    ("claude-haiku-4-5", SEARCHES),
    ("claude-opus-5", {"inference_geo": "us", "speed": "fast", **SEARCHES}),
    ("claude-sonnet-5", {"iterations": [ADVICE, ADVICE], "inference_geo": "us"}),
]


@pytest.mark.parametrize("path", ["telemetry", "transcript", "bridge", "import"])
def test_claude_codes_own_total_is_ours(claude, hive, model, path):
    if path == "transcript":
        claude.env["OTEL_SERVICE_NAME"] = "mine"
    options = ("--bridge", "anthropic") if path == "bridge" else ()
    usd = tokens = 0
    for number, (name, usage) in enumerate(CASES):
        prompt = model.script(f"case{number}", [Step("done", **LARGE, more_usage=usage)])
        args = (prompt, "--model", name, "--output-format", "json")
        said = (
            claude.run_outside(*args)
            if path == "import"
            else claude.run(*args, options=options).stdout
        )
        usd += (result := json.loads(said))["total_cost_usd"]
        tokens += sum(each["inputTokens"] for each in result["modelUsage"].values())
        if path == "import":
            hive.cli("import")
        [row] = hive.op("cost")
        assert (row["usd"], row["input"]) == (pytest.approx(usd), tokens), (name, usage)
    hive.cli("import")
    assert [row["usd"] for row in hive.op("cost")] == [pytest.approx(usd)]


@pytest.mark.parametrize(
    ("name", "usd"), [("glm-5", pytest.approx(0.08, abs=0.02)), ("mine", None)]
)
def test_claude_codes_guess_is_not_a_price(claude, hive, model, name, usd):
    claude.run(model.script("work", [Step("done", **LARGE)]), "--model", name)
    assert hive.agent()["usd"] == usd


@pytest.mark.parametrize("env", [{}, {"OTEL_SERVICE_NAME": "mine"}], ids=["telemetry", "rollout"])
def test_codex_on_the_priority_tier(hive, model, env):
    (codex := clis.Codex(hive, model)).env |= env
    for tier, flags in (("usual", ()), ("fast", ("-c", 'service_tier="fast"'))):
        codex.name = tier
        codex.run(model.script(tier, [Step("done", **LARGE)]), *flags)
    assert hive.agent("fast")["usd"] == pytest.approx(2 * hive.agent("usual")["usd"])


@pytest.mark.parametrize(
    ("kind", "flag"), [(clis.Codex, "--ephemeral"), (clis.Claude, "--no-session-persistence")]
)
def test_a_session_that_keeps_no_log_is_counted_or_else_unknown(hive, model, kind, flag):
    cli = kind(hive, model)
    cli.run(model.script("work", [cli.shell("ls")]), flag)
    cli.ledger_is_exact()
    cli.name, cli.env["OTEL_SERVICE_NAME"] = "eve", "mine"
    cli.run("hello", flag)
    assert [hive.agent("eve")[field] for field in ("usd", "unpriced")] == [None, 1]


@pytest.mark.parametrize("env", [{}, {"OTEL_SERVICE_NAME": "mine"}], ids=["telemetry", "rollout"])
def test_codexs_automatic_reviewer_is_counted_and_is_no_wait(hive, model, terminal, env):
    (codex := clis.Codex(hive, model)).env |= env
    codex.hides = lambda request: bool(env) and '"title"' in json.dumps(request.get("text"))
    model.takes_a_step = lambda request: '"title"' not in json.dumps(request.get("text"))
    hold = clis.Hold()
    verdict = Step('{"outcome": "allow"}', before=hold)
    codex.open(terminal, *codex.asking, "-c", 'approvals_reviewer="auto_review"')
    terminal.submit(model.script("work", [codex.needing_permission("touch made"), verdict]))
    hold.reached()
    assert hive.agent()["state"] == "working" and hive.op("approvals") == []
    hold.release()
    hive.reaches("idle")
    codex.ledger_is_exact()


def test_geminis_routing_is_counted(hive, model):
    gemini = clis.Gemini(hive, model)
    gemini.env["GEMINI_MODEL"] = "auto"
    model.takes_a_step = lambda request: not request.get("tools")
    choice = {"complexity_reasoning": "easy", "complexity_score": 1, "model_choice": "flash"}
    gemini.run(model.script("route", [Step(json.dumps(choice))]))
    assert gemini.served()[0] >= 2
    gemini.ledger_is_exact()


def test_pis_compaction_is_counted_once(hive, model, terminal):
    pi = clis.Pi(hive, model)
    pi.add_json(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
    pi.open(terminal)
    for number in (1, 2):
        terminal.submit(model.script(f"turn{number}", [Step(f"answer {number} " * 40)]))
        terminal.shows(f"answer {number}")
        hive.reaches("idle")
    terminal.submit("/compact")
    until(lambda: pi.served()[0] > 2)
    terminal.shows("ompacted")
    until(lambda: pi.counted()[1:] == pi.served()[1:])  # one entry can sum up two requests
    hive.cli("import", env=pi.env)
    assert pi.counted()[1:] == pi.served()[1:]


def test_copilots_compaction_is_counted(hive, model, terminal):
    (copilot := clis.Copilot(hive, model)).open(terminal)
    terminal.submit(model.script("work", [Step("the answer")]))
    terminal.shows("the answer")
    hive.reaches("idle")
    terminal.submit("/compact")
    until(lambda: copilot.served()[0] == 2)
    copilot.ledger_is_exact()


def test_a_turn_of_opencodes_that_ends_before_its_first_request_owes_no_usage(
    hive, model, terminal
):
    opencode, hold = clis.OpenCode(hive, model), clis.Hold()
    opencode.open(terminal, options=("--usd", "5"))
    terminal.submit(model.script("work", [Step("never", before=hold)]))
    hive.reaches("working")
    hive.cli("interrupt", "bob")
    assert hive.reaches("idle")["stop_reason"] == "interrupted"
    hold.release()
    terminal.submit(model.script("again", [Step("the answer")]))
    terminal.shows("the answer")
    assert hive.agent()["unpriced"] == 0
