"""What a hive last heard from its team. This record is stored, and no local command edits it."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct, field

from hivewire.core.gates.scopes import TEAM, Gates, Scope
from hivewire.core.spending.spend import Spend


class Membership(Struct):
    team: str
    member: str
    zone: str
    hive: str  # by which the team tells this member's hives apart
    joined: float
    heard: float
    is_admin: bool = False
    trouble: str | None = None  # why the last exchange failed
    gates: Gates = field(default_factory=Gates)
    own_gates: Gates = field(default_factory=Gates)  # this member's
    allowance: float | None = None  # dollars, while offline
    not_understood: list[str] = []  # parts of the policy
    # By the kind of scope: its total on that day, less what this hive's ledger held for it then.
    elsewhere: dict[str, Spend] = {}
    elsewhere_on: float = 0  # the start of that day

    @property
    def scopes(self) -> tuple[Scope, Scope]:
        return Scope("member", self.member), TEAM

    @property
    def all_gates(self) -> object:
        return self.gates, self.own_gates, self.allowance, bool(self.trouble)

    def date_of(self, moment: float) -> date:
        return datetime.fromtimestamp(moment, ZoneInfo(self.zone)).date()

    def day(self, now: float) -> tuple[float, float]:
        """The start and the end of the team's day."""
        start = datetime.combine(self.date_of(now), time(), ZoneInfo(self.zone))
        return start.timestamp(), (start + timedelta(days=1)).timestamp()
