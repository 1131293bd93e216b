"""The exact likelihood of ordered levels whose η differs between cuts.

A row depends on only two of them, its *sides*: the cut below its level, and the cut above.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from bedside.core.arrays import Floats, Ints
from bedside.core.sums import Groups
from bedside.families.derivatives import Derivatives, Own, PartDerivatives
from bedside.families.ordinal import OrdinalLikelihood


class SidedLikelihood(OrdinalLikelihood):
    """y counts the levels from 0, and η has a row for each side."""

    @cached_property
    def sides(self) -> Ints:
        """Each row's two cuts, among all of the scale's. An end level's missing one counts for nothing."""
        below, above, stratum, _ = self.cuts
        cut = np.zeros(len(stratum) + 1, np.int64)
        cut[above[above >= 0]] = self.y[above >= 0]
        return np.take(cut, np.array([below, above]))

    def centred(self, x: Floats) -> Floats:
        """Values by side, less their mean at each threshold. They are 0 where a row lacks the side."""
        which = np.array([self.cuts.below, self.cuts.above])
        groups = Groups(which.ravel(), len(self.cuts.stratum))
        means = groups.sum((self.weights * x).ravel()) / groups.sum(np.tile(self.weights, 2))
        return np.where(which < 0, 0, x - means[which])

    def is_separated(self, x: Floats) -> bool:
        """Whether x, or −x, is higher for all the rows just above each cut than for any just below it."""
        below, above, stratum, _ = self.cuts
        for signed in (x, -x):
            highest = np.full(len(stratum) + 1, -np.inf)
            np.maximum.at(highest, above, signed[1])
            if (signed[0] >= highest[below])[below >= 0].all():
                return True
        return False

    def null_intercepts(self, offset: Floats) -> Floats:
        return super().null_intercepts(offset[0])

    def derivatives(self, eta: Floats, own: Floats) -> PartDerivatives:
        w, (below, above, *_) = self.weights, self.cuts
        lower, upper = eta[0] - np.append(own, -np.inf)[below], eta[1] - np.append(own, np.inf)[above]
        gap = np.where(w > 0, lower - upper, np.inf)
        loglik = w @ (log_expit(lower) + log_expit(-upper) + np.log(-np.expm1(-gap)))
        under, over, push = expit(-lower), expit(upper), np.exp(-gap) / -np.expm1(-gap)
        score, apart = w * [under + push, -over - push], w * push * (1 + push)
        at_lower, at_upper = w * under * expit(lower) + apart, w * over * expit(-upper) + apart
        curvature = np.array([[at_lower, -apart], [-apart, at_upper]])
        cuts = [Own(below, -score[0], -curvature[0]), Own(above, -score[1], -curvature[1])]
        by_lower, by_upper = Groups(below, len(own)), Groups(above, len(own))
        diagonal = by_lower.sum(at_lower) + by_upper.sum(at_upper)
        beside = np.arange(len(own) - 1), np.arange(1, len(own)), -by_upper.sum(apart)[1:]
        return PartDerivatives(loglik, score, curvature, cuts, diagonal, beside)

    def departing(self, X: Floats, shapes: Floats, parameters: Floats, offset: Floats | float) -> Derivatives:
        """The last columns of X are departures, each with its row of `shapes`. The thresholds come first."""
        common = X.shape[1] - len(shapes)
        own, coef, departures = np.split(parameters, [len(parameters) - X.shape[1], -len(shapes)])
        moves = shapes.T[self.sides]
        moves *= X[:, common:]
        sided = self.derivatives(X[:, :common] @ coef + offset + moves @ departures, own)
        both = sided.along(np.ones((2, 1)))
        both.curvature = both.curvature.clip(0)  # the gap's share cancels, up to rounding
        return DepartingDerivatives(**vars(both), sided=sided, moves=moves)


@dataclass(kw_only=True)
class DepartingDerivatives(Derivatives):
    """For the X that they were taken with. `score` and `curvature` are in the common η."""

    sided: PartDerivatives
    moves: Floats  # side × row × departure: how far its coefficient moves η

    @cached_property
    def _bent(self) -> Floats:
        return self.sided.curved(self.moves)

    def _common(self, X: Floats) -> Floats:
        return X[:, : -self.moves.shape[2]]

    def gram(self, X: Floats, *, rough: bool = False) -> Floats:
        X, bent = self._common(X), self._bent
        cross, own = X.T @ bent.sum(axis=0), np.tensordot(self.moves, bent, axes=([0, 1], [0, 1]))
        return np.block([[super().gram(X, rough=rough), cross], [cross.T, own]])

    def coefficient_scores(self, X: Floats) -> Floats:
        own = np.einsum("si,sij->ij", self.sided.score, self.moves)
        return np.hstack([super().coefficient_scores(self._common(X)), own])

    def gradient(self, X: Floats) -> Floats:
        return np.append(super().gradient(self._common(X)), np.tensordot(self.sided.score, self.moves))

    def own_cross_times(self, X: Floats) -> Floats:
        sides = zip(self.own, self._bent, strict=True)
        own = np.sum([Groups(each.which, len(self.diagonal)).sum(bent) for each, bent in sides], axis=0)
        return np.hstack([super().own_cross_times(self._common(X)), -own])
