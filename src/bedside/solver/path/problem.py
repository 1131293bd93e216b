"""Set the solver to work on a sample: its null model, its values of λ, and the path along them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bedside.core.arrays import Bools, Floats
from bedside.core.compiling import Entry
from bedside.core.errors import FitError
from bedside.families.kernel_contract import Curve
from bedside.solver.kernel import solver
from bedside.solver.kernel.columns import PackedColumns
from bedside.solver.kernel.room import Room
from bedside.solver.kernel.state import Goal, starting_at
from bedside.solver.path.centring import centre
from bedside.solver.path.observations import Observations
from bedside.solver.path.restarts import Restarts
from bedside.solver.path.result import PenaltyPath
from bedside.solver.path.rotation import Rotation
from bedside.solver.path.solutions import Point, Solutions
from bedside.solver.penalties import LASSO, Shape

_EXPLAINED = 0.999  # of the null deviance, at which a path stops
_FEW_COEFFICIENTS = 200
_UNPENALIZED_TOL = 1e-9  # Newton's last digits are cheap, and standard errors and tests rest on them


class Null(NamedTuple):
    """The model with no predictors, which gives the solver its scales."""

    own: Floats
    loss: float
    score: Floats
    score_size: float  # the root mean square of its scores
    curvature: float  # the mean of −∂²ℓ/∂η², over rows and parts


@dataclass(frozen=True)
class Problem:
    sample: Observations
    given_factor: Floats  # for each column, or for each part and column
    factor: Floats  # part after part
    tol: float
    null: Null

    @classmethod
    def of(cls, sample: Observations, given_factor: Floats, tol: float) -> Self:
        likelihood = sample.likelihood
        own = likelihood.start(sample.by_part(sample.stacked_offset))
        factor = sample.flattened(
            likelihood.factors(given_factor) if given_factor.ndim == 1 else given_factor
        )
        guess, imbalance = _null_at(sample, own)
        problem = cls(sample, given_factor, factor, tol, guess)
        if imbalance <= _UNPENALIZED_TOL * guess.score_size:
            return problem
        fit = problem._unpenalized(Point(own, np.empty(0)), np.empty(0))
        return replace(problem, null=_null_at(sample, fit.own)[0])

    @cached_property
    def penalized(self) -> Bools:
        """The columns that vary and are penalized."""
        varies = np.concatenate([self.sample.design.unit != 0] * self.sample.likelihood.parts)
        return np.asarray((self.factor > 0) & np.isfinite(self.factor) & varies)

    @cached_property
    def origin(self) -> Point:
        """The fit with every penalized coefficient at 0."""
        start = Point(self.null.own, np.zeros(len(self.factor)))
        return start if self.factor.all() else self._unpenalized(start, np.where(self.factor > 0, np.inf, 0))

    @cached_property
    def largest_lasso(self) -> float:
        """The least λα that keeps every penalized coefficient at 0."""
        sample, (own, coef) = self.sample, self.origin
        score = self.null.score
        if not self.factor.all():
            score = sample.likelihood.at(sample.stacked_offset + sample.design.times(coef), own).score
        slopes = np.abs(sample.design.transpose_times(score))[self.penalized]
        slopes = np.maximum(slopes, 1e-12 * self.null.score_size)
        return float((slopes / self.factor[self.penalized]).max()) if len(slopes) else self.null.score_size

    def lambda_range(self, shape: Shape) -> tuple[float, float]:
        """A path's largest λ, and the usual ratio of its smallest to that."""
        columns_per_row = self.sample.width / self.sample.likelihood.counts.sum()
        if not shape.kind.is_ridge:
            return self.largest_lasso / shape.alpha, 0.05 if columns_per_row > 1 else 0.001
        # From a hundredth of a degree of freedom, to a ridge that is small beside the curvature.
        factor = self.factor[self.penalized] if self.penalized.any() else np.ones(1)
        largest = 100 * self.null.curvature * float(np.sum(1 / factor))
        smallest = self.null.curvature * (0.01 * columns_per_row if columns_per_row > 1 else 1e-4)
        return largest, smallest / factor.max() / largest

    def follow(
        self, shape: Shape, lambdas: Floats, start: Point | None = None, stop: bool = True
    ) -> Solutions:
        """Solve at each λ, from the last solution. Unless told otherwise, stop at a nearly perfect fit."""
        perfect = self.sample.likelihood.saturated_loss
        saturated = perfect + (1 - _EXPLAINED) * (self.null.loss - perfect) if stop else -np.inf
        tol = self.tol if lambdas.any() else min(self.tol, _UNPENALIZED_TOL)
        if self.sample.likelihood.is_symmetric and not shape.ridge_share:
            tol /= (
                self.sample.likelihood.parts - 1
            )  # a 0 that is centred takes on the other parts' violations
        start, rotation = start or self.origin, None
        if not lambdas.any():
            rotation = Rotation.for_no_penalty(self.sample, self.factor)
        elif shape.kind.is_ridge:
            rotation = Rotation.for_ridge(self.sample, self.factor)

        def along(lambdas: Floats, start: Point) -> Solutions:
            if rotation is None:
                columns = self.sample.design.columns
                return self._solve(columns, self.factor, shape, lambdas, start, tol, saturated)
            # A column's violation is at most the root sum of squares of the combinations'.
            start, each = Point(start.own, rotation.forth(start.coef)), tol / np.sqrt(len(rotation.loadings))
            found = self._solve(rotation.columns, rotation.factor, shape, lambdas, start, each, saturated)
            return found._replace(coef=rotation.back(found.coef))

        if not self.sample.likelihood.has_several_maxima:
            return along(lambdas, start)
        return Restarts(along, self.sample, shape, self.factor, self.tol * self.null.score_size).follow(
            lambdas, start
        )

    def path(self, shape: Shape, lambdas: Floats, solutions: Solutions) -> PenaltyPath:
        """In the user's units. It takes over the solutions' coefficients, which can be large."""
        likelihood, design = self.sample.likelihood, self.sample.design
        coef, factor = self.sample.by_part(solutions.coef), self.sample.by_part(self.factor)
        if likelihood.is_symmetric:
            centre(coef, factor, shape, lambdas)
        coef *= design.unit
        coef += 0.0  # no negative zeros
        dispersion = likelihood.dispersion(solutions.own, solutions.loss)
        return PenaltyPath(
            lambdas=lambdas,
            coef=coef,
            intercept=likelihood.intercept(solutions.own, coef @ design.mean),
            dispersion=dispersion,
            converged=solutions.violation <= self.tol * self.null.score_size,
            loglik=likelihood.loglik(solutions.loss, dispersion),
            family=self.sample.family_given,
            ties=likelihood.ties,
            shape=shape,
            penalty_factor=factor,
        )

    def _unpenalized(self, start: Point, factor: Floats) -> Point:
        """Fit the columns whose factor is 0, and leave out those where it is infinite."""
        tol = min(self.tol, _UNPENALIZED_TOL)
        return self._solve(self.sample.design.columns, factor, LASSO, np.ones(1), start, tol).point(0)

    def _solve(
        self,
        columns: PackedColumns,
        factor: Floats,
        shape: Shape,
        lambdas: Floats,
        start: Point,
        tol: float,
        saturated: float = -np.inf,
    ) -> Solutions:
        likelihood, null, count = self.sample.likelihood, self.null, len(lambdas)
        rounding = 1e-13 * max(abs(null.loss), abs(likelihood.saturated_loss))
        goal = Goal(tol * null.score_size, rounding, 1e-13 * null.curvature, saturated)
        task = likelihood.evaluate.address, likelihood.response, columns, shape.pieces, goal

        def by(curve: Entry[Curve]) -> Solutions:
            state = starting_at(
                *start, likelihood.floor, factor, self.sample.stacked_offset, len(self.sample)
            )
            own, coef = np.empty((count, len(start.own))), np.zeros((count, len(start.coef)))
            out = Solutions(own, coef, np.empty(count), np.empty(count))
            table = solver.Table(lambdas * shape.lasso_share, lambdas * shape.ridge_share, *out)
            room = Room(columns, shape.kind.is_concave, null.curvature)
            while (status := solver.follow(curve, task, state, table)) != solver.FINISHED:
                state = room.made(state, status)
            return out.stopped(done, count) if (done := state.tally["done"]) < count else out

        def unfinished(found: Solutions) -> int:
            return int(np.count_nonzero(np.isfinite(found.violation) & (found.violation > goal.tolerance)))

        # A negative true curvature stalls the solver: often among many coefficients, at times among few.
        steady = likelihood.steady_curve
        if steady and len(self.factor) > _FEW_COEFFICIENTS:
            return by(steady)
        found = by(likelihood.curve)
        return min(found, by(steady), key=unfinished) if steady and unfinished(found) else found


def _null_at(sample: Observations, own: Floats) -> tuple[Null, float]:
    """The null model's measures at these parameters, and the largest of their scores."""
    likelihood = sample.likelihood
    loss, score, own_score = likelihood.at(sample.stacked_offset, own)
    with np.errstate(over="ignore", invalid="ignore"):
        size = float(np.sqrt(score @ (sample.by_part(score) / likelihood.shares).ravel() / likelihood.parts))
        curved = likelihood.curved(own)
        curvature = float(sum(abs(ones @ curved(ones)) for ones in sample.intercepts()) / likelihood.parts)
    if not np.isfinite([loss, size, curvature]).all():
        raise FitError(
            "The likelihood overflows before any predictor enters. Is the offset on the log scale?"
        )
    if curvature == 0:
        raise FitError("These rows carry no information: the model without predictors fits them perfectly.")
    null = Null(own, loss, score, max(size, 1e-4 * np.sqrt(curvature * abs(loss))), curvature)
    return null, float(np.abs(own_score).max(initial=0))
