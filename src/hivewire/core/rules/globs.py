"""Globs in which `*` matches anything, and an index that passes over most of a long list."""

import fnmatch
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Generic, Protocol, TypeVar

from hivewire.protocol.rule import MAX_RULES

_WILDCARD = re.compile(r"\*+/?|\?|\[.*\]|\s")
_GRAM = 4


@lru_cache(maxsize=4 * MAX_RULES)
def compiled(*globs: str) -> re.Pattern[str]:
    # fnmatch's patterns do not backtrack. Brackets are tried as text too, for `app/[id]/*`.
    spellings = {spelt for glob in globs for spelt in (glob, glob.replace("[", "[[]"))}
    return re.compile("|".join(map(fnmatch.translate, spellings)))


def literals(glob: str) -> list[str]:
    """The texts that every match contains, the longest first."""
    return sorted(_WILDCARD.split(glob.lower()), key=len, reverse=True)


class HasNeedle(Protocol):
    needle: str  # lower case; it matches nothing that lacks this text


Matcher = TypeVar("Matcher", bound=HasNeedle)


class Index(Generic[Matcher]):
    """Matchers filed under the rarest few characters of their needles, so that the cost of a
    call follows its length and not the number of rules."""

    def __init__(self, matchers: Iterable[Matcher]) -> None:
        self.all = list(matchers)
        self._short = [each for each in self.all if len(each.needle) < _GRAM]
        self._by_gram: dict[str, list[Matcher]] = {}
        for matcher in self.all:
            if grams := sorted(_grams(matcher.needle)):
                rarest = min(grams, key=lambda gram: len(self._by_gram.get(gram, ())))
                self._by_gram.setdefault(rarest, []).append(matcher)

    def candidates(self, haystack: str) -> list[Matcher]:
        likely = self.all
        if len(likely) > 100:
            shared = sorted(self._by_gram.keys() & _grams(haystack))
            likely = self._short + [each for gram in shared for each in self._by_gram[gram]]
        return [matcher for matcher in likely if matcher.needle in haystack]


def _grams(text: str) -> set[str]:
    words = set(text.split())  # no needle has a space in it
    return {word[at : at + _GRAM] for word in words for at in range(len(word) - _GRAM + 1)}
