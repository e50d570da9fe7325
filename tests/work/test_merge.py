"""`diff` and `merge`, on repositories in awkward states."""

import shutil
import subprocess

import pytest

from hivewire.git import changes
from hivewire.protocol.workspace import Workspace
from tests.support import needs
from tests.support.hive import context, git, until

pytestmark = pytest.mark.slow

CHECK = "check.command = 'test ! -e broken || { echo 1 test failed; exit 3; }'\n"
ODD = ["-rf", "a b\tc\nd", "caf\udce9", "[x]*", ":(top)x", "é/\x1b[2J"]


def test_committed_and_uncommitted_work_lands_beside_the_users_edits(shop, hive):
    tree = shop.worker({"b.txt": None, **dict.fromkeys(ODD, "odd\n")})
    shop.commit({}, tree)
    shop.write({"new.txt": "new\n"}, tree)
    shop.commit({"moved.txt": "on\n"})
    shop.write({"a.txt": "mine\n", "staged.txt": "mine\n"})
    shop.git("add", "staged.txt")
    status, objects = shop.git("status", "-s"), shop.git("count-objects")
    patch = hive.cli("diff", "bob").stdout
    assert "+new" in patch and "-b" in patch and "moved" not in patch
    assert "8 files +7 -1" in (stat := hive.cli("diff", "bob", "--stat").stdout)
    assert "\x1b" not in stat and shop.git("count-objects") == objects
    assert git(tree, "status", "-s") == "?? new.txt\n"
    assert "merged bob into main" in hive.cli("merge", "bob").stdout
    assert all((shop.root / name).exists() for name in [*ODD, "new.txt", "moved.txt"])
    assert shop.git("status", "-s") == status and (shop.root / "a.txt").read_text() == "mine\n"
    assert (hive.agent()["merged"], hive.agent()["files"]) == (True, 8)
    assert "already has" in hive.cli("merge", "bob").stdout
    hive.cli("rm", "bob")
    assert shop.is_tidy()


@pytest.mark.parametrize("name", ["a.txt", "new.txt", "data/x"])
def test_it_never_overwrites_a_file_of_the_users(shop, hive, name):
    git(shop.worker({name: "theirs\n"}), "add", "-f", name)
    shop.write({name: "mine\n"})
    shop.git("config", "merge.autoStash", "true")
    before = shop.head()
    assert name in hive.error("merge", "bob")
    assert (shop.head(), (shop.root / name).read_text()) == (before, "mine\n")


def test_a_conflict_changes_nothing_and_can_be_sent_to_the_agent(shop, hive):
    tree = shop.worker({"a.txt": "1\n"})
    shop.commit({"a.txt": "uno\n", "c.txt": "c\n"})
    before = shop.head()
    said = hive.cli("merge", "bob", ok=False).stderr
    assert "conflicts with main in a.txt" in said and "--send" in said
    assert (tree / "a.txt").read_text() == "1\n" and not hive.agent()["queued_steers"]
    hive.cli("merge", "bob", "--send", ok=False)
    assert "a.txt" in context(hive.send("UserPromptSubmit"))
    hive.send("Stop")
    assert "a merge under way, and work of its own" in hive.error("rm", "bob")
    git(tree, "add", "a.txt")
    assert "markers are left in a.txt" in hive.cli("merge", "bob", ok=False).stderr
    assert shop.head() == before and not shop.git("status", "-s")
    shop.write({"a.txt": "both\n"}, tree)
    assert "c.txt" not in hive.cli("diff", "bob").stdout
    hive.cli("merge", "bob")
    assert (shop.root / "a.txt").read_text() == "both\n"


def test_the_check_is_the_targets_and_runs_on_the_merged_result(shop, hive):
    shop.commit({".hivewire.toml": CHECK})
    tree = shop.worker({".hivewire.toml": "check.command = 'true'\n"})
    assert "hivewire trust" in hive.error("merge", "bob")
    assert "1 test failed" in hive.cli("trust", "--yes", cwd=tree).stdout
    shop.commit({"broken": ""})
    before = shop.head()
    assert "\n1 test failed\n" in hive.cli("merge", "bob", "--send", ok=False).stderr
    assert shop.head() == before and shop.git("worktree", "list").count("\n") == 1
    assert "1 test failed" in context(hive.send("UserPromptSubmit"))
    assert "Let it finish" in hive.error("merge", "bob")
    hive.send("Stop")
    (tree / "broken").unlink()
    assert "only the operator" in hive.error("merge", "bob", env={"AGENT_ID": "bob"})
    assert "the check passed" in hive.cli("merge", "bob").stdout


def test_it_lands_the_commit_that_it_checked_also_if_the_target_moves(shop, hive):
    log, commit = hive.root / "checked", "git -c user.name=t -c user.email=t@t commit -q"
    once = f'test -e {log} || (cd "$HIVE_PROJECT"; {commit} --allow-empty -m meanwhile)'
    shop.trust(f"check.command = '''\n{once}\ngit rev-parse HEAD >> {log}\ntouch litter'''")
    shop.worker({"new.txt": ""})
    assert "has moved" in hive.cli("merge", "bob").stderr
    assert log.read_text().split()[1:] == [shop.head()] and "meanwhile" in shop.git("log")
    assert not (shop.root / "litter").exists()


def test_squashing_twice(shop, hive):
    tree = shop.worker({"a.txt": "1\ntwo\nthree\n"}, "--prompt", "Use digits\nplease")
    shop.commit({"c.txt": ""})
    hive.cli("merge", "bob", "--squash")
    shop.write({"a.txt": "I\ntwo\nthree\n"}, tree)
    hive.cli("merge", "bob", "--squash", "-m", "Roman")
    assert shop.git("log", "--format=%s").split("\n") == ["Roman", "Use digits", *["a change"] * 2]
    assert (shop.root / "a.txt").read_text().startswith("I\n")
    hive.cli("rm", "bob")
    assert shop.is_tidy()


@pytest.mark.parametrize("place", ["nowhere", "elsewhere"])
def test_a_target_that_is_not_checked_out_here(shop, hive, place):
    shop.git("branch", "release")
    shop.commit({"later.txt": ""})
    if place == "elsewhere":
        shop.git("worktree", "add", "-q", hive.root / place, "release")
    assert not (shop.worker({"new.txt": ""}, "--from", "release") / "later.txt").exists()
    hive.cli("merge", "bob")
    assert "new.txt" in shop.git("ls-tree", "release") and "new" not in shop.git("ls-tree", "main")
    assert (hive.root / place / "new.txt").exists() == (place == "elsewhere")


def test_a_detached_head_and_a_target_that_is_being_rebased(shop, hive):
    shop.git("checkout", "-q", "--detach")
    shop.worker({"new.txt": ""})
    assert "--into" in hive.error("merge", "bob")
    shop.git("checkout", "-q", "main")
    shop.git("-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD")
    assert "being rebased" in hive.error("merge", "bob", "--into", "main")
    shop.git("rebase", "--abort")
    hive.cli("merge", "bob")
    assert (shop.root / "new.txt").exists()


def test_git_hooks_that_fail(shop, hive):
    for name in ("post-checkout", "pre-commit", "post-merge"):
        shop.hook(name, f"echo {name} says no; exit 1")
    shop.trust(CHECK)
    assert "post-checkout says no" in shop.start(script="touch new.txt").stderr
    assert "pre-commit says no" in hive.cli("merge", "bob", ok=False).stderr
    assert git(hive.paths.worktree("bob"), "status", "-s") == "?? new.txt\n"
    hive.cli("merge", "bob", "--no-verify")
    assert (shop.root / "new.txt").exists()


def test_large_files(shop, hive):
    needs.program("git-lfs")
    shop.git("lfs", "install", "--local")
    shop.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "a.bin": "old"})
    shop.trust("check.command = 'grep -q new b.bin'")
    assert (shop.worker({"b.bin": "new"}) / "a.bin").read_text() == "old"
    hive.cli("merge", "bob")
    hive.cli("rm", "bob")
    assert (
        "git-lfs" in shop.git("show", "main:b.bin") and (shop.root / "b.bin").read_text() == "new"
    )


def test_a_pull_request(shop, hive):
    shop.worker({"new.txt": ""})
    assert "needs GitHub's command" in hive.error("merge", "bob", "--pr") or shutil.which("gh")
    (gh := hive.root / "gh").write_text(f'#!/bin/sh\necho "$@" > {gh}.log; echo https://x/pull/1')
    gh.chmod(0o755)
    env, before = {"PATH": f"{hive.root}:{hive.env['PATH']}"}, shop.head()
    assert "no remote" in hive.error("merge", "bob", "--pr", env=env)
    git(hive.root, "init", "-q", "--bare", remote := hive.root / "remote.git")
    shop.git("remote", "add", "origin", remote)
    assert "https://x/pull/1" in hive.cli("merge", "bob", "--pr", env=env).stdout
    assert "pr create --base main --head hivewire/bob" in (hive.root / "gh.log").read_text()
    assert "new.txt" in git(remote, "ls-tree", "hivewire/bob") and shop.head() == before


@pytest.mark.parametrize("way", ["--ff-only", "--squash"])
def test_a_merge_made_elsewhere_is_noticed(shop, hive, way):
    shop.commit({}, shop.worker({"a.txt": "1\n"}))
    assert not hive.json("result", "bob")["merged"]
    assert "not merged" in hive.error("rm", "bob")
    shop.git("merge", "-q", way, "hivewire/bob")
    shop.commit({"c.txt": ""})
    shop.commit({"a.txt": "edited since\n"})
    until(lambda: hive.agent()["merged"])
    hive.cli("rm", "bob")
    assert shop.is_tidy()


def merge_is_whole_or_absent_and_goes_on(shop, hive):
    landed = {"x", "y"} & set(shop.git("ls-tree", "--name-only", "main").split())
    assert len(landed) != 1
    hive.cli("merge", "bob")
    assert (shop.root / "x").exists() and (shop.root / "y").exists()
    assert shop.git("status", "-s") == "M b.txt" and (shop.root / "b.txt").read_text() == "mine\n"
    hive.cli("rm", "bob")
    assert shop.is_tidy()


def ready_to_merge(shop, name="bob"):
    shop.worker({"x": "x", "y": "y", "a.txt": "theirs\n"}, name=name)
    shop.commit({"moved": ""})
    shop.write({"b.txt": "mine\n"})


@pytest.mark.parametrize(
    "step", ["add", "commit", "reset", "commit-tree", "worktree", "ls-files", "merge", "diff"]
)
@pytest.mark.parametrize("order", ['kill -9 $PPID; exec "$GIT" "$@"', '"$GIT" "$@"; kill -9 $PPID'])
def test_killed_at_any_step(shop, hive, step, order):
    shop.commit({".worktreeinclude": ".env\n"})
    shop.trust(CHECK)
    ready_to_merge(shop)
    script = f'GIT={shutil.which("git")}\ncase " $* " in *" {step} "*) {order};; esac\n'
    (wrapper := hive.root / "git").write_text(f'#!/bin/sh\n{script}exec "$GIT" "$@"\n')
    wrapper.chmod(0o755)
    killed = hive.cli("merge", "bob", ok=False, env={"PATH": f"{hive.root}:{hive.env['PATH']}"})
    assert killed.returncode == -9
    merge_is_whole_or_absent_and_goes_on(shop, hive)


@pytest.mark.parametrize("moment", ["writing files", "moving the branch"])
def test_killed_together_with_its_git(shop, hive, moment):
    ready_to_merge(shop)
    kill = f'test "$PWD" = "{shop.root}" && kill -9 $(cat {hive.root}/pid) 0'
    (script := hive.root / "killer").write_text(f"{kill}\nexec cat\n")
    if moment == "writing files":
        (shop.root / ".git/info/attributes").write_text("y filter=killer\n")
        shop.git("config", "filter.killer.smudge", f"sh {script}")
    else:
        shop.hook("reference-transaction", f"grep -q heads/main && sh {script}; true")
    line = f"echo $$ > {hive.root}/pid; exec {hive.program} merge bob"
    assert hive.start("-c", line, program="sh", stderr=subprocess.DEVNULL).wait() == -9
    assert (shop.root / "x").exists() and "x" not in shop.git(
        "ls-tree", "--name-only", "main"
    ).split()
    script.write_text("exec cat\n")
    merge_is_whole_or_absent_and_goes_on(shop, hive)


def test_merges_at_once_land_one_after_another(shop, hive):
    names = ["ada", "bob", "cy"]
    for name in names:
        shop.worker({name: ""}, name=name)
    assert [each.wait() for each in [hive.start("merge", name) for name in names]] == [0] * 3
    assert all((shop.root / name).exists() for name in names)


def test_the_diff_of_an_agent_without_a_worktree_leaves_out_earlier_edits(shop, hive):
    shop.write({"a.txt": "mine\n", "notes.txt": "mine\n"})
    hive.cli("run", "--name", "bob", "--engine", "generic", "sh", "-c", "echo new > new.txt")
    assert "+new" in (patch := hive.cli("diff", "bob").stdout) and "mine" not in patch
    assert hive.json("result", "bob")["files"] == 1
    assert "no worktree" in hive.error("merge", "bob")


@pytest.mark.parametrize("conflict", [False, True])
def test_commits_that_the_user_has_dropped_do_not_come_back(shop, hive, conflict):
    shop.commit({"oops.txt": "secret"})
    tree = shop.worker({"a.txt": "theirs\n"})
    shop.git("reset", "-q", "--hard", "HEAD~")
    if conflict:
        shop.commit({"a.txt": "mine\n"})
        hive.cli("merge", "bob", "--send", ok=False)
        shop.write({"a.txt": "both\n"}, tree)
    assert "oops" not in hive.cli("diff", "bob").stdout
    assert "1 file changed" in hive.cli("merge", "bob").stdout
    assert "oops" not in shop.git("log", "--name-only", "main")
    hive.cli("rm", "bob")


def test_the_hooks_are_the_users_and_the_message_is_the_task(shop, hive):
    shop.write({"data/hooks/pre-commit": "#!/bin/sh\n! git diff --cached | grep debugger"})
    (shop.root / "data/hooks/pre-commit").chmod(0o755)
    shop.git("config", "core.hooksPath", "data/hooks")
    tree = shop.worker(
        {"a.js": "debugger"}, "--prompt", "-", stdin="---\nid: 1\n---\n\n# Add a\nnow"
    )
    assert "+debugger" in hive.cli("merge", "bob", ok=False).stderr
    hive.send("UserPromptSubmit", prompt="yes, go ahead"), hive.send("Stop")
    shop.write({"a.js": "fine"}, tree)
    hive.cli("merge", "bob")
    assert shop.git("log", "-1", "--format=%s") == "Add a"


def test_what_the_set_up_has_written_is_not_its_work(shop, hive):
    shop.trust("worktree.setup = 'echo 1 | tee b.txt a.txt local; ln -s /x link'")
    tree = shop.worker({})
    assert hive.json("result", "bob")["files"] == 0
    shop.write({"a.txt": "its own\n", "new.txt": ""}, tree)
    hive.cli("merge", "bob")
    assert shop.git("show", "--format=", "--name-only").split() == ["a.txt", "new.txt"]
    hive.cli("rm", "bob")


def test_a_sparse_checkout_and_an_empty_repository_inside_the_worktree(shop, hive):
    shop.commit({"in/a": "", "out/b": "b"})
    shop.git("sparse-checkout", "set", "in")
    git(tree := shop.worker({"elsewhere/new": "1"}), "init", "-q", "empty")
    assert not (tree / "out").exists() and "elsewhere/new" in hive.error("rm", "bob")
    hive.cli("merge", "bob")
    assert shop.git("show", "--format=", "--name-status") == "A\telsewhere/new"


def test_a_commit_during_a_survey_does_not_look_like_a_merge(shop, monkeypatch):
    tree, listing = shop.worker({"new.txt": "x\n"}), changes._files

    def commit_meanwhile(*args):
        if git(tree, "status", "--short"):
            shop.commit({}, tree)
        return listing(*args)

    def as_before_the_commit(looking, tip, target):
        return looking.is_ancestor(start if tip == "HEAD" else tip, target)

    monkeypatch.setattr(changes, "_files", commit_meanwhile)
    monkeypatch.setattr(changes, "is_merged", as_before_the_commit)
    workspace = Workspace(folder=str(tree), is_own=True, base=(start := shop.head()), target="main")
    assert not changes.survey(workspace, shop.root).merged
