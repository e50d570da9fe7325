"""Windows' own Python, under Wine."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from contextlib import suppress
from hashlib import sha1
from pathlib import Path

import pytest

from hivewire.demo.script import call
from tests.support.hive import Hive, bash, context, denial, until
from tests.support.needs import missing
from tests.support.ports import fetch
from tools.install_windows_python import FOLDER

# Now and then Wine itself fails to start a process, with error 1359.
pytestmark = pytest.mark.timeout(600)

HOME = "C:\\My Team's hive"
BRIDGED_CLI = """
import json, os, sys, urllib.request
body = {"model": "gpt-4o", "tools": [1], "messages": [{"role": "user", "content": sys.argv[1]}]}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
print(urllib.request.urlopen(url, json.dumps(body).encode()).read().decode())
sys.exit(7)
"""
HOOKED_CLI = """
import json, subprocess, sys
hooks = json.load(open(sys.argv[sys.argv.index("--settings") + 1]))["hooks"]
line = hooks["PreToolUse"][0]["hooks"][0]["command"]
for call in json.load(open("calls.json")):
    done = subprocess.run(line, shell=True, input=json.dumps(call).encode(), capture_output=True)
    print(done.stdout.decode() or "{}")
"""
# Wine has one user and enforces no pipe's access list. So the live pipe's list is read back, and a
# pipe that is made in a stranger's name is offered to our client.
OWNERS = r"""
import ctypes, sys
from hivewire.platform import pipes
advapi, found, text = ctypes.windll.advapi32, ctypes.c_void_p(), ctypes.c_wchar_p()
with pipes.Pipe.connected(sys.argv[1], 5) as pipe:
    advapi.GetSecurityInfo(pipe.fileno(), 6, 4, None, None, None, None, ctypes.byref(found))
spell = advapi.ConvertSecurityDescriptorToStringSecurityDescriptorW
spell(found, 1, 4, ctypes.byref(text), None)
print(text.value.replace(me := pipes.USER, "me"))
pipes.USER = "S-1-5-21-1-2-3-999"
with pipes.Pipe.offered(sys.argv[1] + "-theirs", first=True):
    pipes.USER = me
    pipes.Pipe.connected(sys.argv[1] + "-theirs", 5)
"""
# The price list imports pydantic, which needs bcryptprimitives.dll. Wine 8 has none.
NO_LIST_PRICES = """
class get_snapshot:
    providers = []
    def find_provider(self, *_): raise LookupError
    find_provider_model = find_provider
"""


class Windows:
    def __init__(self, hive):
        self._hive, self.drive = hive, hive.root / "wine/drive_c"
        self.env = hive.env | {"WINEPREFIX": str(hive.root / "wine"), "WINEDEBUG": "-all"}
        self.env |= {"HIVE_HOME": HOME, "WINEDLLOVERRIDES": "mscoree,mshtml="}
        self.env["PYTHONPYCACHEPREFIX"] = "C:\\pycache"
        self.python = f"Z:{FOLDER}/python.exe".replace("/", "\\")
        self.wine("winecfg", "-v", "win10")
        (stand_in := self.drive / "stand-ins/genai_prices").mkdir(parents=True)
        (stand_in / "__init__.py").touch()
        (stand_in / "data_snapshot.py").write_text(NO_LIST_PRICES)
        self.env["PYTHONPATH"] = "C:\\stand-ins"

    def wine(self, *args, ok=True, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        how = {"env": self.env | (env or {}), "cwd": self.drive if self.drive.exists() else None}
        with subprocess.Popen(["wine", *args], **pipes, **how) as child:
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(60)
            child.kill()
            done = subprocess.CompletedProcess(args, child.wait())
            for name in ("stdout", "stderr"):  # not to their ends: Wine's services keep them open
                os.set_blocking((pipe := getattr(child, name)).fileno(), False)
                setattr(done, name, (pipe.read() or b"").decode(errors="replace"))
        log = self.drive / HOME[3:] / "daemon.log"
        logged = log.read_text() if log.exists() else ""
        assert (done.returncode == 0) == ok and "Traceback" not in logged, done.stderr + logged
        return done

    def cli(self, *args, **how):
        return self.wine(self.python, "-m", "hivewire", *args, **how)

    def json(self, *args):
        return json.loads(self.cli(*args, "--json").stdout)

    def script(self, source):
        (self.drive / "cli.py").write_text(source)
        return self.python, "cli.py"


@pytest.fixture
def windows(tmp_path):
    if not (shutil.which("wine") and FOLDER.exists()):
        missing("needs wine, and: uv run tools/install_windows_python.py")
    hive = Hive(tmp_path)
    try:
        yield Windows(hive)
    finally:
        subprocess.run(["wineserver", "-k"], env=hive.env | {"WINEPREFIX": f"{tmp_path}/wine"})
        hive.close()
        shutil.rmtree(tmp_path / "wine", ignore_errors=True)


def test_a_working_day(windows, model):
    """One test, because a Wine prefix is slow to make."""
    windows.cli("up")
    status, home = windows.json("status"), Path(windows.drive / HOME[3:])
    assert status["socket"] == rf"\\.\pipe\hivewire-{sha1(HOME.encode()).hexdigest()[:12]}"
    assert "FAIL" not in windows.cli("doctor").stdout
    assert "WSL" in windows.cli("spawn", "--engine", "generic", windows.python, ok=False).stderr

    owners = windows.wine(*windows.script(OWNERS), status["socket"], ok=False)
    assert re.fullmatch(r"D:P?\(A;;\w+;;;me\)\s+", owners.stdout), owners.stdout
    assert "belongs to another user" in owners.stderr

    secret = {"tool_name": "Edit", "tool_input": {"file_path": "C:\\shop\\.env"}}
    calls = json.dumps([bash("git push"), secret, bash("ls " + "x" * 100_000)])
    (windows.drive / "calls.json").write_text(calls)
    gates = ["--deny", "Bash(git push*)", "--deny", "Edit(.env)"]
    hooked = ["run", "--name", "bob", "--engine", "claude", *gates, *windows.script(HOOKED_CLI)]
    push, edit, listing = map(json.loads, windows.cli(*hooked).stdout.splitlines())
    assert "Bash(git push*)" in denial(push) and "Edit(.env)" in denial(edit) and listing == {}

    prompt = model.script("main", [call("Bash", command="git push")])
    bridge = ["--bridge", "openai", "--upstream", f"{model.url}/v1", *gates]
    ran = windows.cli(
        "run", "--name", "ada", *bridge, *windows.script(BRIDGED_CLI), prompt, ok=False
    )
    assert ran.returncode == 7 and "Denied by the operator" in ran.stdout, ran.stderr
    counted = {row["key"]: (row["requests"], row["input"] > 0) for row in windows.json("cost")}
    assert counted == {"ada": (1, True), "bob": (1, False)}  # bob's turn reported no usage

    def hook(event, agent):
        words = [windows.python, "-I", "-S", f"{HOME}\\shim\\hook.py", "generic", event]
        feed = f"import subprocess; subprocess.run({words!r}, input=b'{{}}')"
        env = {"AGENT_ID": agent, "HIVE_SOCK": status["socket"]}
        return json.loads(windows.wine(*windows.script(feed), env=env).stdout or "{}")

    windows.wine("taskkill", "/f", "/pid", str(status["pid"]))
    until(lambda: hook("SessionStart", "eve") == {} and windows.json("status")["running"], 60)
    hook("SessionStart", "eve")
    (home / "agents/eve/outbox/a.json").write_text('{"to": "eve", "body": "a note"}')
    until(lambda: "a note" in context(hook("PostToolUse", "eve")), 60)

    origin, _, code = windows.cli("open", "--print").stdout.strip().partition("/#code=")
    body, kind = json.dumps({"code": code}).encode(), {"Content-Type": "application/json"}
    token = json.load(fetch(urllib.request.Request(f"{origin}/api/sign-in", body, kind)))["token"]
    stream = urllib.request.Request(
        f"{origin}/api/stream", None, {"Authorization": f"Bearer {token}"}
    )
    with fetch(origin) as page, fetch(stream) as floor:
        assert b"app.js" in page.read() and "eve" in json.loads(floor.readline())["order"]

    windows.cli("restart")
    windows.cli("uninstall")
    assert hook("PreToolUse", "eve") == {} and (home / "shim/hook.py").exists()
    assert not windows.json("status")["running"]
