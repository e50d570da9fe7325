"""A rule means what its writer meant, or is refused with the spelling that would."""

import pytest

from hivewire.errors import HiveError
from hivewire.protocol.rule import check_rule
from tests.support.hive import bash, denial


@pytest.mark.parametrize(
    ("rule", "spellings"),
    [
        ("Bsh(git push*)", ["Bash(git push*)"]),
        ("Raed(.env)", ["Read(.env)"]),
        ("Bash:git", ["Bash(git*)"]),
        ("Bash git push*", ["Bash(git push*)"]),
        ("Bash(git push*", ["Bash(git push*)"]),
        ("Bash(git push*))", ["Bash(git push*)"]),
        ("Bash(a*), Bash(b*)", ["Bash(a*)", "Bash(b*)"]),
        ("Bash(command: rm *)", ["Bash(rm *)"]),
        ("Bash(^git push.*)", ["Bash(git push*)"]),
        (
            "Bash(terraform {apply,destroy}*)",
            ["Bash(terraform apply*)", "Bash(terraform destroy*)"],
        ),
        (
            "Bash(terraform (apply|destroy)*)",
            ["Bash(terraform apply*)", "Bash(terraform destroy*)"],
        ),
        ("Bash(git:push*)", ["Bash(git push*)"]),
        ("Bash(git push \N{EN DASH}force*)", ["Bash(git push --force*)"]),
        ("Read(.env:*)", ["Read(.env*)"]),
        (".env", ["Read(.env)", "Edit(.env)"]),
        ("git push", ["Bash(git push*)"]),
        ("Edit(*.pem, *.key)", ["Edit(*.pem)", "Edit(*.key)"]),
        ("Edit(src\\secrets)", ["Edit(src/secrets)"]),
        ("Fetch(domain:example.com)", ["WebFetch(domain:example.com)"]),
        ("WebFetch(domain:https://example.com/)", ["WebFetch(domain:example.com)"]),
        ("mcp:tracker", ["mcp__tracker"]),
        ("mcp_tracker", ["mcp__tracker"]),
    ],
)
def test_a_rule_that_cannot_match_is_refused(rule, spellings):
    with pytest.raises(HiveError) as refusal:
        check_rule(rule)
    for spelling in spellings:
        assert f"'{spelling}'" in str(refusal.value)
        check_rule(spelling)


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ('Bash("git push*")', "git push"),
        ("bash( git push:* )", "git push origin"),
        ("Edit(*.{pem,key})", "touch certs/a.key"),
    ],
)
def test_a_loose_spelling_means_what_was_meant(project, rule, line):
    assert check_rule(rule) == [] and project.catches(rule, line)


def test_each_way_in_refuses_and_an_unknown_tool_gets_a_remark(hive):
    better = "'Bash(git push*)'"
    for command in (["deny", "--all"], ["ask", "--all"]):
        assert better in hive.error(*command, "Bsh(git push*)")
    assert better in hive.error("run", "--deny", "Bsh(git push*)", "--engine", "generic", "true")
    assert hive.json("rules") == [] and hive.op("ps") == []
    assert "no engine" in hive.cli("deny", "--all", "Deploy").stdout
    assert denial(hive.send("PreToolUse", tool_name="deploy"))
    hive.configure('[rules]\ndeny = [\n"Bsh(git push*)",\n]')
    assert better in (said := hive.error("config")) and "line 3" in said


def test_rules_can_be_tried(hive):
    hive.send("SessionStart", cwd=str(hive.project))
    hive.cli("deny", "bob", "Read(.env)")
    hive.cli("ask", "--all", "Bash(git push --force*)")

    def tried(*args):
        return hive.cli("rules", "--try", *args).stdout

    assert "held for approval by the hive-wide rule Bash(git push" in tried("git push -f")
    assert "denied by bob's rule Read(.env): it would read .env" in tried("cat .env", "bob")
    assert "no hive-wide rule" in tried("cat .env") and "no rule" in tried("touch made", "bob")
    assert hive.json("rules", "--try", "ls")["rule"] is None and not hive.op("approvals")
    assert not (hive.project / "made").exists()


def test_unrule_removes_only_the_rule_that_was_named(hive):
    def left():
        return {(rule["agent_id"], rule["action"]) for rule in hive.json("rules")}

    hive.send("SessionStart")
    for command in (["deny", "bob"], ["ask", "bob"], ["ask", "--all"]):
        hive.cli(*command, "Bash(rm *)")
    assert "a rule of bob" in hive.cli("unrule", "--all", "Bash(rm *)").stdout
    assert "--deny or --ask" in hive.error("unrule", "bob", "Bash(rm *)")
    assert left() == {("bob", "deny"), ("bob", "ask")}
    hive.cli("unrule", "bob", "--ask", "Bash(rm *)")
    assert left() == {("bob", "deny")} and denial(hive.send("PreToolUse", **bash("rm x")))
