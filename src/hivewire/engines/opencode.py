"""OpenCode, through a plugin of ours that hands its hooks to the shim."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from hivewire.engines import files, payloads
from hivewire.engines.descriptor import Attachment, Engine, Release, Wiring, own_session
from hivewire.engines.invocation import BLIND, Invocation
from hivewire.engines.records import Asked, Ran, Records
from hivewire.engines.screens import Prompt
from hivewire.errors import HiveError
from hivewire.protocol.events import Event, Kind
from hivewire.protocol.frames import to_event
from hivewire.protocol.jsonio import dig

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
    return Attachment(env={_CONFIG: json.dumps(config), **wiring.for_plugin(_KINDS)})


def _translate(name: str, payload: dict[str, Any]) -> Event:
    fields = {
        "hook_event_name": _KINDS.get(name, name),
        "session_id": payload.get("sessionID"),
        "tool_name": payload.get("permission") or payload.get("tool"),
        "tool_input": payload.get("args") or payload.get("metadata"),
        "tool_use_id": payload.get("callID"),
        "mcp_server": payload.get("server"),
        "tool_response": payload.get("output"),
        "model": payload.get("model") if name == "CostSample" else None,
    }
    if name == "question.asked":
        fields["tool_name"] = "question"
    if error := payload.get("error"):
        aborted = dig(error, "name") in ("MessageAbortedError", "rejected")
        fields["stop_reason"] = "interrupted" if aborted else "error"
    if tokens := payload.get("tokens"):
        fields |= {
            "sample_id": payload.get("id"),
            "input": tokens.get("input"),
            "output": tokens.get("output", 0) + tokens.get("reasoning", 0),
            "cache_read": dig(tokens, "cache", "read"),
            "cache_creation": dig(tokens, "cache", "write"),
            "usd": payload.get("cost"),
            "context_window": {"context_window_size": payload.get("window") or None},
            "moves_gauge": True,
        }
    return to_event(fields)


# A command of the user's own is a tool part too, but in a message that no model began.
_CALLS = """
    SELECT part.session_id, part.time_created, part.time_updated,
        json_extract(part.data, '$.callID'), json_extract(part.data, '$.tool'),
        json_extract(part.data, '$.state.status')
    FROM session JOIN part ON part.session_id = session.id
    WHERE {sessions} AND part.time_updated > :after AND json_extract(part.data, '$.type') = 'tool'
        AND EXISTS (SELECT 1 FROM part AS step WHERE step.message_id = part.message_id
            AND json_extract(step.data, '$.type') = 'step-start')
    ORDER BY part.time_updated
"""


def _recorded_calls(records: Records) -> Iterator[Asked | Ran]:
    import sqlite3

    sessions = "(session.id = :session OR parent_id = :session)"
    if not (is_sure := bool(records.cli_pid)):
        sessions = "directory = :folder AND session.time_updated > :launched"
    after, launched = (
        1000 * each for each in (records.read_until or records.launched, records.launched)
    )
    values = {"session": records.session_id, "folder": str(records.folder)}
    rows, uri = [], f"{(records.home / 'opencode.db').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as database:
        query = _CALLS.format(sessions=sessions)
        rows = database.execute(query, values | {"after": after, "launched": launched}).fetchall()
    for session, created, updated, call_id, tool, status in rows:
        records.read_until = updated / 1000
        if is_sure or records.is_own(session):
            yield Asked(call_id, created / 1000, tool)
            if status == "completed":
                yield Ran(call_id)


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
    auto_flags=("--auto",),
    prompt=Prompt(r"┃ *\n *┃  ‸(Ask anything.*)? *\n *┃ *\n"),
    resume_flags=lambda session_id: ["--session", session_id],
    state_folder=lambda invocation: invocation.folder("XDG_DATA_HOME", ".local/share") / "opencode",
    plugin_interrupts=True,
    recorded_calls=_recorded_calls,
    translate=_translate,
    subagent=own_session,
    reply=payloads.plugin_text,
    context_events=(Kind.PROMPT, Kind.POST_TOOL),
    gate_events=("tool.execute.before",),
    tool_name_at=("tool",),
    hold_seconds=570,
    hooks_carry_usage=True,
)
