"""The tuned model."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.errors import FitError
from bedside.solver.path.fitting import pose
from bedside.solver.path.observations import Data
from bedside.solver.path.problem import Problem
from bedside.solver.path.result import PenaltyPath
from bedside.solver.penalties import RIDGE


@dataclass(frozen=True)
class Curve:
    """Held-out scores along one α and γ's path. They are NaN at a λ where any fit did not converge."""

    alpha: float
    gamma: float
    lambdas: Floats
    loglik: Floats  # summed over the folds
    se: Floats  # of that sum
    deviance: Floats  # per row
    misclassification: Floats | None  # binomial only


class Adaptation(NamedTuple):
    """The adaptive lasso's first step."""

    ridge_lambda: float
    largest_lambda: float  # of the lasso on all rows

    def apply(self, problem: Problem) -> tuple[Problem, float]:
        """The problem with its own adaptive factors, and the ratio of its λ to the same λ on all rows."""
        problem = adapt(problem, self.ridge_lambda)
        return problem, problem.largest_lasso / self.largest_lambda


def adapt(problem: Problem, ridge_lambda: float) -> Problem:
    size = np.abs(problem.follow(RIDGE, np.array([ridge_lambda])).coef[0])
    return replace(problem, factor=problem.factor / np.maximum(size, 1e-10 * (size.max() or 1)))


class Method(NamedTuple):
    """What a refit needs beyond the path."""

    factor: Floats
    tol: float
    levels: Floats | None  # of an outcome that has them
    adaptation: Adaptation | None = None


@dataclass(frozen=True)
class Tuned:
    """The fit at the chosen λ, α and γ. What has no meaning for this family or penalty is NaN."""

    path: PenaltyPath  # of the chosen α and γ
    index: int  # of the chosen λ
    curves: tuple[Curve, ...]
    cv_loglik: float
    df: float
    aic: float
    bic: float
    method: Method

    @property
    def coef(self) -> Floats:
        return np.asarray(self.path.coef[self.index])

    @property
    def intercept(self) -> float | Floats:
        """The thresholds for ordinal, 0 for Cox, and one for each part where there are several."""
        return _plain(self.path.intercept[self.index])

    @property
    def theta(self) -> float:
        return float(self.path.theta[self.index])

    @property
    def variance(self) -> float:
        """The maximum-likelihood σ²."""
        return float(self.path.variance[self.index])

    @property
    def lambda_(self) -> float:
        return float(self.path.lambdas[self.index])

    @property
    def alpha(self) -> float:
        return self.path.shape.alpha

    @property
    def gamma(self) -> float:
        return self.path.shape.gamma

    @property
    def loglik(self) -> float:
        return float(self.path.loglik[self.index])

    def refit(
        self, X: Any, y: Any, *, weights: Any = None, offset: Any = None, strata: Any = None
    ) -> tuple[Floats, float | Floats]:
        """The coefficients and intercept on other rows, at the chosen tuning.

        A level that these rows lack has no chance.
        """
        path, method = self.path, self.method
        problem = pose(Data(X, y, weights, offset, strata), path.family, path.ties, method.factor, method.tol)
        # A convex problem has one solution, so the way there is free to take long strides.
        lambdas = path.lambdas[self.index :: -1 if path.shape.kind.is_concave else -25][::-1]
        if method.adaptation is not None:
            problem, ratio = method.adaptation.apply(problem)
            lambdas = lambdas * ratio
        fit = problem.path(path.shape, lambdas, problem.follow(path.shape, lambdas, stop=False))
        if not fit.converged[-1]:
            raise FitError("The fit did not converge at the chosen λ.")
        coef, intercept = fit.coef[-1].copy(), fit.intercept[-1]
        if method.levels is not None:
            coef, intercept = problem.sample.likelihood.at_levels(method.levels, coef, intercept)
        return coef, _plain(intercept)


def _plain(intercept: Any) -> float | Floats:
    return np.asarray(intercept) if np.ndim(intercept) else float(intercept)
