"""From an engine's tool call to its effects."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hivewire.protocol.effects import Access, Call, FileUse, Sweep, globs_of_types, patched_files
from hivewire.protocol.jsonio import table
from hivewire.protocol.shrink import CUT_MARK
from hivewire.protocol.tools import CLASS_OF, WRAPPER, ToolClass, mcp_spelling, names_of

# Fields, in lower case and without underscores.
_COMMANDS = ("command", "cmd", "commandline", "chars", "input")
_FOLDERS = ("workdir", "dirpath", "directory", "cwd")
_PATHS = (
    *("filepath", "path", "paths", "notebookpath", "absolutepath", "targetfile", "dirpath"),
    *("searchpath", "directorypath", "scriptpath", "workspacepath"),
)
_FILTERS = ("glob", "include", "includes", "includepattern")
_TEXTS: dict[ToolClass, tuple[str, ...]] = {
    "grep": ("pattern", "query", *_PATHS),
    "glob": ("pattern", *_PATHS),
    "websearch": ("query",),
    "agent": ("description", "subagenttype", "agentname", "agenttype"),
    "skill": ("skill", "name"),
}
_PROSE = re.compile(
    "title|body|description|message|comment|summary|content|text|note|subject|reason|thought"
    "|topic|question|query|pattern|label|(old|new)str(ing)?"
)
_PLACE = re.compile("path|file|dir|folder|source|src|dest|target|root|location")
_URL = re.compile(r"""(?i)\b(?:https?|file)://[^\s"'<>`]+""")
_ONLY_LISTS = re.compile(r"list_?(dir|files|allowed)|directory_tree|file_info|search_files")
_ONLY_READS = {*("read get view list search find show grep describe stat fetch query").split()}
_ONLY_CHANGES = {*("write create edit delete remove append mkdir touch move rename").split()}
_NO_CALL = Call((), "unknown", ())


class _Input:
    def __init__(self, given: dict[str, Any]) -> None:
        self.given = given
        self._fields = {_field_name(key): value for key, value in given.items()}

    def get(self, name: str) -> Any:
        return self._fields.get(name)

    def texts(self, *names: str) -> list[str]:
        """With a sign of it, if fields were cut away."""
        found = [self._fields[name] for name in names if name in self._fields]
        return list(_strings(found)) + [CUT_MARK] * (CUT_MARK in self.given)


def describe_call(
    tool_name: str | None, tool_input: dict[str, Any] | None, server: str | None = None
) -> Call:
    """`server` is the MCP server that the tool belongs to, where the CLI says so."""
    if not tool_name:
        return _NO_CALL
    name, given = tool_name.lower(), _Input(tool_input or {})
    if name == WRAPPER and isinstance(inner := given.get("name"), str) and inner.lower() != WRAPPER:
        call = describe_call(inner, table(given.get("arguments")))
        return replace(call, names=(*call.names, name))
    if server or name not in CLASS_OF:
        return _unknown((name, *_mcp_names(name, server)), given)
    tool_class, names = CLASS_OF[name], names_of(name)
    match tool_class:
        case "bash":
            return _shell(names, given)
        case "read" | "edit" | "write":
            return _file_tool(names, tool_class, given)
        case "webfetch":
            prompts = given.texts("prompt")  # Gemini CLI's tool fetches those that it mentions
            cut = [CUT_MARK] * any(CUT_MARK in prompt for prompt in prompts)
            urls = given.texts("url", "urls") or _urls_in(prompts) + cut
            return Call(names, "url", tuple(urls), urls=tuple(urls))
        case "resource":
            server = next(iter(given.texts("server", "servername")), None)
            names += (f"mcp__{mcp_spelling(server)}__{name}",) if server else ()
            reaches_any = not server and name.startswith("read")
            return Call(names, "unknown", tuple(_strings(given.given)), any_server=reaches_any)
        case "inert":
            files = tuple(FileUse("read", path) for path in given.texts("scriptpath"))
            return Call(names, "unknown", tuple(_strings(given.given)), files=files)
    files = tuple(_searched(name, given)) if tool_class == "grep" else ()
    return Call(names, "text", tuple(given.texts(*_TEXTS[tool_class])), files=files)


def _shell(names: tuple[str, ...], given: _Input) -> Call:
    commands = [given.get(name) for name in _COMMANDS if given.get(name) is not None]
    lines = [each if isinstance(each, str) else shlex.join(_strings(each)) for each in commands]
    lines += given.texts("commands")
    folder = next(iter(given.texts(*_FOLDERS)), "")
    return Call(names, "shell", tuple(lines), lines=tuple(lines), folder=folder)


def _file_tool(names: tuple[str, ...], access: Access, given: _Input) -> Call:
    if names[0] == "str_replace_editor":
        by_command: dict[str, Access] = {"view": "read", "create": "write"}
        access = by_command.get(str(given.get("command")), access)
        names = (names[0], *names_of(access))
    files = [FileUse(access, path) for path in given.texts(*_PATHS)]
    if names[0] == "read_many_files":
        sweep = Sweep(exclude=tuple(given.texts("exclude")), skips_ignored=True)
        paths = given.texts(*_PATHS, *_FILTERS)
        files = [FileUse(access, path, sweep=sweep, is_glob=True) for path in paths]
    if access == "edit" and (names[0].endswith("patch") or not files):
        for text in _strings(given.given):
            files += patched_files(text)
            files += [FileUse(access, CUT_MARK)] * (CUT_MARK in text)
    subjects = tuple(use.path for use in files)
    # Some CLIs drop an `@` before a path, as in a prompt.
    files += [use._replace(path=use.path[1:]) for use in files if use.path.startswith("@")]
    return Call(names, "path", subjects, files=tuple(files))


def _searched(name: str, given: _Input) -> Iterator[FileUse]:
    globs = given.texts(*_FILTERS) + globs_of_types(given.texts("type"))
    patterns = given.texts("pattern", "query")
    sweep: Sweep | None = Sweep(
        include=tuple(glob for glob in globs if glob[:1] != "!"),
        exclude=tuple(glob[1:] for glob in globs if glob[:1] == "!"),
        patterns=tuple(map(re.escape, patterns) if given.get("literal") else patterns),
        ignore_case=name != "grep" or bool(given.get("-i") or given.get("ignorecase")),
        skips_ignored=True,
    )
    if given.get("namesonly") or given.get("outputmode") in ("files_with_matches", "count"):
        sweep = None
    for path in given.texts(*_PATHS) or ["."]:
        yield FileUse("read", path.removeprefix("@"), sweep=sweep)


def _mcp_names(name: str, server: str | None) -> list[str]:
    """In Claude Code's spelling. Other CLIs join server and tool with a character that either
    name may hold too, so every place where they might part is tried."""
    spelt = mcp_spelling(name)
    if server:
        server = mcp_spelling(server)
        tool = spelt.removeprefix("mcp_").lstrip("_").removeprefix(server).lstrip("_")
        return [f"mcp__{server}__{tool}"]
    if spelt.startswith("mcp__"):
        whole, _, tool = spelt[5:].partition("__")
        parts = whole.split("_")  # a plugin's server is plugin_PLUGIN_SERVER
        inner = range(2, len(parts)) if whole.startswith(("plugin_", "claude_ai_")) else ()
        return [spelt, *(f"mcp__{'_'.join(parts[at:])}__{tool}" for at in inner)]
    spelt = spelt.removeprefix("mcp_")
    joints = re.finditer("_+", spelt)
    return [f"mcp__{spelt[: joint.start()]}__{spelt[joint.end() :]}" for joint in joints]


def _unknown(names: tuple[str, ...], given: _Input) -> Call:
    """Its inputs are tried as commands, paths and URLs, but for those that are plainly prose."""
    words = set(re.findall("[a-z]+", names[0].rpartition("__")[2]))
    accesses: list[Access] = ["read", "write"]
    if _ONLY_LISTS.search(names[0]):
        accesses = []
    elif bool(words & _ONLY_READS) != bool(words & _ONLY_CHANGES):
        accesses = ["read" if words & _ONLY_READS else "write"]
    lines, guesses, files, urls = [], [], [], []
    for field, text in _fields(given.given):
        if field in ("command", "cmd", "commandline", "commands"):
            lines.append(text)
        elif not _PROSE.fullmatch(field):
            guesses.append(text)
            urls += _urls_in([text]) or [text] * field.endswith(("url", "urls"))
            may_be_a_path = _PLACE.search(field) or re.search(r"[./\\]", text)
            if may_be_a_path and len(text) < 4096 and "\n" not in text:
                files += [FileUse(access, text, guessed=field not in _PATHS) for access in accesses]
    if isinstance(arguments := given.get("args"), list):
        lines = [f"{line} {shlex.join(_strings(arguments))}" for line in lines]
    texts, folder = tuple(_strings(given.given)), next(iter(given.texts("cwd", "workdir")), "")
    return Call(
        names, "unknown", texts, tuple(lines), folder, tuple(files), tuple(urls), tuple(guesses)
    )


def _urls_in(texts: list[str]) -> list[str]:
    return [url.rstrip(".,;:!?)]") for text in texts for url in _URL.findall(text)]


def _field_name(key: str) -> str:
    return key.lower().replace("_", "")


def _fields(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, _field_name(key))
    elif isinstance(value, list):
        if field in ("command", "cmd"):
            yield field, shlex.join(_strings(value))
        for item in value:
            yield from _fields(item, "argument" if field in ("command", "cmd") else field)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
