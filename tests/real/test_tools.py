"""Our MCP tools, on real CLIs that have their permission prompts on."""

from dataclasses import replace

import pytest

from hivewire.demo.script import Step
from tests.support import clis
from tests.support.hive import HIVEWIRE, until


def every(*kinds):
    return pytest.mark.parametrize("cli", kinds, ids=lambda kind: kind.__name__, indirect=True)


def prompts(hive):
    return [each for each in hive.events() if each["event"] in ("PermissionRequest", "waiting")]


@every(*clis.EACH_ENGINE[:-1])
def test_a_god_has_them_without_a_prompt_and_others_do_not(cli, hive, model):
    steps = [cli.use_ours("send_mail", to="human", body="all is well"), Step("I have written.")]
    cli.spawn(*cli.asking, options=("--god", "--prompt", model.script("god", steps)))
    hive.shows("I have written.")
    [letter] = hive.op("mail_list")
    assert (letter["from"], letter["body"]) == ("bob", "all is well")
    cli.name = "ada"
    cli.run(model.script("plain", []))
    assert "send_mail" not in cli.requests("plain")[0]


@every(clis.Claude, clis.Codex)
def test_a_god_leads_two_workers(cli, hive, model, shop):
    def has_ended(name):
        return hive.agent(name).get("stop_reason") == "done"

    for name in ("ada", "eve"):
        model.script(name, [Step(f"{name} has counted 7"), Step(f"{name} has counted again")])
    in_the_sandbox = cli.shell(f"{HIVEWIRE} spawn --prompt hi {cli.program}")
    steps = [
        *[in_the_sandbox] * (cli.engine == "codex"),
        cli.use_ours("spawn_agent", name="ada", prompt="count RUN:ada"),
        cli.use_ours("spawn_agent", name="eve", prompt="count RUN:eve", usd=1),
        cli.use_ours("wait_for", names=["ada", "eve"]),
        replace(
            cli.use_ours("read_result", name="ada"),
            before=lambda: until(lambda: has_ended("ada") and has_ended("eve"), 60),
        ),
        cli.use_ours("steer_agent", name="eve", text="once more"),
        cli.use_ours("wait_for", names=["eve"]),
        cli.use_ours("list_agents"),
        cli.use_ours("add_task", text="tidy up"),
        *(cli.use_ours("kill_agent", name=name) for name in ("ada", "eve")),
        Step("The team is done."),
    ]
    # The god's own conversation quotes the workers' prompts, so its script goes by its tools.
    own, scripts = iter(steps), dict(model._scripts)
    for name in ("god", "ada", "eve"):
        model.respond(
            name,
            lambda request, name=name: (
                next(own, None) if "RUN:god" in str(request) else scripts[name](request)
            ),
        )
    asking = cli.asking if cli.engine == "claude" else ()
    cli.spawn(
        *asking, options=("--god", "--usd", "9", "--deny", "Bash(rm*)", "--prompt", "RUN:god")
    )
    until(lambda: "The team is done." in hive.screen(), 100, hive.screen)
    heard = max((str(each.body) for each in model.exchanges), key=len)
    assert "ada has counted 7" in heard and "eve has counted again" in heard and not prompts(hive)
    assert [hive.agent(name)["state"] for name in ("ada", "eve")] == ["exited"] * 2
    assert "Traceback" not in heard and ("use the tools" in heard or cli.engine != "codex")
    assert "Bash(rm*)" in hive.cli("rules", "ada").stdout
    assert hive.json("task", "list")[0]["added_by"] == "bob"
