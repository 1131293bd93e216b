"""Numbers that describe a column, and give away no patient's value."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bedside.core.arrays import Floats, Ints


def round_all(
    values: ArrayLike, span: ArrayLike, way: Callable[[Floats], Floats] = np.rint, digits: int = 2
) -> Floats:
    """As a person would write them: to two digits, or finer where a column's values span less than that."""
    size = np.where(np.greater(span, 0), np.minimum(np.abs(values), span), np.abs(values))
    decimals = digits - 1 - np.floor(np.log10(np.where(size > 1e-290, size, 1)) + 1e-9)
    # Whole powers of ten are exact, so 0.29 comes out as 0.29. The inner rounding is for 0.29 × 100.
    up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
    return np.asarray(way(np.round(np.multiply(values, up) / down, 9)) * down / up + 0.0)


def rounded(value: float, span: float, way: Callable[[Any], Any] = np.rint) -> float:
    return float(round_all(value, span, way))


def inner_ends(matrix: Floats, patients: Ints, least: int) -> tuple[Floats, Floats]:
    """For each row of the matrix, the widest range with `least` patients at or beyond each end.

    The ends cross if the patients are too few for that, and are NaN if fewer than `least` have a value.
    """
    lowest = highest = matrix
    if np.bincount(patients).max() > 1:
        order = np.argsort(patients, kind="stable")
        starts = np.flatnonzero(np.diff(patients[order], prepend=-1))
        lowest, highest = (each.reduceat(matrix[:, order], starts, axis=1) for each in (np.fmin, np.fmax))
    if lowest.shape[1] < least:
        return np.full(len(matrix), np.nan), np.full(len(matrix), np.nan)
    # Sorting is quicker than partitioning where values are tied. Gaps go last.
    upward = np.sort(lowest)
    downward = upward if highest is lowest else np.sort(highest)
    present = lowest.shape[1] - np.count_nonzero(np.isnan(upward), axis=1)
    high = downward[np.arange(len(matrix)), present - least]
    return upward[:, least - 1], np.where(present < least, np.nan, high)


def safe_ranges(matrix: Floats, patients: Ints, least: int, among: Ints) -> tuple[Floats, Floats]:
    """The `inner_ends` among some rows, rounded inwards. Without room for a range, both are the rounded
    median of all."""
    low, high = inner_ends(matrix.take(among, axis=1), patients[among], least)
    span = high - low
    low = np.where(span == 0, low, round_all(low, span, np.ceil))
    high = np.where(span == 0, high, round_all(high, span, np.floor))
    for row in np.flatnonzero(~(low <= high)):
        if len(values := matrix[row][~np.isnan(matrix[row])]):
            low[row] = high[row] = round_all(np.median(values), 0)
    return low, high


def safe_range(values: Floats, patients: Ints, least: int) -> tuple[float, float]:
    """Round ends for one column, with `least` patients at or beyond each."""
    low, high = safe_ranges(values[None], patients, least, np.arange(len(values)))
    return low.item(), high.item()
