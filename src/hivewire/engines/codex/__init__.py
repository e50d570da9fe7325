"""OpenAI's Codex CLI: hooks for control, and its rollout files and telemetry for usage."""

from typing import Any

from hivewire.engines import payloads
from hivewire.engines.codex import answers, attach, usage
from hivewire.engines.descriptor import Engine, History, Release, Transcripts, prompt_last
from hivewire.engines.screens import Prompt
from hivewire.protocol.events import Decision, Event, Kind


def _translate(name: str, payload: dict[str, Any]) -> Event:
    if name == "Interrupt":
        return payloads.common_event(Kind.STOP, payload, stop_reason="interrupted")
    return payloads.common_event(name, payload)


def _reply(name: str, decision: Decision) -> str:
    if name in (Kind.PROMPT, Kind.STOP):
        return payloads.blocking_text(name, decision)
    if name == Kind.PRE_TOOL:  # beside `continue`, the deny would be thrown away
        return payloads.flat_text(name, Decision(deny=decision.deny))
    return payloads.flat_text(name, Decision(context=decision.context))


ENGINE = Engine(
    name="codex",
    title="Codex",
    programs=("codex",),
    release=Release("npm", "@openai/codex", "0.177.4"),
    how="-c hooks",
    plain_commands="agents login logout mcp plugin app-server remote-control completion"
    " update doctor sandbox debug queue archive delete unarchive exec-server features help apply",
    agent_commands=("resume", "fork", "review"),
    session_commands=("exec", "e"),
    check=attach.check,
    attach=attach.attach,
    auto_flags=("--dangerously-bypass-approvals-and-sandbox",),
    like_auto="--yolo",
    never_asks="(-a|--ask-for-approval) never|exec|e",
    asking_flags=("-a", "on-request", "-s", "read-only"),
    keeps_flags=("-p",),
    takes_tools=lambda invocation: True,
    resume_flags=lambda session_id: ["resume", session_id],
    resume_advice="Its server keeps the conversation locked for a minute or two after it quits.",
    newline_key="S-Enter",
    continue_flags=("--last",),
    prompt_arguments=prompt_last,
    read_backwards=answers.read_backwards,
    state_folder=attach.home,
    key_variables=("CODEX_API_KEY",),
    model=lambda invocation: (
        invocation.value("-m", "--model") or attach.config(invocation).get("model")
    ),
    greets=False,
    translate=_translate,
    reply=_reply,
    context_events=(Kind.SESSION_START, Kind.PROMPT, Kind.POST_TOOL, Kind.STOP),
    stop_events=(Kind.PROMPT, Kind.STOP),
    hides_typing=True,
    hold_seconds=570,
    is_interactive=lambda invocation: not {"exec", "e"} & set(invocation.options),
    prompt=Prompt(r"[─\n]\n\u203a ‸ *\n *[─\n]"),
    interrupt_keys=("Escape",),
    recorded_calls=usage.recorded_calls,
    wakes_itself=True,
    wake_command=lambda session, line: ["queue", "--thread", session, "--message", line],
    transcripts=Transcripts(usage.read_line, usage.subagent_files, names_reviewer=True),
    read_log_record=usage.read_log_record,
    history=History(usage.history_patterns, usage.read_line, off_flag=attach.NO_LOG),
    hides_usage=attach.hides_usage,
)
