"""From what the user typed to the command, folder and environment of an agent."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit
from uuid import uuid4

import msgspec

from hivewire import engines
from hivewire.engines.descriptor import Attachment, Bridge, Engine, Wiring
from hivewire.engines.site import Site
from hivewire.launch import bridges, environment, installing
from hivewire.launch.command import with_attachment
from hivewire.launch.options import FOR_THE_HIVE, Options
from hivewire.protocol import system
from hivewire.protocol.client import Client
from hivewire.protocol.config import load_config
from hivewire.protocol.errors import HiveError
from hivewire.protocol.paths import write_private
from hivewire.shim.install import hook_command, waiter_command

_CMD_SYNTAX = r'[&|<>^%"\r\n]'


@dataclass(frozen=True)
class Prepared:
    agent_id: str
    program: str
    argv: list[str]
    env: dict[str, str]
    cwd: Path
    remarks: list[str]

    def become(self) -> NoReturn:
        os.chdir(self.cwd)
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
        catalogue = engines.Catalogue(load_config(client.paths.config).engines)
        env, cwd = environment.users_own(os.environ), Path.cwd()
        self._earlier = _earlier_agent(client, catalogue, options, cwd) if options.resume else {}
        self.command = options.command or list(filter(None, [self._earlier.get("program")]))
        if not self.command:
            raise HiveError("which CLI? Name it after the options. See: hivewire run --help")
        self.engine = _engine(catalogue, options, self.command[0], self._earlier.get("engine"))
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
        self.site = Site(self.command[1:], env, cwd)
        self._has_terminal = os.isatty(0) and os.isatty(1)
        self._interactive = self._has_terminal and self.engine.is_interactive(self.site)
        self._flags = _asked_for_flags(self.engine, options, self._earlier)
        self._session_id: str | None = self._earlier.get("session_id")

        self._remarks: list[str] = []
        self._upstream: str | None = None
        self.engine.check_reach(self.site)
        self._bridge = self._find_bridge()
        if self._bridge:
            self._name_session(self._bridge)
        else:
            self.engine.check(self.site)

    def _find_bridge(self) -> Bridge | None:
        options = self._options
        asked = bridges.BridgeOptions(options.bridge, options.base_url_env, options.upstream)
        if not (bridge := bridges.bridge_for(self.engine, asked)):
            return None
        own_url = self._client.call("status")["url"]
        try:
            self._route, self._upstream = bridges.find_route(bridge, self.site, asked, own_url)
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
        if not self._earlier and (flags := bridge.name_session(self.site, session_id)) is not None:
            self._session_id, self._flags = session_id, self._flags + flags

    def join(self) -> Prepared:
        """Register this process as the agent, and wire it up."""
        paths, engine, site = self._client.paths, self.engine, self.site
        if not self._bridge:
            installing.install(engine, paths)
        admitted = self._register()
        name = admitted["agent_id"]
        own = {
            "AGENT_ID": name,
            "HIVE_HOME": str(paths.home),
            "HIVE_SOCK": str(paths.socket),
            "HIVE_LAUNCH": admitted["launch"],
        }
        bridged = self._bridge is not None
        wiring = Wiring(
            folder=paths.agent(name),
            hook=partial(hook_command, paths, engine.name),
            telemetry_url=admitted["telemetry_url"],
            telemetry_secret=admitted["telemetry_secret"],
            plugins=paths.shim.parent / "plugins",
            goal=admitted["goal"],
            bridged=bridged,
            spawned=bool(self._options.tmux_session),
            outbox=paths.outbox(name),
            identity=own,
            waiter=waiter_command(paths) if self._wakes_itself() else None,
        )
        attachment = self._start_bridge(self._bridge, wiring, own) if self._bridge else Attachment()
        if engine.attach and (engine.prefers_bridge or not bridged):
            attachment.add(engine.attach(site, wiring))
        for path, content in attachment.files.items():
            write_private(path, json.dumps(content, indent=2).encode())
        overrides = attachment.env | own
        if attachment.uses_loopback:
            overrides |= environment.loopback_exemption(site.env)
        attachment.flags += self._flags
        argv = with_attachment(self.command, engine, attachment)
        if Path(self.program).suffix.lower() in (".cmd", ".bat") and re.search(
            _CMD_SYNTAX, " ".join(argv[1:])
        ):
            raise HiveError(
                f"{self.program} is a batch file, and cmd would read part of its arguments as "
                "commands. Run the CLI's .exe, or node with its script and --engine."
            )
        env = environment.overridden(site.env, overrides)
        return Prepared(
            name, self.program, argv, env, site.cwd, self._remarks + admitted["remarks"]
        )

    def _wakes_itself(self) -> bool:
        return self._interactive and self.engine.wakes_itself and not system.WINDOWS

    def _register(self) -> Any:
        options, upstream = self._options, urlsplit(self._upstream or "")
        wishes = {
            "name": self._earlier.get("agent_id", options.name),
            "engine": self.engine.name,
            "cwd": str(self.site.cwd),
            "program": self.program if os.sep in self.command[0] else self.command[0],
            "can": msgspec.to_builtins(self.engine.abilities(self._bridge is not None)),
            "upstream": upstream.netloc.rpartition("@")[2] or None,
            **{key: getattr(options, key) for key in FOR_THE_HIVE},
            "options": options.lasting(),
            "had_arguments": len(self.command) > 1,
            "hivewire": _own_command(self.site),
            "model": self._route.model if self._bridge else self.engine.model(self.site),
            "account": _account(self.engine, self.site),
            "has_key": any(map(self.site.env.get, self.engine.key_variables)),
        }
        home = self.engine.state_folder(self.site)
        return self._client.call(
            "launch",
            wishes=wishes,
            pid=os.getpid(),
            engine_home=home and str(home),
            has_terminal=self._has_terminal,
            interactive=self._interactive,
            wakeable=bool(options.tmux_session) or self._wakes_itself(),
        )

    def _start_bridge(self, bridge: Bridge, wiring: Wiring, own: dict[str, str]) -> Attachment:
        address = bridges.Address(self._upstream or "")
        attachment = self._route.point(address.url, wiring)
        attachment.uses_loopback = True
        if not self._earlier:
            (wiring.folder / "notes.json").unlink(missing_ok=True)
        told = {"HIVE_PROXY_API": self._route.api, "HIVE_PROXY_SESSION": self._session_id or ""}
        address.start_bridge(self._client.paths, self.site.env, own | told, bridge.traits)
        return attachment


def _own_command(site: Site) -> str:
    if shutil.which("hivewire", path=site.env.get("PATH")):
        return "hivewire"
    return shlex.join([sys.executable, "-P", "-m", "hivewire"])


def _account(engine: Engine, site: Site) -> str:
    """Someone with two sign-ins keeps them in two folders."""
    folder, usual = (
        engine.state_folder(site),
        engine.state_folder(Site([], {"HOME": str(site.home)}, site.home)),
    )
    return engine.name if folder == usual or folder is None else f"{engine.name} ({folder.name})"


def _earlier_agent(
    client: Client, catalogue: engines.Catalogue, options: Options, cwd: Path
) -> dict[str, Any]:
    named = catalogue.running(options.command[0]) if options.command else None
    engine = options.engine or (named and named.name)
    return dict(client.call("resumable", name=options.name, cwd=str(cwd), engine=engine))


def _engine(
    catalogue: engines.Catalogue, options: Options, program: str, earlier: str | None
) -> Engine:
    if name := options.engine or (earlier in catalogue.engines and earlier):
        return catalogue.named(name)
    if known := catalogue.running(program):
        return known
    if options.bridge:
        name = re.sub(r"\W+", "-", Path(program).stem).strip("-")[:24] or engines.GENERIC
        return Engine(name=name, title=name)
    raise HiveError(
        f'"{program}" is not a CLI that hivewire knows. Give --engine, or use --bridge API.'
    )


def _asked_for_flags(engine: Engine, options: Options, earlier: dict[str, Any]) -> list[str]:
    flags: list[str] = []
    if options.auto:
        if engine.auto_flags is None:
            raise HiveError(f"{engine.name} has no flag that skips permissions. Leave out --auto.")
        flags += [] if set(engine.auto_flags) <= set(options.command) else engine.auto_flags
    if earlier:
        if not engine.resume_flags:
            raise HiveError(f"{engine.name} cannot resume a session. Leave out --resume.")
        flags += engine.resume_flags(earlier["session_id"])
    return flags
