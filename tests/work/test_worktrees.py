"""Making worktrees that work at once, and removing them without losing work."""

import shlex
import shutil
import subprocess

import pytest

from tests.support.hive import bash, context, git, until

SETUP = "worktree.setup = 'mkdir data; echo $HIVE_PORT > data/port; cp .env data/env'\n"


def test_it_gets_the_named_ignored_files_its_set_up_and_ports_of_its_own(shop, hive):
    shop.commit({".worktreeinclude": "\ufeff.env\r\n\r\n*.txt\r\n", ".hivewire.toml": SETUP})
    shop.write({".env": "KEY=1", "app/.env": "KEY=2", "data/big": "", "untracked.txt": ""})
    assert "hivewire trust" in shop.start(name="ada").stderr
    assert not (hive.paths.worktree("ada") / "data").exists()
    assert "--yes" in hive.error("trust")
    assert "only the operator" in hive.error("trust", "--yes", env={"AGENT_ID": "ada"})
    hive.cli("trust", "--yes")
    port, tree = shop.start(script="echo $HIVE_PORT").stdout, hive.paths.worktree("bob")
    assert (tree / "data/port").read_text() == port and (tree / "data/env").read_text() == "KEY=1"
    assert (tree / "app/.env").exists() and not (tree / "data/big").exists()
    assert not (tree / "untracked.txt").exists()
    assert abs(int(port) - hive.agent("ada")["port"]) >= 10
    ran = hive.cli("exec", "bob", "--", "sh", "-c", "echo $HIVE_PORT; pwd; exit 7", ok=False)
    assert (ran.returncode, ran.stdout) == (7, f"{port}{tree}\n")
    assert hive.agent()["branch"] == "hivewire/bob"
    hive.cli("rm", "bob")
    shop.commit({".hivewire.toml": SETUP.replace("mkdir", "mkdir -p")})
    assert "has changed" in shop.start(name="cy").stderr


def test_a_launch_that_fails_leaves_nothing(shop, hive):
    assert "cannot be a name" in shop.start(name="../x", ok=False).stderr
    assert "no branch, tag or commit" in shop.start("--from", "mian", ok=False).stderr
    shop.start("--deny", "Bash(", ok=False)
    shop.trust("worktree.setup = 'echo no network; false'")
    assert "\nno network\n" in shop.start(ok=False).stderr
    assert shop.is_tidy() and hive.op("ps") == []


def test_a_repository_without_commits(hive):
    said = hive.error("run", "--worktree", "--engine", "generic", "true")
    assert "git commit" in said and not hive.paths.worktrees.exists()


def test_rm_keeps_work_and_force_leaves_a_way_back(shop, hive):
    tree = shop.worker({"data/results.csv": "1", "data/node_modules/a.js": "", ".env": "KEY"})
    shop.write({".env": "KEY"})
    assert "ignores: data/results.csv." in hive.cli("rm", "--exited").stdout
    shop.commit({"committed.txt": ""}, tree)
    shop.write({"new.txt": ""}, tree)
    assert "uncommitted changes: new.txt" in hive.error("rm", "bob")
    way_back = hive.cli("rm", "bob", "--force").stdout.partition("back: ")[2].partition("\n")[0]
    assert shop.is_tidy() and not tree.exists()
    subprocess.run(shlex.split(way_back), check=True)
    kept = shop.git("diff", "--name-only", "main", "bob").split()
    assert kept == ["committed.txt", "data/results.csv", "new.txt"]


def test_a_repository_inside_it_is_set_aside_and_not_deleted(shop, hive):
    git(tree := shop.worker({"lib/code.py": "1"}), "init", "-q", "lib")
    shop.commit({}, tree / "lib")
    assert "lib" in hive.error("rm", "bob")
    assert "kept in" in hive.cli("rm", "bob", "--force").stdout
    assert len(list(hive.paths.set_aside.glob("bob-*/lib/code.py"))) == 1
    shop.start()


@pytest.mark.parametrize("forget", [True, False])
def test_a_deleted_folder_frees_the_name_and_keeps_the_commits(shop, hive, forget):
    shop.commit({}, tree := shop.worker({"work.txt": ""}))
    shutil.rmtree(tree)
    if forget:
        assert "stay on the branch hivewire/bob" in hive.cli("rm", "bob").stdout
    kept = shop.start().stderr.partition("it is now ")[2].split()[0]
    assert "work.txt" in shop.git("ls-tree", kept) and not (tree / "work.txt").exists()


def test_a_repository_that_has_moved_or_gone(shop, hive):
    shop.worker({"new.txt": ""})
    shop.worker({"precious.txt": ""}, name="ada")
    moved = shop.root.rename(hive.root / "moved")
    assert "new place" in hive.error("rm", "bob", cwd=hive.root)
    hive.cli("merge", "bob", cwd=moved)
    hive.cli("rm", "bob", cwd=moved)
    assert (moved / "new.txt").exists()
    shutil.rmtree(moved)
    hive.cli("rm", "ada", "--force", cwd=hive.root)
    assert len(list(hive.paths.set_aside.glob("ada-*/precious.txt"))) == 1


@pytest.mark.parametrize("options", [["--worktree"], []], ids=["worktrees", "one checkout"])
def test_two_agents_that_change_one_file_are_told_once(shop, hive, options):
    def edit(name, file):
        hive.send("PreToolUse", agent=name, **bash(f"echo {name} >> {file}"))
        hive.cli("exec", name, "sh", "-c", f"echo {name} >> {file}")
        hive.send("CostSample", agent=name, usd=0.01)
        hive.send("Stop", agent=name)
        hive.op("result", name=name)

    for name in ("ada", "bob"):
        hive.start("run", "--name", name, *options, "--engine", "generic", "sleep", "100")
        hive.reaches("starting", name)
    edit("ada", "a.txt"), edit("bob", "b.txt")
    assert "overlap" not in str(hive.events())
    edit("bob", "a.txt"), edit("ada", "a.txt"), edit("bob", "a.txt")
    until(lambda: "overlap" in str(hive.events()))
    for name, other in (("ada", "bob"), ("bob", "ada")):
        told = context(hive.send("UserPromptSubmit", agent=name))
        assert told.count(f"Agent {other} has also changed a.txt.") == 1
    if options:
        edit("ada", "b.txt")
        until(lambda: hive.agent("bob")["queued_steers"])
        hive.cli("rm", "ada", "--force")
        assert not hive.agent("bob")["queued_steers"]


def test_a_slow_look_at_a_change_holds_up_no_restart(shop, hive):
    (shop.root / ".git/info/attributes").write_text("new.txt filter=slow\n")
    shop.git("config", "filter.slow.clean", f"touch {hive.root}/looking; sleep 100")
    shop.start(script="echo 1 > new.txt")
    until((hive.root / "looking").exists)
    hive.cli("restart")
