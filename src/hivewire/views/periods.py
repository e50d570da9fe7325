"""The periods that the page can ask for, in the hive's own days."""

import time
from datetime import date, timedelta
from itertools import pairwise

from hivewire.errors import HiveError
from hivewire.platform.clock import midnight

_DAY = timedelta(days=1)


def days_of(period: str, today: date, first_ever: date) -> tuple[date, date]:
    """The first and the last, both included."""
    monday, month = today - today.weekday() * _DAY, today.replace(day=1)
    named = {
        "today": (today, today),
        "7d": (today - 6 * _DAY, today),
        "30d": (today - 29 * _DAY, today),
        "week": (monday, today),
        "last-week": (monday - 7 * _DAY, monday - _DAY),
        "month": (month, today),
        "last-month": ((month - _DAY).replace(day=1), month - _DAY),
        "all": (min(first_ever, today), today),
    }
    if period in named:
        return named[period]
    try:
        first, last = map(date.fromisoformat, period.split(".."))
    except ValueError:
        raise HiveError("Give both dates in full.") from None
    if first > last:
        raise HiveError("The first day is after the last.")
    if not 2000 <= first.year <= last.year < 2100:
        raise HiveError("Give dates in this century.")
    return first, last


def bars(first: date, last: date, unit: str) -> list[tuple[str, float, float]]:
    """The label, start and end of each. Those at the two ends may be parts of a week or month."""
    if unit == "hour":
        hours = range(int(midnight(first)), int(midnight(last, 1)), 3600)
        return [(time.strftime("%H:%M", time.localtime(at)), at, at + 3600) for at in hours]
    days = (first + number * _DAY for number in range((last - first).days + 1))
    begins = {"week": lambda day: day.weekday() == 0, "month": lambda day: day.day == 1}
    starts = [day for day in days if day == first or unit == "day" or begins[unit](day)]
    return [
        (f"{day:%b %Y}" if unit == "month" else label(day), midnight(day), midnight(after))
        for day, after in pairwise([*starts, last + _DAY])
    ]


def fitting_unit(first: date, last: date, wanted: str | None) -> str:
    days = (last - first).days + 1
    if wanted and days <= {"hour": 2, "day": 400, "week": 2800}.get(wanted, days):
        return wanted
    return "hour" if days == 1 else "day" if days <= 92 else "week" if days <= 400 else "month"


def label(day: date) -> str:
    return f"{day:%b} {day.day}"
