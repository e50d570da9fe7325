"""What an agent was asked, what it answered, and how its turn ended."""

import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivewire.core.agents import outcomes
from hivewire.demo.script import Step
from hivewire.engines import last_words
from tests.support.hive import bash, context, is_gone, until

KEY = "sk-ant-0123456789abcdefghijklmn"


def turn(hive, asked, answer, name="bob"):
    hive.send("UserPromptSubmit", agent=name, prompt=asked)
    hive.send("Stop", agent=name, last_assistant_message=answer)


def row(role, content, **more):
    now = datetime.now(UTC).isoformat()
    message = {"id": "m", "model": "claude-opus-4-6", "content": content, "usage": {}}
    return json.dumps({"type": role, "timestamp": now, "message": message, **more}) + "\n"


def test_they_are_shown_and_told_to_a_god_but_never_stored(hive):
    hive.start("run", "--name", "boss", "--god", "--engine", "generic", "sleep", "100")
    hive.reaches("starting", "boss")
    answer = "Mended the pelican.\n\n\x1b[2J" + "x" * 20_000
    turn(hive, f"Mend the heron with {KEY}\nquickly", answer)
    assert hive.cli("result", "bob").stdout == f"{answer}\n"
    assert "asked: Mend the heron with … … · answer: Mended the pelican. …" in hive.cli("ps").stdout
    assert not hive.files_containing("heron") and not hive.files_containing("pelican")
    told = context(hive.send("UserPromptSubmit", agent="boss"))
    assert "heron" in told and "pelican" in told and KEY not in told
    hive.send("UserPromptSubmit")
    assert "earlier answer" in hive.cli("result", "bob").stderr
    hive.send("Stop")
    assert "no answer" in hive.cli("result", "bob", ok=False).stderr


def test_after_a_restart_the_answer_is_read_whole_from_the_end_of_the_transcript(hive):
    (path := hive.root / "s.jsonl").write_text(row("user", "long ago") * 1000)
    hive.shim("UserPromptSubmit", about := {"transcript_path": str(path), "session_id": "s"})
    parts = ["é" * 1_500_000, "the end"]
    with path.open("a") as file:
        file.write(row("user", "write it out"))
        file.writelines(row("assistant", [{"type": "text", "text": part}]) for part in parts)
        file.write(row("assistant", "a subagent's", isSidechain=True) + '{"cut')
    hive.shim("Stop", about | {"last_assistant_message": "\n\n".join(parts)})
    for _ in range(2):
        assert hive.json("result", "bob")["text"] == "\n\n".join(parts)
        hive.cli("restart")
    until(lambda: hive.agent()["asked"] == "write it out")


@given(st.lists(st.binary(max_size=12)), st.integers(1, 9))
def test_lines_are_read_backwards_across_any_blocks(tmp_path_factory, lines, block):
    (path := tmp_path_factory.getbasetemp() / "lines").write_bytes(data := b"\n".join(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(last_words, "BLOCK", block)
        assert list(last_words.lines_backwards(str(path))) == data.split(b"\n")[::-1]


@pytest.mark.parametrize(
    ("answer", "asks"),
    {
        "Which database should I use?": True,
        "I can do either. **Which do you prefer?**\n": True,
        "Should I drop the table? I will wait for your word.": True,
        "Which one?\n\n1. SQLite\n2. PostgreSQL": True,
        "Two things:\n- Is it public?\n- It needs a name.": True,
        "要继续吗\uff1f": True,
        "Why did it fail? A race.\n\nIt is mended now.": False,
        "Done:\n```\nx = a ? b : c\nok?\n```": False,
        "Done. See https://example.com/a?b=1 and `what?`": False,
        "Done. Let me know if you want anything else?": False,
        "": False,
    }.items(),
)
def test_questions(answer, asks):
    assert outcomes.ends_with_a_question(answer) == asks


@pytest.mark.parametrize(
    ("message", "name"),
    {
        "API Error: 429 slow down": "Rate limited (429)",
        "exceeded retry limit, last status: 429 Too Many Requests": "Rate limited (429)",
        "429 You exceeded your current quota: insufficient_quota": "Out of credit or quota (429)",
        "API Error: 529 Overloaded": "Overloaded (529)",
        f"401 Incorrect API key: {KEY}": "Not signed in (401)",
        "gpt-4.500 at 127.0.0.1:443 did something new": "API error",
        "Connection error.": "Cannot reach the API",
    }.items(),
)
def test_failures_are_named(message, name):
    assert outcomes.name_failure(message) == name


def test_a_question_and_an_error_need_the_operator(hive, upstream):
    hive.configure(f"notify.urls = ['json://{upstream.url.partition('//')[2]}']")
    turn(hive, "migrate", "Shall I drop the table?")
    hive.send("UserPromptSubmit", agent="ada")
    hive.send("StopFailure", agent="ada", error="429 slow down")
    assert hive.json("result", "ada")["error"] == "Rate limited (429): 429 slow down"
    assert "has a question" in (listed := hive.cli("ps").stdout) and "Rate limited" in listed
    shown = {agent["headline"]: agent["needs_you"] for agent in hive.op("floor")["agents"]}
    assert shown == {"Has a question": True, "Rate limited (429)": True}
    until(lambda: "Rate limited (429)" in str(upstream.requests))
    hive.op("seen", name="ada")
    assert hive.op("floor")["needing"] == 1


def test_wait_on_several(hive):
    turn(hive, "a", "first", "ada")
    hive.send("UserPromptSubmit")
    assert hive.cli("wait", "bob", "ada", "--any").stdout == "ada: idle done\n"
    assert hive.cli("wait", "bob", "ada", "--timeout", 0, ok=False).returncode == 124
    waiting = hive.start("wait", "bob", "ada", "--json")
    hive.send("Stop", last_assistant_message="second")
    assert [each["text"] for each in json.load(waiting.stdout)] == ["second", "first"]
    assert "Did you mean" in hive.error("wait", "bob", "adda")
    assert [agent["agent_id"] for agent in hive.json("ps", "ada")] == ["ada"]


def test_any_bridged_program_has_a_result(hive, model, tmux):
    chat = "curl -s $OPENAI_BASE_URL/chat/completions -d @-"
    body = """'{"stream": true, "messages": [{"role": "user", "content": "'"$1"'"}]}'"""
    (program := hive.root / "mine").write_text(f"#!/bin/sh\necho {body} | {chat}\n")
    program.chmod(0o755)
    bridge = "bridge = {api = 'openai', base_url_env = 'OPENAI_BASE_URL'}"
    hive.configure(f"[engines.mine]\nprompt_flags = []\n{bridge}")
    model.takes_a_step, env = lambda request: True, {"OPENAI_BASE_URL": f"{model.url}/v1"}
    prompt = model.script("a", [Step("all\nof it")])
    said = hive.cli("spawn", "--wait", "--prompt", "-", program, env=env, stdin=prompt)
    assert said.stdout == "all\nof it\n"
    prompt = model.script("b", [Step(status=429)])
    said = hive.cli("spawn", "--wait", "--json", "--prompt", prompt, program, env=env, ok=False)
    assert json.loads(said.stdout)["error"].startswith("Rate limited (429)")
    program.write_text("#!/bin/sh\nexit 2")
    said = hive.cli("spawn", "--wait", "--prompt", "x", program, env=env, ok=False)
    assert "exited before it took up its prompt" in said.stderr


def test_a_stop_and_a_hold_are_printed_where_the_user_is_looking(hive):
    run = ("run", "--name", "bob", "--ask", "Bash(npm*)", "--usd", 1, "--engine", "generic")
    with (log := hive.root / "log").open("w") as file:
        hive.start(*run, "sleep", "100", stderr=file)
    hive.reaches("starting")
    hive.send("PreToolUse", **bash("npm publish"), patience=0.001)
    hive.send("CostSample", usd=2, input=1, time=time.time())
    hive.send("PreToolUse", **bash("ls"))
    assert "hivewire approve" in log.read_text() and "Over budget" in log.read_text()


def test_kill_ends_what_an_agent_has_left_running(hive):
    def leave_a_server(name, then):
        script = f"(setsid nohup sleep 100 >/dev/null 2>&1 & echo $!); {then}"
        child = hive.start("run", "--name", name, "--engine", "generic", "sh", "-c", script)
        return int(child.stdout.readline())

    bobs, adas = leave_a_server("bob", "exec sleep 100"), leave_a_server("ada", "true")
    hive.reaches("exited", "ada")
    assert hive.cli("kill", "--all").stdout == "ended bob\n"
    assert is_gone(bobs) and not is_gone(adas)
    assert "ended 1" in hive.cli("kill", "ada").stdout and is_gone(adas)


def test_small_things(hive):
    assert "interrupt, halt or kill" in hive.error("stop") and "ps" in hive.error("ls")
    hive.send("SessionStart")
    hive.cli("mail", "send", "bob", "--subject", "review", "first\n+ second\n- third")
    assert hive.cli("mail", "list").stdout.endswith("[3 lines] review: first\n")
    assert "\n  + second\n" in hive.cli("mail", "read", 1).stdout
    hive.configure("rules.deny = ['Bash(a*)', 'Bash(b*)']")
    said = hive.cli("run", "--engine", "generic", "true").stderr
    assert "2 shared rules" in said and "Bash" not in said
