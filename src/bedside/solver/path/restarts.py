"""Follow a path on a likelihood that has more than one maximum.

Without predictors a zero-inflated fit often needs no excess zeros, and a hurdle can have θ = 0. No slope
then leads away from that edge, although with predictors a far better fit may lie inside. So each stretch of
λ that ends on the edge is also followed backwards from other starts, and each λ keeps its best solution.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bedside.core.arrays import Floats
from bedside.solver.path.observations import Observations
from bedside.solver.path.solutions import Point, Solutions
from bedside.solver.penalties import Shape

_STRETCH = 10  # values of λ
_TIE = 1e-9  # in the objective, which is a mean over the rows


@dataclass(frozen=True)
class Restarts:
    along: Callable[[Floats, Point], Solutions]  # follows values of λ from one start
    sample: Observations
    shape: Shape
    factor: Floats
    tolerance: float  # of a solution's violation

    def follow(self, lambdas: Floats, start: Point) -> Solutions:
        stretches = []
        for first in range(0, len(lambdas), _STRETCH):
            stretches.append(found := self._best(lambdas[first : first + _STRETCH], start))
            if np.isinf(found.violation[-1]):  # the path has stopped
                break
            start = found.point(-1)
        every = Solutions.joined(stretches)
        return every.stopped(len(every.loss), len(lambdas))

    def _best(self, lambdas: Floats, start: Point) -> Solutions:
        sample, best = self.sample, self.along(lambdas, start)
        if np.isinf(best.violation[-1]):
            return best
        own, coef = best.point(-1)
        offset = sample.by_part(sample.stacked_offset)
        for other, by_part in sample.likelihood.other_starts(own, sample.by_part(coef), offset):
            backwards = self.along(lambdas[::-1].copy(), Point(other, by_part.ravel()))
            found = Solutions(*(part[::-1] for part in backwards))
            better = self._objective(found, lambdas) < self._objective(best, lambdas) - _TIE
            for kept, rival in zip(best, found, strict=True):
                kept[better] = rival[better]
        return best

    def _objective(self, found: Solutions, lambdas: Floats) -> Floats:
        """Infinite where the solver has not converged."""
        factor = np.where(found.coef != 0, self.factor, 0)  # that of a column left out is infinite
        penalties = self.shape.value(found.coef, lambdas[:, None] * factor).sum(axis=1)
        return np.where(found.violation <= self.tolerance, found.loss + penalties, np.inf)
