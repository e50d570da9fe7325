"""OpenAI's Codex CLI: hooks by `-c`, each trusted by its own hash; usage from its rollout."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivewire.engines import files, payloads
from hivewire.engines.descriptor import Attachment, Engine, Release, Transcripts, Wiring
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.engines.records import Asked, Ran, Records
from hivewire.engines.screens import Prompt
from hivewire.errors import HiveError
from hivewire.git.projects import checkout_root, repository_root
from hivewire.protocol import jsonio
from hivewire.protocol.events import Decision, Event, Kind
from hivewire.protocol.jsonio import dig
from hivewire.protocol.usage import Finding, Gauge, QuotaReading, QuotaWindow, RateLimits, TurnEnded

_HOOK_SWITCHES = ("hooks", "codex_hooks")
_TIMEOUTS = {
    **dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse", "PermissionRequest"), 10),
    **dict.fromkeys(("Stop", "SubagentStart", "SubagentStop"), 10),
    **dict.fromkeys(("Interrupt", "SessionEnd"), 3),  # the most that Codex allows these
    "PreToolUse": 600,
}


def _home(invocation: Invocation) -> Path:
    return invocation.folder("CODEX_HOME", ".codex")


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}  # Codex will say so itself


def _config(invocation: Invocation) -> dict[str, Any]:
    return _toml(files.read_text(_home(invocation) / "config.toml"))


def _layers(invocation: Invocation, *, even_untrusted: bool = False) -> list[dict[str, Any]]:
    """Its settings for this launch, weakest first."""
    cwd = (invocation.cwd / (invocation.value("-C", "--cd") or "")).resolve()
    own, root = _config(invocation), checkout_root(cwd) or cwd
    paths = [
        _home(invocation) / f"{name}.config.toml" for name in invocation.values("-p", "--profile")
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


def _check(invocation: Invocation) -> None:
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


def _attach(invocation: Invocation, wiring: Wiring) -> Attachment:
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
    return Attachment(flags, last_flags=_open_outbox(invocation, wiring.outbox))


def _open_outbox(invocation: Invocation, outbox: Path) -> list[str]:
    """Not `--add-dir`, with which Codex refuses to start in a read-only sandbox."""
    theirs = files.last_set(_layers(invocation), "sandbox_workspace_write", "writable_roots") or []
    return ["-c", f"sandbox_workspace_write.writable_roots={_json([*theirs, str(outbox)])}"]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _translate(name: str, payload: dict[str, Any]) -> Event:
    if name == "Interrupt":
        return payloads.common_event(Kind.STOP, payload, stop_reason="interrupted")
    return payloads.common_event(name, payload)


def _reply(name: str, decision: Decision) -> str:
    if name in (Kind.PROMPT, Kind.STOP):
        return payloads.blocking_text(name, decision)
    if name == Kind.PRE_TOOL:  # beside `continue`, the deny would be thrown away
        return payloads.flat_text(name, Decision(deny=decision.deny))
    return payloads.flat_text(name, Decision(context=decision.context))


def _read_line(line: bytes) -> list[Finding]:
    if not re.search(rb'"(token_usage_record|token_count|task_complete|turn_aborted)"', line[:200]):
        return []
    row = jsonio.loads(line)
    time, body = payloads.seconds(row["timestamp"]), row["payload"]
    match body.get("type", row["type"]):
        case "token_usage_record":
            usage = body["usage"]
            read, written = usage.get("cached_input_tokens"), usage.get("cache_write_input_tokens")
            sample = payloads.sample(
                time=time,
                sample_id=body["response_id"],
                session_id=body.get("session_id"),
                model=body.get("model"),
                input=payloads.uncached(usage["input_tokens"], read, written),
                output=usage.get("output_tokens"),
                cache_read=read,
                cache_creation=written,
                moves_gauge=True,
            )
            return [sample]
        case "token_count":
            size = dig(body, "info", "model_context_window")
            return [Gauge(time, size=size and int(size)), *_quota(time, body.get("rate_limits"))]
        case "turn_aborted":
            return [TurnEnded(time, "interrupted")]
        case "task_complete" if body.get("error"):  # an API error fires no hook
            return [TurnEnded(time, "error")]
    return []


def _recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    """In code mode the model asks for a script, whose calls are recorded as they end."""
    for path in {*map(Path, records.transcripts), *records.open_files("rollout-*.jsonl")}:
        for row in records.new_rows(path, b'_call"', b'"item_completed"'):
            body, item = row["payload"], jsonio.table(row["payload"].get("item"))
            if body.get("type") in ("custom_tool_call", "function_call"):
                records.last_asked = payloads.seconds(row["timestamp"])
                yield Asked(body["call_id"], records.last_asked, "Bash")
            elif item.get("type") in ("CommandExecution", "FileChange", "McpToolCall"):
                by_the_model = "user" not in str(item.get("source"))
                if by_the_model and (item["status"] == "completed" or item.get("process_id")):
                    asked = min(records.last_asked, body["started_at_ms"] / 1000)
                    yield from (Asked(item["id"], asked, "Bash"), Ran(item["id"]))


def _quota(time: float, limits: Any) -> list[Finding]:
    """Either window can be the primary one. Limits under another id are for single models."""
    windows = {}
    if dig(limits, "limit_id") in (None, "codex"):
        for window in filter(None, (dig(limits, key) for key in ("primary", "secondary"))):
            name = {5: "five_hour", 168: "seven_day"}.get(
                round((window.get("window_minutes") or 0) / 60)
            )
            if name:
                windows[name] = QuotaWindow(float(window["used_percent"]), window.get("resets_at"))
    return [QuotaReading(time, RateLimits(**windows))] if windows else []


ENGINE = Engine(
    name="codex",
    title="Codex",
    programs=("codex",),
    release=Release("npm", "@openai/codex", "0.177.4"),
    how="-c hooks",
    plain_commands="agents login logout mcp plugin app-server remote-control completion"
    " update doctor sandbox debug queue archive delete unarchive exec-server features help apply",
    agent_commands=("resume", "fork", "review"),
    session_commands=("exec", "e"),
    check=_check,
    attach=_attach,
    auto_flags=("--dangerously-bypass-approvals-and-sandbox",),
    resume_flags=lambda session_id: ["resume", session_id],
    state_folder=_home,
    key_variables=("CODEX_API_KEY",),
    model=lambda invocation: invocation.value("-m", "--model") or _config(invocation).get("model"),
    greets=False,
    translate=_translate,
    reply=_reply,
    context_events=(Kind.SESSION_START, Kind.PROMPT, Kind.POST_TOOL, Kind.STOP),
    stop_events=(Kind.PROMPT, Kind.STOP),
    hides_typing=True,
    hold_seconds=570,
    is_interactive=lambda invocation: not {"exec", "e"} & set(invocation.options),
    prompt=Prompt(r"[─\n]\n\u203a ‸ *\n *[─\n]"),
    interrupt_keys=("Escape",),
    recorded_calls=_recorded_calls,
    wakes_itself=True,
    wake_command=lambda session, line: ["queue", "--thread", session, "--message", line],
    transcripts=Transcripts(_read_line),
)
