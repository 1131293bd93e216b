"""Sums over groups of rows, and over risk sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bedside.core.arrays import Floats, Ints

LONG_RUN, LARGE_RUN = 10, 2000  # the rows, and the cells, from which a run is quicker to sum by itself
GRAM_ROWS = 4096  # at a time, so that their weighted copy stays in the processor's cache
COPIED_CELLS = 1_000_000


def totals(groups: Ints, values: Floats, at_least: int = 0) -> Floats:
    """The sum of the values in each group, numbered from 0."""
    return np.bincount(groups, values, at_least).astype(float, copy=False)


def distinct(values: Ints) -> Ints:
    """As `np.unique`, which hashes whole numbers and is ten times slower for it."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def weighted_gram(X: Floats, weights: Floats, rough: bool = False) -> Floats:
    """Xᵀ diag(weights) X. If `rough`, to about six digits in half the time."""
    if X.ndim == 1:
        return np.asarray(weights @ X**2)
    if weights.max(initial=0) == 0 and weights.any():
        return -weighted_gram(X, -weights, rough)
    if not (weights >= 0).all():
        return weighted_products(X, weights, X)
    roots, gram = np.sqrt(weights), np.zeros(X.shape[1:] * 2)  # BLAS then computes one triangle only
    for start in range(0, len(X), GRAM_ROWS):
        rows = slice(start, start + GRAM_ROWS)
        scaled = np.multiply(X[rows].T, roots[rows], dtype=np.float32 if rough else float)
        gram += scaled @ scaled.T
    return gram


def weighted_products(X: Floats, weights: Floats, Z: Floats) -> Floats:
    """Xᵀ diag(weights) Z."""
    runs = (slice(start, start + GRAM_ROWS) for start in range(0, len(X), GRAM_ROWS))
    return sum(((X[rows].T * weights[rows]) @ Z[rows] for rows in runs), np.zeros((X.shape[1], Z.shape[1])))


def shared_between(values: Floats, weights: Floats, knots: Floats) -> Floats:
    """Each knot's weight, where a row is shared between the knots on either side so as to keep the mean.

    The values are in order.
    """
    starts = np.append(0, values.searchsorted(knots[1:-1]))
    sizes = np.diff(starts, append=len(values))
    onward = weights * (np.interp(values, knots, np.arange(len(knots))) - np.arange(len(sizes)).repeat(sizes))
    shares, segments = np.zeros(len(knots)), np.flatnonzero(sizes)
    shares[segments] = np.add.reduceat(weights - onward, starts[segments])
    shares[segments + 1] += np.add.reduceat(onward, starts[segments])
    return shares


def from_the_end(values: Floats) -> Floats:
    """Each value plus all that follow it."""
    return np.cumsum(values[::-1])[::-1]


def running_sums(values: Floats, groups: Ints, backwards: bool = False) -> Floats:
    """Down the rows, afresh in each of the sorted groups.

    Differences of one long running sum would lose a small group's digits.
    """
    way = slice(None, None, -1 if backwards else 1)
    if not len(groups) or groups[0] == groups[-1]:
        return values[way].cumsum(axis=0)[way]
    starts = np.flatnonzero(np.diff(groups)) + 1
    if len(starts) > 100 and values.size:  # too many for a loop
        return np.array(pd.DataFrame(values[way]).groupby(groups[way]).cumsum()).reshape(values.shape)[way]
    return np.concatenate([part[way].cumsum(axis=0)[way] for part in np.split(values, starts)])


def centred(values: Floats, weights: Floats, groups: Ints) -> Floats:
    """Each value less the weighted mean of its group."""
    return values - (totals(groups, weights * values) / totals(groups, weights))[groups]


def group_max(values: Floats, groups: Ints) -> Floats:
    """For each row, the largest value in its group."""
    top = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(top, groups, values)
    return top[groups]


@dataclass(frozen=True)
class Groups:
    """Each row's group, numbered from 0. A row in group −1 is in none."""

    of_row: Ints
    count: int

    def sum(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Each group's total of a vector, or of a matrix's rows."""
        starts = self._starts
        if values.ndim == 1:
            groups, values = self.of_row, values if weights is None else weights * values
            if len(starts):
                groups, values = groups[starts], np.add.reduceat(values, starts, dtype=float)
            return totals(groups + 1, values, self.count + 1)[1:]
        if weights is not None and 0 < len(starts) * LARGE_RUN <= values.size:
            by_run = [weights[run] @ values[run] for run in map(slice, starts, [*starts[1:], None])]
            return Groups(self.of_row[starts], self.count).sum(np.array(by_run))
        matrix = self._matrix if weights is None else self._weighted(weights)
        if values.size > COPIED_CELLS and values.flags.f_contiguous:  # which SciPy would first transpose
            return np.array([matrix @ column for column in values.T]).T[1:]
        return np.asarray(matrix @ values)[1:]

    @cached_property
    def _starts(self) -> Ints:
        """Of each run of rows in one group, as of a level's in a sorted table. None if the runs are short."""
        changes = self.of_row[1:] != self.of_row[:-1]
        if (1 + np.count_nonzero(changes)) * LONG_RUN > len(self.of_row):
            return np.empty(0, np.int64)
        return np.append(0, np.flatnonzero(changes) + 1)

    @cached_property
    def _matrix(self) -> sparse.csc_array:
        return self._weighted(np.ones(len(self.of_row)))

    def _weighted(self, weights: Floats) -> sparse.csc_array:
        places = (self.of_row + 1).astype(np.int32), np.arange(len(weights) + 1, dtype=np.int32)
        return sparse.csc_array((weights, *places), (self.count + 1, len(weights)))


def standard_rows(rows: Floats) -> Floats:
    """Each row with mean 0 and variance 1, and with 0 for a gap."""
    known = np.isfinite(rows)
    count = known.sum(axis=1, keepdims=True).clip(1)
    centred = np.where(known, rows - rows.sum(axis=1, keepdims=True, where=known) / count, 0)
    spread = np.sqrt(np.square(centred).sum(axis=1, keepdims=True) / count)
    return np.asarray(centred / np.where(spread > 0, spread, 1))
