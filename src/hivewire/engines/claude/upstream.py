"""Claude Code behind the bridge, for when its hooks are not wanted."""

from hivewire.engines.claude.settings import Settings, config_folder
from hivewire.engines.descriptor import Attachment, Bridge, Route, Wiring, session_id_flag
from hivewire.engines.invocation import Invocation
from hivewire.errors import HiveError
from hivewire.protocol.bridging import SDK_DEFAULTS, Sign, Traits

VARIABLE, DEFAULT = SDK_DEFAULTS["anthropic"]
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


def locate(invocation: Invocation) -> Route:
    environment = Settings(invocation).environment()
    for name in CLOUDS:
        if name in environment and environment[name].is_on:
            raise HiveError(f"the bridge cannot front {name}. Leave out --bridge.")
    theirs = environment.get(VARIABLE)
    if theirs is None or theirs.origin == "the environment":
        upstream = theirs.value if theirs and theirs.value else DEFAULT
        return Route("anthropic", upstream, lambda url, _: Attachment(env={VARIABLE: url}))
    if invocation.has_flag("--settings") or "managed-settings" in theirs.origin:
        raise HiveError(f"{VARIABLE} in {theirs.origin} would beat ours. Leave out --bridge.")

    def point(url: str, wiring: Wiring) -> Attachment:
        path = wiring.folder / "settings.json"
        return Attachment(["--settings", str(path)], files={path: {"env": {VARIABLE: url}}})

    # A project's settings count only once the user trusts it, which we cannot see.
    users_own = theirs.origin == str(config_folder(invocation) / "settings.json")
    return Route("anthropic", theirs.value if users_own else None, point)


BRIDGE = Bridge(
    api="anthropic",
    base_url_env=VARIABLE,
    locate=locate,
    name_session=session_id_flag,
    traits=Traits(
        signs=(
            Sign("side", offers_tools=False),
            Sign("side", last_user="[SUGGESTION MODE"),
            Sign("side", last_user="CRITICAL: Respond with TEXT ONLY"),  # compaction
            Sign("subagent", header="x-claude-code-agent-id"),
        )
    ),
)
