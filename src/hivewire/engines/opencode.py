"""OpenCode, through a plugin of ours that hands its hooks to the shim."""

import glob
import json
from pathlib import Path
from typing import Any

from hivewire.engines import files, opencode_logs, payloads
from hivewire.engines.descriptor import (
    SERVER,
    TOKEN_VARIABLE,
    Attachment,
    Engine,
    History,
    Release,
    Wiring,
    own_session,
    server_entry,
)
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.engines.screens import Prompt
from hivewire.errors import HiveError
from hivewire.protocol.events import Event, Kind
from hivewire.protocol.frames import to_event
from hivewire.protocol.jsonio import dig, table

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_KINDS = {
    "init": Kind.SESSION_START,
    "chat.message": Kind.PROMPT,
    "tool.execute.before": Kind.PRE_TOOL,
    "tool.execute.after": Kind.POST_TOOL,
    "tool.error": Kind.TOOL_FAILED,
    "permission.asked": Kind.PERMISSION,
    "question.asked": Kind.PERMISSION,
    "permission.replied": Kind.ANSWERED,
    "session.idle": Kind.STOP,
    "CostSample": Kind.COST,
}


def _check(invocation: Invocation) -> None:
    invocation.refuse("turns plugins off", "--pure")
    invocation.refuse("runs the session elsewhere", "--attach")
    if invocation.args[:1] == ["attach"] or invocation.env.get("OPENCODE_PURE", "0").lower() in (
        "1",
        "true",
    ):
        raise HiveError(f"our plugin would not be loaded, {BLIND}.")
    files.parse_json(invocation.env.get(_CONFIG, ""), _CONFIG)


def _attach(invocation: Invocation, wiring: Wiring) -> Attachment:
    config = files.parse_json(invocation.env.get(_CONFIG, ""), _CONFIG)
    config["plugin"] = [*config.get("plugin", []), (wiring.plugins / "opencode.mjs").as_uri()]
    if wiring.tools_url:
        headers = {"Authorization": f"Bearer {{env:{TOKEN_VARIABLE}}}"}
        servers = server_entry(type="remote", url=wiring.tools_url, oauth=False, headers=headers)
        config["mcp"] = table(config.get("mcp")) | servers
        theirs = config.get("permission") or {}
        theirs = theirs if isinstance(theirs, dict) else {"*": theirs}
        config["permission"] = theirs | {f"{SERVER}_*": "allow"}
    return Attachment(env={_CONFIG: json.dumps(config), **wiring.for_plugin(_KINDS)})


def _translate(name: str, payload: dict[str, Any]) -> Event:
    fields = {
        "hook_event_name": _KINDS.get(name, name),
        "session_id": payload.get("sessionID"),
        "tool_name": payload.get("permission") or payload.get("tool"),
        "tool_input": payload.get("args") or payload.get("metadata"),
        "tool_use_id": payload.get("callID"),
        "mcp_server": payload.get("server"),
        "prompt": payload.get("prompt"),
        "tool_response": payload.get("output"),
        "model": payload.get("model") if name == "CostSample" else None,
    }
    if name == "question.asked":
        fields["tool_name"] = "question"
    if error := payload.get("error"):
        aborted = dig(error, "name") in ("MessageAbortedError", "rejected")
        fields["stop_reason"] = "interrupted" if aborted else "error"
        fields["error"] = (
            None if aborted else opencode_logs.describe_error(table(error.get("data")))
        )
    if tokens := payload.get("tokens"):
        fields |= {
            "sample_id": payload.get("id"),
            "source": "plugin",
            "provider": payload.get("provider"),
            **opencode_logs.token_fields(tokens),
            "usd": payload.get("cost"),
            "context_window": {"context_window_size": payload.get("window") or None},
            "moves_gauge": True,
        }
    return to_event(fields)


def _home(invocation: Invocation) -> Path:
    return invocation.folder("XDG_DATA_HOME", ".local/share") / "opencode"


def _prompt(invocation: Invocation, prompt: str, has_terminal: bool) -> list[str]:
    if "run" in invocation.args:
        return ["--", prompt]
    if not has_terminal:
        raise HiveError("with no terminal, OpenCode takes a prompt only as: opencode run")
    return [f"--prompt={prompt}"]


def _history_patterns(invocation: Invocation) -> list[str]:
    home, named = _home(invocation), invocation.env.get("OPENCODE_DB")
    older = files.globs(home, "storage/message/*", "project/*/storage/session/message/*")
    return older + (
        [glob.escape(str(home / named))] if named else files.globs(home, "opencode*.db")
    )


ENGINE = Engine(
    name="opencode",
    title="OpenCode",
    programs=("opencode",),
    release=Release("npm", "opencode-ai", "1.19.5"),
    how="a plugin",
    plain_commands="completion mcp attach debug providers auth agent upgrade uninstall models stats"
    " export import github session plugin db serve web acp",
    agent_commands=("pr",),
    session_commands=("run",),
    check=_check,
    attach=_attach,
    has_a_resident=True,
    auto_flags=("--auto",),
    takes_tools=lambda invocation: True,
    prompt=Prompt(r"┃ *\n *┃  ‸(Ask anything.*)? *\n *┃ *\n"),
    resume_flags=lambda session_id: ["--session", session_id],
    newline_key="S-Enter",
    continue_flags=("-c", "--continue"),
    prompt_arguments=_prompt,
    resumes_with_a_prompt=False,  # it ignores it
    transcript_at_launch=lambda invocation: (
        _home(invocation) / (invocation.env.get("OPENCODE_DB") or "opencode.db")
    ),
    read_backwards=opencode_logs.read_backwards,
    state_folder=_home,
    plugin_interrupts=True,
    recorded_calls=opencode_logs.recorded_calls,
    history=History(_history_patterns, read_whole=opencode_logs.read_whole),
    usage_comes="after calls",
    translate=_translate,
    subagent=own_session,
    reply=payloads.plugin_text,
    context_events=(Kind.PROMPT, Kind.POST_TOOL),
    gate_events=("tool.execute.before",),
    tool_name_at=("tool",),
    hold_seconds=570,
    hooks_carry_usage=True,
)
