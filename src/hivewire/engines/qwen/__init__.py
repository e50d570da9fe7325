"""Qwen Code, through the bridge where it can be, and else through its hooks."""

from hivewire.engines import folder_trust, gemini_logs
from hivewire.engines.descriptor import (
    Bridge,
    Engine,
    History,
    Release,
    Transcripts,
    prompt_by_flag,
    session_id_flag,
)
from hivewire.engines.qwen import hooks
from hivewire.engines.qwen.upstream import locate
from hivewire.engines.screens import Prompt
from hivewire.protocol.bridging import Sign, Traits
from hivewire.protocol.events import Kind

ENGINE = Engine(
    name="qwen",
    title="Qwen Code",
    programs=("qwen",),
    release=Release("npm", "@qwen-code/qwen-code", "0.24.4"),
    auto_flags=("--yolo",),
    like_auto="-y|--approval-mode yolo",
    asking_flags=("--approval-mode", "default"),
    takes_tools=lambda invocation: True,
    prompt=Prompt(
        r"─\n[>*] ‸[ \u200b]*\n─+(\n.*){0,3}\s*\Z", "  Type your message or @path/to/file"
    ),
    resume_flags=lambda session_id: ["--resume", session_id],
    how="the bridge, and hooks",
    plain_commands="auth board channel extensions hooks mcp sandbox serve sessions update",
    check=hooks.check,
    check_reach=hooks.check_reach,
    attach=hooks.attach,
    translate=hooks.translate,
    subagent=hooks.subagent,
    reply=hooks.reply,
    context_events=(Kind.SESSION_START, Kind.PROMPT, Kind.BATCH_DONE, Kind.STOP),
    stop_events=(Kind.PROMPT, Kind.BATCH_DONE, Kind.STOP),
    gate_events=(Kind.PRE_TOOL,),
    newline_key="C-j",
    continue_flags=("-c", "--continue"),
    prompt_arguments=prompt_by_flag("--prompt-interactive"),
    trust_worktree=folder_trust.by_trusted_folders("QWEN_CODE_TRUSTED_FOLDERS_PATH", hooks.home),
    read_backwards=hooks.read_backwards,
    state_folder=hooks.home,
    interrupt_keys=("Escape",),
    announces_requests=True,
    recorded_calls=hooks.recorded_calls,
    transcripts=Transcripts(hooks.read_line),
    history=History(
        hooks.history_patterns, hooks.read_line, gemini_logs.read_whole, gemini_logs.note_place
    ),
    bridge=Bridge(
        beside_hooks=True,
        api="openai",
        base_url_env="OPENAI_BASE_URL",
        locate=locate,
        name_session=session_id_flag,
        traits=Traits(
            signs=(
                Sign("side", offers_tools=False),
                Sign("side", last_user="[SUGGESTION MODE:"),
                Sign("side", system="managed memory extraction subagent"),
                Sign("side", system="You are performing a managed memory dream"),
                Sign("subagent", system="You operate in non-interactive mode: do not ask the user"),
            )
        ),
    ),
)
