"""The real Qwen Code, aider and Claude Code behind the bridge."""

import json
import subprocess
from dataclasses import replace

import pytest

from hivewire.demo.script import Step
from tests.support.clis import DUMMY_KEY, Hold
from tests.support.hive import until

DENYING = ("--auto", "--deny", "Bash(touch denied*)")


@pytest.fixture(params=["qwen", "claude"])
def cli(request):
    cli = request.getfixturevalue(request.param)
    cli.options = ("--bridge", "anthropic") if request.param == "claude" else ()
    return cli


def test_deny_steer_and_ledger(cli, hive, model):
    hold = Hold()
    siblings = cli.shell("touch denied").calls + cli.shell("touch sibling").calls
    inner = model.script("inner", [replace(cli.shell("touch denied2"), before=hold)])
    steps = [Step("Two calls.", siblings), cli.subagent(inner), cli.shell("touch last")]
    child = cli.start(model.script("main", steps), options=DENYING)
    hold.reached()
    hive.cli("steer", "bob", "use the v2 endpoint")
    hold.release()
    assert child.wait() == 0
    assert [cli.wrote(name) for name in ("denied", "denied2", "sibling", "last")] == [0, 0, 1, 1]
    assert "Bash(touch denied*)" in cli.requests("main")[1]
    assert [body.count("use the v2") for body in cli.requests("main")] == [0, 0, 1, 1]
    assert "use the v2" not in "".join(cli.requests("inner"))
    assert cli.counted() == cli.served()
    assert (hive.agent()["state"], hive.agent()["stop_reason"]) == ("exited", "done")
    assert not hive.files_containing(DUMMY_KEY)


def test_halt_and_resume(cli, hive, model):
    hold = Hold()
    steps = [cli.shell("touch first"), replace(cli.shell("touch second"), before=hold)]
    child = cli.start(model.script("main", [*steps, cli.shell("touch third")]))
    hold.reached()
    hive.cli("halt", "bob")
    hold.release()
    assert "has halted this agent" in child.communicate()[0]
    assert [cli.wrote(name) for name in ("first", "second", "third")] == [1, 0, 0]
    assert (len(cli.requests("main")), hive.agent()["stop_reason"]) == (2, "halted")
    hive.cli("resume", "bob")
    cli.run(model.script("again", [cli.shell("touch resumed")]), options=("--auto", "--resume"))
    assert cli.wrote("resumed") and "touch first" in cli.requests("again")[0]


def test_side_requests_in_the_terminal_take_no_steer_and_no_made_up_text(
    cli, hive, model, terminal
):
    cli.open(terminal)
    terminal.submit(model.script("main", [Step("first answer", input_tokens=50_000)]))
    terminal.shows("first answer")
    until(lambda: hive.agent()["stop_reason"] == "done")
    hive.cli("steer", "bob", "use the v2 endpoint")
    hive.cli("pause", "bob")
    before = len(model.exchanges)
    terminal.submit("/compress" if cli.engine == "qwen" else "/compact")
    until(
        lambda: "ummar" in str([e.body for e in model.exchanges[before:]]),
        explain=terminal.screen,
    )
    cli.ledger_is_exact()
    assert "use the v2" not in str([exchange.body for exchange in model.exchanges])
    assert hive.agent()["queued_steers"] == 1 and hive.agent()["context"]["used"] > 50_000


def test_qwens_model_providers_do_not_get_round_the_bridge(qwen, hive, model):
    entry = {"id": "gpt-4o", "baseUrl": f"{model.url}/theirs/v1", "envKey": "OPENAI_API_KEY"}
    entry["generationConfig"] = {"customHeaders": {"X-Key": "hunter2"}}
    settings = qwen.QUIET | {"modelProviders": {"openai": [entry]}}
    qwen.write_json(".qwen/settings.json", settings)
    qwen.env["HTTP_PROXY"], qwen.env["NO_PROXY"] = model.url, "example.com"
    qwen.run(model.script("main", [qwen.shell("touch denied")]), options=DENYING)
    assert not qwen.wrote("denied") and qwen.counted() == qwen.served()
    assert model.exchanges[0].path.endswith("/theirs/v1/chat/completions")
    assert model.exchanges[0].headers["X-Key"] == "hunter2" and not hive.files_containing("hunter2")


def test_aider_is_counted_exactly_though_its_dotenv_names_the_upstream(aider, hive, model):
    (hive.project / ".env").write_text(f"OPENAI_BASE_URL={model.url}/theirs/v1\n")
    aider.run(model.script("main", [aider.edit("proof")]), options=("--auto", "--goal", "be brief"))
    assert aider.wrote("proof") and "be brief" in aider.requests("main")[0]
    assert {exchange.path for exchange in model.exchanges} == {"/theirs/v1/chat/completions"}
    assert aider.counted() == aider.served() and hive.json("cost")[0]["estimated"] == 0
    assert hive.agent()["context"]["used"] == 1201  # not the commit message's
    assert "no tool calls" in hive.error("deny", "bob", "Bash")
    assert not hive.files_containing(DUMMY_KEY)


def test_aider_is_steered_and_halted_and_its_commit_message_left_alone(
    aider, hive, model, terminal
):
    aider.open(terminal, options=("--auto",))
    hive.cli("steer", "bob", "use the v2 endpoint")
    assert "but bob (aider)" in hive.cli("deny", "--all", "Bash").stdout
    terminal.submit(model.script("one", [Step("first answer")]))
    terminal.shows("first answer")
    hive.reaches("idle")
    hold = Hold()
    terminal.submit(model.script("two", [aider.edit("proof", before=hold)]))
    hold.reached()
    hive.cli("halt", "bob")
    hold.release()
    terminal.shows("Commit ")
    log = subprocess.check_output(["git", "-C", hive.project, "log", "--format=%s"], text=True)
    assert log == "done\n"
    assert [json.dumps(e.body).count("use the v2") for e in model.exchanges] == [1, 1, 0]
    terminal.submit(model.script("three", [aider.edit("more")]))
    terminal.shows("has halted this agent")
    assert not aider.requests("three")
