"""A log-likelihood with its exact first and second derivatives.

The solver needs only products with a stand-in for the curvature. Standard errors, tests and Newton's method
need the whole observed information, and each row's share of the score.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
    diagonal: Floats = field(default_factory=lambda: np.empty(0))  # of the own parameters' information
    beside: tuple[Ints, Ints, Floats] | None = None  # the rows, columns and values above that diagonal
    shortfall: float = 0.0  # what its first value lacks, for Newton's step to lead uphill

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
        return np.block([[self._own_information(self.diagonal), cross], [cross.T, self.gram(X)]])

    def own_totals(self, values: Sequence[Floats]) -> Floats:
        """For each own parameter, the sum over its rows. `values` has a vector for each of `own`."""
        sums = np.zeros(len(self.diagonal))
        for each, by_row in zip(self.own, values, strict=True):
            sums += Groups(each.which, len(sums)).sum(by_row)
        return sums

    def solve_own(self, sides: Floats, damping: Floats) -> Floats:
        """Divide by the own parameters' information, which is sparse when they belong to many strata."""
        diagonal = self.diagonal + damping + 1e-300
        diagonal[:1] += self.shortfall
        if self.beside is None:
            return (sides.T / diagonal).T
        i, j, values = self.beside
        if len(diagonal) <= 100:
            return np.asarray(np.linalg.solve(self._own_information(diagonal), sides))
        upper = sparse.csc_array((values, (i, j)), (len(diagonal), len(diagonal)))
        return np.asarray(spsolve(upper + upper.T + sparse.diags_array(diagonal), sides))

    def _own_information(self, diagonal: Floats) -> Floats:
        matrix = np.diag(diagonal)
        if self.beside is not None:
            i, j, values = self.beside
            matrix[i, j] = matrix[j, i] = values
        return matrix

    def _columns(self, values: Sequence[Floats]) -> Floats:
        columns = np.zeros((len(self.score), len(self.diagonal) + 1), order="F")
        for each, column in zip(self.own, values, strict=True):
            columns[np.arange(len(column)), each.which] = column
        return columns[:, :-1]
