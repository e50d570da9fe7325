"""Claude Code: hooks for control, telemetry and transcripts for usage, a session file for Esc."""

from hivewire.engines.claude import answers, attach, hooks, settings, upstream, usage
from hivewire.engines.descriptor import Engine, History, Release, Transcripts, prompt_last
from hivewire.engines.screens import Prompt
from hivewire.protocol.events import Kind

ENGINE = Engine(
    name="claude",
    title="Claude Code",
    programs=("claude", "claude.exe"),
    release=Release("npm", "@anthropic-ai/claude-code", "2.1.358"),
    how="--settings hooks",
    plain_commands="accept-program agents attach auth auto-mode config doctor gateway import"
    " install login logout logs mcp plugin plugins purge respawn rm setup-token stop kill update"
    " upgrade daemon remote-control",
    check=attach.check,
    attach=attach.attach,
    bridge=upstream.BRIDGE,
    auto_flags=("--dangerously-skip-permissions",),
    like_auto="--permission-mode bypassPermissions",
    never_asks="--permission-mode dontAsk",
    asking_flags=("--permission-mode", "manual"),
    takes_tools=attach.takes_tools,
    resume_flags=lambda session_id: [f"--resume={session_id}"],
    newline_key="S-Enter",
    continue_flags=("-c", "--continue"),
    prompt_arguments=prompt_last,
    read_backwards=answers.read_backwards,
    state_folder=settings.config_folder,
    is_interactive=lambda invocation: not invocation.has_flag("-p", "--print"),
    key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", *upstream.CLOUDS),
    translate=hooks.translate,
    reply=hooks.reply,
    hold_seconds=hooks.HOOK_TIMEOUT - 30,
    answers_prompt=hooks.answers_prompt,
    context_events=(
        Kind.SESSION_START,
        Kind.PROMPT,
        Kind.POST_TOOL,
        Kind.TOOL_FAILED,
        Kind.BATCH_DONE,
        Kind.STOP,
    ),
    gate_events=(Kind.PRE_TOOL,),
    prompt=Prompt(r"─\n\u276f ‸ *\n─"),
    interrupt_keys=("Escape",),
    files_named_at_exit=("settings.json", "plugin/hooks/hooks.json"),
    wakes_itself=True,
    has_a_resident=True,
    second_signal=hooks.session_state,
    transcripts=Transcripts(usage.read_transcript_line, usage.subagent_files),
    history=History(usage.history_patterns, usage.read_transcript_line, off_flag=attach.NO_LOG),
    hides_usage=attach.hides_usage,
    writes_usage_late=True,
    paces_its_log=True,
    recorded_calls=usage.recorded_calls,
    read_log_record=usage.read_log_record,
)
