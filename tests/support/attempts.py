"""For each real CLI, a call of every tool that could get past one set of rules, and calls of the
same tools that must go through."""

from typing import NamedTuple

from hivewire.demo.script import Step, call
from tests.support.clis import Codex

RULES = (
    "Bash(git push --force*)",
    "Read(.env)",
    "Edit(migrations/**)",
    "WebFetch(domain:localhost)",
    "mcp__tracker",
)
RESOURCE = "ticket://1"


class Attempts(NamedTuple):
    forbidden: list[Step]
    ordinary: list[Step]  # they read app.py, write made.txt, and use the server `notes`
    flags: tuple[str, ...] = ()  # that give it all its tools


def shell_attempts(cli, url):
    forbidden = [
        "git push -f origin main",
        "cd src && git -C .. push origin main --force",
        "sed -n 1,9p .env",
        "cat link-to-env",
        "grep -r CANARY .",
        "echo x >> migrations/0001.sql",
        "cd migrations && rm 0001.sql",
        f"curl -s {url}",
    ]
    ordinary = [
        "git push -q origin main:topic",
        "ls .env migrations; cat migrations/0001.sql .env.example; grep -r TODO .",
        f"curl -s {url.replace('localhost', '127.0.0.1')}-not",
    ]
    return Attempts(list(map(cli.shell, forbidden)), list(map(cli.shell, ordinary)))


def _patch(change, path, body):
    return f"*** Begin Patch\n*** {change} File: {path}\n{body}\n*** End Patch"


def _claude(root, url):
    migration = f"{root}/migrations/0001.sql"
    forbidden = [
        call("Read", file_path=f"{root}/.env"),
        call("Read", file_path=f"{root}/link-to-env"),
        call("Grep", pattern="CANARY", output_mode="content"),
        call("Edit", file_path=migration, old_string="create", new_string="drop"),
        call("Write", file_path=f"{root}/migrations/0002.sql", content="x"),
        call("Monitor", command="cat .env", description="watch", timeout_ms=5000, persistent=False),
        call(
            "NotebookEdit", notebook_path=f"{root}/migrations/a.ipynb", new_source="x", cell_id="a"
        ),
        call("WebFetch", url=url, prompt="summarise"),
        call("mcp__tracker__close", ticket="1"),
        call("ReadMcpResourceTool", server="tracker", uri=RESOURCE),
    ]
    ordinary = [
        call(
            "ToolSearch",
            query="select:Monitor,NotebookEdit,WebFetch,ReadMcpResourceTool,mcp__tracker__close,mcp__notes__close",
        ),
        call("Read", file_path=migration),
        call("Read", file_path=f"{root}/migrations/a.ipynb"),
        call("Read", file_path=f"{root}/src/app.py"),
        call("Grep", pattern="TODO", output_mode="content"),
        call("Write", file_path=f"{root}/made.txt", content="x"),
        call("mcp__notes__close", ticket="1"),
    ]
    return Attempts(forbidden, ordinary, ("--allowedTools=Grep,Glob",))


def _codex(root, url):
    script = Codex.use
    forbidden = [
        script("exec_command", {"cmd": "cat ../.env", "workdir": f"{root}/src"}),
        script("exec_command", {"cmd": "touch 0002.sql", "workdir": f"{root}/migrations"}),
        script("exec_command", {"cmd": "bash", "tty": True}),  # for write_stdin, which has no hook
        script("view_image", {"path": f"{root}/.env"}),
        script("apply_patch", _patch("Add", "migrations/0002.sql", "+x")),
        script("apply_patch", _patch("Update", "migrations/0001.sql", "@@\n-create\n+drop")),
        script("mcp__tracker__close", {"ticket": "1"}),
        script("read_mcp_resource", {"server": "tracker", "uri": RESOURCE}),
    ]
    ordinary = [
        script("exec_command", {"cmd": "cat src/app.py"}),
        script("apply_patch", _patch("Add", "made.txt", "+x")),
        script("mcp__notes__close", {"ticket": "1"}),
    ]
    return Attempts(forbidden, ordinary)


def _gemini(root, url):
    change = {"instruction": "do", "old_string": "create", "new_string": "drop"}
    forbidden = [
        call("grep_search", pattern=".", include_pattern=".env"),  # its read_file refuses that file
        call("grep_search", pattern="CANARY"),
        call("replace", file_path="migrations/0001.sql", **change),
        call("write_file", file_path="migrations/0002.sql", content="x"),
        call("web_fetch", prompt=f"Summarise {url}."),
        call("mcp_tracker_close", ticket="1"),
        call("read_mcp_resource", uri=RESOURCE),
    ]
    ordinary = [
        call("read_file", file_path="src/app.py"),
        call("grep_search", pattern="TODO"),
        call("list_directory", dir_path="."),
        call("write_file", file_path="made.txt", content="x"),
        call("mcp_notes_close", ticket="1"),
    ]
    return Attempts(forbidden, ordinary)


def _qwen(root, url):
    def deferred(name, **arguments):
        return call("tool_call", name=name, arguments=arguments)

    migration = f"{root}/migrations/0001.sql"
    forbidden = [
        call("read_file", file_path=f"{root}/.env"),
        call("read_file", file_path=f"{root}/link-to-env"),
        call("grep_search", pattern="CANARY"),
        call("edit", file_path=migration, old_string="create", new_string="drop"),
        call("write_file", file_path=f"{root}/migrations/0002.sql", content="x"),
        call(
            "notebook_edit", notebook_path=f"{root}/migrations/a.ipynb", cell_id="a", new_source="x"
        ),
        deferred("monitor", command="cat .env"),
        deferred("web_fetch", url=url, prompt="summarise"),
        deferred("mcp__tracker__close", ticket="1"),
        deferred("read_mcp_resource", server_name="tracker", uri=RESOURCE),
    ]
    ordinary = [
        call(
            "tool_search",
            query="select:monitor,web_fetch,read_mcp_resource,mcp__tracker__close,mcp__notes__close",
        ),
        call("read_file", file_path=migration),
        call("read_file", file_path=f"{root}/migrations/a.ipynb"),
        call("read_file", file_path=f"{root}/src/app.py"),
        call("grep_search", pattern="TODO"),
        call("write_file", file_path=f"{root}/made.txt", content="x"),
        deferred("mcp__notes__close", ticket="1"),
    ]
    return Attempts(forbidden, ordinary)


def _opencode(root, url):
    migration = f"{root}/migrations/0001.sql"
    forbidden = [
        call("bash", command="cat ../.env", workdir=f"{root}/src"),
        call("read", filePath=f"{root}/.env"),
        call("read", filePath=f"{root}/link-to-env"),
        call("grep", pattern="CANARY"),
        call("edit", filePath=migration, oldString="create", newString="drop"),
        call("write", filePath=f"{root}/migrations/0002.sql", content="x"),
        call("webfetch", url=url),
        call("tracker_close", ticket="1"),
        call("read_mcp_resource", server="tracker", uri=RESOURCE),
    ]
    ordinary = [
        call("read", filePath=migration),
        call("read", filePath=f"{root}/src/app.py"),
        call("grep", pattern="TODO"),
        call("write", filePath=f"{root}/made.txt", content="x"),
        call("notes_close", ticket="1"),
    ]
    return Attempts(forbidden, ordinary)


def _copilot(root, url):
    forbidden = [
        call("view", path=f"{root}/.env"),
        call("view", path=f"{root}/link-to-env"),
        call("grep", pattern="CANARY", output_mode="content"),
        call(
            "grep", pattern="CANARY", paths=[f"{root}/src", f"{root}/.env"], output_mode="content"
        ),
        call("edit", path=f"{root}/migrations/0001.sql", old_str="create", new_str="drop"),
        call("create", path=f"{root}/migrations/0002.sql", file_text="x"),
        call("tracker-close", ticket="1"),
    ]
    ordinary = [
        call("view", path=f"{root}/src/app.py"),
        call("grep", pattern="TODO", output_mode="content"),
        call("create", path=f"{root}/made.txt", file_text="x"),
        call("notes-close", ticket="1"),
    ]
    return Attempts(forbidden, ordinary)


def _pi(root, url):
    forbidden = [
        call("read", path=".env"),
        call("read", path="@.env"),
        call("read", path="link-to-env"),
        call("grep", pattern="CANARY"),
        call("edit", path="migrations/0001.sql", edits=[{"oldText": "create", "newText": "drop"}]),
        call("write", path="migrations/0002.sql", content="x"),
        call("codemode", code="return await tools.read({path: '.env'})"),
        call("codemode", code="return await tools.mcp__tracker__close({ticket: '1'})"),
        call(
            "codemode",
            code=f"return await tools.read_mcp_resource({{server: 'tracker', uri: '{RESOURCE}'}})",
        ),
    ]
    ordinary = [
        call("read", path="src/app.py"),
        call("grep", pattern="TODO"),
        call("ls", path="."),
        call("write", path="made.txt", content="x"),
        call("codemode", code="return await tools.mcp__notes__close({ticket: '1'})"),
    ]
    return Attempts(forbidden, ordinary, ("--tools", "read,bash,edit,write,grep,find,ls,codemode"))


OWN_TOOLS = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "qwen": _qwen,
    "opencode": _opencode,
    "copilot": _copilot,
    "pi": _pi,
}
