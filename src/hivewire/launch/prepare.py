"""From what the user typed to the command, folder and environment of an agent."""

import json
import os
import shutil
import signal
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from hivewire import engines
from hivewire.engines.descriptor import Engine, Site, Wiring
from hivewire.launch import environment
from hivewire.protocol.client import Client
from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import write_private
from hivewire.shim.install import hook_command


@dataclass(frozen=True, kw_only=True)
class Options:
    command: list[str]
    name: str | None = None
    engine: str | None = None
    resume: bool = False
    goal: str | None = None
    god: bool = False
    auto: bool = False
    deny: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Prepared:
    agent_id: str
    program: str
    argv: list[str]
    env: dict[str, str]
    cwd: Path
    remarks: list[str]

    def become(self) -> NoReturn:
        """Replace this process, so that nothing of ours sits between the user and the CLI."""
        os.chdir(self.cwd)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        try:
            os.execve(self.program, self.argv, self.env)
        except OSError as error:
            raise HiveError(f"cannot run {self.program}: {error.strerror}.") from None


def prepare(client: Client, options: Options) -> Prepared:
    """Register this process as an agent. All that can be refused is refused before that."""
    env, cwd = environment.users_own(os.environ), Path.cwd()
    earlier = _earlier_agent(client, options, cwd) if options.resume else {}
    command = options.command or list(filter(None, [earlier.get("program")]))
    if not command:
        raise HiveError("which CLI? Name its command after the options. See: hivewire run --help")
    engine_name = options.engine or earlier.get("engine")
    engine = engines.get(engine_name) if engine_name else engines.for_program(command[0])
    if not (program := shutil.which(command[0])):
        raise HiveError(f'there is no program "{command[0]}". Install it, or give its path.')
    program = os.path.abspath(program)
    if earlier:
        cwd = Path(earlier["cwd"])
        env["PWD"] = str(cwd)
        if not cwd.is_dir():
            raise HiveError(f"{earlier['agent_id']}'s folder, {cwd}, is gone.")
    flags = _asked_for_flags(engine, options, earlier)
    site = Site(command[1:], env, cwd)
    engine.check(site)

    wishes = {
        "name": earlier.get("agent_id", options.name),
        "engine": engine.name,
        "cwd": str(cwd),
        "program": program if os.sep in command[0] else command[0],
        **{key: getattr(options, key) for key in ("resume", "goal", "god", "deny")},
    }
    home = engine.state_folder(site)
    admitted = client.call("launch", wishes=wishes, pid=os.getpid(), engine_home=home and str(home))

    paths, name = client.paths, admitted["agent_id"]
    hook = partial(hook_command, paths, engine.name)
    wiring = Wiring(
        paths.agent(name), hook, admitted["telemetry_url"], admitted["telemetry_secret"]
    )
    attachment = engine.attach(site, wiring)
    for path, content in attachment.files.items():
        write_private(path, json.dumps(content, indent=2).encode())
    overrides = attachment.env | {
        "AGENT_ID": name,
        "HIVE_HOME": str(paths.home),
        "HIVE_SOCK": str(paths.socket),
        "HIVE_LAUNCH": admitted["launch"],
    }
    if attachment.uses_loopback:
        overrides |= environment.loopback_exemption(env)
    argv = _with_flags(command, engine, attachment.flags + flags)
    env = environment.overridden(env, overrides)
    return Prepared(name, program, argv, env, cwd, admitted["remarks"])


def _earlier_agent(client: Client, options: Options, cwd: Path) -> dict[str, Any]:
    named = engines.named_by(options.command[0]) if options.command else None
    engine = options.engine or (named and named.name)
    return dict(client.call("resumable", name=options.name, cwd=str(cwd), engine=engine))


def _asked_for_flags(engine: Engine, options: Options, earlier: dict[str, Any]) -> list[str]:
    flags: list[str] = []
    if options.auto:
        if not engine.auto_flags:
            raise HiveError(f"{engine.name} has no flag that skips permissions. Leave out --auto.")
        flags += [flag for flag in engine.auto_flags if flag not in options.command]
    if earlier:
        if not engine.resume_flags:
            raise HiveError(f"{engine.name} cannot resume a session. Leave out --resume.")
        flags += engine.resume_flags(earlier["session_id"])
    return flags


def _with_flags(command: list[str], engine: Engine, flags: list[str]) -> list[str]:
    """Right after the CLI's name; behind a wrapper that hides it, after the user's options."""
    end = command.index("--") if "--" in command else len(command)
    named = (at + 1 for at, word in enumerate(command) if Path(word).name in engine.programs)
    at = next(named, end)
    return [*command[:at], *flags, *command[at:]]
