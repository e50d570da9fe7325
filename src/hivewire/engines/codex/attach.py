"""Put one launch of Codex on the wire: hooks by `-c`, each trusted by its own hash."""

import hashlib
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from hivewire.engines import files
from hivewire.engines.descriptor import SERVER, TOKEN_VARIABLE, Attachment, Wiring
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.errors import HiveError
from hivewire.git.projects import checkout_root, repository_root
from hivewire.protocol.jsonio import dig

NO_LOG = "--ephemeral"

_HOOK_SWITCHES = ("hooks", "codex_hooks")
_TIMEOUTS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse", "PermissionRequest"), 10),
    **dict.fromkeys(("Stop", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact"), 10),
    **dict.fromkeys(("Interrupt", "SessionEnd"), 3),  # the most that Codex allows these
    "PreToolUse": 600,
}


def home(invocation: Invocation) -> Path:
    return invocation.folder("CODEX_HOME", ".codex")


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}  # Codex will say so itself


def config(invocation: Invocation) -> dict[str, Any]:
    return _toml(files.read_text(home(invocation) / "config.toml"))


def _layers(invocation: Invocation, *, even_untrusted: bool = False) -> list[dict[str, Any]]:
    """Its settings for this launch, weakest first."""
    cwd = (invocation.cwd / (invocation.value("-C", "--cd") or "")).resolve()
    own, root = config(invocation), checkout_root(cwd) or cwd
    paths = [
        home(invocation) / f"{name}.config.toml" for name in invocation.values("-p", "--profile")
    ]
    trust = (
        dig(own, "projects", str(each), "trust_level") for each in (cwd, root, repository_root(cwd))
    )
    if even_untrusted or "trusted" in trust:
        folders = [each for each in (cwd, *cwd.parents) if each.is_relative_to(root)]
        paths += [folder / ".codex/config.toml" for folder in reversed(folders)]
    given = [*map(files.read_text, paths), *invocation.values("-c", "--config")]
    return [
        _system(invocation, "config"),
        own,
        *map(_toml, given),
        _system(invocation, "managed_config"),
    ]


def _system(invocation: Invocation, name: str) -> dict[str, Any]:
    folder = invocation.system_folder(
        linux="/etc/codex", macos="/etc/codex", windows="C:/ProgramData/OpenAI/Codex"
    )
    return _toml(files.read_text(folder / f"{name}.toml"))


def check(invocation: Invocation) -> None:
    invocation.refuse("runs the session elsewhere", "--remote", "--cloud")
    overrides = [value.replace(" ", "") for value in invocation.values("-c", "--config")]
    if any(re.match(r"hooks[.=]", value) for value in overrides):
        raise HiveError(f"-c hooks… would replace our hooks, {BLIND}. Put yours in hooks.json.")
    layers = _layers(invocation, even_untrusted=True)  # the user may yet say that they trust it
    layers.append(_system(invocation, "requirements"))
    if any(layer.get("allow_managed_hooks_only") for layer in layers):
        raise HiveError(f"allow_managed_hooks_only in Codex's settings turns ours off, {BLIND}.")
    off = any(dig(each, "features", key) is False for each in layers for key in _HOOK_SWITCHES)
    off &= "hooks" not in invocation.values("--enable")
    if (
        off
        or set(_HOOK_SWITCHES) & set(invocation.values("--disable"))
        or "features.hooks=false" in overrides
    ):
        raise HiveError(f"Codex's hooks feature is turned off, {BLIND}. Turn it on.")


def attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    flags, trusted = [], []
    for event, timeout in _TIMEOUTS.items():
        command = wiring.hook(event)
        handler = f'{{type="command",command={_json(command)},timeout={timeout}}}'
        flags += ["-c", f"hooks.{event}=[{{hooks=[{handler}]}}]"]
        # Codex skips a hook unless it finds this digest of it under this key.
        label = re.sub(r"(?<=.)([A-Z])", r"_\1", event).lower()
        handlers = [{"async": False, "command": command, "timeout": timeout, "type": "command"}]
        digest = hashlib.sha256(
            _json({"event_name": label, "hooks": handlers}).encode()
        ).hexdigest()
        trusted.append(
            f'"/<session-flags>/config.toml:{label}:0:0"={{trusted_hash="sha256:{digest}"}}'
        )
    flags += ["-c", f"hooks.state={{{','.join(trusted)}}}"]
    attachment = Attachment(flags, last_flags=_open_outbox(invocation, wiring.outbox))
    if not _user_has_telemetry_settings(invocation):
        exporter = f'{{endpoint={_json(wiring.telemetry_url)},protocol="json"}}'
        attachment.flags += ["-c", f"otel.exporter={{otlp-http={exporter}}}"]
        # Not among the flags, which every user of the machine can see.
        attachment.env, attachment.uses_loopback = wiring.telemetry_header, True
    if wiring.tools_url:  # unless it is required, the first turn would not wait for it
        server = (
            f'url={_json(wiring.tools_url)},bearer_token_env_var="{TOKEN_VARIABLE}",required=true,'
            'startup_timeout_sec=60,default_tools_approval_mode="approve"'
        )
        attachment.flags += ["-c", f"mcp_servers.{SERVER}={{{server}}}"]
    return attachment


def _user_has_telemetry_settings(invocation: Invocation) -> bool:
    layers = _layers(invocation, even_untrusted=True)
    return invocation.has_telemetry_variables or any("otel" in layer for layer in layers)


def hides_usage(invocation: Invocation) -> str | None:
    if invocation.has_flag(NO_LOG) and _user_has_telemetry_settings(invocation):
        return f"{NO_LOG} beside telemetry settings of your own"
    return None


def _open_outbox(invocation: Invocation, outbox: Path) -> list[str]:
    """Not `--add-dir`, with which Codex refuses to start in a read-only sandbox."""
    theirs = files.last_set(_layers(invocation), "sandbox_workspace_write", "writable_roots") or []
    return ["-c", f"sandbox_workspace_write.writable_roots={_json([*theirs, str(outbox)])}"]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
