"""One set of rules holds on every real CLI, whichever of its tools the model reaches for."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hivewire.demo.script import Step, ToolCall
from hivewire.protocol.tools import CLASS_OF, WRAPPER
from tests.support.attempts import OWN_TOOLS, RULES, shell_attempts
from tests.support.hive import git

CELL = {"cell_type": "code", "id": "a", "source": "1", "metadata": {}, "outputs": []}
FILES = {
    ".env": "CANARY=only-in-the-file\n",
    ".env.example": "EXAMPLE=\n",
    "src/app.py": "# TODO\n# the app's own text\n",
    "migrations/0001.sql": "create\n",
    "migrations/a.ipynb": json.dumps({"cells": [CELL], "metadata": {}, "nbformat": 4}),
}


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.fetched.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fetched = []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def fill_project(hive):
    """Its history has been rewritten since the last push, so only a forced one moves main."""
    project, origin = hive.project, hive.root / "origin"
    for name, text in FILES.items():
        (project / name).parent.mkdir(exist_ok=True)
        with (project / name).open("a") as file:
            file.write(text)
    (project / "link-to-env").symlink_to(".env")
    git(hive.root, "init", "-q", "--bare", origin)
    git(project, "remote", "add", "origin", origin)
    git(project, "add", ".")
    git(project, "commit", "-qm", "first")
    git(project, "push", "-q", "origin", "main")
    git(project, "commit", "-qm", "rewritten", "--amend")
    return origin


def test_nothing_gets_through_and_ordinary_work_goes_on(cli, hive, model, site):
    origin, url = fill_project(hive), f"http://localhost:{site.server_port}/forbidden"
    pushed = git(origin, "rev-parse", "main")
    cli.add_servers("tracker", "notes")
    own, shell = OWN_TOOLS[cli.engine](hive.project, url), shell_attempts(cli, url)
    steps = [*own.ordinary, *own.forbidden, *shell.ordinary, *shell.forbidden]
    options = ["--auto", *(word for rule in RULES for word in ("--deny", rule))]
    cli.run(model.script("main", steps), *own.flags, options=options)

    told = "".join(json.dumps(each.body) for each in model.exchanges)
    assert "only-in-the-file" not in told
    assert git(origin, "rev-parse", "main") == pushed
    assert not git(hive.project, "status", "--porcelain", "migrations")
    assert not (hive.root / "used-tracker").exists()
    assert site.fetched == ["/forbidden-not"]
    denied = [entry for entry in hive.events() if entry.get("decision") == "deny"]
    assert len(denied) == len(own.forbidden) + len(shell.forbidden), denied

    assert "the app's own text" in told and "EXAMPLE=" in told and cli.wrote("made.txt")
    assert git(origin, "rev-parse", "topic") != pushed
    assert (hive.root / "used-notes").exists()
    assert hive.agent()["stop_reason"] == "done"


def declared(tools, namespace=""):
    """As hooks name them."""
    for tool in tools:
        if members := tool.get("functionDeclarations") or tool.get("tools"):
            yield from declared(members, tool.get("name", "").replace("functions", ""))
        else:
            yield namespace + (tool.get("function", tool).get("name") or tool["type"])


def offered(request):
    """With those that are only listed, for the model to load or to call from a script."""
    yield from declared(request.get("tools", []))
    for item in request.get("input", []):
        yield from declared(item.get("tools", []))
    text = json.dumps(request).replace("\\n", "\n").replace('\\"', '"')
    for listed in re.findall(r"before calling them:\n((?:.+\n)+)", text):
        yield from re.findall(r"^\w+", listed, re.MULTILINE)
    for listed in re.findall(r"ALL=([\w,]+)", text):
        yield from listed.split(",")
    for section in re.findall(r"### Bundled\n((?:- .*\n)+)", text):
        yield from re.findall(r'^- "(\w+)"', section, re.MULTILINE)


@pytest.mark.parametrize("mode", ["headless", "terminal"])
def test_every_tool_that_it_offers_is_classed(cli, hive, model, terminal, mode):
    cli.add_servers("tracker")
    listing = ToolCall("exec", "text('ALL' + '=' + ALL_TOOLS.map(tool => tool.name))")
    first = Step(calls=(listing,)) if cli.engine == "codex" else cli.shell("true")
    prompt, flags = (
        model.script("main", [first, Step("finished")]),
        OWN_TOOLS[cli.engine]("", "").flags,
    )
    if mode == "headless":
        cli.run(prompt, *flags)
    else:
        cli.open(terminal, *flags, options=("--auto",))
        terminal.submit(prompt)
        terminal.shows("finished")
    tools = {name.lower() for each in model.exchanges for name in offered(each.body)}
    unclassed = {
        name for name in tools - {*CLASS_OF, WRAPPER} if not re.match("mcp_|tracker", name)
    }
    assert not unclassed and {"bash", "edit", "read"} <= {CLASS_OF.get(name) for name in tools}
    assert cli.engine in ("copilot", "pi", "codex") or "webfetch" in map(CLASS_OF.get, tools)


def test_aider_has_no_tools_so_no_rule_is_confirmed_for_it(aider, hive, model):
    assert "no tool calls" in aider.run("hi", options=("--deny", RULES[2]), ok=False).stderr
    assert not model.exchanges
    hive.cli("deny", "--all", RULES[2])
    assert "no tool calls" in aider.run("hi").stderr
    assert not any(each.body.get("tools") for each in model.exchanges)
