from concurrent.futures import ThreadPoolExecutor

from tests.support.hive import bash, context, denial, until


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
