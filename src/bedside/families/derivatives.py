"""A log-likelihood with its exact first and second derivatives.

The solver needs only products with a stand-in for the curvature. Standard errors, tests and Newton's method
need the whole observed information, and each row's share of the score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from bedside.core.arrays import Floats, Ints
from bedside.core.sums import Groups


class Own(NamedTuple):
    """An own parameter that each row depends on: its intercept, a threshold beside its level, or log θ."""

    which: Ints  # −1 where the row has none
    score: Floats
    cross: Floats  # −∂²ℓ/∂η∂own


@dataclass
class Derivatives:
    """Weighted, in η and in the family's own parameters: log θ if it is finite, and then the intercepts."""

    loglik: float
    score: Floats  # ∂ℓ/∂η for each row
    curvature: Floats  # −∂²ℓ/∂η² for each row; for Cox an upper bound
    own: Sequence[Own] = ()
    own_count: int = 0
    # The terms that add up to the own parameters' information: their rows in it, their columns and their values.
    own_terms: Sequence[tuple[Ints, Ints, Floats]] = ()
    shortfall: float = 0.0  # what the first one's lacks, for Newton's step to lead uphill

    @cached_property
    def own_scores(self) -> Floats:
        """A column for each own parameter."""
        return self._columns([each.score for each in self.own])

    @cached_property
    def own_cross(self) -> Floats:
        return self._columns([each.cross for each in self.own])

    def curved(self, X: Floats) -> Floats:
        """The matrix −∂²ℓ/∂η∂ηᵀ times X."""
        return (self.curvature * X.T).T

    def gram(self, X: Floats) -> Floats:
        """The coefficients' block of the information."""
        rooted = np.sqrt(self.curvature) * X.T
        return rooted @ rooted.T

    def coefficient_scores(self, X: Floats) -> Floats:
        return (self.score * X.T).T

    def row_scores(self, X: Floats) -> Floats:
        return np.column_stack([self.own_scores, self.coefficient_scores(X)])

    def gradient(self, X: Floats) -> Floats:
        return np.concatenate([self.own_scores.sum(0), self.score @ X])

    def information(self, X: Floats) -> Floats:
        cross = self.own_cross.T @ X
        return np.block([[self._own_information(), cross], [cross.T, self.gram(X)]])

    def own_totals(self, values: Sequence[Floats]) -> Floats:
        """For each own parameter, the sum over its rows. `values` has a vector for each of `own`."""
        parts = zip(self.own, values, strict=True)
        return sum((Groups(each.which, self.own_count).sum(v) for each, v in parts), np.zeros(self.own_count))

    def solve_own(self, sides: Floats) -> Floats:
        """Divide by the own parameters' information, which is sparse when they belong to many strata."""
        if self.own_count <= 100:
            return np.linalg.solve(self._own_information(self.shortfall), sides)
        i, j, values = map(np.concatenate, zip(*self.own_terms, ([0], [0], [self.shortfall]), strict=True))
        return np.asarray(spsolve(sparse.csc_array((values, (i + 1, j + 1)))[1:, 1:], sides))

    def _own_information(self, added: float = 0.0) -> Floats:
        size = self.own_count + 1
        cells = np.zeros(size * size)
        for i, j, values in self.own_terms:
            cells += np.bincount((i + 1) * size + j + 1, values, size * size)
        matrix = cells.reshape(size, size)[1:, 1:]
        matrix[:1, :1] += added
        return matrix

    def _columns(self, values: Sequence[Floats]) -> Floats:
        columns = np.zeros((len(self.score), self.own_count + 1), order="F")
        for each, column in zip(self.own, values, strict=True):
            columns[np.arange(len(column)), each.which] = column
        return columns[:, :-1]
