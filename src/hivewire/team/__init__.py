"""What leaves the machine: the team's PostgreSQL database, and OpenTelemetry spans.

Their libraries are extras, and slow to load. So each module is imported when it is first named,
which the daemon does in a thread.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from hivewire.errors import HiveError

_EXTRAS = {"address": "team", "admin": "team", "database": "team", "spans": "otlp"}

if TYPE_CHECKING:
    from hivewire.team import address, admin, database, spans

    __all__ = ["address", "admin", "database", "spans"]


def __getattr__(name: str) -> ModuleType:
    if name not in _EXTRAS:
        raise AttributeError(name)
    try:
        return import_module(f"{__name__}.{name}")
    except ImportError:
        raise HiveError(
            f"that needs the extra hivewire[{_EXTRAS[name]}]. In hivewire's clone, run: "
            "uv tool install --reinstall '.[team,otlp]' && hivewire restart"
        ) from None
