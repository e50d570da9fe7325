"""The real CLIs, each set up to talk to the scripted model server and to nothing else."""

import json
import subprocess
import sys
import threading
from dataclasses import astuple
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import ClassVar

from hivewire import engines
from hivewire.demo.script import Step, ToolCall, call
from tests.support.hive import until
from tests.support.needs import missing
from tools.install_clis import NODE_FOLDER, program_of

DUMMY_KEY = "sk-dummy-0123456789abcdefghij"
AROUND = ("PreToolUse", "PostToolUse")
_IMPORT = 'import { exec } from "node:child_process";'


def _running(command):
    payload = "JSON.stringify({ hook_event_name: 'PreToolUse' })"
    child = f"exec({json.dumps(command)}, () => done())"
    return f"() => new Promise((done) => {child}.stdin.on('error', () => 0).end({payload}))"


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
    dialog: str | None  # on the screen while it asks for permission
    asking = ()  # the flags that make it ask
    options = ()
    forking = ()  # the flags that make a resumed session a new one
    name = "bob"
    reading = ("read_file", "file_path")
    our_tools = "mcp__hivewire__"  # how their names begin
    overshoot = 0  # requests after the one that crosses a cap, as the manual has it

    def __init__(self, hive, model):
        self.hive, self.model = hive, model
        self.program = program_of(engines.get(self.engine))
        if not self.program.exists():
            missing(f"{self.engine} is not installed: uv run tools/install_clis.py")
        hive.env.pop("SSL_CERT_FILE", None)  # Copilot refuses to start with no certificates
        # Whatever a CLI tries to fetch from elsewhere goes to the model server, which refuses it.
        closed = {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
        self.env = closed | {"PATH": f"{NODE_FOLDER}/bin:{hive.env['PATH']}"} | self.set_up()

    def command(self, *args, options=()):
        return ["run", "--name", self.name, *self.options, *options, self.program, *args]

    def run(self, prompt, *args, options=("--auto",), ok=True):
        command = self.command(*self.headless(prompt), *args, options=options)
        return self.hive.cli(*command, env=self.env, ok=ok)

    def start(self, prompt, *args, options=("--auto",)):
        command = self.command(*self.headless(prompt), *args, options=options)
        return self.hive.start(*command, env=self.env)

    def start_outside(self, prompt, *args):
        args = [*self.headless(prompt), *args, *engines.get(self.engine).auto_flags]
        return self.hive.start(*args, env=self.env, program=self.program, stderr=subprocess.STDOUT)

    def run_outside(self, prompt, *args):
        output, _ = (child := self.start_outside(prompt, *args)).communicate()
        assert child.returncode == 0, output
        return output

    def go_on_outside(self, session, fork):
        flags = engines.get(self.engine).resume_flags(session)
        self.run_outside("go on", *flags, *self.forking * fork)

    def open(self, terminal, *args, options=()):
        terminal.hivewire(*self.command(*args, options=options), env=self.env)
        terminal.shows(self.ready, 60)

    def spawn(self, *args, options=()):
        self.hive.cli("spawn", *self.command(*args, options=options)[1:], env=self.env)
        if "--prompt" not in options:  # or the opening screen may be gone before we look
            self.hive.shows(self.ready, self.name)

    def headless(self, prompt):
        return ["-p", prompt]

    def wrote(self, name):
        return (self.hive.project / name).exists()

    def requests(self, script):
        return [json.dumps(each.body) for each in self.model.exchanges if each.script == script]

    def hides(self, request):
        """Whether the CLI reports nothing of this request; the manual names each such kind."""
        return False

    def served(self):
        shown = (each for each in self.model.exchanges if not self.hides(each.body))
        reported = [astuple(each.tokens) for each in shown if each.tokens]
        return [len(reported), *map(sum, zip(*reported, strict=True))]

    def counted(self):
        fields = ("requests", "input", "output", "cache_read", "cache_creation")
        return [sum(row[field] for row in self.hive.op("cost")) for field in fields]

    def ledger_is_exact(self):
        until(
            lambda: self.counted() == self.served(),
            explain=lambda: f"counted {self.counted()}, served {self.served()}",
        )

    def needing_permission(self, command):
        return self.shell(command)

    def read(self, path):
        tool, field = self.reading
        return call(tool, **{field: path})

    def use_ours(self, tool, **arguments):
        return call(self.our_tools + tool, **arguments)

    def background(self, command):
        return self.shell(f"({command}) >/dev/null 2>&1 &")

    def run_own_command(self, terminal, command, done):
        terminal.press("!")
        terminal.draft(command)
        terminal.insist(partial(terminal.press, "Enter"), done)

    def subagent_ending(self):
        return []

    def interrupt(self, terminal):
        terminal.press("Escape")

    def trust_only_the_project(self):
        """For a CLI whose set-up trusts every folder, or whose project has nothing to trust."""

    def add_own_hook(self, seconds=0):
        """A hook of the user's, which writes `fired` in the test's folder. Returns its file."""
        return self.hook_up(f"sleep {seconds}; touch {self.hive.root}/fired")

    def write_own_hook(self, command, events, path, settings=None):
        handler = {"type": "command", "command": command}
        hooks = {event: [{"hooks": [handler]}] for event in events}
        return self.write_json(path, (settings or {}) | {"hooks": hooks})

    def add_servers(self, *names, delay=()):
        """MCP servers of the user's. Using one writes `used-NAME` in the test's folder."""
        script = str(Path(__file__).with_name("tracker.py"))
        self.write_servers(
            {
                name: {
                    "command": sys.executable,
                    "args": [script, str(self.hive.root), name, *delay],
                }
                for name in names
            }
        )

    def write_servers(self, servers):
        self.add_json(self.servers_file, {"mcpServers": servers})

    def add_json(self, path, more):
        file = self.hive.user_home / path
        return self.write_json(path, (json.loads(file.read_text()) if file.exists() else {}) | more)

    def write_json(self, path, content):
        return self.write_text(path, json.dumps(content))

    def write_text(self, path, text):
        path = self.hive.user_home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


class Claude(RealCli):
    engine = "claude"
    ready = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"
    dialog = "1. Yes"
    asking = ("--permission-mode", "manual")
    servers_file = ".claude.json"
    reading = ("Read", "file_path")
    overshoot = 1
    forking = ("--fork-session",)

    def set_up(self):
        trusted = {str(self.hive.project): {"hasTrustDialogAccepted": True}}
        self.write_json(
            ".claude.json",
            {
                "hasCompletedOnboarding": True,
                "projects": trusted,
            },
        )
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_AUTH_TOKEN": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": self.hive.env["TMPDIR"],
            "IS_SANDBOX": "1",  # lets root skip permissions
        }

    def command(self, *args, options=()):
        if "--auto" in options and "-p" not in args:
            self.add_json(".claude/settings.json", {"skipDangerousModePermissionPrompt": True})
        return super().command(*args, options=options)

    def shell(self, command):
        return call("Bash", command=command, description="run")

    def hook_up(self, command, after_too=False):
        return self.write_own_hook(command, AROUND[: 1 + after_too], ".claude/settings.json")

    def background(self, command):
        return call("Bash", command=command, run_in_background=True)

    def teammate(self, prompt):
        return call("Agent", description="help", prompt=prompt, name="mate", team_name="crew")

    def subagent(self, prompt, background=False):
        fields = {"subagent_type": "general-purpose", "run_in_background": background}
        return call("Agent", description="help", prompt=prompt, **fields)


class Qwen(RealCli):
    engine = "qwen"
    ready = "Type your"
    dialog = "allow once"
    asking = ("--approval-mode", "default")
    forking = ("--fork-session",)
    servers_file = ".qwen/settings.json"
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

    def background(self, command):
        return call("run_shell_command", command=command, is_background=True)

    def run_own_command(self, terminal, command, done):
        RealCli.run_own_command(self, terminal, command, done)

        def is_on():  # while the command runs, the screen shows neither this nor the prompt
            return "shell mode enabled" in terminal.screen()

        terminal.insist(
            lambda: is_on() and terminal.press("Escape"),
            lambda: not is_on() and "Type your message" in terminal.screen(),
        )

    def hook_up(self, command, after_too=False):
        return self.write_own_hook(
            command, AROUND[: 1 + after_too], ".qwen/settings.json", self.QUIET
        )

    def subagent(self, prompt):
        fields = {"subagent_type": "general-purpose", "run_in_background": False}
        return call("agent", description="help", prompt=prompt, **fields)


class QwenByHooks(Qwen):
    """Whether the project's `.env` counts depends on trust, so the bridge cannot be sure."""

    QUIET: ClassVar = Qwen.QUIET | {"security": {"folderTrust": {"enabled": True}}}

    def set_up(self):
        env = super().set_up()
        self.write_text("shop/.env", f"OPENAI_BASE_URL={env.pop('OPENAI_BASE_URL')}\n")
        self.write_text("shop/.worktreeinclude", ".env\n")
        self.write_text("shop/.git/info/exclude", ".env\n")
        self.write_json(".qwen/trustedFolders.json", {str(self.hive.project): "TRUST_FOLDER"})
        return env


class Aider(RealCli):
    engine = "aider"
    ready = "\n>"
    dialog = None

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


class Codex(RealCli):
    engine = "codex"
    ready = "Ask Codex"
    dialog = "1. Yes"
    asking = ("-a", "on-request", "-s", "read-only")
    overshoot = 2

    def set_up(self):
        self.write_text(
            ".codex/config.toml",
            'model_provider = "mock"\ncheck_for_update_on_startup = false\n'
            'analytics.enabled = false\n[model_providers.mock]\nname = "mock"\n'
            f'base_url = "{self.model.url}/v1"\nwire_api = "responses"\nenv_key = "MOCK_KEY"\n'
            f'[projects."{self.hive.project}"]\ntrust_level = "trusted"\n',
        )
        self.model.takes_a_step = lambda request: "format" not in request.get("text", {})
        return {"MOCK_KEY": DUMMY_KEY}

    def headless(self, prompt):
        return ["exec", prompt]

    def go_on_outside(self, session, fork):
        args = ("exec", "fork" if fork else "resume", session, "go on")
        assert self.hive.start(*args, env=self.env, program=self.program).wait() == 0

    def shell(self, command, **more):
        return self.use("exec_command", {"cmd": command, **more})

    def read(self, path):
        return self.shell(f"cat {path}")

    @staticmethod
    def use(tool, arguments):
        return Step(calls=(ToolCall("exec", f"text(await tools.{tool}({json.dumps(arguments)}))"),))

    def use_ours(self, tool, **arguments):
        return self.use(self.our_tools + tool, arguments)

    def write_servers(self, servers):
        with (self.hive.user_home / ".codex/config.toml").open("a") as file:
            for name, server in servers.items():
                file.write(f"[mcp_servers.{name}]\n")
                file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in server.items())

    def background(self, command):
        return self.shell(command, yield_time_ms=250)

    def needing_permission(self, command):
        return self.shell(command, sandbox_permissions="require_escalated", justification="why not")

    def subagent(self, prompt):
        spawn = ToolCall("spawn_agent", {"task_name": "help", "message": prompt}, "collaboration")
        return Step(calls=(spawn, ToolCall("wait_agent", {"timeout_ms": 30_000}, "collaboration")))

    def hook_up(self, command, after_too=False):
        path = self.write_own_hook(command, AROUND[: 1 + after_too], ".codex/hooks.json")
        [group] = json.loads(path.read_text())["hooks"]["PreToolUse"]
        handlers = [group["hooks"][0] | {"async": False, "timeout": 600}]
        with (config := path.with_name("config.toml")).open("a") as file:
            for event in ("pre_tool_use", "post_tool_use")[: 1 + after_too]:
                hook = {"event_name": event, "hooks": handlers}
                digest = sha256(json.dumps(hook, sort_keys=True, separators=(",", ":")).encode())
                file.write(f'[hooks.state."{path}:{event}:0:0"]\n')
                file.write(f'trusted_hash = "sha256:{digest.hexdigest()}"\n')
        return config


class Gemini(RealCli):
    engine = "gemini"
    ready = "Type your"
    dialog = "Allow once"
    servers_file = ".gemini/settings.json"
    our_tools = "mcp_hivewire_"
    SETTINGS: ClassVar = Qwen.QUIET | {"security": {"auth": {"selectedType": "gemini-api-key"}}}

    def set_up(self):
        self.write_json(".gemini/settings.json", self.SETTINGS)
        self.hive.cli("engines", "install", "gemini")
        return {
            "GEMINI_API_KEY": DUMMY_KEY,
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_MODEL": "gemini-2.5-flash",
        }

    def shell(self, command):
        return call("run_shell_command", command=command)

    def background(self, command):
        return call("run_shell_command", command=command, is_background=True)

    def subagent(self, prompt):
        return call("invoke_agent", agent_name="generalist", prompt=prompt)

    def run_own_command(self, terminal, command, done):
        terminal.submit(self.model.script("started", [Step("all started")]))
        terminal.shows("all started")  # until then, it would queue the command as a prompt
        Qwen.run_own_command(self, terminal, command, done)

    def trust_only_the_project(self):
        del self.env["GEMINI_CLI_TRUST_WORKSPACE"]
        self.write_json(".gemini/trustedFolders.json", {str(self.hive.project): "TRUST_FOLDER"})

    def subagent_ending(self):
        return [call("complete_task", result={"response": "ok"})]

    def hook_up(self, command, after_too=False):
        return self.write_own_hook(
            command,
            ("BeforeTool", "AfterTool")[: 1 + after_too],
            ".gemini/settings.json",
            self.SETTINGS,
        )


class OpenCode(RealCli):
    engine = "opencode"
    ready = "Ask anything"
    dialog = "Allow once"
    reading = ("read", "filePath")
    our_tools = "hivewire_"
    forking = ("--fork",)
    overshoot = 1

    def set_up(self, **more):
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": DUMMY_KEY}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": options,
            "models": {"gpt-4o": {}},
        }
        config = {"$schema": "https://opencode.ai/config.json", "model": "mock/gpt-4o"}
        config |= {"provider": {"mock": provider}, "permission": {"bash": "ask"}}
        self.write_json(".config/opencode/opencode.json", config | more)
        return {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",
        }

    def headless(self, prompt):
        return ["run", prompt]

    def write_servers(self, servers):
        local = {
            name: {"type": "local", "command": [server["command"], *server["args"]]}
            for name, server in servers.items()
        }
        self.add_json(".config/opencode/opencode.json", {"mcp": local})

    def hides(self, request):
        return "You are a title generator" in json.dumps(request)

    def shell(self, command):
        return call("bash", command=command, description="run")

    def subagent(self, prompt):
        return call("task", description="help", prompt=prompt, subagent_type="general")

    def hook_up(self, command, after_too=False):
        whens = ("before", "after")[: 1 + after_too]
        hooks = ", ".join(f'"tool.execute.{when}": {_running(command)}' for when in whens)
        source = f"{_IMPORT} export const Mine = async () => ({{ {hooks} }});"
        self.write_text(".config/opencode/plugin/mine.js", source)
        return self.hive.user_home / ".config/opencode/opencode.json"

    def interrupt(self, terminal):
        terminal.press("Escape")
        terminal.shows("again")
        terminal.press("Escape")


class Copilot(RealCli):
    engine = "copilot"
    ready = Claude.ready
    dialog = "1. Yes"
    servers_file = ".copilot/mcp-config.json"
    reading = ("view", "path")
    our_tools = "hivewire-"
    overshoot = 3

    def set_up(self):
        self.write_json(".copilot/config.json", {"trustedFolders": [str(self.hive.project)]})
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "XDG_CACHE_HOME": str(self.program.parents[2] / "cache"),  # it unpacks itself there
        }

    def shell(self, command):
        return call("bash", command=command, description="run")

    def background(self, command):
        return call("bash", command=command, description="run", mode="async")

    def subagent(self, prompt):
        fields = {"name": "help", "agent_type": "general-purpose", "mode": "sync"}
        return call("task", description="help", prompt=prompt, **fields)

    def hook_up(self, command, after_too=False):
        hooks = {event: [{"type": "command", "bash": command}] for event in AROUND[: 1 + after_too]}
        return self.write_json(".copilot/hooks/mine.json", {"version": 1, "hooks": hooks})

    def interrupt(self, terminal):
        terminal.press("C-c")


class Pi(RealCli):
    engine = "pi"
    ready = "gpt-4o"
    dialog = None  # it asks no permission
    reading = ("read", "path")

    def set_up(self):
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions"}
        provider |= {"apiKey": DUMMY_KEY, "models": [{"id": "gpt-4o"}]}
        self.write_json(".pi/agent/models.json", {"providers": {"mock": provider}})
        self.write_json(
            ".pi/agent/settings.json", {"defaultProvider": "mock", "defaultModel": "gpt-4o"}
        )
        return {"PI_OFFLINE": "1"}

    def shell(self, command):
        return call("bash", command=command)

    def go_on_outside(self, session, fork):
        self.run_outside("go on", "--fork" if fork else "--session", session)

    def trust_only_the_project(self):
        self.write_json(".pi/agent/trust.json", {str(self.hive.project): True})
        self.write_json("shop/.pi/settings.json", {})
        self.write_text("shop/.worktreeinclude", ".pi\n")
        self.write_text("shop/.git/info/exclude", ".pi\n")

    subagent = None

    servers_file = ".pi/agent/mcp.json"

    def hook_up(self, command, after_too=False):
        events = ("tool_call", "tool_result")[: 1 + after_too]
        hooks = "".join(f'pi.on("{event}", {_running(command)});' for event in events)
        source = f"export default (pi) => {{ {hooks} }};"
        self.write_text(".pi/agent/extensions/mine.js", f"{_IMPORT} {source}")
        return self.hive.user_home / ".pi/agent/settings.json"


EACH_ENGINE = (Claude, Codex, Gemini, Qwen, OpenCode, Copilot, Pi, Aider)
WITH_TOOLS = (Claude, Codex, Gemini, Qwen, QwenByHooks, OpenCode, Copilot, Pi)
