"""The one kind of failure that is the user's to fix."""

from collections.abc import Iterable


class HiveError(Exception):
    """Its message is one line that names the cause and, where there is one, the next step."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, with a leading space; empty if none is near."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower, n=1)
    return f' Did you mean "{by_lower[nearest[0]]}"?' if nearest else ""
