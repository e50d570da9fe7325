import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hive import bash, context, denial, until
from tests.support.page import lapsed_call

pytestmark = pytest.mark.slow


def test_top_shows_the_floor_and_its_keys_work(hive, terminal):
    assert "needs a terminal" in hive.error("top")
    terminal.hivewire("top")
    terminal.shows("Nobody is here yet")
    hive.send("PreToolUse", agent="ada", **bash("echo [bold]\x1b[2J"))
    terminal.shows("echo [bold]\ufffd[2J")
    hive.send("UserPromptSubmit")
    terminal.shows("bob")
    terminal.press("Down", "p")
    terminal.shows("bob paused")
    assert denial(hive.send("PreToolUse", **bash("ls"))) and not hive.agent("ada")["paused"]
    terminal.press("r", "s", "use v2, quick", "Enter")
    terminal.shows("queued: bob")
    assert "use v2, quick" in context(hive.send("PostToolUse"))

    hive.cli("ask", "bob", "Bash")
    with ThreadPoolExecutor() as pool:
        for name, keys in (("first", ["a"]), ("second", ["x", "no", "Enter"])):
            held = pool.submit(
                hive.send, "PreToolUse", **bash(f"{name}\n" + "line\n" * 60 + "the end")
            )
            terminal.shows(f"command: {name}", beside=["more lines"])
            terminal.press(*["Space"] * 9)
            terminal.shows("the end")
            terminal.press(*["b"] * 9, *keys)
            assert bool(denial(held.result())) == (name == "second")

    terminal.tmux("set-buffer", "pasted harm", ";", "paste-buffer", "-p")
    terminal.press("k", "h")
    until(lambda: hive.agent("ada")["halted"])
    assert not (hive.agent()["halted"] or hive.agent()["paused"])
    hive.kill_daemon()
    terminal.shows("Disconnected")
    terminal.press("q")
    terminal.shows("exit=0")


def test_a_second_press_does_not_approve_the_next_call(hive, terminal):
    for name in ("first", "second"):
        lapsed_call(hive, f"deploy {name}")
    terminal.hivewire("top")
    terminal.shows("deploy first")
    terminal.press("a", "a")
    terminal.shows("deploy second", beside=["a approve"])
    assert len(hive.op("approvals")) == 1


def test_keys_act_on_the_agent_that_was_chosen_though_the_list_changes(hive, terminal):
    hive.send("UserPromptSubmit")
    terminal.hivewire("top")
    terminal.shows("bob")
    terminal.press("s", "for bob")
    terminal.shows("Steer bob: for bob")
    lapsed_call(hive, "deploy", agent="ada")  # which puts her first
    until(lambda: -1 < (screen := terminal.screen()).find("ada") < screen.find("bob"))
    os.kill(daemon := hive.pid, signal.SIGSTOP)  # a slow link
    terminal.press("Enter", "a", "p", "p", "h")
    os.kill(daemon, signal.SIGCONT)
    until(lambda: hive.agent()["halted"])
    assert hive.agent()["paused"] and hive.agent()["queued_steers"] == 1
    ada = hive.agent("ada")
    assert not (ada["paused"] or ada["halted"] or ada["queued_steers"]) and hive.op("approvals")


def test_top_is_a_home_screen(hive, shop, terminal):
    script = "echo new >> a.txt; echo hello from inside; exec cat"
    terminal.hivewire("top", env={"PAGER": "cat"})
    terminal.shows("Nobody is here yet")
    terminal.press("?")
    terminal.shows("Attach to its terminal")
    terminal.press("?", "n", f"--worktree --name bob --engine generic sh -c '{script}'", "Enter")
    go_back(terminal, "bob is on the wire")
    terminal.shows("bob: ")
    terminal.press("o")
    terminal.shows("hello from inside", beside=["Ctrl-b d"])
    terminal.press("C-b", "d")
    terminal.shows("q quit")
    hive.send("UserPromptSubmit")
    terminal.press("i")
    terminal.shows("bob has not stopped yet")
    hive.send("UserPromptSubmit")
    hive.send("Stop", last_assistant_message="First line.\n[red]Second line.")
    terminal.press("e")
    terminal.shows("[red]Second line.")
    terminal.press("d")
    go_back(terminal, "+new")
    shop.write({"unseen.txt": "x"}, hive.paths.worktree("bob"))
    terminal.press("M")
    terminal.shows("has changed since you saw its diff")
    terminal.press("d")
    go_back(terminal, "unseen.txt")
    terminal.press("M", "y", "Enter")
    go_back(terminal, "merged bob into main")
    terminal.press("K", "Enter")
    terminal.shows("Nothing was done")
    terminal.press("K", "y", "Enter")
    terminal.shows("ended bob")

    terminal.press("t", "n")
    terminal.shows("New task:")
    terminal.tmux("set-buffer", "tidy up\nthe shopp", ";", "paste-buffer", "-p")
    terminal.shows("tidy up↵the shopp")
    terminal.press("BSpace", "Enter")
    terminal.shows("Task 1: tidy up\n", beside=["| the shop\n"])
    terminal.press("K", "y", "Enter")
    terminal.shows("task 1 is dropped")

    for number in range(200):
        hive.send("UserPromptSubmit", agent=f"a{number}", prompt=f"job{number}x")
    terminal.press("t")
    terminal.shows("of 201")
    terminal.press("/", "job117x", "Enter", "h")
    until(lambda: [each["agent_id"] for each in hive.op("ps") if each["halted"]] == ["a117"])


def go_back(terminal, said):
    terminal.shows(said, beside=["Press any key to go back"])
    terminal.insist(lambda: terminal.press("Enter"), lambda: "q quit" in terminal.screen())
