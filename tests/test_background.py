"""Spawned agents, with a stand-in for the CLI."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from hivewire.platform.tmux import Tmux
from hivewire.protocol.events import WAKE_LINE
from tests.support.hive import bash, context, denial, git, is_gone, until

pytestmark = [pytest.mark.usefixtures("tmux"), pytest.mark.slow]

STAND_IN = f"""#!{sys.executable}
import os, signal, sys
print(sys.argv[1:], os.environ.get("SECRET"), os.environ.get("TMUX"), os.getcwd())
while (line := input("> ")) != "quit":
    print("got", line)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
os.closerange(0, 3)  # tmux is most likely to miss an exit that follows this
os._exit(0)
"""
SLEEPER = ("--engine", "generic", "sleep", "100")


@pytest.fixture
def spawn(hive):
    program = hive.root / "stand-in"
    program.write_text(STAND_IN)
    program.chmod(0o755)

    def spawn(*options, name="bob", args=(), **how):
        hive.cli("spawn", "--name", name, "--engine", "generic", *options, program, *args, **how)
        hive.shows(">", name)
        hive.send("SessionStart", agent=name)

    return spawn


def test_it_gets_its_callers_environment_which_is_kept_nowhere(hive, spawn):
    spawn(name="ada", env={"SECRET": "sk-first"})
    spawn(args=["a;", "#(x) $y"], env={"SECRET": "sk-second", "TMUX": "/theirs,1,0"})
    assert f"['a;', '#(x) $y'] sk-second None {hive.project}" in hive.cli("peek", "bob").stdout
    assert not hive.files_containing("sk-")
    server = psutil.Process(hive.agent()["pid"]).parent()
    assert "sk-" not in json.dumps([server.environ(), server.cmdline()]) and server.cwd() == "/"
    assert "still running" in hive.error("spawn", "--name", "bob", *SLEEPER)
    hive.cli("down", "--force")
    until(lambda: not hive.processes())


def test_attach_enters_it_and_lets_go_at_its_end(hive, spawn, terminal):
    spawn()
    terminal.attach("bob")
    terminal.submit("hello")
    terminal.shows("got hello")
    terminal.press("quit", "Enter")
    terminal.shows("exit=0")
    assert not hive.reaches("exited")["lost"] and "got hello" in hive.screen()


def test_attach_passes_on_what_a_cli_asks_of_a_terminal(hive, terminal):
    asks = r"\033]0;its title\007\033]52;c;Y29waWVk\007\033[38;2;1;2;3mcolour"
    script = f"stty raw -echo; printf ready; head -c 1; printf '{asks}'; exec cat -v"
    hive.cli("spawn", "--name", "bob", "--engine", "generic", "sh", "-c", script)
    terminal.shell({"COLORTERM": "truecolor"})
    terminal.tmux("set", "-s", "set-clipboard", "on")
    terminal.press(f"{hive.program} attach bob", "Enter")
    terminal.shows("ready")
    terminal.press("x")
    terminal.shows("colour")
    assert "38;2;1;2;3" in terminal.tmux("capture-pane", "-pe")
    until(lambda: terminal.tmux("show-buffer", check=False) == "copied")
    until(lambda: "its title" in terminal.tmux("display", "-p", "#T"))
    terminal.press("C-b", "C-b", "C-b", "x", "BTab", "M-b", "C-Left", "C-b", "C-z")
    terminal.press("-l", "\x1b[27;2;13~\x1b[32;2u.")
    terminal.shows("^B^Bx^[[Z^[b^[[1;5D^Z^M .")
    terminal.press("C-z")
    terminal.shows("Stopped")
    terminal.press("fg", "Enter")
    terminal.shows("colour")


def test_the_end_of_one_agent_leaves_nothing_over_the_next_ones_screen(hive, spawn):
    spawn(name="ada"), spawn(name="cy")
    subprocess.run(Tmux(hive.paths).command("send", "-t", hive.op("attach", name="cy"), "C-d"))
    hive.reaches("exited", "cy")
    spawn()
    assert not Tmux(hive.paths).look(hive.op("attach", name="bob")).scrolled


def test_attach_says_where_a_run_agent_is(hive, terminal):
    terminal.hivewire("run", "--name", "bob", *SLEEPER)
    hive.reaches("starting")
    assert "/dev/" in hive.error("attach", "bob")


def test_without_tmux_spawn_says_how_to_get_it(hive):
    command = ["spawn", "--engine", "generic", sys.executable]
    assert "install tmux" in hive.error(*command, env={"PATH": "/nowhere"})
    assert hive.json("ps") == []


def test_kill_ends_a_stubborn_family_and_nobody_else(hive, spawn):
    spawn(name="ada")
    family = "trap '' TERM HUP; sh -c 'setsid sleep 100 & wait' & wait"
    hive.cli("spawn", "--name", "bob", "--engine", "generic", "sh", "-c", family)
    root = psutil.Process(hive.agent()["pid"])
    until(lambda: len(root.children(recursive=True)) == 2)
    pids = [root.pid, *(child.pid for child in root.children(recursive=True))]
    assert "only those" in hive.error("kill", "bob", env={"AGENT_ID": "ada"})
    hive.cli("kill", "bob")
    assert all(map(is_gone, pids)) and not is_gone(hive.agent("ada")["pid"])
    assert hive.agent()["state"] == "exited" and not hive.agent()["lost"]


def test_restore_brings_back_the_lost_with_their_gates(hive, spawn):
    spawn("--deny", "Bash(git push*)")
    spawn(name="ada")
    hive.cli("kill", "ada")
    pid = hive.agent()["pid"]
    hive.kill_daemon()
    psutil.Process(pid).parent().kill()
    until(lambda: is_gone(pid))
    assert hive.cli("restore", "--all", cwd="/").stdout == "bob\n"
    hive.shows(str(hive.project))
    assert denial(hive.send("PreToolUse", **bash("git push")))


def test_restore_keeps_the_bridge_but_no_url_that_might_hold_a_key(hive, spawn, model):
    spawn("--bridge", "openai", "--upstream", f"{model.url}/v1")
    spawn("--bridge", "openai", "--upstream", f"{model.url}/sk-secret/v1", name="ada")
    for name in ("bob", "ada"):
        hive.cli("kill", name)
    hive.cli("restore", "bob")
    assert hive.json("bridges")[0]["upstream"] in model.url
    assert "may hold a key" in hive.error("restore", "ada") and not hive.files_containing("sk-")


def test_only_the_fixed_line_is_typed_and_then_the_operator_is_told(hive, spawn):
    hive.configure("office.wake_seconds = 0.4")
    spawn()
    assert "will be woken" in hive.cli("mail", "send", "bob", "rm -rf everything").stdout
    until(lambda: hive.screen().count(f"got {WAKE_LINE}") == 3, explain=hive.screen)
    until(lambda: hive.op("floor")["agents"][0]["headline"] == "Unread mail")
    assert "everything" not in hive.screen() and hive.screen().count("got") == 3
    assert "everything" in context(hive.send("UserPromptSubmit"))
    until(lambda: not hive.op("floor")["needing"])


def test_a_hung_cli_gets_the_line_once_and_enter_when_it_shows_it(hive, spawn):
    hive.configure("office.wake_seconds = 0.8")
    os.mkfifo(thaw := hive.root / "thaw")
    script = f"stty -icanon -echo; printf '> '; cat {thaw}; head -c {len(WAKE_LINE)}; read rest"
    hive.cli("spawn", "--name", "bob", "--engine", "generic", "sh", "-c", f"{script}; echo [$rest]")
    hive.shows(">")
    hive.send("SessionStart")
    hive.cli("steer", "bob", "go on")
    until(lambda: "not-woken" in str(hive.events("bob")))
    assert str(hive.events("bob")).count("typed") == 1
    thaw.write_text("")
    hive.shows(f"> {WAKE_LINE}[]")


@pytest.mark.parametrize("gate", [["pause"], ["halt"], ["budget", "--tokens", "1"]])
def test_a_gated_agent_is_not_woken_until_it_is_freed(hive, spawn, gate):
    spawn()
    spawn(name="ada")
    hive.send("CostSample", model="m", input=5)
    hive.cli(*gate, "bob")
    hive.cli("steer", "--all", "go on")
    hive.shows(f"got {WAKE_LINE}", "ada")
    assert WAKE_LINE not in hive.screen()
    hive.cli("budget", "bob", "--off", ok=None)
    hive.cli("resume", "bob")
    hive.shows(f"got {WAKE_LINE}")


def test_a_steer_wakes_no_agent_whose_opening_prompt_is_still_to_come(hive, spawn, model):
    bridge = 'bridge = { api = "openai", base_url_env = "URL", inbox_delivery = "terminal" }'
    hive.configure(f'[engines.mine]\nprompt_flags = ["--message"]\n{bridge}')
    spawn("--engine", "mine", "--upstream", model.url, "--prompt", "begin")
    spawn(name="ada")
    hive.cli("steer", "--all", "go on")
    hive.shows(f"got {WAKE_LINE}", "ada")
    assert WAKE_LINE not in hive.screen() and "go on" in context(hive.send("UserPromptSubmit"))


def test_resume_wakes_an_agent_whose_turn_was_cut_short(hive, spawn):
    spawn()
    hive.send("UserPromptSubmit")
    hive.cli("halt", "bob")
    hive.send("PreToolUse", **bash("ls"))
    assert "will be woken" in hive.cli("resume", "bob").stdout
    hive.shows(f"got {WAKE_LINE}")


def test_a_pane_that_someone_is_scrolling_is_left_alone(hive, spawn):
    hive.configure("office.wake_seconds = 0.4")
    spawn()
    subprocess.run(Tmux(hive.paths).command("copy-mode", "-t", hive.op("attach", name="bob")))
    hive.cli("steer", "bob", "go on")
    until(lambda: hive.op("floor")["needing"])
    assert WAKE_LINE not in hive.screen()


def test_the_god_hears_of_its_workers_and_may_start_only_so_many(hive, spawn):
    hive.configure("office.max_agents = 2")
    spawn("--god", "--deny", "Bash(rm*)", name="boss")
    as_boss = {"env": {"AGENT_ID": "boss"}}
    spawn("--goal", "tidy up", **as_boss)
    assert "limit of 2" in hive.error("spawn", *SLEEPER, **as_boss)
    assert denial(hive.send("PreToolUse", **bash("rm x")))
    hive.send("Stop")
    hive.shows(f"got {WAKE_LINE}", "boss")
    told = context(hive.send("UserPromptSubmit", agent="boss"))
    assert "bob, generic, idle" in told and "tidy up" in told and "bob has finished" in told
    for _ in range(10):
        hive.send("PostToolUseFailure", **bash("make"), tool_response="no rule")
    assert "bob has tripped" in context(hive.send("PostToolUse", agent="boss"))
    hive.cli("kill", "bob", **as_boss)
    assert "bob has exited" in context(hive.send("PostToolUse", agent="boss"))


def test_top_shows_mail_and_a_screen(hive, spawn, terminal):
    spawn(args=["on-its-screen"])
    hive.cli("mail", "send", "human", "may I deploy?", env={"AGENT_ID": "bob"})
    terminal.hivewire("top")
    terminal.shows("may I deploy?")
    terminal.press("m", "go ahead", "Enter")
    terminal.shows("human → bob: go ahead")
    assert hive.inbox("bob")[0]["in_reply_to"] == "1"
    terminal.press("v")
    terminal.shows("on-its-screen")


@pytest.mark.parametrize("options", [["--god"], ["--worktree"]])
def test_spawn_can_be_the_first_command(cold_hive, options):
    git(cold_hive.project, "commit", "-qm", "first", "--allow-empty")
    cold_hive.cli("spawn", "--name", "boss", *options, *SLEEPER)
    assert cold_hive.agent("boss")["state"] == "starting"


def test_spawns_at_once_get_a_name_and_a_worktree_each(cold_hive):
    git(cold_hive.project, "commit", "-qm", "first", "--allow-empty")
    spawns = [cold_hive.start("spawn", "--worktree", *SLEEPER) for _ in range(4)]
    assert [each.wait() for each in spawns] == [0] * 4
    folders = {agent["cwd"] for agent in cold_hive.op("ps")}
    assert len(folders) == 4 and all(map(os.path.isdir, folders))
