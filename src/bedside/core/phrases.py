"""Phrases that messages share."""

from collections.abc import Sequence


def some(names: Sequence[str], limit: int = 8) -> str:
    """A list in words, cut short if it is long: `a, b and c`."""
    shown = [*names[:limit], f"{len(names) - limit:,} more"] if len(names) > limit + 1 else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def only_if(condition: object, text: str) -> str:
    return text if condition else ""


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
