"""Sums over groups of rows, and over risk sets."""

import numpy as np

from bedside.core.arrays import Floats, Ints


def totals(groups: Ints, values: Floats, at_least: int = 0) -> Floats:
    """The sum of the values in each group, numbered from 0."""
    return np.bincount(groups, values, at_least).astype(float, copy=False)


def from_the_end(values: Floats) -> Floats:
    """Each value plus all that follow it."""
    return np.cumsum(values[::-1])[::-1]
