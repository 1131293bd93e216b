"""A charge on the rows whose departures from proportional odds would close a level's gap.

The likelihood sees only a row's own level. Left alone, it gives a group that has no patient at some level a
negative chance of it, without end, and so more than certainty of the others.
"""

from dataclasses import dataclass

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.sums import weighted_gram
from bedside.families.partial_odds import LEAST_GAP, STIFFNESS
from bedside.families.sides import DepartingDerivatives, SidedLikelihood


@dataclass(kw_only=True)
class ChargedDerivatives(DepartingDerivatives):
    """The charge counts as a prior does: in the gradient and the information, and in no row's score."""

    slope: Floats
    bend: Floats

    def gradient(self, X: Floats) -> Floats:
        return super().gradient(X) - self.slope

    def information(self, X: Floats, *, rough: bool = False) -> Floats:
        return super().information(X, rough=rough) + self.bend


def charged_for_crossing(
    likelihood: SidedLikelihood, X: Floats, shapes: Floats, parameters: Floats, offset: Floats | float
) -> DepartingDerivatives:
    """As `departing`, less STIFFNESS · overlap² / 2 for each row and level that has too small a gap."""
    at, count = likelihood.departing(X, shapes, parameters, offset), len(parameters)
    departing, places = X[:, -len(shapes) :], np.arange(count - len(shapes), count)
    charge, slope, bend = 0.0, np.zeros(count), np.zeros((count, count))
    room = (1 - LEAST_GAP) * np.array([1, -1])
    for k, change in enumerate(np.diff(shapes[:, likelihood.present]).T):
        overlap = departing @ (change * parameters[places]) + room @ parameters[k : k + 2]
        if len(rows := np.flatnonzero(overlap > 0)):
            Z = np.column_stack([np.tile(room, (len(rows), 1)), departing[rows] * change])
            weights, own = STIFFNESS * likelihood.weights[rows], np.r_[k, k + 1, places]
            charge += weights @ overlap[rows] ** 2 / 2
            slope[own] += (weights * overlap[rows]) @ Z
            bend[np.ix_(own, own)] += weighted_gram(Z, weights)
    if not charge:
        return at
    at.loglik -= charge
    return ChargedDerivatives(**vars(at), slope=slope, bend=bend)
