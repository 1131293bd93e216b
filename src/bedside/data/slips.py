"""Telling a slip of the keyboard from another word."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

SLIP = 0.8  # the likeness from which a level is taken for a misspelling
_MARKS = re.compile(r"\d+|\b\w{1,3}\b")  # one letter's difference in these makes another level
_ROMAN = re.compile(r"[ivx]+[a-d]?")
# Each of these makes a new word of the one that follows.
_PREFIX = re.compile(r"(ab|dis|extra|fe|hyper|hypo|i[mnr]|inter|intra|non|post|pre|re|un)?-?")


def meant_by(level: str, known: Iterable[str]) -> str | None:
    """The level that it is a slip for. Ward 17 is no slip for Ward 7, nor Type AB for Type A."""
    alike = _by_numbers(tuple(known)).get(_numbers(level), ())
    nearest = max(alike, key=lambda each: _likeness(level, each), default=None)
    return nearest if nearest and _likeness(level, nearest) >= SLIP else None


@lru_cache(maxsize=8)
def _by_numbers(levels: tuple[str, ...]) -> dict[frozenset[str], list[str]]:
    """No slip changes a number, so among thousands of codes few need a closer look."""
    found: dict[frozenset[str], list[str]] = {}
    for level in levels:
        found.setdefault(_numbers(level), []).append(level)
    return found


def _numbers(level: str) -> frozenset[str]:
    return frozenset(re.findall(r"\d+", level))


def _likeness(level: str, other: str) -> float:
    """Of the words that differ, so that Mercy Hospital is not like Derby Hospital for its second word."""
    ours, theirs = level.casefold().split(), other.casefold().split()
    one, two = ("".join(word for word in a if word not in b) for a, b in ((ours, theirs), (theirs, ours)))
    short, long = sorted((one, two), key=len)
    if len(long) > 3 and _is_one_slip(short, long):
        return 1
    if _MARKS.findall(level.casefold()) != _MARKS.findall(other.casefold()) or _stems(one) & _stems(two):
        return 0
    return SequenceMatcher(None, one, two).ratio()


def _is_one_slip(short: str, long: str) -> bool:
    """Two letters swapped or one dropped, after the first: too much of a short word for a ratio to see."""
    swapped = (long[:k] + long[k + 1] + long[k] + long[k + 2 :] for k in range(1, len(long) - 1))
    dropped = (long[:k] + long[k + 1 :] for k in range(1, len(long) - 1))
    return long.isalpha() and not _ROMAN.fullmatch(long) and short in (*swapped, *dropped)


def _stems(word: str) -> set[str]:
    return {word[k:] for k in range(len(word)) if _PREFIX.fullmatch(word[:k])}
