"""Gemini CLI. Its hooks come from an extension of ours: unlike hooks in its settings, those run
in folders that the user has not trusted, and no file of theirs has to be rewritten."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hivewire.engines import files, folder_trust, gemini_logs, payloads
from hivewire.engines.descriptor import (
    SERVER,
    URL_VARIABLE,
    Attachment,
    Engine,
    GlobalHook,
    History,
    Release,
    Transcripts,
    TurnFacts,
    Wiring,
    prompt_by_flag,
    server_entry,
)
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.engines.records import Asked, Ran, Records
from hivewire.engines.screens import Prompt
from hivewire.errors import HiveError
from hivewire.protocol import jsonio
from hivewire.protocol.events import Decision, Event, Kind
from hivewire.protocol.jsonio import dig, table

_KINDS = {
    "SessionStart": Kind.SESSION_START,
    "BeforeAgent": Kind.PROMPT,
    "BeforeTool": Kind.PRE_TOOL,
    "AfterTool": Kind.POST_TOOL,
    "AfterAgent": Kind.STOP,
    "Notification": Kind.NOTIFICATION,
    "SessionEnd": Kind.SESSION_END,
}


def _home(invocation: Invocation) -> Path:
    return Path(invocation.env.get("GEMINI_CLI_HOME") or invocation.home) / ".gemini"


def _global_hooks(invocation: Invocation, hook: Callable[[str], str]) -> list[GlobalHook]:
    files.read_json(_home(invocation) / "settings.json")  # with broken settings it would not start
    folder = _home(invocation) / "extensions/hivewire"
    hooks = payloads.hook_table(
        _KINDS, hook, lambda event: 600_000 if event == "BeforeTool" else 10_000
    )
    # It takes no server for one launch. It skips this one wherever the variable is not set.
    servers = server_entry(httpUrl=f"${{{URL_VARIABLE}:-}}")
    manifest = {"name": "hivewire", "version": "1.0.0", "mcpServers": servers}
    return [
        GlobalHook(folder / "hooks/hooks.json", {"hooks": hooks}),
        GlobalHook(folder / "gemini-extension.json", manifest),
    ]


def _layers(invocation: Invocation) -> list[dict[str, Any]]:
    system = invocation.system_folder(
        linux="/etc/gemini-cli",
        macos="/Library/Application Support/GeminiCli",
        windows="C:/ProgramData/gemini-cli",
    )
    folders = (_home(invocation), invocation.cwd / ".gemini", system)
    return [files.read_json(folder / "settings.json") for folder in folders]


def _attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    attachment = _telemetry(invocation, wiring)
    attachment.flags += [f"--allowed-tools=mcp_{SERVER}_*"] * bool(wiring.tools_url)
    return attachment


def _telemetry(invocation: Invocation, wiring: Wiring) -> Attachment:
    if (
        invocation.has_telemetry_variables
        or any(name.startswith("GEMINI_TELEMETRY") for name in invocation.env)
        or any("telemetry" in layer for layer in _layers(invocation))
    ):
        return Attachment()
    env = {
        "GEMINI_TELEMETRY_ENABLED": "true",
        "GEMINI_TELEMETRY_TARGET": "local",
        "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
        "GEMINI_TELEMETRY_OTLP_PROTOCOL": "http",
        "GEMINI_TELEMETRY_OTLP_ENDPOINT": wiring.telemetry_url.removesuffix("/v1/logs"),
    }
    return Attachment(env=env | wiring.telemetry_header, uses_loopback=True)


def _check(invocation: Invocation) -> None:
    layers = _layers(invocation)
    invocation.refuse_sandbox("GEMINI_SANDBOX", files.last_set(layers, "tools", "sandbox"))
    for keys in (("hooksConfig", "enabled"), ("admin", "extensions", "enabled")):
        if files.last_set(layers, *keys) is False:
            raise HiveError(f"{'.'.join(keys)} is false in its settings, {BLIND}. Remove that.")
    if files.last_set(layers, "security", "allowedExtensions"):
        raise HiveError(
            f"security.allowedExtensions shuts our extension out, {BLIND}. Remove that."
        )
    disabled = [each for layer in layers for each in dig(layer, "hooksConfig", "disabled") or ()]
    if any("hook.py" in str(each) for each in disabled):
        raise HiveError(f"hooksConfig.disabled names a hook of ours, {BLIND}. Remove it there.")
    if invocation.env.get("GITHUB_SHA") or invocation.env.get("SURFACE") == "Github":
        raise HiveError(f"with GITHUB_SHA set it empties its hooks' environment, {BLIND}.")
    if invocation.has_flag("-e", "--extensions") and "hivewire" not in " ".join(invocation.options):
        raise HiveError(f"--extensions leaves ours out, {BLIND}. Add: -e hivewire")
    enablement = files.read_json(_home(invocation) / "extensions/extension-enablement.json")
    rules = dig(enablement, "hivewire", "overrides") or []
    here = [rule for rule in rules if fnmatchcase(f"{invocation.cwd}/", rule.lstrip("!"))]
    if here and here[-1].startswith("!"):
        raise HiveError(
            f"our extension is disabled, {BLIND}. Run: gemini extensions enable hivewire"
        )


def _translate(name: str, payload: dict[str, Any]) -> Event:
    result = table(payload.get("tool_response"))
    kind = Kind.TOOL_FAILED if result.get("error") else _KINDS.get(name, name)
    asks = payload.get("notification_type") == "ToolPermission"
    more = {"notification_type": "permission_prompt"} if asks else {}
    server = dig(payload, "mcp_context", "server_name")
    return payloads.common_event(
        kind, payload, tool_response=result.get("llmContent"), mcp_server=server, **more
    )


def _subagent(event: Event, facts: TurnFacts) -> str | None:
    """A subagent's events are unmarked, but come inside the call that started it."""
    inside = "invoke_agent" in facts.open_calls and event.tool_name != "invoke_agent"
    return "subagent" if inside and event.tool_name else None


def _reply(name: str, decision: Decision) -> str:
    reply: dict[str, Any] = {}
    if refusal := decision.deny or (name == "AfterAgent" and decision.context):
        reply |= {"decision": "deny", "reason": refusal}
    elif decision.context:
        reply["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": decision.context}
    if decision.stop:
        reply |= {"continue": False, "stopReason": decision.stop}
    return payloads.as_text(reply)


def _recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    paths, is_sure = list(map(Path, records.transcripts)), bool(records.cli_pid)
    if not is_sure:
        projects = jsonio.loads((records.home / "projects.json").read_bytes())["projects"]
        paths = records.recent(f"tmp/{projects[str(records.folder)]}/chats/*.jsonl")
    for path in paths:
        rows = [
            row for row in records.new_rows(path, b'"toolCalls"') if row.get("type") == "gemini"
        ]
        for row in rows if rows and (is_sure or records.is_own(path.stem)) else ():
            # What the user asks for with `@` or `!` is recorded too, but with no tokens.
            for call in row["toolCalls"] if row.get("tokens") else ():
                yield Asked(call["id"], payloads.seconds(row["timestamp"]), call["name"])
                if call["status"] == "success":
                    yield Ran(call["id"])


ENGINE = Engine(
    name="gemini",
    title="Gemini CLI",
    programs=("gemini",),
    release=Release("npm", "@google/gemini-cli", "0.72.0"),
    how="installed once",
    plain_commands="mcp extensions extension skills hooks gemma models"
    " --list-sessions --list-models",
    check=_check,
    attach=_attach,
    global_hooks=_global_hooks,
    auto_flags=("--yolo",),
    like_auto="-y|--approval-mode yolo",
    asking_flags=("--approval-mode", "default"),
    takes_tools=lambda invocation: True,
    prompt=Prompt(r"\n [>*] ‸ *(\n+.+){0,3}\s*\Z", "  Type your message or @path/to/file"),
    resume_flags=lambda session_id: ["--resume", session_id],
    newline_key="S-Enter",
    continue_flags=("-r", "--resume"),
    prompt_arguments=prompt_by_flag("--prompt-interactive"),
    resumes_with_a_prompt=False,  # it would send it before it has loaded the conversation
    trust_worktree=folder_trust.by_trusted_folders("GEMINI_CLI_TRUSTED_FOLDERS_PATH", _home),
    read_backwards=gemini_logs.read_backwards,
    state_folder=_home,
    interrupt_keys=("Escape",),
    recorded_calls=_recorded_calls,
    translate=_translate,
    subagent=_subagent,
    reply=_reply,
    context_events=(Kind.SESSION_START, Kind.PROMPT, Kind.POST_TOOL, Kind.TOOL_FAILED, Kind.STOP),
    gate_events=("BeforeTool",),
    hold_seconds=570,
    transcripts=Transcripts(gemini_logs.read_line, gemini_logs.subagent_files),
    read_log_record=gemini_logs.read_log_record,
    history=History(
        lambda invocation: files.globs(_home(invocation), "tmp/*/chats/**/*.json*"),
        gemini_logs.read_line,
        gemini_logs.read_whole,
        gemini_logs.note_place,
    ),
)
