"""A launched CLI's environment, and how a nested launch gets back the user's own."""

import json
from collections.abc import Mapping

_UNDO = "HIVE_OVERRIDES"


def users_own(env: Mapping[str, str]) -> dict[str, str]:
    """The environment without what an enclosing `run` put into it."""
    restored = dict(env)
    for name, (theirs, ours) in json.loads(restored.pop(_UNDO, "{}")).items():
        if restored.get(name) == ours:  # else it was changed since, on purpose
            del restored[name]
            restored |= {} if theirs is None else {name: theirs}
    return restored


def overridden(env: Mapping[str, str], overrides: dict[str, str]) -> dict[str, str]:
    undo = {name: (env.get(name), ours) for name, ours in overrides.items()}
    return {**env, **overrides, _UNDO: json.dumps(undo)}


def loopback_exemption(env: Mapping[str, str]) -> dict[str, str]:
    """CLIs send even loopback traffic to the user's HTTP proxy unless told not to."""
    exempt = env.get("no_proxy") or env.get("NO_PROXY") or ""
    if exempt.strip() == "*":
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, [exempt, "127.0.0.1"])))
