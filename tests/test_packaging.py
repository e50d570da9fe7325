"""Installed as users install it, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.hive import HIVEWIRE, bash, denial, git, is_gone, until
from tests.support.needs import missing

ROOT = Path(__file__).resolve().parent.parent
FIRST_RELEASE = "efb5cc6"  # with database format 1
UV = shutil.which("uv")
pytestmark = pytest.mark.slow


@pytest.fixture
def source(tmp_path):
    """A repository of what is in the checkout now."""
    if not UV:
        missing("uv is not installed")
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for words in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm all"):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)
    return folder


def python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    places = [*ROOT.glob(f".tools/python-{version}/bin"), *pyenv.glob(f"versions/{version}.*/bin")]
    if sys.version.startswith(f"{version}."):
        return sys.executable
    return places[0] / "python3" if places else missing(f"no Python {version}")


def install(venv, interpreter, what):
    pins = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["uv"]
    (listed := venv.with_suffix(".pins")).write_text("\n".join(pins["constraint-dependencies"]))
    subprocess.run([UV, "venv", "-q", "--clear", "-p", interpreter, venv], check=True, cwd="/")
    subprocess.run(
        [UV, "pip", "install", "-q", "-p", venv, "-c", listed, what], check=True, cwd="/"
    )
    return str(venv / "bin/hivewire")


def wheel(source):
    subprocess.run([UV, "build", "-q", "--wheel", "--clear"], cwd=source, check=True)
    return next(source.glob("dist/*.whl"))


def repository(source):
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(("form", "version"), [(wheel, "3.11"), (repository, "3.13")])
def test_demo_and_run_work(cold_hive, source, tmp_path, version, form):
    cold_hive.program = install(tmp_path / "venv", python(version), form(source))
    assert "ada" in cold_hive.cli("demo", "--seconds", "4").stdout
    ran = cold_hive.cli("run", "--name", "bob", "--engine", "generic", "sh", "-c", "echo $AGENT_ID")
    assert ran.stdout == "bob\n" and cold_hive.agent()["state"] == "exited"


def test_an_upgrade_disturbs_no_agent_and_opens_no_gate(cold_hive, source, tmp_path):
    hive, venv = cold_hive, tmp_path / "venv"
    hive.program = install(venv, sys.executable, wheel(source))
    gated = ["--name", "bob", "--deny", "Bash(git push*)", "--engine", "claude"]
    (cli := tmp_path / "claude").write_text("#!/bin/sh\nexec sleep 200")
    cli.chmod(0o755)
    hive.cli("up")
    agent = hive.start("run", *gated, cli, stderr=subprocess.DEVNULL)
    hive.reaches("starting")
    hooks = hive.paths.agent("bob") / "settings.json"
    until(hooks.exists)

    def push_is_denied():
        command = json.loads(hooks.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        env = {"AGENT_ID": "bob", "HIVE_SOCK": str(hive.paths.socket)}
        push = json.dumps(bash("git push")).encode()
        return denial(json.loads(subprocess.check_output(command, shell=True, input=push, env=env)))

    shutil.move(venv, tmp_path / "away")
    assert push_is_denied()
    hive.kill_daemon()
    assert push_is_denied()
    shutil.rmtree(venv, ignore_errors=True)  # an import under way may have left its bytecode there
    shutil.move(tmp_path / "away", venv)
    assert push_is_denied()

    old, marker = hive.pid, source / "src/hivewire/__init__.py"
    marker.write_text(re.sub(r'"\d+\.', '"999.', marker.read_text()))
    install(venv, sys.executable, wheel(source))
    assert push_is_denied() and hive.json("ps")[0]["pid"] == agent.pid
    assert is_gone(old) or hive.pid != old
    assert hive.json("status")["version"].startswith("999.") and push_is_denied()
    assert agent.poll() is None


def test_a_daemon_whose_install_is_deleted_loses_no_cost_and_is_replaced(
    cold_hive, source, tmp_path
):
    hive, venv = cold_hive, tmp_path / "venv"
    hive.program = install(venv, sys.executable, wheel(source))
    hive.cli("budget", "--all", "--usd", "1")
    old = hive.pid
    shutil.rmtree(venv)
    hive.send("CostSample", model="gpt-4o", input=1_000_000)
    assert denial(hive.send("PreToolUse", **bash("ls")))
    hive.program = HIVEWIRE
    assert [(row["requests"], row["usd"]) for row in hive.json("cost")] == [(1, 2.5)]
    assert hive.pid != old and hive.agent()["over_budget"] and hive.agent()["unpriced"] == 0


def test_a_live_hive_of_the_first_release_opens_whole(cold_hive, tmp_path, tmux, upstream):
    hive, release = cold_hive, tmp_path / "release"
    if subprocess.call(["git", "clone", "-q", "--no-checkout", ROOT, release]) or subprocess.call(
        ["git", "-C", release, "checkout", "-q", FIRST_RELEASE]
    ):
        pytest.skip("this copy of the repository lacks its history")
    hive.program = install(tmp_path / "venv", sys.executable, release)
    hive.cli("up")
    git(hive.root, "init", "-q", namesake := hive.user_home / "oss/shop")
    sleeper, bridged = ("sleep", "200"), ("--bridge", "openai", "--upstream", upstream.url)
    hive.cli(
        "spawn",
        "--name",
        "bob",
        "--deny",
        "Bash(git push*)",
        "--usd",
        "5",
        "--engine",
        "generic",
        *sleeper,
    )
    hive.cli("spawn", "--name", "eve", "--goal", "ship it", *bridged, *sleeper, cwd=namesake)
    for name in ("bob", "eve"):
        hive.send("UserPromptSubmit", agent=name, session_id=name, model="m")
        hive.send("CostSample", agent=name, model="m", input=10, usd=1)
    for command in ("halt eve", "pause --all", "resume bob", "steer bob hello", "mail send bob hi"):
        hive.cli(*command.split())
    hive.cli("ask", "bob", "Bash(make*)")
    held = bash("make") | {"cwd": str(hive.project), "patience": 0.001}
    assert denial(hive.send("PreToolUse", **held))
    until(lambda: hive.json("bridges")[0]["bridge_pid"])
    listings = ("ps", "cost", "rules", "budget", "bridges", "mail list", "cost --by day")
    before = [hive.json(*command.split()) for command in listings]

    hive.program = HIVEWIRE
    before[0][1]["project"] = "oss/shop"
    for command, rows in zip(listings, before, strict=True):
        now = hive.json(*command.split())
        assert [{key: row[key] for key in rows[0]} for row in now] == rows, command
    assert [row["key"] for row in hive.json("cost", "--by", "project")] == ["oss/shop", "shop"]
    assert denial(hive.send("PreToolUse", **bash("git push")))
    assert not denial(hive.send("PreToolUse", **bash("ls")))
    assert denial(hive.send("PreToolUse", **held)) and len(hive.json("approvals")) == 1
    assert len(hive.json("cost", "--project", ".")) == 1
    hive.cli("down", "--force")
    until(lambda: not hive.processes())


def test_a_team_needs_its_extra_and_says_so(cold_hive, source, tmp_path, postgres):
    hive, venv, url = cold_hive, tmp_path / "venv", postgres.new_database()
    hive.program = install(venv, sys.executable, built := wheel(source))
    hive.configure("otlp.endpoint = 'http://127.0.0.1:9'")
    assert "hivewire[team]" in hive.error("team", "init", url)
    until(lambda: "hivewire[otlp]" in str(hive.op("status")))
    hive.configure("")
    install(venv, sys.executable, f"{built}[team]")
    hive.cli("restart")
    assert "The team is set up" in hive.cli("team", "init", url).stdout
