"""Qwen Code, through the bridge."""

from hivewire.engines.descriptor import Bridge, Engine, Release, session_id_flag
from hivewire.engines.qwen.upstream import locate
from hivewire.protocol.bridging import Sign, Traits

ENGINE = Engine(
    name="qwen",
    title="Qwen Code",
    programs=("qwen",),
    release=Release("npm", "@qwen-code/qwen-code", "0.24.4"),
    auto_flags=("--yolo",),
    resume_flags=lambda session_id: ["--resume", session_id],
    bridge=Bridge(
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
