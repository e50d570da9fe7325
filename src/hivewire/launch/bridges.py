"""Find where an agent's requests should go, and start its bridge."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit, urlunsplit

import msgspec
from msgspec.structs import replace

from hivewire.api.client import daemon_recipe
from hivewire.engines.descriptor import Attachment, Bridge, Engine, Route
from hivewire.engines.invocation import Invocation
from hivewire.errors import HiveError
from hivewire.platform import system
from hivewire.platform.paths import HivePaths
from hivewire.protocol.bridging import SDK_DEFAULTS, SETTINGS_VARIABLE, Api, Launched, Traits

# On top of the daemon's. The bridge passes the CLI's key through, and needs none of its own.
_NETWORK_VARIABLES = {
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("curl_ca_bundle", "node_extra_ca_certs"),
}

# It holds the listening socket all the while, so the address stays the same, requests wait for the
# new bridge, and nobody else can bind the port and be sent the agent's key. It goes into the
# background, so that it is no child of the CLI, which `run` is about to become.
_KEEPER = '(until "$@"; do sleep 0.1; kill -0 "$0" 2>/dev/null || exit; done) &'


class BridgeOptions(NamedTuple):
    api: Api | None = None
    base_url_env: str | None = None
    upstream: str | None = None


def bridge_for(engine: Engine, asked: BridgeOptions) -> Bridge | None:
    """None if the engine is to be attached by its hooks."""
    if not (asked.api or engine.prefers_bridge):
        if asked.base_url_env or asked.upstream:
            raise HiveError("--base-url-env and --upstream need --bridge API.")
        return None
    known = engine.bridge
    if known is None:
        assert asked.api
        return Bridge(api=asked.api, base_url_env=asked.base_url_env or SDK_DEFAULTS[asked.api][0])
    if asked.base_url_env:  # the user knows better than the descriptor
        known = replace(known, base_url_env=asked.base_url_env, locate=None)
    return replace(known, api=asked.api or known.api)


def find_route(
    bridge: Bridge, invocation: Invocation, asked: BridgeOptions, own_url: str
) -> tuple[Route, str]:
    """The route, and its upstream. A key must never go to a host that we only guessed."""
    variable = bridge.base_url_env
    if bridge.locate:
        route = bridge.locate(invocation)
    else:
        upstream = invocation.env.get(variable) or bridge.upstream
        route = Route(bridge.api, upstream, lambda url, _: Attachment(env={variable: url}))
    if asked.api not in (None, route.api):
        raise HiveError(f"this CLI is set up for the {route.api} API, not {asked.api}.")
    if not (upstream := (asked.upstream or route.upstream or "").strip()):
        raise HiveError(
            "cannot be sure where this CLI sends its requests. Say so, as in: "
            f"--upstream {SDK_DEFAULTS[route.api][1]}"
        )
    try:
        url = urlsplit(upstream)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise HiveError("the upstream is not an http or https URL. Give one with --upstream.")
    if url.hostname in ("localhost", "127.0.0.1") and url.port == urlsplit(own_url).port:
        raise HiveError("the upstream is hivewire itself. Give the real API with --upstream.")
    return route, upstream


class Address:
    """Where a bridge will listen. The port is ours from now on, so the CLI can start at once."""

    def __init__(self, upstream: str) -> None:
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._secret = os.urandom(18).hex()
        real = urlsplit(upstream)
        self._origin = urlunsplit((real.scheme, real.netloc, "", real.query, ""))
        # The path stays with the CLI, since some add `/v1` or more depending on how it ends.
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{self._secret}{real.path}"

    def start_bridge(
        self, paths: HivePaths, users_env: Mapping[str, str], own: dict[str, str], traits: Traits
    ) -> None:
        from hivewire.platform import processes  # most launches have no bridge

        pid, descriptor = os.getpid(), self._socket.fileno()
        birth = processes.birth(pid) or ""
        launched = Launched(own["HIVE_LAUNCH"], self._secret, descriptor, pid, birth, traits)
        recipe = daemon_recipe(paths)
        network = {k: v for k, v in users_env.items() if k.lower() in _NETWORK_VARIABLES}
        settings = {
            "UPSTREAM_BASE_URL": self._origin,
            SETTINGS_VARIABLE: msgspec.json.encode(launched).decode(),
        }
        command = [*recipe["argv"][:-1], "hivewire.bridge"]
        start = partial(
            subprocess.Popen,
            command if system.WINDOWS else ["/bin/sh", "-c", _KEEPER, str(pid), *command],
            env=recipe["env"] | network | own | settings,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            **system.DETACHED,
        )
        if sys.platform == "win32":
            threading.Thread(target=self._keep, args=[start, paths], daemon=True).start()
            return
        with self._socket, paths.log.open("ab") as log:
            if start(stderr=log, pass_fds=[descriptor]).wait():
                raise HiveError(f"the bridge did not start. See {paths.log}")

    if sys.platform == "win32":

        def _keep(self, start: Callable[..., subprocess.Popen[bytes]], paths: HivePaths) -> None:
            """With no exec, `run` outlasts the CLI, and is the bridge's keeper itself. Sharing a
            socket takes a pid, which a venv's launcher hides, so the bridge tells its own."""
            with paths.log.open("ab") as log:
                while True:
                    with start(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as bridge:
                        if pid := bridge.stdout.readline():
                            bridge.stdin.write(self._socket.share(int(pid)).hex().encode() + b"\n")
                            bridge.stdin.flush()
                        if not bridge.wait():
                            return
                    time.sleep(0.1)
