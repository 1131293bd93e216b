"""The exact likelihood of ordered levels whose η differs between cuts.

A row depends on only two of them, its *sides*: the cut below its level, and the cut above.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats, Ints
from bedside.core.sums import Groups, weighted_gram, weighted_products
from bedside.families.binomial import logistic_terms
from bedside.families.derivatives import Derivatives, Own, PartDerivatives
from bedside.families.ordinal import OrdinalLikelihood, gap_terms


class SidedLikelihood(OrdinalLikelihood):
    """y counts the levels from 0, and η has a row for each side."""

    @cached_property
    def present(self) -> Ints:
        """Each threshold's cut, among all of the scale's."""
        above, cut = self.cuts.above, np.zeros(len(self.cuts.stratum), np.int64)
        cut[above[above >= 0]] = self.y[above >= 0]
        return cut

    @cached_property
    def sides(self) -> Ints:
        """Each row's two cuts. An end level's missing one counts for nothing."""
        return np.take(np.append(self.present, 0), np.array([self.cuts.below, self.cuts.above]))

    def derivatives(self, eta: Floats, own: Floats) -> PartDerivatives:
        w, (below, above, *_) = self.weights, self.cuts
        lower, upper = eta[0] - np.append(own, -np.inf)[below], eta[1] - np.append(own, np.inf)[above]
        past_lower, under, at_lower = logistic_terms(lower)
        short_of_upper, over, at_upper = logistic_terms(-upper)
        between, push = gap_terms(np.where(w > 0, lower - upper, np.inf))
        loglik = float(w @ (past_lower + short_of_upper + between))
        score, apart = w * [under + push, -over - push], w * push * (1 + push)
        at_lower, at_upper = w * at_lower + apart, w * at_upper + apart
        curvature = np.array([[at_lower, -apart], [-apart, at_upper]])
        cuts = [Own(below, -score[0], -curvature[0]), Own(above, -score[1], -curvature[1])]
        by_lower, by_upper = Groups(below, len(own)), Groups(above, len(own))
        diagonal = by_lower.sum(at_lower) + by_upper.sum(at_upper)
        beside = np.arange(len(own) - 1), np.arange(1, len(own)), -by_upper.sum(apart)[1:]
        return PartDerivatives(loglik, score, curvature, cuts, diagonal, beside)

    def departing(
        self, X: Floats, shapes: Floats, parameters: Floats, offset: Floats | float
    ) -> "DepartingDerivatives":
        """The last columns of X are departures, each with its row of `shapes`. The thresholds come first."""
        own, coef = np.split(parameters, [len(parameters) - X.shape[1]])
        starts = np.flatnonzero(np.diff(shapes, axis=0, prepend=np.nan).any(axis=1))
        edges = [0, *(starts + X.shape[1] - len(shapes)).tolist(), X.shape[1]]
        moves = [np.ones((2, 1)), *(shape[self.sides] for shape in shapes[starts])]
        runs = [Run(slice(*ends), move) for ends, move in zip(pairwise(edges), moves, strict=True)]
        eta = np.zeros(self.sides.shape) + offset
        for columns, move in runs:
            eta += move * (X[:, columns] @ coef[columns])
        sided = self.derivatives(eta, own)
        common = sided.along(moves[0])
        common.curvature = common.curvature.clip(0)  # the gap's share cancels, up to rounding
        return DepartingDerivatives(**vars(common), sided=sided, runs=runs)


class Run(NamedTuple):
    """Neighbouring columns with one shape."""

    columns: slice
    move: Floats  # the shape at each side of each row


@dataclass(kw_only=True)
class DepartingDerivatives(Derivatives):
    """For the X that they were taken with. `score` and `curvature` are in the common η."""

    sided: PartDerivatives
    runs: list[Run]

    def gram(self, X: Floats, *, rough: bool = False) -> Floats:
        gram = np.empty((X.shape[1], X.shape[1]))
        for k, (own, move) in enumerate(self.runs):
            bent = self.sided.curved(move)
            gram[own, own] = weighted_gram(X[:, own], (bent * move).sum(axis=0).clip(0), rough)
            for other, other_move in self.runs[:k]:
                gram[own, other] = weighted_products(X[:, own], (bent * other_move).sum(axis=0), X[:, other])
                gram[other, own] = gram[own, other].T
        return gram

    @cached_property
    def _scores(self) -> list[tuple[slice, Floats]]:
        return [(columns, (self.sided.score * move).sum(axis=0)) for columns, move in self.runs]

    def coefficient_scores(self, X: Floats) -> Floats:
        return np.vstack([score * X[:, columns].T for columns, score in self._scores]).T

    def row_scores_along(self, X: Floats, directions: Floats) -> Floats:
        """`row_scores` times a matrix, without their column for each of many thresholds."""
        own, coef = np.split(directions, [len(self.diagonal)])
        rows = np.zeros((len(X), directions.shape[1]))
        for columns, score in self._scores:
            rows += score[:, None] * (X[:, columns] @ coef[columns])
        for each in self.own:
            rows += (each.score * (each.which >= 0))[:, None] * own[each.which]
        return rows

    def gradient(self, X: Floats) -> Floats:
        own = self.own_totals([each.score for each in self.own])
        return np.concatenate([own, *(score @ X[:, columns] for columns, score in self._scores)])

    def own_cross_times(self, X: Floats) -> Floats:
        return np.hstack(
            [self.sided.along(move).own_cross_times(X[:, columns]) for columns, move in self.runs]
        )
