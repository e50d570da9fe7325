"""Put one launch of Claude Code on the wire, leaving the user's settings as they are."""

import shlex
from typing import Any

from hivewire.engines.claude.hooks import EVENTS, HOOK_TIMEOUT
from hivewire.engines.claude.http_hooks import takes_http_hooks
from hivewire.engines.claude.settings import Setting, Settings, managed_folder
from hivewire.engines.descriptor import SERVER, Attachment, Wiring, server_entry
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.engines.payloads import hook_table
from hivewire.errors import HiveError
from hivewire.platform.system import WINDOWS
from hivewire.protocol.events import WAKE_LINE

NO_LOG = "--no-session-persistence"

_OF_EACH_CALL = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch")
_ON_FAILURE = {"PreToolUse": {"onFailure": "block"}}
_WEEK = 7 * 86400
_VARIABLES_WITHOUT_HOOKS = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def check(invocation: Invocation) -> None:
    invocation.refuse("turns hooks off", "--bare", "--safe-mode")
    elsewhere = ("--bg", "--background", "--cloud", "--desktop", "--tmux")
    invocation.refuse("runs the session in another process", *elsewhere)
    settings = Settings(invocation)
    environment = settings.environment()
    switches = {name: environment.get(name) for name in _VARIABLES_WITHOUT_HOOKS}
    switches["disableAllHooks"] = settings.get("disableAllHooks")
    for origin, layer in settings.managed:
        if "allowManagedHooksOnly" in layer:
            switches["allowManagedHooksOnly"] = Setting(layer["allowManagedHooksOnly"], origin)
        locked = layer.get("strictPluginOnlyCustomization")
        if locked is True or (isinstance(locked, list) and "hooks" in locked):
            switches["strictPluginOnlyCustomization"] = Setting(True, origin)
    for name, switch in switches.items():
        if switch and switch.is_on:
            raise HiveError(f"{name} in {switch.origin} turns hooks off, {BLIND}. Remove it.")


def attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    settings = Settings(invocation)
    own_settings = invocation.has_flag(
        "--settings"
    )  # only the last one counts, and it must stay theirs
    # A member of an agent team starts in a pane of its own, with our flag but not our variables.
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in wiring.identity.items())
    preamble = f"export {variables}; " if own_settings and not WINDOWS else ""
    hooks = hook_table(EVENTS, lambda event: preamble + wiring.hook(event), _timeout)
    resident = wiring.resident() if takes_http_hooks(invocation, settings, wiring.program) else None
    if resident:
        hooks |= {event: [{"hooks": [_posted(event, *resident)]}] for event in _OF_EACH_CALL}
    # The agent view would move the session into a shared process, which lacks them too.
    env = {"CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}
    if not _user_has_telemetry_settings(settings):
        env |= _telemetry(wiring)
    if wiring.waiter:  # exiting with 2, such a hook starts a turn and leaves any draft alone
        command = f"{wiring.waiter} || exit 0; echo {shlex.quote(WAKE_LINE)} >&2; exit 2"
        waiter = {"type": "command", "command": command, "asyncRewake": True, "timeout": _WEEK}
        for event in ("SessionStart", "Stop"):
            hooks[event].append({"hooks": [waiter]})
    if own_settings:
        plugin = wiring.folder / "plugin"
        attachment = Attachment(["--plugin-dir", str(plugin)])
        attachment.files[plugin / ".claude-plugin/plugin.json"] = {"name": "hivewire"}
        attachment.files[plugin / "hooks/hooks.json"] = {"hooks": hooks}
    else:
        path = wiring.folder / "settings.json"
        attachment = Attachment(["--settings", str(path)])
        theirs = _users_status_line(settings)
        status_line = {**theirs, "type": "command", "command": wiring.hook("--status")}
        attachment.files[path] = {
            "hooks": hooks,
            "statusLine": status_line,
            "disableAgentView": True,
            # Or `work --auto` would have to be confirmed for each task.
            **({"skipDangerousModePermissionPrompt": True} if wiring.is_for_a_task else {}),
            "env": env | wiring.identity,
        }
        if theirs:  # in the environment, not in our file: the line may hold a key
            attachment.env["HIVE_STATUS_COMMAND"] = theirs["command"]
    attachment.env |= env
    attachment.uses_loopback = bool(resident) or "OTEL_LOGS_EXPORTER" in env
    if wiring.tools_url:
        servers = server_entry(type="http", url=wiring.tools_url, alwaysLoad=True)
        attachment.files[path := wiring.folder / "mcp.json"] = {"mcpServers": servers}
        attachment.flags += [f"--mcp-config={path}", f"--allowedTools=mcp__{SERVER}"]
    return attachment


def takes_tools(invocation: Invocation) -> bool:
    """It would refuse to start beside an administrator's list of servers."""
    return not (managed_folder(invocation) / "managed-mcp.json").exists()


def hides_usage(invocation: Invocation) -> str | None:
    if invocation.has_flag(NO_LOG) and _user_has_telemetry_settings(Settings(invocation)):
        return f"{NO_LOG} beside telemetry settings of your own"
    return None


def _posted(event: str, url: str, secret: str) -> dict[str, Any]:
    headers = {"X-Hivewire-Secret": secret}
    handler = {"type": "http", "url": f"{url}/{event}", "headers": headers}
    return handler | {"timeout": _timeout(event)} | _ON_FAILURE.get(event, {})


def _timeout(event: str) -> int:
    return HOOK_TIMEOUT if event in ("PreToolUse", "PermissionRequest") else 10


def _users_status_line(settings: Settings) -> dict[str, Any]:
    found = settings.get("statusLine")
    line = found.value if found and isinstance(found.value, dict) else {}
    return line if isinstance(line.get("command"), str) else {}


def _user_has_telemetry_settings(settings: Settings) -> bool:
    """Ours would take their data, or switch on an export that they had left off."""
    return settings.get("otelHeadersHelper") is not None or any(
        name.startswith("OTEL_") or name == "CLAUDE_CODE_ENABLE_TELEMETRY"
        for name in settings.environment()
    )


def _telemetry(wiring: Wiring) -> dict[str, str]:
    return {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_LOGS_EXPORT_INTERVAL": "500",
        "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/json",
        "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": wiring.telemetry_url,
        **wiring.telemetry_header,
    }
