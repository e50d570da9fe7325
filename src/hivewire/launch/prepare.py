"""From what the user typed to the command, folder and environment of an agent."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec

from hivewire import engines
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.config.loading import load_config
from hivewire.engines import rights
from hivewire.engines.descriptor import (
    TOKEN_VARIABLE,
    URL_VARIABLE,
    Attachment,
    Bridge,
    Engine,
    Wiring,
)
from hivewire.engines.invocation import Invocation
from hivewire.errors import HiveError, did_you_mean
from hivewire.git.projects import project_root
from hivewire.launch import bridges, environment, installing, prompts
from hivewire.launch.command import with_attachment, without_our_flags
from hivewire.launch.options import Options
from hivewire.platform import system
from hivewire.platform.paths import write_private
from hivewire.protocol.events import LaunchOptions
from hivewire.protocol.workspace import Workspace
from hivewire.shim import residents
from hivewire.shim.install import hook_command, waiter_command

if TYPE_CHECKING:
    from hivewire.api.results import Admission, EarlierLaunch

_CMD_SYNTAX = r'[&|<>^%"\r\n]'


class Prepared(NamedTuple):
    agent_id: str
    program: str
    argv: list[str]
    env: dict[str, str]
    cwd: Path
    remarks: list[str]

    def become(self) -> NoReturn:
        os.chdir(self.cwd)
        system.append_errors()
        become(self.program, self.argv, self.env)


def become(program: str, argv: list[str], env: dict[str, str]) -> NoReturn:
    try:
        system.become(program, argv, env)
    except OSError as error:
        raise HiveError(f"cannot run {program}: {error.strerror}.") from None


class Plan:
    """A launch, worked out as far as it can be before the hive hears of it. What can be refused
    is refused here, so that no agent is left behind."""

    def __init__(self, client: Client, options: Options) -> None:
        self._client, self._options = client, options
        catalogue = engines.Catalogue(load_config(client.paths.config, with_rules=False).engines)
        env, cwd = environment.users_own(os.environ), Path.cwd()
        self._earlier = _earlier_agent(client, catalogue, options, cwd) if options.resume else None
        self.command = options.command or list(
            filter(None, [self._earlier["program"] if self._earlier else ""])
        )
        self.command = without_our_flags(self.command, client.paths.agents)
        if not self.command:
            raise HiveError("which CLI? Name it after the options. See: hivewire run --help")
        self.engine = _engine(
            catalogue, options, self.command[0], self._earlier["engine"] if self._earlier else None
        )
        if not (program := shutil.which(self.command[0])):
            raise HiveError(
                f'there is no program "{self.command[0]}". Install it, or give its path.'
            )
        self.program = os.path.abspath(program)
        if self._earlier:
            cwd = Path(self._earlier["cwd"])
            env["PWD"] = str(cwd)
            if not cwd.is_dir():
                raise HiveError(f"{self._earlier['agent_id']}'s folder, {cwd}, is gone.")
        self.invocation = Invocation(self.command[1:], env, cwd)
        self._has_terminal = options.in_background or (os.isatty(0) and os.isatty(1))
        self._interactive = self._has_terminal and self.engine.is_interactive(self.invocation)
        self.never_asks = rights.never_asks(self.engine, self.invocation, options.auto)
        self._flags = _asked_for_flags(self.engine, options, self._earlier)
        self._session_id = self._earlier["session_id"] if self._earlier else None

        self._remarks: list[str] = []
        self._prompting = prompts.Prompting(
            self.engine, self.invocation, options, self._has_terminal
        )
        self._upstream: str | None = None
        self.engine.check_reach(self.invocation)
        self._bridge = self._find_bridge()
        if self._bridge:
            self._name_session(self._bridge)
        else:
            self.engine.check(self.invocation)

    def _find_bridge(self) -> Bridge | None:
        options = self._options
        asked = bridges.BridgeOptions(options.bridge, options.base_url_env, options.upstream)
        if not (bridge := bridges.bridge_for(self.engine, asked)):
            return None
        own_url = self._client.call(api.status)["url"]
        try:
            self._route, self._upstream = bridges.find_route(
                bridge, self.invocation, asked, own_url
            )
        except HiveError as error:
            if not bridge.beside_hooks or asked != bridges.BridgeOptions():
                raise
            self._remarks.append(f"attached by hooks alone: {error}")
            return None
        return bridge

    def lacks_global_hooks(self) -> bool:
        return not self._bridge and installing.is_missing(self.engine, self._client.paths)

    def _name_session(self, bridge: Bridge) -> None:
        """Model traffic names no session, so the CLI is told which one to start."""
        session_id = str(uuid4())
        if (
            not self._earlier
            and (flags := bridge.name_session(self.invocation, session_id)) is not None
        ):
            self._session_id, self._flags = session_id, self._flags + flags

    def join(self) -> Prepared:
        """Register this process as the agent, and wire it up."""
        paths, engine, invocation = self._client.paths, self.engine, self.invocation
        if not self._bridge:
            installing.install(engine, paths)
        admitted = self._register()
        name = admitted["agent_id"]
        own = {
            "AGENT_ID": name,
            "HIVE_HOME": str(paths.home),
            "HIVE_SOCK": str(paths.socket),
            "HIVE_LAUNCH": admitted["launch_id"],
        }
        bridged = self._bridge is not None
        wiring = Wiring(
            folder=paths.agent(name),
            hook=partial(hook_command, paths, engine.name),
            telemetry_url=admitted["telemetry_url"],
            telemetry_secret=admitted["telemetry_secret"],
            plugins=paths.shim.parent / "plugins",
            program=self.program,
            goal=admitted["goal"],
            bridged=bridged,
            spawned=bool(self._options.tmux_session),
            outbox=paths.outbox(name),
            identity=own,
            waiter=waiter_command(paths) if self._wakes_itself() else None,
            resident=partial(residents.begin, paths, name, admitted["launch_id"], engine.name),
            tools_url=admitted["tools_url"],
            is_for_a_task=self._options.task is not None,
        )
        attachment = self._start_bridge(self._bridge, wiring, own) if self._bridge else Attachment()
        if engine.attach and (engine.prefers_bridge or not bridged):
            attachment.add(engine.attach(invocation, wiring))
        if port := admitted["port"]:
            self._remarks.append(f"it works in {invocation.cwd}, with HIVE_PORT={port}")
            own |= {"HIVE_PORT": str(port), "HIVE_PROJECT": project_root(invocation.cwd)}
            attachment.add(engine.trust_worktree(invocation, wiring))
        for path, content in attachment.files.items():
            write_private(path, json.dumps(content, indent=2).encode())
        overrides = attachment.env | own
        if wiring.tools_url:
            overrides |= {URL_VARIABLE: wiring.tools_url, TOKEN_VARIABLE: admitted["tools_token"]}
            overrides[rights.VARIABLE] = json.dumps(invocation.args)
        if attachment.uses_loopback or wiring.tools_url:
            overrides |= environment.loopback_exemption(invocation.env)
        attachment.flags += self._flags
        argv = self._prompting.added_to(with_attachment(self.command, engine, attachment))
        if Path(self.program).suffix.lower() in (".cmd", ".bat") and re.search(
            _CMD_SYNTAX, " ".join(argv[1:])
        ):
            raise HiveError(
                f"{self.program} is a batch file, and cmd would read part of its arguments as "
                "commands. Run the CLI's .exe, or node with its script and --engine."
            )
        env = environment.overridden(invocation.env, overrides)
        return Prepared(
            name, self.program, argv, env, invocation.cwd, self._remarks + admitted["remarks"]
        )

    def _wakes_itself(self) -> bool:
        return self._interactive and self.engine.wakes_itself and not system.WINDOWS

    def _register(self) -> Admission:
        options, engine, invocation = self._options, self.engine, self.invocation
        home, has_hooks = engine.state_folder(invocation), engine.prefers_bridge or not self._bridge
        asked = LaunchOptions(
            pid=os.getpid(),
            name=self._earlier["agent_id"] if self._earlier else options.name,
            engine=engine.name,
            engine_home=str(home) if home else None,
            cwd=str(invocation.cwd),
            project=project_root(invocation.cwd),
            program=self.program if os.sep in self.command[0] else self.command[0],
            had_arguments=len(self.command) > 1,
            has_terminal=self._has_terminal,
            interactive=self._interactive,
            wakeable=bool(options.tmux_session) or self._wakes_itself(),
            tmux_session=options.tmux_session,
            can=engine.abilities(self._bridge is not None),
            upstream=urlsplit(self._upstream or "").netloc.rpartition("@")[2] or None,
            resume=options.resume,
            goal=options.goal,
            god=options.god,
            task=options.task,
            takes_tools=has_hooks and not options.reviews and engine.takes_tools(invocation),
            has_all_rights=rights.has_all_rights(engine, invocation, options.auto),
            deny=options.deny,
            ask=options.ask,
            opening=self._prompting.opening,
            asked=self._prompting.for_the_daemon,
            prompt_as_steer=self._prompting.as_steer,
            worktree=msgspec.convert(options.workspace, Workspace | None),
            transcript=str(path) if (path := engine.transcript_at_launch(invocation)) else None,
            continues=[] if options.resume else prompts.continued(engine, invocation),
            usd=options.usd,
            tokens=options.tokens,
            lasting=options.lasting(),
            hivewire=_own_command(invocation),
            model=self._route.model if self._bridge else engine.model(invocation),
            account=_account(engine, invocation),
            owes_usage=engine.attach is not None and not self._bridge,
            hides_usage=None if self._bridge else engine.hides_usage(invocation),
            has_key=any(map(invocation.env.get, engine.key_variables)),
        )
        return self._client.call(api.launch, options=asked)

    def _start_bridge(self, bridge: Bridge, wiring: Wiring, own: dict[str, str]) -> Attachment:
        address = bridges.Address(self._upstream or "")
        attachment = self._route.point(address.url, wiring)
        attachment.uses_loopback = True
        if not self._earlier:
            (wiring.folder / "notes.json").unlink(missing_ok=True)
        told = {"HIVE_PROXY_API": self._route.api, "HIVE_PROXY_SESSION": self._session_id or ""}
        address.start_bridge(self._client.paths, self.invocation.env, own | told, bridge.traits)
        return attachment


def _own_command(invocation: Invocation) -> str:
    if shutil.which("hivewire", path=invocation.env.get("PATH")):
        return "hivewire"
    return shlex.join([sys.executable, "-P", "-m", "hivewire"])


def _account(engine: Engine, invocation: Invocation) -> str:
    """Someone with two sign-ins keeps them in two folders."""
    folder, usual = (
        engine.state_folder(invocation),
        engine.state_folder(Invocation([], {"HOME": str(invocation.home)}, invocation.home)),
    )
    return engine.name if folder == usual or folder is None else f"{engine.name} ({folder.name})"


def _earlier_agent(
    client: Client, catalogue: engines.Catalogue, options: Options, cwd: Path
) -> EarlierLaunch:
    named = catalogue.running(options.command[0]) if options.command else None
    engine = options.engine or (named.name if named else None)
    return client.call(api.resumable, name=options.name, cwd=str(cwd), engine=engine)


def _engine(
    catalogue: engines.Catalogue, options: Options, program: str, earlier: str | None
) -> Engine:
    if name := options.engine or (earlier and earlier in catalogue.engines and earlier):
        return catalogue.named(name)
    if known := catalogue.running(program):
        return known
    if options.bridge:
        name = re.sub(r"\W+", "-", Path(program).stem).strip("-")[:24] or engines.GENERIC
        return Engine(name=name, title=name)
    hint = did_you_mean(program, [each for e in catalogue.engines.values() for each in e.programs])
    way = hint or " Give --engine, or use --bridge API."
    raise HiveError(f'"{program}" is not a CLI that hivewire knows.{way}')


def _asked_for_flags(engine: Engine, options: Options, earlier: EarlierLaunch | None) -> list[str]:
    flags: list[str] = []
    if options.auto:
        if engine.auto_flags is None:
            raise HiveError(f"{engine.name} has no flag that skips permissions. Leave out --auto.")
        flags += [] if set(engine.auto_flags) <= set(options.command) else engine.auto_flags
    if earlier:
        if not engine.resume_flags:
            raise HiveError(f"{engine.name} cannot resume a session. Leave out --resume.")
        flags += engine.resume_flags(earlier["session_id"] or "")
    return flags
