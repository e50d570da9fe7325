"""Claude Code: hooks for control, telemetry and transcripts for usage, a session file for Esc."""

from hivewire.engines.claude import attach, hooks, settings, upstream, usage
from hivewire.engines.descriptor import Engine, Release, Transcripts
from hivewire.protocol.events import Kind

ENGINE = Engine(
    name="claude",
    title="Claude Code",
    programs=("claude", "claude.exe"),
    release=Release("npm", "@anthropic-ai/claude-code", "2.1.358"),
    check=attach.check,
    attach=attach.attach,
    bridge=upstream.BRIDGE,
    auto_flags=("--dangerously-skip-permissions",),
    resume_flags=lambda session_id: [f"--resume={session_id}"],
    state_folder=settings.config_folder,
    is_interactive=lambda site: not site.has_flag("-p", "--print"),
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", *upstream.CLOUDS),
    translate=hooks.translate,
    reply=hooks.reply,
    patience=hooks.patience,
    context_events=(
        Kind.SESSION_START,
        Kind.PROMPT,
        Kind.POST_TOOL,
        Kind.TOOL_FAILED,
        Kind.BATCH_DONE,
        Kind.STOP,
    ),
    gate_events=(Kind.PRE_TOOL,),
    second_signal=hooks.session_state,
    transcripts=Transcripts(usage.transcript_files, usage.read_transcript_line),
    read_log_record=usage.read_log_record,
)
