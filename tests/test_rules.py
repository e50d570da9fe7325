import contextlib
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hivewire.core.rules import RuleSet, Target, Uncheckable
from hivewire.core.summary import summarise
from hivewire.engines.tools import describe_call
from hivewire.protocol.errors import HiveError
from hivewire.protocol.rule import parse_rule
from hivewire.protocol.shrink import CUT_MARK


def matches(rules, tool, **tool_input):
    rule_set = RuleSet([rules] if isinstance(rules, str) else rules, "/home/me")
    target = Target(describe_call(tool, tool_input), "/work/shop", "/home/me")
    return rule_set.first_match(target) is not None


@pytest.mark.parametrize("rule", ["Bash(git push*)", "bash(GIT PUSH:*)", " Bash (git  push *) "])
@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "git   push origin main",
        "cd x && git push",
        "make || git push; true",
        "true | git push &",
        "echo one\ngit push\n",
        "git \\\n  push",
        "A=1 B='x y' git push",
        "sudo -u deploy git push",
        "sudo -Eu deploy git push",
        "env -i A=1 git push",
        "timeout -k 5 30 nice -n5 nohup git push",
        "time git push",
        "echo a | xargs -n1 git push",
        "find . -name x -exec git push {} ;",
        "sh -c 'git push'",
        'bash -lc "cd x && git push"',
        "sudo bash -c \"sh -c 'git push'\"",
        "eval 'git push'",
        "bash <<EOF\ngit push\nEOF",
        "cd x && bash <<'EOF'\ngit push\nEOF",
        "sh <<< 'git push'",
        "echo $(git push)",
        'echo "`git push`"',
        "X=$(git push)",
        "diff <(git push) x",
        "(git push)",
        "if true; then git push; fi",
        "for r in a b; do git push $r; done",
        "/usr/bin/git push",
        "git -C ../api -c a=b push",
        "'git' \"pu\"sh",
        "g\\it push",
        "git >log push",
        "git push 2>&1 > log",
        "cd x && git push 'unterminated",
    ],
)
def test_a_shell_line_is_matched_command_by_command(rule, line):
    assert matches(rule, "Bash", command=line)


@pytest.mark.parametrize(
    "line",
    [
        'echo "git push"',
        "echo git push",
        "git commit -m 'then git push'",
        "git commit -m \"$(cat <<'EOF'\nfix\n\ngit push later\nEOF\n)\"",
        "ls # git push",
        "cat > notes <<EOF\ngit push\nEOF",
        "grep -r 'git push' .",
        "git pull",
        "sh -c 'echo git push'",
        "",
    ],
)
def test_a_mention_is_not_a_command(line):
    assert not matches("Bash(git push*)", "Bash", command=line)


@pytest.mark.parametrize(
    ("rule", "path", "caught"),
    [
        ("Edit(.env)", "/work/shop/.env", True),
        ("Edit(.env)", "deep/down/.ENV", True),
        ("Edit(.env)", "/work/shop/.env.example", False),
        ("Edit(./src/*.py)", "/work/shop/lib/../src//a.py", True),
        ("Edit(src/**/*.py)", "src/a.py", True),
        ("Edit(src/**/*.py)", "src/x/y/a.py", True),
        ("Edit(src/**/*.py)", "tests/a.py", False),
        ("Edit(secrets/)", "secrets/key.pem", True),
        ("Edit(/etc/*)", "../../etc/passwd", True),
        ("Edit(//etc/**)", "/etc/passwd", True),
        ("Edit(~/.ssh/*)", "/home/me/.ssh/config", True),
        ("Edit(app/[id]/*)", "app/[id]/page.tsx", True),
        ("Edit(*.[ch])", "main.c", True),
        ("Read(.env)", ".env", False),
    ],
)
def test_paths(rule, path, caught):
    assert matches(rule, "Write", file_path=path, content="x") == caught


def test_tool_names_work_across_engines():
    assert matches("Bash(rm *)", "run_shell_command", command="rm -rf x")
    assert matches("run_shell_command", "run_shell_command", command="ls")
    assert matches("Bash(rm *)", "shell", command=["bash", "-lc", "rm x"])
    assert matches("Edit", "NotebookEdit", notebook_path="a.ipynb")
    assert not matches("Write", "Edit", file_path="a")
    assert matches("mcp__github", "mcp__github__merge")
    assert matches("mcp__*(main)", "mcp__github__merge", into={"branch": "main"})
    assert matches("WebFetch(domain:*.example.com)", "WebFetch", url="https://a.example.com:8/x")


def test_every_file_of_a_patch_counts():
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** Add File: x/.env\r\n"
    for rule in ("Edit(a.py)", "Edit(b.py)", "Edit(.env)"):
        assert matches(rule, "apply_patch", command=patch)
    assert not matches("Edit(c.py)", "apply_patch", command=patch)


def test_a_cut_call_cannot_be_checked_unless_the_cut_is_elsewhere():
    with pytest.raises(Uncheckable):
        matches("Bash(git push*)", "Bash", command=f"echo aaa{CUT_MARK} 1234]")
    assert not matches("Edit(.env)", "Write", file_path="a", content=f"aaa{CUT_MARK} 1234]")


@pytest.mark.parametrize("text", ["", "Bash(", "Bash()", "git push", "(x)", "B" * 501])
def test_what_is_not_a_rule(text):
    with pytest.raises(HiveError):
        parse_rule(text)


WORDS = st.text("abc *?", min_size=1, max_size=9).filter(str.strip)


@given(st.lists(WORDS, min_size=1, max_size=4), st.text("abc ;", max_size=16))
def test_many_other_rules_change_no_verdict(globs, line):
    rules = [f"Bash({glob})" for glob in globs]
    padding = [f"Bash(tool{number} *)" for number in range(120)]
    alone = any(matches(rule, "Bash", command=line) for rule in rules)
    assert matches(padding + rules, "Bash", command=line) == alone


@pytest.mark.parametrize("unit", ["a", "a;", "a|", "a ", "a=(", '"$(', "${", "sudo ", "eval ", "("])
def test_hostile_input_is_decided_quickly(unit):
    rules = [f"Bash({'*a' * 40}*b{number})" for number in range(500)] + ["Bash(*a?a?a?a?b)"]
    began = time.process_time()
    with contextlib.suppress(Uncheckable):
        assert not matches(rules, "Bash", command=unit * (200_000 // len(unit)))
    assert time.process_time() - began < 2  # a runaway would take minutes


@pytest.mark.parametrize(
    "line",
    [
        "export OPENAI_API_KEY=hunter2hunter2",
        "AWS_SECRET_ACCESS_KEY='hunter2 hunter2' make",
        "curl -H 'Authorization: Bearer hunter2hunter2' x",
        'curl -H "x-api-key: hunter2" x',
        "curl -u me:hunter2 x",
        "git clone https://me:hunter2@example.com/r",
        "curl 'https://example.com/?a=1&key=hunter2'",
        "deploy --password hunter2",
        "mysql -uroot -phunter2",
        "echo sk-ant-api03-hunter2hunter2hunter2",
        "echo ghp_hunter2hunter2hunter2",
        "cat > .env <<EOF\nhunter2\nEOF",
    ],
)
def test_summaries_mask_credentials(line):
    assert "hunter2" not in summarise(line)


def test_summaries_leave_plain_commands_alone():
    for line in ("git push -u origin main", "pytest -k token tests/test_keys.py", "mkdir -p a/b"):
        assert summarise(line) == line
