"""The names by which rules know tools: Claude Code's, and each engine's own. All in lower case.

A test compares this table with the tools that each real CLI offers its model.
"""

import re
from typing import Literal

ToolClass = Literal[
    "bash", "read", "edit", "write", "webfetch", "grep", "glob", "websearch", "agent", "skill",
    "resource", "inert",
]  # fmt: skip

_MEMBERS: dict[ToolClass, str] = {
    "bash": "bash powershell monitor shell local_shell exec_command shell_command run_shell_command"
    " run_command run_terminal_command write_stdin write_bash write_powershell send_command_input",
    "read": "read read_file read_many_files view view_file view_image zoom_image notebookread"
    " display_image artifact",
    "edit": "edit multiedit notebookedit notebook_edit replace search_replace apply_patch patch"
    " replace_file_content multi_replace_file_content str_replace_editor",
    "write": "write write_file write_to_file create",
    "webfetch": "webfetch web_fetch read_url_content",
    "grep": "grep grep_search search_file_content rg",
    "glob": "glob find ls list_directory list_dir find_by_name",
    "websearch": "websearch web_search google_web_search codesearch",
    "agent": "agent task invoke_agent spawn_subagent spawn_agent collaborationspawn_agent",
    "skill": "skill activate_skill",
    # These reach an MCP server without being one of its tools.
    "resource": "readmcpresourcetool readmcpresourcedirtool listmcpresourcestool read_mcp_resource"
    " list_mcp_resources list_mcp_resource_templates",
    # These have no effect of their own. The calls that some of them lead to are gated one by one.
    "inert": "askuserquestion enterplanmode exitplanmode enterworktree exitworktree toolsearch"
    " todowrite taskcreate taskget tasklist taskupdate taskoutput bashoutput killshell"
    " taskstop croncreate crondelete"
    " cronlist schedulewakeup listagents sendmessage reportfindings workflow"
    " deferredtoolplaceholder mcptaskcheck"
    " codemode exec wait sleep clocksleep clock__curr_time update_plan request_user_input"
    " request_user_input_async send_message_to_user_async message_user__request_user_input"
    " list_agent_models goals__create_goal goals__get_goal goals__update_goal wait_agent"
    " collaborationwait_agent collaborationfollowup_task collaborationinterrupt_agent"
    " collaborationlist_agents collaborationsend_message"
    " update_topic write_todos enter_plan_mode exit_plan_mode ask_user complete_task"
    " list_background_processes read_background_output"
    " tool_search propose_goal get_goal update_goal list_agents send_message cron_create"
    " cron_delete cron_list"
    " enter_worktree exit_worktree loop_wakeup record_artifact report_findings task_stop todo_write"
    " ask_user_question question read_bash stop_bash list_bash read_agent write_agent sql"
    " session_store_sql fetch_copilot_cli_documentation report_intent ask_question command_status",
}
CLASS_OF: dict[str, ToolClass] = {
    tool: tool_class for tool_class, tools in _MEMBERS.items() for tool in tools.split()
}
WRAPPER = "tool_call"  # Qwen Code's way to call the tool that its input names

# How the manual spells the names that work on every engine.
TITLES = {
    title.lower(): title
    for title in ("Bash Read Edit Write WebFetch Grep Glob WebSearch Agent Skill").split()
}


def names_of(tool: str) -> tuple[str, ...]:
    """The tool's own name, and the rule names that cover it."""
    tool_class = CLASS_OF[tool]
    more = {"write": ("edit",), "agent": ("task",)}.get(tool_class, ())
    return (tool, tool_class, *more) if tool_class in TITLES else (tool,)


def mcp_spelling(name: str) -> str:
    """The CLIs differ in which characters of a server's or a tool's name they keep."""
    return re.sub(r"[^a-z0-9*]", "_", name.lower())
