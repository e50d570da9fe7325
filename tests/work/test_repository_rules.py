"""The rules in `.hivewire.toml`."""

import pytest

from tests.support.hive import bash, denial, until

RULES = '\ufeff[rules]\r\ndeny = ["Bash(git push*)"]\r\n\r\nask = ["Bash(npm publish*)"]\r\n'


def launch(hive, *options, name="bob"):
    hive.start("run", "--name", name, *options, "--engine", "generic", "sleep", "100")
    hive.reaches("starting", name)


def is_denied(hive, command="git push", name="bob", **more):
    hive.op("ps")
    return bool(denial(hive.send("PreToolUse", agent=name, **bash(command), **more)))


def test_they_hold_every_agent_there_and_no_other(shop, hive):
    shop.write({".hivewire.toml": RULES})
    assert "denied" in hive.cli("rules", "--try", "git push").stdout
    assert is_denied(hive, name="ada", cwd=str(shop.root / "deep"))
    assert not is_denied(hive, name="cy", cwd=str(hive.root))
    launch(hive, "--worktree")
    assert is_denied(hive) and is_denied(hive, "npm publish", patience=0.001)
    assert {rule["source"] for rule in hive.json("rules")} == {"repository"}
    assert ".hivewire.toml" in hive.error("unrule", "--project", ".", "Bash(git push*)")
    hive.kill_daemon(for_good=True)
    assert denial(hive.shim("PreToolUse", bash("git push"), engine="generic"))


@pytest.mark.parametrize("options", [["--worktree"], []])
def test_no_agent_lifts_them_by_editing_the_file(shop, hive, options):
    shop.commit({".hivewire.toml": RULES})
    launch(hive, *options)
    shop.commit({".hivewire.toml": None}, hive.paths.worktree("bob") if options else None)
    hive.cli("restart")
    assert is_denied(hive)
    assert bool(hive.json("rules")[0]["problem"]) != bool(options)
    hive.cli("trust")
    assert is_denied(hive) == bool(options)


def test_a_worktree_has_those_of_the_branch_that_it_came_from(shop, hive):
    shop.git("checkout", "-qb", "release")
    shop.commit({".hivewire.toml": RULES})
    shop.git("checkout", "-q", "main")
    launch(hive, "--from", "release")
    assert is_denied(hive)


@pytest.mark.parametrize(
    "mistake", ['deny = ["Bash(x*)"', 'denny = ["Bash"]', 'deny = ["Bash("]', "allow = []"]
)
def test_a_mistake_names_its_line_and_opens_no_gate(shop, hive, mistake):
    shop.write({".hivewire.toml": RULES})
    launch(hive)
    shop.write({".hivewire.toml": f"\n[rules]\n{mistake}"})
    assert "line 3" in hive.error("run", "--engine", "generic", "true")
    assert "line 3" in hive.error("trust") and "line 3" in hive.error("config")
    hive.cli("restart")
    assert is_denied(hive)
    shop.write({".hivewire.toml": 'rules.deny = ["Bash(make*)"]'})
    until(lambda: is_denied(hive, "make"))
