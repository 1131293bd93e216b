"""Codes for a missing value that nobody declared, such as an age of 999, and values that cannot be."""

import re
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.data.names import words_of

# 99, 998, 777, 99.9 and their negatives; and the small codes of questionnaires.
_LARGE = [
    *(10**digits - below for digits in range(2, 11) for below in range(1, 6 if digits == 2 else 11)),
    *(int(digit * times) for digit in "5678" for times in range(2 if digit > "6" else 3, 10)),
    *(float(f"{'9' * whole}.{'9' * part}") for whole in range(1, 7) for part in range(1, 4)),
]
_CODES = frozenset([7, 8, 9, *range(-9, 0), -111, -1111, *_LARGE, *(-code for code in _LARGE)])
# What no living patient has at 0, or at several times what all the others have.
_VITAL = re.compile(
    r"\b(age|bmi|height|weight|[sd]bp|bp|systolic|diastolic|pressure|pulse|heart rate|hr|temp|temperature"
    r"|sodium|potassium|albumin|ha?emoglobin|hb|hgb|ha?ematocrit|chol|cholesterol|glucose|spo 2|ph)\b"
)
_DERIVED = re.compile(
    r"\b(change|diff|delta|gain|loss|z|sd|log|c|centered|centred|scaled|score|group|cat|sampling|survey)\b"
)
_MOST_STRAYS, _MOST_UNCODED = 12, 4  # different values at one end; more than that are a second hump
_PILE = 5  # rows at one value, which the end of a true tail seldom has
_TAIL = 10  # rows that show how quickly a column's values thin out


class Stray(NamedTuple):
    value: float
    rows: int


class Strays(NamedTuple):
    """Values far from the rest, and the range of the rest."""

    found: list[Stray]
    low: float
    high: float


def is_code(value: object) -> bool:
    return value in _CODES


def find_strays(name: object, values: Floats, *, never_negative: bool = False) -> Strays | None:
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 3:
        return None
    words = words_of(name)
    is_vital = bool(_VITAL.search(words) and not _DERIVED.search(words))
    below = above = 0
    if distinct[0] < 0 and (never_negative or is_vital):
        negative = int(np.searchsorted(distinct, 0))
        # A centred measurement has many negative values, and a code few.
        is_few = never_negative or counts[:negative].sum() < counts.sum() / 5
        are_codes = negative <= min(_MOST_STRAYS, len(distinct) - 2) and all(
            map(is_code, distinct[:negative])
        )
        below = negative if is_few and are_codes else 0
    # Codes at one end stretch the range, and would hide those at the other.
    for _ in range(2):
        above = _strays_above(distinct[below:], counts[below:], 1, is_vital)
        top = len(distinct) - above
        if below or not (below := _strays_above(-distinct[:top][::-1], counts[:top][::-1], -1, is_vital)):
            break
    places = [*range(below), *range(top, len(distinct))]
    found = [Stray(float(distinct[k]), int(counts[k])) for k in places]
    return Strays(found, float(distinct[below]), float(distinct[top - 1])) if found else None


def _strays_above(distinct: Floats, counts: Ints, sign: int, is_vital: bool) -> int:
    """How many of the greatest values are strays. With `sign` −1 the values are mirrored."""
    first, top = float(distinct[0]), distinct[max(len(distinct) - _MOST_STRAYS - 1, 1) :].tolist()
    coded = [value > 0 and is_code(sign * value) for value in top]
    for place in range(1, len(top)):
        gap, extent, strays = top[place] - top[place - 1], top[place - 1] - first, len(top) - place
        is_near = gap < extent / 50 and not top[place] > 0 >= top[place - 1]
        if is_near or not (coded[place] or gap > extent / 5):
            continue
        rows, others = counts[-strays:], counts[:-strays]
        # A few typing errors may lie among the codes.
        typos = rows[np.logical_not(coded[place:])]
        are_codes = not len(typos) or (gap > extent and typos.max() == 1 and rows.sum() > 2 * len(typos))
        if not are_codes and (strays > _MOST_UNCODED or rows.sum() > others.sum() / 4):
            continue
        suspects, rest = sign * distinct[-strays:], sign * distinct[:-strays]
        if others.sum() >= 2 * _TAIL and _is_stray(rest, others, suspects, rows, are_codes, is_vital):
            return strays
    return 0


def _is_stray(
    rest: Floats, counts: Ints, suspects: Floats, rows: Ints, are_codes: bool, is_vital: bool
) -> bool:
    """`rest` runs toward the suspects, the nearest of which is first."""
    value, low, high = suspects[0], rest.min(), rest.max()
    gap, step = abs(value - rest[-1]), np.abs(np.diff(rest[-_TAIL:])).min()
    if gap < 1.5 * step:
        return False  # the next point on a scale, as −1 is below 0
    surprise, spans = _surprise(rest, counts, value, step), gap / (high - low)
    is_repeated = rows.max() > 1
    evidence = surprise * np.log2(rows.mean())  # a true tail does not pile up on one value
    is_skewed = low <= 0 or high > 4 * rest[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    if are_codes and value < 0 <= low:
        return bool(value <= -9 or rows.max() >= (2 if gap > 3 * step else _PILE))
    if are_codes and abs(value) < 10:
        return _ends_a_scale(rest, counts, suspects, rows)
    if (
        are_codes
        and is_repeated
        and (surprise > 1.5 and evidence > 4 if spans > 0.3 else surprise > 5 and evidence > 12)
    ):
        return True
    if are_codes and (spans > 20 or (spans > 1 and surprise > (12 if is_skewed else 6))):
        return True
    if len(rest) < _TAIL:
        return False
    if is_vital and low > 0:
        return bool(surprise > 4 and (value <= 0 or (spans > (0.5 if is_repeated else 1) and not is_skewed)))
    return bool(value != 0 and spans > 3 and (evidence > 12 or (spans > 10 and not is_skewed)))


def _ends_a_scale(rest: Floats, counts: Ints, suspects: Floats, rows: Ints) -> bool:
    """9 ends many a true count, which thins out toward it. A scale of 1 to 5 stops short."""
    gap = suspects[0] - rest[-1]
    is_scale = suspects[0] > 0 and np.all(np.diff(rest) == 1)  # as doses of 1, 2, 4 and 8 are not
    is_apart = gap >= 3 or suspects.tolist() == [7, 9]
    if not (is_scale and is_apart and all(map(is_code, suspects))):
        return False
    if rows.max() >= _PILE or (len(rest) > 2 and counts[0] >= 2 * counts[1:].mean()):
        return bool(rows.max() >= _PILE)  # a count that mostly lies low can reach that far by chance
    # The rows that the gap would hold, if the values went on thinning out as they do.
    decay = np.clip(counts[-1] / counts[-2], 0.3, 1)
    expected = counts[-1] * np.sum(decay ** np.arange(1, gap))
    return bool(expected + rows.max() >= 9 and counts[-1] * rows.sum() >= _TAIL)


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
