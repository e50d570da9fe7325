"""A night's work, on real CLIs."""

import json
from dataclasses import replace

import pytest

from hivewire.demo.script import Step
from tests.support import clis
from tests.support.hive import until

CHECK = "check.command = '! grep -l BAD *.txt'\n"


def every(*kinds):
    return pytest.mark.parametrize("cli", kinds, ids=lambda kind: kind.__name__, indirect=True)


def writes(cli, name, content="good"):
    if cli.engine == "aider":
        return [Step(f"{name}\n```\n<<<<<<< SEARCH\n=======\n{content}\n>>>>>>> REPLACE\n```\n")]
    return [cli.shell(f"echo {content} > {name}"), Step("I have written it.")]


def add(cli, name, steps, after=()):
    text = f"{name}\n{cli.model.script(name, steps)}"
    return cli.hive.op("add_tasks", project=str(cli.hive.project), texts=[text], after=after)


def work(cli, *options, args=(), status=0):
    run = cli.hive.start("work", *options, cli.program, *args, env=cli.env)
    said = run.communicate(timeout=400)[0]
    assert run.returncode == status, said + str(
        [cli.hive.op("task", id=t["id"]) for t in tasks(cli).values()]
    )


def tasks(cli):
    return {task["title"]: task for task in cli.hive.op("tasks", project=None)["tasks"]}


@pytest.mark.timeout(600)
@every(clis.Claude, clis.Codex, clis.Pi)
def test_ten_tasks_three_at_a_time(cli, hive, model, shop):
    shop.trust(CHECK)
    hive.configure("tasks.tries = 1\ntasks.backoff_seconds = 0.5")
    hive.op("reload")
    give_up_at_once(cli)

    def is_over(*names):
        found = tasks(cli)
        return all(found[name]["state"] in ("merged", "blocked") for name in names)

    def busy(request):  # until its CLI has given up
        return next(after_the_limit, None) if has_waited() else Step(status=429, lasts=False)

    def has_waited():
        return sum(each["event"] == "launched" for each in hive.events("task-8")) > 1

    after_the_limit = iter(writes(cli, "limited.txt"))
    late = writes(cli, "same.txt", "two")
    late[1] = replace(late[1], before=lambda: until(lambda: is_over("one"), 120))
    add(cli, "two", late + writes(cli, "same.txt", "one two"))
    add(cli, "one", writes(cli, "same.txt", "one"))
    add(cli, "base", writes(cli, "base.txt"))
    add(cli, "upon", [cli.shell("cp base.txt upon.txt"), Step("Copied.")], after=["3"])
    add(cli, "mended", writes(cli, "mended.txt", "BAD") + writes(cli, "mended.txt"))
    add(cli, "hopeless", writes(cli, "hopeless.txt", "BAD"))
    add(cli, "asks", [Step("Red or blue?"), *writes(cli, "colour.txt", "blue")])
    add(cli, "limited", [])
    model.respond("limited", busy)
    dear = (replace(cli.shell(f"touch dear{n}.txt"), output_tokens=40_000) for n in range(40))
    add(cli, "dear", dear)
    add(cli, "plain", writes(cli, "plain.txt"))
    work(cli, "--parallel", 3, "--auto", "--merge", "--usd", 50, "--usd-each", 2, status=1)

    found = tasks(cli)
    blocked = {name: task["reason"] for name, task in found.items() if task["state"] != "merged"}
    assert set(blocked) == {"hopeless", "asks", "dear"}, story(hive, found, blocked)
    assert "check command failed" in blocked["hopeless"] and "Red or blue?" in blocked["asks"]
    assert "of the task's $2.00" in blocked["dear"] and found["dear"]["files"]
    assert [found[name]["tries"] for name in ("two", "mended", "limited")] == [1, 1, 0]
    assert "mended.txt" in cli.requests("mended")[-1] and "could not be" in cli.requests("two")[-1]
    hive.cli("task", "retry", found["asks"]["id"], "make it blue")
    hive.cli("task", "drop", found["hopeless"]["id"], found["dear"]["id"])
    work(cli, "--auto", "--merge")
    assert "Red or blue?" in (last := cli.requests("asks")[-1]) and "make it blue" in last
    names = "a b base colour limited mended plain same upon".split()
    assert shop.git("ls-files", "*.txt").split() == [f"{name}.txt" for name in names]
    assert (shop.root / "same.txt").read_text() == "one two\n" and shop.is_tidy()
    costs = {row["key"]: row["usd"] for row in hive.op("cost")}
    assert costs == pytest.approx({t["agent_id"]: t["usd"] for t in tasks(cli).values()})
    if cli.engine != "codex":  # its title is asked for beside the turn, and may be cut off
        cli.ledger_is_exact()


def story(hive, found, reasons):
    lines = []
    for name, reason in reasons.items():
        events = hive.events(found[name]["agent_id"])[:60]
        lines += [f"{name}: {reason}", *(f"  {e['event']} {e.get('summary')}" for e in events)]
    return "\n".join(lines)


def give_up_at_once(cli):
    cli.env["CLAUDE_CODE_MAX_RETRIES"] = "1"
    if cli.engine == "pi":
        cli.add_json(".pi/agent/settings.json", {"retry": {"enabled": False}})


@every(clis.Gemini, clis.Qwen, clis.OpenCode, clis.Copilot, clis.Aider)
def test_a_failure_and_an_answer_reach_the_same_conversation(cli, hive, shop):
    shop.trust("check.command = 'test -e second.txt || { echo it lacks one; false; }'")
    add(cli, "job", [*writes(cli, "first.txt"), Step("Red or blue?"), *writes(cli, "second.txt")])
    work(cli, "--auto", "--merge", status=1)
    assert "it lacks one" in cli.requests("job")[-1] and "Red or" in tasks(cli)["job"]["reason"]
    hive.cli("task", "retry", "1", "make it blue")
    work(cli, "--auto", "--merge")
    assert "Red or blue?" in (last := cli.requests("job")[-1]) and "make it blue" in last
    assert cli.wrote("first.txt") and cli.wrote("second.txt") and shop.is_tidy()


def test_a_dialog_a_trip_and_a_call_for_the_human_each_block_one_task(claude, hive, shop):
    hive.configure("tasks.dialog_seconds = 1\nbreaker = {warn_repeats = 2, stop_repeats = 3}")
    hive.op("reload")
    add(claude, "dialog", [claude.shell("touch dialog.txt")])
    add(claude, "loops", [claude.read("no-such-file")] * 30)
    add(claude, "asks", [claude.use_ours("ask_human", question="Which port"), Step("I wait.")])
    run = hive.cli("work", claude.program, *claude.asking, env=claude.env, ok=False)
    assert "may ask for permission" in run.stderr.split("task 1")[0]
    reasons = [task["reason"] for task in tasks(claude).values()]
    assert "touch dialog.txt" in reasons[0] and "breaker" in reasons[1], reasons
    assert reasons[2] == "It asks: Which port"
    offered = [tool["name"] for tool in json.loads(claude.requests("asks")[0])["tools"]]
    assert "mcp__hivewire__send_mail" in offered and "mcp__hivewire__spawn_agent" not in offered
