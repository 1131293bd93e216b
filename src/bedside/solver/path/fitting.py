"""Fit one penalized path."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bedside import families
from bedside.core.arrays import Floats
from bedside.core.choices import FamilyName, Penalty, Ties
from bedside.core.errors import InputError
from bedside.families import Family
from bedside.solver import penalties
from bedside.solver.kernel import first_use
from bedside.solver.path import checks
from bedside.solver.path.observations import Data, Observations
from bedside.solver.path.problem import Problem
from bedside.solver.path.result import PenaltyPath
from bedside.solver.path.solutions import Solutions
from bedside.solver.penalties import USUAL_ALPHA, USUAL_GAMMA, PenaltyKind, Shape


def fit_path(
    X: Any,
    y: Any,
    family: FamilyName | str | Family,
    penalty: Penalty = "lasso",
    *,
    alpha: float | None = None,
    gamma: float | None = None,
    lambdas: Any = None,
    n_lambdas: int = 100,
    min_ratio: float | None = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    penalty_factor: Any = None,
    ties: Ties = "efron",
    tol: float = 1e-5,
) -> PenaltyPath:
    """Fit a penalized regression at each of a falling sequence of λ.

    X is a dense or a SciPy sparse matrix. Its columns are standardized for the penalty, and the results are
    in their own units. For "cox", y has the columns time and event, or entry, exit and event; for
    "finegray", time and a status in which 2 is a competing event; for "ordinal", its distinct values are the
    levels. `lambdas`, if given, are solved from the largest down and returned in the order given.

    In a family with several linear predictors, `offset` may have a column for each of these parts, and
    `penalty_factor` a row for each, in which infinity leaves a column out of that part.

    α is 0.5 unless told. γ is 3.7 unless told, divided by the null model's mean curvature if that is below 1.
    A λ has converged when no KKT violation exceeds `tol` times the root mean square of the null scores.
    """
    kind = penalties.kind_of(penalty)
    if kind.is_adaptive:
        raise InputError("The adaptive lasso needs a tuned ridge fit first. Use cv_path for it.")
    if isinstance(gamma, float) and gamma == USUAL_GAMMA and kind.shrinks and not kind.is_concave:
        gamma = None  # so that one call, which spells out the default, serves a list of penalties
    shape, *others = penalties.grid(penalty, alpha, gamma, [USUAL_ALPHA], [USUAL_GAMMA])
    if others:
        raise InputError("fit_path takes one alpha and one gamma. Use cv_path to choose among several.")
    span = Span.of(kind, lambdas, n_lambdas, min_ratio)
    problem = pose(Data(X, y, weights, offset, strata), family, ties, penalty_factor, tol)

    shape = shape.scaled(problem.null.curvature)
    lambdas = span.lambdas(problem, shape)
    falling = np.argsort(-lambdas, kind="stable")
    solutions = problem.follow(shape, lambdas[falling])
    if (falling[1:] < falling[:-1]).any():
        solutions = Solutions(*(part[np.argsort(falling)] for part in solutions))
    return problem.path(shape, lambdas, solutions)


def pose(data: Data, family: str | Family, ties: Ties, penalty_factor: Any, tol: float) -> Problem:
    checks.fraction("tol", tol)
    first_use.prepare(families.family(family).likelihood)
    sample = Observations.of(data, family, ties)
    return Problem.of(
        sample, checks.factors(penalty_factor, sample.width, sample.likelihood.parts), float(tol)
    )


@dataclass(frozen=True)
class Span:
    """The caller's wishes about λ."""

    given: Floats | None = None
    count: int = 100
    min_ratio: float | None = None

    @classmethod
    def of(cls, penalty: PenaltyKind, lambdas: Any, count: int, min_ratio: float | None) -> Self:
        checks.whole_number("n_lambdas", count, least=1)
        given = None if lambdas is None else checks.lambdas(lambdas)
        if min_ratio is not None:
            checks.fraction("min_ratio", min_ratio)
        if not penalty.shrinks and (min_ratio is not None or (given is not None and given.any())):
            raise InputError("The penalty 'none' cannot use lambdas or min_ratio. Leave them out.")
        if given is not None and min_ratio is not None:
            raise InputError("Give lambdas or min_ratio, not both.")
        return cls(given, count, min_ratio)

    def lambdas(self, problem: Problem, shape: Shape) -> Floats:
        if self.given is not None:
            return self.given
        if not shape.kind.shrinks:
            return np.zeros(1)
        largest, ratio = problem.lambda_range(shape)
        fall = np.arange(self.count) / max(self.count - 1, 1)
        return np.asarray(largest * (self.min_ratio or ratio) ** fall)
