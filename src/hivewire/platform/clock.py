"""Local days."""

from datetime import date, datetime, time, timedelta


def midnight(day: date, days_later: int = 0) -> float:
    return datetime.combine(day + timedelta(days=days_later), time()).timestamp()
