"""Where a number's effect may bend, and how far it goes on. These are round, and no one patient's values."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import MIN_CELL
from bedside.design.cohort import Cohort
from bedside.design.inputs import quantiles
from bedside.design.rounding import round_all
from bedside.families.weights import row_counts

KNOTS, TAIL = 10, 0.005
FAR = 20  # times the span of the knots
_EVEN = np.linspace(-1, 1, KNOTS)
_THIRDS = np.linspace(0, 3, KNOTS).round() / 3


class Grid(NamedTuple):
    rows: Ints  # that have a value, in the order of their values
    knots: Floats
    near: tuple[float, float]  # limits about an interquartile range past the end knots
    far: tuple[float, float]


def place_grids(names: list[str], cohort: Cohort) -> dict[str, Grid]:
    """Knots near quantiles that are evenly spaced on the normal scale."""
    if not names:
        return {}
    matrix = cohort.columns.matrix[[cohort.columns.numbers[name] for name in names]]
    # Even where nothing need be hidden, so that the option changes no prediction.
    low, high = (end[:, None] for end in cohort.safe_ranges(names, max(cohort.min_cell, MIN_CELL)))
    present = np.count_nonzero(~np.isnan(matrix), axis=1)
    ranked = np.argsort(np.where(np.isnan(matrix), np.inf, matrix))  # NaN would slow it several times
    orders = [order[:count] for order, count in zip(ranked, present, strict=True)]
    marks = np.array(
        [_marks(x[rows], cohort.outcome.weights[rows]) for x, rows in zip(matrix, orders, strict=True)]
    )
    knots, spread = round_all(marks[:, 2:], high - low).clip(low, high), marks[:, 1:2] - marks[:, :1]

    # Each end goes on at least as far again as the segment that leads to it.
    first, last, span = knots[:, :1], knots[:, -1:], knots[:, -1:] - knots[:, :1]
    opening = np.where(knots > first, knots, last).min(axis=1, keepdims=True) - first
    closing = last - np.where(knots < last, knots, first).max(axis=1, keepdims=True)
    reach = np.hstack([spread, FAR * span])
    below = round_all(first - np.maximum(reach, opening), np.maximum(span, reach), np.floor)
    above = round_all(last + np.maximum(reach, closing), np.maximum(span, reach), np.ceil)
    below = np.where(np.fmin.reduce(matrix, axis=1)[:, None] < 0, below, np.maximum(below, 0))
    return {
        name: Grid(rows, np.unique(own), *zip(lows, highs, strict=True))
        for name, rows, own, lows, highs in zip(
            names, orders, knots, below.tolist(), above.tolist(), strict=True
        )
    }


def _marks(values: Floats, weights: Floats) -> Floats:
    """The quartiles and then the knots. Each moves up to a value that occurs: nobody has 1.5 children."""
    reach = -ndtri(min(max(TAIL, (MIN_CELL - 1) / row_counts(weights).clip(1).sum()), 0.25))
    marks = quantiles(values, weights, [0.25, 0.75, *ndtr(reach * _EVEN)])
    marks = values[values[:-1].searchsorted(marks)]
    if len(set(marks[2:])) < 3:  # nearly all values are one, as for a marker that is seldom found
        marks[2:] = np.quantile(np.unique(values), _THIRDS, method="nearest")
    return marks
