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

from bedside.core.arrays import Floats, Ints
from bedside.core.sums import Groups, weighted_gram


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
    beside: tuple[Ints, Ints, Floats] | None = None  # rows, columns and values, on one side of that diagonal
    shortfall: Floats | float = 0.0  # what its first values lack, for Newton's step to lead uphill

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

    def gram(self, X: Floats, *, rough: bool = False) -> Floats:
        """The coefficients' block of the information; if `rough`, to about six digits."""
        return weighted_gram(X, self.curvature, rough)

    def coefficient_scores(self, X: Floats) -> Floats:
        return (self.score * X.T).T

    def row_scores(self, X: Floats) -> Floats:
        return np.column_stack([self.own_scores, self.coefficient_scores(X)])

    def gradient(self, X: Floats) -> Floats:
        return np.append(self.own_totals([each.score for each in self.own]), self.score @ X)

    def own_cross_times(self, X: Floats) -> Floats:
        """The information's block with a row for each own parameter and a column for each coefficient."""
        count = len(self.diagonal)
        sums = np.zeros((count, self.score.size // len(X), X.shape[1]))
        for each in self.own:
            groups = Groups(each.which, count)
            for part, cross in enumerate(np.atleast_2d(each.cross)):
                sums[:, part] += groups.sum(X, cross)
        return sums.reshape(count, sums.shape[1] * sums.shape[2])

    def information(self, X: Floats, *, rough: bool = False) -> Floats:
        cross = self.own_cross_times(X)
        return np.block([[self._own_information(self.diagonal), cross], [cross.T, self.gram(X, rough=rough)]])

    def own_totals(self, values: Sequence[Floats]) -> Floats:
        """For each own parameter, the sum over its rows. `values` has a vector for each of `own`."""
        sums = np.zeros(len(self.diagonal))
        for each, by_row in zip(self.own, values, strict=True):
            sums += Groups(each.which, len(sums)).sum(by_row)
        return sums

    def solve_own(self, sides: Floats, damping: Floats) -> Floats:
        """Divide by the own parameters' information, which is sparse when they belong to many strata."""
        diagonal = self.diagonal + damping + 1e-300
        diagonal[: np.size(self.shortfall)] += self.shortfall
        if self.beside is None:
            return (sides.T / diagonal).T
        i, j, values = self.beside
        if len(diagonal) <= 100:
            return np.asarray(np.linalg.solve(self._own_information(diagonal), sides))
        upper = sparse.csc_array((values, (i, j)), (len(diagonal), len(diagonal)))
        return np.asarray(sparse.linalg.spsolve(upper + upper.T + sparse.diags_array(diagonal), sides))

    def _own_information(self, diagonal: Floats) -> Floats:
        matrix = np.diag(diagonal)
        if self.beside is not None:
            i, j, values = self.beside
            np.add.at(matrix, (np.r_[i, j], np.r_[j, i]), np.r_[values, values])
        return matrix

    def _columns(self, values: Sequence[Floats]) -> Floats:
        columns = np.zeros((self.score.shape[-1], len(self.diagonal) + 1), order="F")
        for each, column in zip(self.own, values, strict=True):
            columns[np.arange(len(column)), each.which] = column
        return columns[:, :-1]


class PartDerivatives(Derivatives):
    """For several linear predictors a row. `score` and each `cross` are part × row, and `curvature` is
    part × part × row. Each part has its own coefficients for all of X, part after part."""

    @cached_property
    def own_cross(self) -> Floats:
        """Part × row × own parameter."""
        return np.array([self._columns([each.cross[k] for each in self.own]) for k in range(len(self.score))])

    def curved(self, X: Floats) -> Floats:
        """X has a part and a row as its first axes."""
        return np.asarray(np.einsum("jki,ki...->ji...", self.curvature, X))

    def gram(self, X: Floats, *, rough: bool = False) -> Floats:
        parts, width = len(self.score), X.shape[1]
        gram = np.zeros((parts, width, parts, width))
        for j, k in zip(*np.triu_indices(parts), strict=True):
            if self.curvature[j, k].any():
                gram[j, :, k] = gram[k, :, j] = weighted_gram(X, self.curvature[j, k], rough)
        return gram.reshape(parts * width, parts * width)

    def coefficient_scores(self, X: Floats) -> Floats:
        return np.hstack([score[:, None] * X for score in self.score])

    def along(self, x: Floats) -> Derivatives:
        """In one number a row, which moves the row's parts by so much of x."""
        own = [each._replace(cross=(each.cross * x).sum(axis=0)) for each in self.own]
        score, curvature = (self.score * x).sum(axis=0), (self.curved(x) * x).sum(axis=0)
        return Derivatives(self.loglik, score, curvature, own, self.diagonal, self.beside, self.shortfall)

    def first_part(self) -> Derivatives:
        return self.along(np.eye(len(self.score), 1) * np.ones_like(self.score))
