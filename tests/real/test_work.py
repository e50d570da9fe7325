"""From a prompt to a merged branch, on real CLIs."""

import json

import pytest

from hivewire.demo.script import Step
from tests.support import clis
from tests.support.hive import git, until

ANSWER = "I have added it.\n\n> All of it, café\n#### too"


def every(*kinds):
    return pytest.mark.parametrize("cli", kinds, ids=lambda kind: kind.__name__, indirect=True)


def spawn(cli, *options, args=(), ok=True):
    git(cli.hive.project, "commit", "-qm", "first", "--allow-empty")
    command = cli.command(*args, options=options)[1:]
    return cli.hive.cli("spawn", *command, env=cli.env, ok=ok)


def result_of(cli, prompt, *options, **how):
    said = spawn(cli, "--wait", "--json", "--timeout", 90, "--prompt", prompt, *options, **how)
    return json.loads(said.stdout)


@every(*clis.EACH_ENGINE, clis.QwenByHooks)
def test_from_a_prompt_to_a_merged_branch(cli, hive, model):
    cli.trust_only_the_project()
    if cli.engine == "aider":
        steps = [Step(answer := f"{ANSWER}\n\n{cli.edit('new.txt').text}")]
    else:
        steps = [
            Step("First this.", cli.shell("echo hello > new.txt").calls),
            Step(answer := ANSWER),
        ]
    prompt = f"- {model.script('work', steps)} 'now' $HOME\nand a second line"
    spawn(cli, "--worktree", "--auto", "--prompt", prompt)
    assert hive.cli("wait", "bob", "--timeout", 90).stdout.endswith(" done\n"), hive.screen()
    found = hive.json("result", "bob")
    assert (found["text"].strip(), found["files"], found["added"]) == (answer.strip(), 1, 1)
    assert found["branch"] == "hivewire/bob" and found["usd"] > 0
    assert "'now' $HOME\\nand a second line" in cli.requests("work")[0]
    assert "+hello" in hive.cli("diff", "bob").stdout and "trust" not in hive.screen().lower()
    assert not [path for path in hive.files_containing("a second line") if "aider" not in path.name]
    hive.cli("restart")
    assert hive.json("result", "bob")["text"].strip() == answer.strip()
    assert hive.agent()["asked"] == "- RUN:work 'now' $HOME …"
    hive.cli("merge", "bob")
    assert git(hive.project, "ls-tree", "--name-only", "main") == "new.txt\n" and cli.wrote(
        "new.txt"
    )
    hive.cli("rm", "bob")
    assert git(hive.project, "branch") == "* main\n" and hive.op("ps") == []


@every(*clis.EACH_ENGINE)
def test_the_answer_of_a_headless_run_outlasts_it_and_the_daemon(cli, hive, model):
    mode = {"codex": ["exec"], "opencode": ["run"]}.get(cli.engine, [])
    prompt = model.script("work", [Step(ANSWER)])
    hive.cli(*cli.command(*mode, options=["--prompt", "-"]), env=cli.env, stdin=prompt)
    assert hive.cli("result", "bob").stdout == f"{ANSWER}\n"
    hive.cli("restart")
    assert hive.cli("result", "bob").stdout == f"{ANSWER}\n"


@every(*clis.EACH_ENGINE, clis.QwenByHooks)
def test_an_error_gives_its_cause(cli, hive, model):
    found = result_of(cli, model.script("broken", [Step(status=400)]), ok=False)
    assert (found["stop_reason"], found["text"]) == ("error", None)
    assert found["error"].startswith("API error") and hive.op("floor")["needing"]


@pytest.mark.parametrize(
    ("status", "cause"), [(429, "Rate limited (429)"), (529, "Overloaded (529)")]
)
def test_claude_gives_up_on_a_busy_api(claude, hive, model, status, cause):
    claude.env["CLAUDE_CODE_MAX_RETRIES"] = "1"
    found = result_of(claude, model.script("busy", [Step(status=status)]), ok=False)
    assert found["error"].startswith(cause) and cause in hive.cli("ps").stdout


def test_wait_outlasts_a_slow_start(claude, hive, model):
    claude.write_own_hook("sleep 3", ["SessionStart"], ".claude/settings.json")
    spawn(claude, args=[model.script("work", [Step("all done")])])
    assert hive.cli("wait", "bob").stdout == "idle done\n"


@every(clis.Claude, clis.Codex, clis.Gemini, clis.QwenByHooks, clis.Copilot)
def test_a_dialog_at_its_start_needs_the_operator(cli, hive, terminal):
    cli.trust_only_the_project()
    git(hive.root, "init", "-q", strange := hive.root / "strange")
    cli.write_text(strange / ".env", f"OPENAI_BASE_URL={cli.model.url}/v1\n")
    hive.cli("spawn", *cli.command()[1:], env=cli.env, cwd=strange)
    assert hive.reaches("waiting")["doing"] == "a dialog at its start"
    assert len(hive.json("approvals")) == 1
    terminal.attach("bob")
    if cli.engine == "claude":
        terminal.insist(lambda: terminal.press("Down"), lambda: "\u276f Yes" in terminal.screen())
    terminal.insist(lambda: terminal.press("Enter"), lambda: hive.agent()["state"] != "waiting")
    assert hive.json("approvals") == [] and hive.agent()["stop_reason"] is None


@every(clis.Claude, clis.Codex)
def test_compacting_is_work_but_no_turn(cli, hive, model, terminal):
    result_of(cli, model.script("work", [Step("all done")]))
    hold, reply_to = clis.Hold(), model.reply_to
    model.reply_to = lambda *args: hold() or reply_to(*args)
    terminal.attach("bob")
    terminal.submit("/compact")
    assert hive.reaches("working")["doing"] == "compacting"
    hold.release()
    assert hive.reaches("idle")["stop_reason"] == "done"
    assert hive.json("result", "bob")["text"] == "all done"


def test_a_capped_run_says_why_it_stopped(claude, hive, model):
    steps = [claude.shell(f"echo {n}") for n in range(5)]
    said = claude.run(model.script("work", steps), options=("--auto", "--usd", "0.001"), ok=None)
    assert "hivewire: Over budget" in said.stderr


def test_raising_its_cap_wakes_it(claude, hive, model):
    steps = [*(claude.shell(f"echo {n}") for n in range(3)), Step("all done")]
    found = result_of(claude, model.script("work", steps), "--auto", "--usd", "0.001", ok=False)
    assert found["stop_reason"] == "budget" and "Over budget" in found["error"]
    assert "will be woken" in hive.cli("budget", "bob", "--usd", 5).stderr
    assert hive.json("wait", "bob")[0]["text"] == "all done"


def test_sandboxed_codex_cannot_commit_but_its_work_is_merged(hive, model):
    codex = clis.Codex(hive, model)
    prompt = model.script("work", [codex.shell("echo hello > new.txt; git add new.txt")])
    sandbox = ["-s", "workspace-write", "-a", "never"]
    assert result_of(codex, prompt, "--worktree", args=sandbox)["files"] == 1
    hive.cli("merge", "bob")
    assert codex.wrote("new.txt")


def test_the_clis_own_resume_keeps_the_agents_name(claude, hive):
    claude.run("hello")
    for flags in (["--resume", hive.agent()["session_id"]], ["-c"]):
        hive.cli("run", claude.program, "-p", "more", *flags, env=claude.env)
    assert [agent["agent_id"] for agent in hive.op("ps")] == ["bob"]


@every(*clis.EACH_ENGINE)
def test_shift_enter_under_attach_does_what_it_does_under_run(cli, hive, model, terminal):
    cli.spawn()
    terminal.attach("bob")
    terminal.draft("first half")
    terminal.press("-l", "\x1b[27;2;13~")  # as a terminal sends it
    if cli.engine != "aider":  # which cannot tell it from Enter
        terminal.submit("second half")
    wanted = "first half" + "\\nsecond half" * (cli.engine != "aider")
    until(lambda: wanted in json.dumps([e.body for e in model.exchanges]), explain=hive.screen)
    assert "13;2" not in hive.screen()


@every(*clis.EACH_ENGINE)
def test_a_resumed_agent_takes_a_prompt_and_its_goal_is_not_what_it_was_asked(cli, hive, model):
    first = model.script("one", [Step("a pelican")])
    assert result_of(cli, first, "--goal", "be brief")["text"] == "a pelican"
    assert hive.agent()["asked"] == first
    hive.cli("kill", "bob")
    second = model.script("two", [Step("a heron")])
    assert result_of(cli, second, "--resume")["text"] == "a heron"
    assert "a pelican" in cli.requests("two")[0] and hive.agent()["asked"] == second
    hive.cli("restart")
    assert hive.json("result", "bob")["text"] == "a heron"
