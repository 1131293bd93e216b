"""Quantities that are typed as more than digits: 45%, 2:30, >89, and words for a gap among numbers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bedside.data.numerals import is_numeral

_NO_ANSWER = (
    r"unknown|missing|n[./]a\.?|no (answer|response|data|value|follow.?up)|(do not|don.?t) know"
    r"|(refused|declined|prefer not) to (answer|say)|indeterminate|undetermined|pending|un(assess|evalu)able"
    r"|(unable to|can ?not be) (assess|determine|evaluate|grade)(e?d)?"
    r"|not[ _]?(yet )?(known|sure|applicable|available|answered|asked|assessed|assessable|done|measured"
    r"|recorded|reported|stated|tested|evaluated|evaluable|collected|documented|specified|performed"
    r"|examined|graded|ascertained)"
)
_NO_VALUE = re.compile(
    rf"[\[(<]?(\?+|[-–—−_.]+|n[./ ]? ?[ak]\.?|unk\.?|blank|{_NO_ANSWER})[\])>]?", re.IGNORECASE
)
_WORDS_FOR_NO_ANSWER = re.compile(rf"\b({_NO_ANSWER}|refus\w*|declined|na)(?!\w)", re.IGNORECASE)
_LIMIT = re.compile(r"(?:[<>]=?|[≤≥]) ?(.+)|(.+?) ?(?:\+|or (?:more|older|over|less))")
_PERCENT = re.compile(r"(.+?) ?%")
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_DAYS = re.compile(r"(-?\d+) days?(?:,? \+?(\d+:\d\d:[\d.]+))?")  # as pandas and Python write a duration
_FEW_CODES = 12


class Respelling(NamedTuple):
    numerals: list[str | None]  # for each level; None is a gap
    unit: str | None = None


def says_no_value(text: str) -> bool:
    """Whether a cell says only that there is nothing to say, as ?, n.a. and "Not assessed" do."""
    return _NO_VALUE.fullmatch(text) is not None


def mentions_no_answer(label: str) -> bool:
    """The same for a label that may say more, as "9 - Patient refused" does."""
    return _WORDS_FOR_NO_ANSWER.search(label) is not None


def at_its_limit(text: str) -> str:
    """>89 as 89. Any other text stays as it is."""
    match = _LIMIT.fullmatch(text)
    bound = (match[1] or match[2]) if match else ""
    return bound if is_numeral(bound.removesuffix("%").strip()) else text


def as_numerals(levels: Sequence[str], *, surely: bool = False) -> Respelling | None:
    """The levels as plain numerals, if they are one kind of quantity, perhaps among words for a gap.

    With `surely` the column is known to be a number, so that one patient's ? or 1:20 needs no neighbours.
    """
    stated = []
    for level in levels:
        if not says_no_value(level):
            if not any(map(str.isdigit, level[:3])) and not is_numeral(level):
                return None
            stated.append(level)
    if all(map(is_numeral, stated)):
        numerals, unit = (stated if stated or surely else None), None
    elif numerals := _percentages(stated):
        unit = "%"
    elif numerals := _hours(stated, surely):
        unit = "hours"
    else:
        numerals, unit = _days(stated), "days"
    if numerals is None:
        return None
    numeral_of = dict(zip(stated, numerals, strict=True))
    return Respelling([numeral_of.get(level) for level in levels], unit)


def is_zero_led(text: str) -> bool:
    return len(text) > 1 and text[0] == "0" and text[1].isdigit()


def are_codes(spellings: Sequence[str], rows: int) -> bool:
    """Whether numerals with leading zeros name things, as 042 does, and are no padded measurement.

    A measurement has one spelling for each value, and many values that either lie close or seldom repeat.
    """
    try:
        values = np.unique([float(text) for text in spellings])
    except ValueError:
        return False
    if len(values) < len(spellings) or len(values) <= _FEW_CODES:
        return True
    return bool(len(values) < np.ptp(values) / 4 and rows >= 2 * len(values))


def _percentages(texts: list[str]) -> list[str] | None:
    numerals = [match[1] if (match := _PERCENT.fullmatch(text)) else text for text in texts]
    # Beside 45%, a bare 52 is a percentage too, but 0.52 may be a share.
    is_share = any(re.fullmatch(r"0?[.,]\d*[1-9]\d*", text) for text in texts)
    return numerals if all(map(is_numeral, numerals)) and not is_share else None


def _hours(texts: list[str], surely: bool) -> list[str] | None:
    if not all(map(_CLOCK.fullmatch, texts)):
        return None
    has_seconds = {text.count(":") == 2 for text in texts}
    is_titre = has_seconds == {False} and all(text.startswith("1:") for text in texts)
    if len(has_seconds) > 1 or (is_titre and not surely):  # beside 1:02:10, 59:30 may be minutes
        return None
    return [_numeral(_in_hours(text)) for text in texts]


def _days(texts: list[str]) -> list[str] | None:
    matches = [match for text in texts if (match := _DAYS.fullmatch(text))]
    if len(matches) < len(texts):
        return None
    return [_numeral(int(match[1]) + _in_hours(match[2] or "0") / 24) for match in matches]


def _in_hours(clock: str) -> float:
    return float(sum(float(part) / 60**place for place, part in enumerate(clock.split(":"))))


def _numeral(value: float) -> str:
    """With an exponent, which no choice of decimal mark can change."""
    return f"{value:.16e}"
