"""How much of each subscription's plan is used."""

from hivewire.core.agents.agent import Agent
from hivewire.core.hive import Hive
from hivewire.core.spending.spend import Quota
from hivewire.protocol.usage import QuotaWindow, RateLimits

TITLES = {"five_hour": "five-hour", "seven_day": "weekly"}
_LENGTHS = {"five_hour": 5 * 3600, "seven_day": 7 * 86400}
_SAME_RESET = 120  # seconds by which reports of one window's end may differ


def account_of(agent: Agent) -> str:
    return agent.launch.account or agent.engine or agent.agent_id


def take_reading(hive: Hive, agent: Agent, limits: RateLimits, time: float) -> None:
    windows = hive.quotas.get(account_of(agent), {})
    for name in TITLES:
        read: QuotaWindow | None = getattr(limits, name)
        if read and read.used_percentage is not None:
            new = Quota(read.used_percentage, read.resets_at, time)
            if name not in windows or not _is_older(new, windows[name]):
                hive.quotas[account_of(agent)] = windows = windows | {name: new}
                hive.changes.quotas = True


def _is_older(new: Quota, known: Quota) -> bool:
    """An idle CLI repeats what it last heard, long after others have used more."""
    if new.resets_at and known.resets_at:
        if abs(new.resets_at - known.resets_at) < _SAME_RESET:
            return new.used_percentage < known.used_percentage
        return new.resets_at < known.resets_at
    return new.time < known.time


def current(hive: Hive, account: str, now: float) -> dict[str, Quota]:
    """A reading says nothing once its window has reset."""
    return {
        name: quota
        for name, quota in hive.quotas.get(account, {}).items()
        if now < (quota.resets_at or quota.time + _LENGTHS[name])
    }
