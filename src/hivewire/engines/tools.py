"""The engines' tools under the names that rules use, and which of their fields a rule reads."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from hivewire.protocol.events import Call
from hivewire.protocol.shrink import CUT_MARK

CallKind = Literal["shell", "path", "url", "text"]

_COMMAND = ("command", "cmd", "commandline", "commands")
_PATH = (
    "file_path",
    "filepath",
    "path",
    "notebook_path",
    "absolute_path",
    "targetfile",
    "absolutepath",
    "target_file",
)

# The rule names that cover a group, its kind, its fields, and the tools in it. All lower case.
_GROUPS: list[tuple[tuple[str, ...], CallKind, tuple[str, ...], str]] = [
    (
        ("bash",),
        "shell",
        _COMMAND,
        "bash powershell monitor shell local_shell exec_command shell_command run_shell_command"
        " run_command run_terminal_command",
    ),
    (("edit", "write"), "path", _PATH, "write write_file write_to_file create"),
    (
        ("edit",),
        "path",
        _PATH,
        "replace_file_content multi_replace_file_content str_replace_editor"
        " edit multiedit notebookedit notebook_edit replace search_replace apply_patch patch",
    ),
    (("read",), "path", _PATH, "read read_file view view_file"),
    (("glob",), "text", ("pattern", "path"), "glob"),
    (("grep",), "text", ("pattern", "path"), "grep grep_search search_file_content"),
    (("webfetch",), "url", ("url",), "webfetch web_fetch"),
    (("websearch",), "text", ("query",), "websearch web_search google_web_search"),
    (
        ("agent", "task"),
        "text",
        ("description", "subagent_type"),
        "agent task invoke_agent spawn_subagent collaborationspawn_agent",
    ),
    (("skill",), "text", ("skill",), "skill"),
]
_TOOLS = {tool: group[:3] for group in _GROUPS for tool in group[3].split()}
_PATCHED_FILE = re.compile(r"^\s?\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_NO_CALL = Call((), "unknown", ())


def describe_call(tool_name: str | None, tool_input: dict[str, Any] | None) -> Call:
    if not tool_name:
        return _NO_CALL
    name, fields = tool_name.lower(), tool_input or {}
    if name not in _TOOLS:
        # Claude Code spells an MCP tool with a prefix that other CLIs leave out.
        names = (name, f"mcp__{name}") if "__" in name and not name.startswith("mcp__") else (name,)
        return Call(names, "unknown", tuple(_strings(fields)))
    covers, kind, wanted = _TOOLS[name]
    by_lower = {key.lower(): value for key, value in fields.items()}
    values = [by_lower[key] for key in (*wanted, CUT_MARK) if key in by_lower]
    if kind == "shell":
        several = by_lower.get("commands")
        subjects = list(_strings(several)) + [_shell_line(v) for v in values if v is not several]
    else:
        subjects = list(_strings(values))
    if "edit" in covers and (name.endswith("patch") or not subjects):
        for text in _strings(fields):
            subjects += [path.strip() for path in _PATCHED_FILE.findall(text)]
            subjects += [CUT_MARK] * (CUT_MARK in text)
    return Call((name, *covers), kind, tuple(subjects))


def tools_covered_by(patterns: set[str]) -> set[str]:
    """The rule names, and every engine's own names for the same tools."""
    bare = {pattern.removeprefix("mcp__") for pattern in patterns if pattern != "mcp__*"}
    return (
        patterns
        | bare
        | {tool for tool, (covers, _, _) in _TOOLS.items() if patterns & set(covers)}
    )


def _shell_line(command: Any) -> str:
    if isinstance(command, str):
        return command
    from shlex import join

    return join(_strings(command))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
