"""Codes for a missing value that nobody declared, such as an age of 999, and values that cannot be."""

import re
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.data.names import words_of

# 99, 998, 777, 99.9 and their negatives; and the small codes of questionnaires.
_CODE = re.compile(r"-?(9+[5-9]|9{2,}[0-4]|88+|77+|666+|555+|9+\.9+)|-1{3,}|-[1-9]|[789]")
# What no living patient has at 0, or at several times what all the others have.
_VITAL = re.compile(
    r"\b(age|bmi|height|weight|[sd]bp|bp|systolic|diastolic|pressure|pulse|heart rate|hr|temp|temperature"
    r"|sodium|potassium|albumin|ha?emoglobin|hb|hgb|ha?ematocrit|chol|cholesterol|glucose|spo 2|ph)\b"
)
_DERIVED = re.compile(
    r"\b(change|diff|delta|gain|loss|z|sd|log|centered|centred|scaled|score|group|cat|at|onset|sampling|survey)\b"
)
_MOST_CODES = 4  # at one end: refused, unknown, not asked and not applicable
_TAIL = 10  # rows that show how quickly a column's values thin out


class Stray(NamedTuple):
    value: float
    rows: int


class Strays(NamedTuple):
    """Values far from the rest, and the range of the rest."""

    found: list[Stray]
    low: float
    high: float


def find_strays(name: object, values: Floats) -> Strays | None:
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 3:
        return None
    words = words_of(name)
    is_vital = bool(_VITAL.search(words) and not _DERIVED.search(words))
    # Codes at one end stretch the range, and would hide those at the other.
    below = above = 0
    for _ in range(2):
        above = _strays_above(distinct[below:], counts[below:], 1, is_vital)
        top = len(distinct) - above
        below = _strays_above(-distinct[:top][::-1], counts[:top][::-1], -1, is_vital)
        if not below:
            break
    places = [*range(below), *range(top, len(distinct))]
    found = [Stray(float(distinct[k]), int(counts[k])) for k in places]
    return Strays(found, float(distinct[below]), float(distinct[top - 1])) if found else None


def _strays_above(distinct: Floats, counts: Ints, sign: int, is_vital: bool) -> int:
    """How many of the greatest values are strays. With `sign` −1 the values are mirrored."""
    for strays in range(min(_MOST_CODES, len(distinct) - 2), 0, -1):
        rest, suspects = distinct[:-strays], sign * distinct[-strays:]
        gap, extent = distinct[-strays] - rest[-1], rest[-1] - rest[0]
        if gap < extent / 50 and not distinct[-strays] > 0 >= rest[-1]:
            continue
        are_codes = all(sign * value > 0 and _CODE.fullmatch(f"{value:.12g}") for value in suspects)
        if not (are_codes or gap > extent / 5):
            continue
        others, rows = counts[:-strays], int(counts[-strays:].sum())
        if others.sum() >= 2 * _TAIL and _is_stray(sign * rest, others, suspects, rows, are_codes, is_vital):
            return strays
    return 0


def _is_stray(
    rest: Floats, counts: Ints, suspects: Floats, rows: int, are_codes: bool, is_vital: bool
) -> bool:
    """`rest` runs toward the suspects, the nearest of which is first."""
    value, low, high = suspects[0], rest.min(), rest.max()
    gap, step = abs(value - rest[-1]), np.abs(np.diff(rest[-_TAIL:])).min()
    if gap < 1.5 * step:
        return False  # the next point on a scale, as −1 is below 0
    surprise, spans = _surprise(rest, counts, value, step), gap / (high - low)
    is_repeated = rows > len(suspects)
    evidence = surprise * np.log2(rows / len(suspects))  # a true tail does not pile up on one value
    is_skewed = low <= 0 or high > 4 * rest[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    if are_codes and value < 0 <= low:
        return bool(value <= -9 or (surprise > 4 and (is_repeated or is_vital)))
    if are_codes and abs(value) < 10:  # 9 ends many a true count, but a scale of 0 to 4 stops short of it
        return bool(gap >= 3 * step >= 3 and value > 0 and rows * counts[-1] >= 12 and gap * rows >= 6)
    if are_codes and is_repeated:
        return bool(surprise > 1.5 and evidence > (4 if spans > 0.3 else 12))
    if are_codes and spans > 1 and surprise > (12 if is_skewed else 6):
        return True
    if len(rest) < _TAIL:
        return False
    if is_vital and low > 0:
        return bool(
            surprise > 4 and (value <= 0 or (spans > (0.5 if is_repeated else 1.5) and not is_skewed))
        )
    return bool(value != 0 and spans > 3 and (evidence > 12 or (spans > 10 and not is_skewed)))


def _surprise(rest: Floats, counts: Ints, value: float, step: float) -> float:
    """−log of the chance of so wide a gap, if the tail thins out exponentially.

    Above positive values that is judged on their logarithms, where a skewed marker's tail is ordinary.
    """
    tail = np.repeat(rest[-_TAIL - 1 :], np.minimum(counts[-_TAIL - 1 :], _TAIL + 1))[-_TAIL - 1 :]
    points = np.array([*tail, tail[-1] + np.sign(value - tail[-1]) * step / 2, value])
    if value > rest[-1] >= 0 and rest[0] >= 0:
        points = np.log(points + step)
    *ranked, edge, far = np.abs(points - points[0])
    return float((far - edge) / (np.mean(ranked[1:]) + edge - ranked[-1]))
