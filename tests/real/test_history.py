"""What the real CLIs do outside hivewire, and inside an agent's shell."""

import shlex

import pytest

from hivewire import engines
from hivewire.demo.script import Step
from tests.support import clis
from tests.support.hive import until


def session_of(hive):
    [row] = hive.op("cost", by="session")
    return row["key"]


def test_sessions_that_are_resumed_and_forked_are_imported_to_the_token(cli, hive, model):
    steps = [cli.shell("echo hi")]
    if cli.subagent:
        steps.append(cli.subagent(model.script("sub", [cli.shell("ls"), *cli.subagent_ending()])))
    cli.run_outside(model.script("work", steps))
    assert hive.cli("import", env=cli.env).stderr == ""
    assert cli.counted() == cli.served()
    session = session_of(hive)
    cli.go_on_outside(session, fork=False)
    cli.go_on_outside(session, fork=True)
    assert cli.counted() == cli.served()
    hive.cli("import", env=cli.env)
    assert cli.counted() == cli.served()
    assert [row["key"] for row in hive.op("cost", by="project")] == ["shop"]


@pytest.mark.parametrize("importing_first", [False, True])
def test_what_was_on_the_wire_is_not_imported_again(cli, hive, model, importing_first):
    if importing_first:
        hive.cli("import", env=cli.env)
    child = cli.start(model.script("work", [cli.shell("echo hi"), cli.shell("echo ho")]))
    until(lambda: cli.counted() and child.poll() is not None, 60)
    cli.ledger_is_exact()
    hive.cli("import", env=cli.env)
    assert cli.counted() == cli.served()
    assert [row["key"] for row in hive.op("cost")] == ["bob"]


def test_ps_names_the_command_that_brings_a_conversation_on_the_wire(cli, hive, model):
    hold = clis.Hold()
    child = cli.start_outside(model.script("work", [cli.shell("ls"), Step("bye", before=hold)]))
    hold.reached()
    said = until(lambda: "identified" not in (said := hive.cli("ps").stderr) and said)
    assert said.count("outside hivewire") == 1
    assert "outside hivewire" in hive.cli("doctor").stdout
    hold.release()
    child.communicate()
    assert "outside" not in hive.cli("ps").stderr
    hive.cli("import", env=cli.env)
    flags = engines.get(cli.engine).resume_flags(session_of(hive))
    assert said.endswith(f"cd {hive.project} && hivewire run {cli.engine} {shlex.join(flags)}\n")


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        *((clis.Claude, kind) for kind in clis.WITH_TOOLS if kind is not clis.QwenByHooks),
        (clis.Codex, clis.Claude),
        (clis.Codex, clis.Codex),
        (clis.Qwen, clis.Qwen),
        (clis.OpenCode, clis.OpenCode),
    ],
    ids=lambda kind: kind.__name__,
)
def test_a_cli_that_an_agent_runs_is_charged_to_that_agent(hive, model, outer, inner):
    nested, cli = inner(hive, model), outer(hive, model)
    cli.env, cli.hides = (
        nested.env | cli.env,
        lambda request: outer.hides(cli, request) or (inner.hides(nested, request)),
    )
    cli.run(
        model.script(
            "work",
            [cli.shell(shlex.join([str(nested.program), *nested.headless("hi")]) + " </dev/null")],
        )
    )
    assert cli.served()[0] >= 3
    cli.ledger_is_exact()
    hive.cli("import", env=cli.env)
    assert [row["key"] for row in hive.op("cost")] == ["bob"] and cli.counted() == cli.served()


def test_one_with_an_environment_of_its_own_is_charged_too(claude, hive, model):
    (pi := clis.Pi(hive, model)).env |= hive.env
    prompt = model.script("inner", [pi.shell("sleep 2")])
    words = ["env", "-i", *map("=".join, pi.env.items()), str(pi.program), "-p", prompt]
    (hive.project / "ask.sh").write_text(f"{shlex.join(words)} </dev/null")
    claude.run(model.script("work", [claude.shell("sh ask.sh")]))
    claude.ledger_is_exact()


def test_one_inside_a_script_is_charged_too_but_not_the_users_own(claude, hive, model):
    inner = model.script("inner", [claude.shell("sleep 2")])
    (hive.project / "ask.sh").write_text(
        f"{claude.program} -p {inner} --dangerously-skip-permissions"
    )
    hold = clis.Hold()
    own = claude.start_outside(model.script("own", [claude.shell("ls"), Step("bye", before=hold)]))
    hold.reached()
    agent = claude.start(model.script("work", [claude.shell("sh ask.sh")]))
    until(lambda: claude.counted()[0] >= 2, 60)  # so both copies have been seen running
    hold.release()
    assert (own.wait(), agent.wait()) == (0, 0)
    hive.cli("import", env=claude.env)
    assert {r["key"]: r["requests"] for r in hive.op("cost")} == {"bob": 4, "claude (outside)": 2}
