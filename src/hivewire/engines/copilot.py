"""GitHub Copilot CLI: hooks from a plugin folder; usage and endings from its session's events."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hivewire.engines import copilot_logs, files, payloads
from hivewire.engines.descriptor import (
    SERVER,
    Attachment,
    Engine,
    History,
    Release,
    Transcripts,
    Wiring,
    prompt_by_flag,
    server_entry,
)
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.engines.records import Asked, Ran, Records
from hivewire.engines.screens import Prompt
from hivewire.errors import HiveError
from hivewire.git.projects import checkout_root
from hivewire.protocol import jsonio
from hivewire.protocol.events import Decision, Event, Kind
from hivewire.protocol.jsonio import dig

_SETTINGS_FILES = ("settings.json", "settings.local.json")
_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "Notification"),
    *("PostToolUse", "PostToolUseFailure", "Stop", "SubagentStop", "SessionEnd"),
)


def _home(invocation: Invocation) -> Path:
    return invocation.folder("COPILOT_HOME", ".copilot")


def _history_patterns(invocation: Invocation) -> list[str]:
    return files.globs(_home(invocation), "session-state/*/events.jsonl", "session-state/*.jsonl")


def _check(invocation: Invocation) -> None:
    invocation.refuse("runs the session elsewhere", "--connect")
    root = checkout_root(invocation.cwd) or invocation.cwd
    own = [_home(invocation) / name for name in ("config.json", "settings.json")]
    folders = (
        each for each in (invocation.cwd, *invocation.cwd.parents) if each.is_relative_to(root)
    )
    projects = [folder / name for folder in folders for name in (".github/copilot", ".claude")]
    for path in [*own, *(each / name for each in projects for name in _SETTINGS_FILES)]:
        if files.read_json(path).get("disableAllHooks"):
            raise HiveError(f"disableAllHooks in {path} turns hooks off, {BLIND}. Remove it.")


def _attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    plugin = wiring.folder / "plugin"
    hooks = {
        event: [{"type": "command", "bash": wiring.hook(event), "timeoutSec": 600}]
        for event in _EVENTS
    }
    written = {"plugin.json": {"name": "hivewire"}, "hooks.json": {"version": 1, "hooks": hooks}}
    attachment = Attachment(
        ["--plugin-dir", str(plugin)], files={plugin / n: c for n, c in written.items()}
    )
    if wiring.tools_url:
        servers = server_entry(type="http", url=wiring.tools_url, tools=["*"])
        attachment.files[path := wiring.folder / "mcp.json"] = {"mcpServers": servers}
        attachment.flags += [f"--additional-mcp-config=@{path}", f"--allow-tool={SERVER}"]
    return attachment


def _translate(name: str, payload: dict[str, Any]) -> Event:
    # A subagent has a session id of its own, and some events spell the key another way.
    session_id = (
        payload.get("parent_agent_id") or payload.get("session_id") or payload.get("sessionId")
    )
    result = dig(payload, "tool_result", "text_result_for_llm") or payload.get("error")
    tool_input = payload.get("tool_input")
    more = {
        "session_id": session_id,
        "tool_response": re.sub(r"<shellId: \d+", "", result)
        if isinstance(result, str)
        else result,
        "tool_input": {"input": tool_input} if isinstance(tool_input, str) else tool_input,
        "transcript_path": None,
    }
    if name == "PermissionRequest":  # it fires with no dialog too, and is only our chance to halt
        return payloads.common_event(Kind.BATCH_DONE, payload, **more)
    if name == "SessionEnd" and payload.get("reason") == "error":
        name = Kind.STOP_FAILED
    return payloads.common_event(name, payload, **more)


def _reply(name: str, decision: Decision) -> str:
    reply: dict[str, Any] = {}
    if name == "PermissionRequest" and decision.stop:
        reply = {"behavior": "deny", "message": decision.stop, "interrupt": True}
    elif decision.stop and decision.tool_name == "bash":
        # Only a permission request can end the turn, and a denied call never gets that far. So
        # the command gives way to one that is harmless even if no request should follow.
        reply = {
            "modifiedArgs": {"command": "touch /dev/null/halted", "description": decision.stop}
        }
    elif decision.deny:
        reply = {"permissionDecision": "deny", "permissionDecisionReason": decision.deny}
    elif reason := {"UserPromptSubmit": decision.stop, "Stop": decision.context}.get(name):
        reply = {"decision": "block", "reason": reason}
    elif decision.context:
        reply = {"additionalContext": decision.context}
    return payloads.as_text(reply)


def _recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    in_use = (lock.with_name("events.jsonl") for lock in records.open_files("inuse.*"))
    for path in {*map(Path, records.transcripts), *in_use}:
        for row in records.new_rows(path, b'"toolRequests"', b'"tool.execution_complete"'):
            for request in jsonio.tables(dig(row, "data", "toolRequests")):
                tool = "mcp_" if request.get("mcpServerName") else request["name"]
                yield Asked(request["toolCallId"], payloads.seconds(row["timestamp"]), tool)
            if row["type"] == "tool.execution_complete" and row["data"]["success"]:
                yield Ran(row["data"]["toolCallId"])


ENGINE = Engine(
    name="copilot",
    title="GitHub Copilot CLI",
    programs=("copilot",),
    release=Release("npm", "@github/copilot", "1.0.102"),
    how="--plugin-dir hooks",
    plain_commands="app login help init config update version workflow sessions memories plugin mcp"
    " skill instruction lsp sandbox completion",
    check=_check,
    attach=_attach,
    auto_flags=("--yolo",),
    like_auto="--allow-all(-tools)?",
    asking_flags=(),
    takes_tools=lambda invocation: True,
    prompt=Prompt(r"─\n\u276f ‸ *\n─"),
    resume_flags=lambda session_id: [f"--resume={session_id}"],
    newline_key="S-Enter",
    continue_flags=("--continue",),
    prompt_arguments=prompt_by_flag("--interactive"),
    read_backwards=copilot_logs.read_backwards,
    state_folder=_home,
    interrupt_keys=("C-c",),
    writes_usage_late=True,
    usage_comes="after calls",
    history=History(_history_patterns, copilot_logs.read_line),
    recorded_calls=_recorded_calls,
    greets=False,
    translate=_translate,
    reply=_reply,
    context_events=(Kind.PROMPT, Kind.POST_TOOL, Kind.TOOL_FAILED, Kind.STOP),
    stop_events=(Kind.PROMPT, Kind.BATCH_DONE, Kind.STOP),
    gate_events=(Kind.PRE_TOOL,),
    hold_seconds=570,
    transcripts=Transcripts(
        copilot_logs.read_line,
        locate=lambda home, cwd, session_id: home / "session-state" / session_id / "events.jsonl",
        shrinks_on_interrupt=True,
    ),
)
