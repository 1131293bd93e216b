"""Sums over groups of rows, and over risk sets."""

import numpy as np

from bedside.core.arrays import Floats, Ints


def totals(groups: Ints, values: Floats, at_least: int = 0) -> Floats:
    """The sum of the values in each group, numbered from 0."""
    return np.bincount(groups, values, at_least).astype(float, copy=False)


def from_the_end(values: Floats) -> Floats:
    """Each value plus all that follow it."""
    return np.cumsum(values[::-1])[::-1]


def centred(values: Floats, weights: Floats, groups: Ints) -> Floats:
    """Each value less the weighted mean of its group."""
    return values - (totals(groups, weights * values) / totals(groups, weights))[groups]


def group_max(values: Floats, groups: Ints) -> Floats:
    """For each row, the largest value in its group."""
    top = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(top, groups, values)
    return top[groups]
