"""`--project`: a repository's agents, with those in its worktrees and those that come later."""

import pytest

from tests.support.hive import bash, context, denial, git


@pytest.fixture
def agents(hive):
    """ada and bob are in the project, and eve is in another of the same name."""
    other, tree = hive.user_home / "oss/shop", hive.root / "tree"
    git(hive.root, "init", "-q", other)
    git(hive.project, "commit", "-qm", "first", "--allow-empty")
    git(hive.project, "worktree", "add", "-q", tree)
    (hive.project / "src").mkdir()
    for name, folder in (("ada", hive.project / "src"), ("bob", tree), ("eve", other)):
        hive.send("SessionStart", agent=name, cwd=str(folder))
    return other


def denied(hive):
    """With `new`, which joins only now."""
    call = bash("rm x") | {"cwd": str(hive.project)}
    names = ("ada", "bob", "eve", "new")
    return {name for name in names if denial(hive.send("PreToolUse", agent=name, **call))}


@pytest.mark.parametrize(
    ("setting", "lifting"),
    [
        (["pause"], ["resume"]),
        (["halt"], ["resume"]),
        (["deny", "Bash(rm *)"], ["unrule", "Bash(rm *)"]),
        (["budget", "--usd", "0"], ["budget", "--off"]),
    ],
)
def test_a_gate_covers_the_project_alone_and_outlasts_a_restart(hive, agents, setting, lifting):
    hive.cli(*setting, "--project", "src")
    hive.cli("restart")
    assert denied(hive) == {"ada", "bob", "new"}
    hive.kill_daemon(for_good=True)
    assert denial(hive.shim("PreToolUse", bash("rm x"), "ada"))
    assert not hive.shim("PreToolUse", bash("rm x"), "eve")
    (link := hive.root / "link").symlink_to(hive.project)
    hive.cli(*lifting, "--project", link)
    assert denied(hive) == set()


def test_resuming_a_narrower_scope_exempts_it_until_the_next_pause(hive, agents):
    hive.cli("pause", "--all")
    hive.cli("resume", "--project", ".")
    assert denied(hive) == {"eve"}
    hive.cli("pause", "--project", ".")
    hive.cli("resume", "ada")
    assert denied(hive) == {"bob", "eve", "new"}
    hive.cli("pause", "--all")
    assert len(denied(hive)) == 4
    hive.cli("resume", "--all")
    assert denied(hive) == set()


def test_a_projects_cap_counts_its_own_agents_together(hive, agents):
    hive.send("CostSample", agent="ada", usd=3)
    hive.cli("budget", "--project", ".", "--usd", "5")
    hive.send("CostSample", agent="eve", usd=30)
    assert denied(hive) == set()
    hive.send("CostSample", agent="bob", usd=2)
    assert denied(hive) == {"ada", "bob", "new"}
    [cap] = hive.json("budget", "--project", ".")
    assert (cap["project_root"], cap["used"]) == (str(hive.project), 5)
    assert hive.json("budget", "--all") == [] and hive.json("budget", "eve") == []
    hive.cli("budget", "--project", ".", "--more", "1")
    assert denied(hive) == set()


def test_two_repositories_of_one_name_are_two_projects(hive, agents):
    for name in ("ada", "bob", "eve"):
        hive.send("CostSample", agent=name, usd=1)
    hive.cli("restart")
    costs = {row["key"]: row["usd"] for row in hive.json("cost", "--by", "project")}
    assert costs == {"shop": 2, "oss/shop": 1}
    assert [row["key"] for row in hive.json("cost", "--project", agents)] == ["eve"]
    assert hive.json("cost", "--project", ".", "--by", "day", "--since", "1h")[0]["usd"] == 2
    assert [agent["agent_id"] for agent in hive.json("ps", "--project", ".")] == ["ada", "bob"]
    assert hive.agent("eve")["project_root"] == str(agents)


def test_steers_rules_and_mistakes(hive, agents):
    hive.cli("steer", "--project", ".", "use v2")
    told = {name: context(hive.send("UserPromptSubmit", agent=name)) for name in ("bob", "eve")}
    assert "use v2" in told["bob"] and not told["eve"]
    hive.cli("ask", "--project", ".", "Bash(npm publish*)")
    assert "project shop" in hive.cli("rules", "bob").stdout and hive.json("rules", "eve") == []
    assert "the project's rule" in hive.cli("rules", "--try", "npm publish").stdout
    assert f"unrule --project {hive.project}" in hive.error("unrule", "bob", "Bash(npm publish*)")
    assert "1 shared rule applies" in hive.cli("run", "--engine", "generic", "true").stderr
    assert "not a folder" in hive.error("pause", "--project", "shop")
    assert "not both" in hive.error("pause", "--project", ".", "--all")


@pytest.mark.parametrize("stopped", [False, True])
def test_a_moved_repository_keeps_its_name_gates_and_agents(hive, agents, stopped):
    hive.cli("deny", "--project", agents, "Bash(rm *)")
    agents.rename(moved := hive.user_home / "store")
    assert "is gone" in hive.cli("doctor", ok=False).stdout
    hive.cli("restart" if stopped else "up")
    assert denial(hive.send("PreToolUse", agent="new", cwd=str(moved), **bash("rm x")))
    hive.cli("restart")
    listed = hive.json("ps", "--project", moved)
    assert {(a["agent_id"], a["project"]) for a in listed} == {
        (n, "oss/shop") for n in ("eve", "new")
    }
    assert [(rule["project_root"], rule["problem"]) for rule in hive.json("rules")] == [
        (str(moved), None)
    ]


def test_folders_that_are_left_out_are_mentioned(hive):
    assert "no git repository" in hive.cli("pause", "--project", hive.user_home).stderr
    (hive.project / ".gitmodules").touch()
    assert "submodule" in hive.cli("pause", "--project", ".").stderr


def test_an_exemption_does_not_go_along_to_another_project(hive, agents):
    run = ("run", "--name", "cy", "--engine", "generic", "true")
    for folder in (hive.project, agents):
        hive.cli("pause", "--project", folder)
    hive.cli(*run)
    assert hive.cli("resume", "cy").stdout == "cy resumed\n"
    assert "oss/shop is paused" in hive.cli(*run, cwd=agents).stderr
