"""The real CLIs, each set up to talk to the scripted model server and to nothing else."""

import json
import os
import threading
from dataclasses import astuple
from typing import ClassVar

import pytest

from hivewire import engines
from hivewire.demo.script import Step, call
from tests.support.hive import until
from tools.install_clis import NODE_FOLDER, program_of

DUMMY_KEY = "sk-dummy-0123456789abcdefghij"


class Hold:
    """A point in a script at which the model waits for the test."""

    def __init__(self):
        self._reached, self._released = threading.Event(), threading.Event()

    def __call__(self):
        self._reached.set()
        self._released.wait(100)

    def reached(self):
        assert self._reached.wait(60), "the CLI never got this far"

    def release(self):
        self._released.set()


class RealCli:
    engine: str
    ready: str  # on the screen once it takes a prompt
    options = ()

    def __init__(self, hive, model):
        self.hive, self.model = hive, model
        self.program = program_of(engines.get(self.engine))
        if not self.program.exists():
            missing = pytest.fail if os.environ.get("CI") else pytest.skip
            missing(f"{self.engine} is not installed: uv run tools/install_clis.py")
        # Whatever a CLI tries to fetch from elsewhere goes to the model server, which refuses it.
        closed = {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
        self.env = closed | {"PATH": f"{NODE_FOLDER}/bin:{hive.env['PATH']}"} | self.set_up()

    def command(self, *args, options=()):
        return ["run", "--name", "bob", *self.options, *options, self.program, *args]

    def run(self, prompt, *args, options=("--auto",), ok=True):
        command = self.command(*self.headless(prompt), *args, options=options)
        return self.hive.cli(*command, env=self.env, ok=ok)

    def start(self, prompt, *args, options=("--auto",)):
        command = self.command(*self.headless(prompt), *args, options=options)
        return self.hive.start(*command, env=self.env)

    def open(self, terminal, *args, options=()):
        terminal.hivewire(*self.command(*args, options=options), env=self.env)
        terminal.shows(self.ready, 60)

    def headless(self, prompt):
        return ["-p", prompt]

    def wrote(self, name):
        return (self.hive.project / name).exists()

    def requests(self, script):
        return [json.dumps(each.body) for each in self.model.exchanges if each.script == script]

    def served(self):
        reported = [astuple(each.tokens) for each in self.model.exchanges if each.tokens]
        return [len(reported), *map(sum, zip(*reported, strict=True))]

    def counted(self):
        fields = ("requests", "input", "output", "cache_read", "cache_creation")
        return [sum(row[field] for row in self.hive.op("cost")) for field in fields]

    def ledger_is_exact(self):
        until(
            lambda: self.counted() == self.served(),
            10,
            lambda: f"counted {self.counted()}, served {self.served()}",
        )

    def write_json(self, path, content):
        path = self.hive.user_home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
        return path


class Claude(RealCli):
    engine = "claude"
    ready = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"

    def set_up(self):
        trusted = {str(self.hive.project): {"hasTrustDialogAccepted": True}}
        self.write_json(".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_AUTH_TOKEN": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": self.hive.env["TMPDIR"],
            "IS_SANDBOX": "1",  # lets root skip permissions
        }

    def shell(self, command):
        return call("Bash", command=command, description="run")

    def subagent(self, prompt, background=False):
        fields = {"subagent_type": "general-purpose", "run_in_background": background}
        return call("Agent", description="help", prompt=prompt, **fields)


class Qwen(RealCli):
    engine = "qwen"
    ready = "Type your"
    QUIET: ClassVar = {
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }

    def set_up(self):
        self.write_json(".qwen/settings.json", self.QUIET)
        self.model.takes_a_step = lambda request: (
            request.get("tools")
            and not any(
                sign in json.dumps(request)
                for sign in ("[SUGGESTION MODE", "memory extraction subagent")
            )
        )
        url = f"{self.model.url}/v1"
        return {"OPENAI_API_KEY": DUMMY_KEY, "OPENAI_BASE_URL": url, "OPENAI_MODEL": "gpt-4o"}

    def shell(self, command):
        return call("run_shell_command", command=command)

    def subagent(self, prompt):
        fields = {"subagent_type": "general-purpose", "run_in_background": False}
        return call("agent", description="help", prompt=prompt, **fields)


class Aider(RealCli):
    engine = "aider"
    ready = "\n>"

    def set_up(self):
        self.model.takes_a_step = lambda request: "Act as an expert" in json.dumps(request)
        off = [
            "CHECK_UPDATE",
            "ANALYTICS",
            "SHOW_MODEL_WARNINGS",
            "SHOW_RELEASE_NOTES",
            "GITIGNORE",
        ]
        return {
            "OPENAI_API_KEY": DUMMY_KEY,
            "OPENAI_API_BASE": f"{self.model.url}/v1",
            "AIDER_MODEL": "openai/gpt-4o",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            **{f"AIDER_{option}": "false" for option in off},
        }

    def headless(self, prompt):
        return ["-m", prompt]

    def edit(self, name, **fields):
        return Step(
            f"{name}\n```\n<<<<<<< SEARCH\n=======\nhello\n>>>>>>> REPLACE\n```\n", **fields
        )
