"""Whether this launch is sure to post its hooks, and to block a call if that fails."""

import json
import re
from contextlib import suppress
from pathlib import Path

from hivewire.engines.claude.settings import Settings
from hivewire.engines.invocation import Invocation

FIRST_SURE_VERSION = (2, 1, 358)
_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)")
_IN_THE_WAY = ("allowedHttpHookUrls", "sandbox")


def takes_http_hooks(invocation: Invocation, settings: Settings, program: str) -> bool:
    if any(settings.get(key) for key in _IN_THE_WAY):
        return False
    # Our exemption of loopback is in the environment, which a settings file would override.
    variables = settings.environment().items()
    if any(
        "proxy" in name.lower() and each.origin != "the environment" for name, each in variables
    ):
        return False
    return _version(Path(program).resolve()) >= FIRST_SURE_VERSION


def _version(program: Path) -> tuple[int, ...]:
    """As its installers leave it, since asking it would take longer than the rest of our start."""
    names = [program.name] * (program.parent.name == "versions")
    for folder in program.parents[:2]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            package = json.loads((folder / "package.json").read_bytes())
            names += [package["version"]] * package["name"].startswith("@anthropic-ai/claude-code")
    found = next(filter(None, map(_VERSION.fullmatch, names)), None)
    return tuple(map(int, found.groups())) if found else ()
