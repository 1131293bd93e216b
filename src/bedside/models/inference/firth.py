"""Firth's penalized likelihood, ℓ + ½ log det I, whose maximum is finite even under separation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from bedside.core.arrays import Floats
from bedside.core.errors import FitError, InputError
from bedside.core.option_names import option
from bedside.families.cox import CoxDerivatives
from bedside.families.derivatives import Derivatives
from bedside.families.kinds import Kind
from bedside.models.inference.fit import Fit, inverse_root, null_fit, refit


class Point(NamedTuple):
    parameters: Floats
    value: float  # of the penalized log-likelihood
    gradient: Floats


def require_suitable(kind: Kind) -> None:
    if not kind.has_event:
        raise InputError(
            f"Firth's method is for binary and survival outcomes, and this one is {kind}. "
            f"Choose {option('penalty', 'smooth')} or {option('penalty', 'none')}."
        )


def firth(start: Fit) -> Fit:
    """From any start, on columns of which none is redundant.

    The penalty pulls risks toward a half, so an intercept is then refitted without it (FLIC).
    """
    require_suitable(start.outcome.kind)
    standard, back = start.well_conditioned()
    fit = start.at(back @ maximum(standard).parameters)
    if not len(fit.intercepts):
        return fit
    level = refit(null_fit(fit.family, fit.X[:, :0], fit.outcome, fit.eta, fit.strata, fit.ties))
    return replace(fit, intercept=level.intercept)


def penalized(fit: Fit, parameters: Floats) -> Point:
    fit = fit.at(parameters)
    at, X = fit.derivatives(), with_intercept(fit)
    try:
        factor = np.linalg.cholesky(at.information(fit.X))
    except np.linalg.LinAlgError:  # so far out that some column is left with no information
        return Point(parameters, -np.inf, np.zeros(len(parameters)))
    pull = _trace_slope(fit, at, X @ np.linalg.inv(factor).T) / 2
    return Point(parameters, at.loglik + np.log(factor.diagonal()).sum(), (at.score + pull) @ X)


def with_intercept(fit: Fit) -> Floats:
    return np.column_stack([np.ones(len(fit.X)), fit.X]) if len(fit.intercepts) else fit.X


def _trace_slope(fit: Fit, at: Derivatives, Z: Floats) -> Floats:
    """How the trace of the information in Z changes with each row's η. Where that information is the
    identity, this is also the slope of its log determinant."""
    squares = np.square(Z).sum(axis=1)
    if isinstance(at, CoxDerivatives):  # each death adds the variance of Z among those at risk
        means = at.means(Z)
        rest = 2 * np.square(means).sum(axis=1) - at.means(squares)
        crossed = (Z * at.expected(means)).sum(axis=1)
        return np.asarray(squares * at.curvature - 2 * crossed + at.expected(rest))
    eta, step = fit.eta + fit.intercepts, 1e-4
    above, below = (fit.likelihood.terms(eta + change)[2] for change in (step, -step))
    return np.asarray(squares * fit.outcome.weights * (above - below) / (2 * step))


def maximum(fit: Fit) -> Point:
    root, undetermined = inverse_root(fit.derivatives().information(fit.X))
    if undetermined.size:
        raise FitError("Firth's method needs columns that the data can tell apart.")
    return climb(fit, fit.parameters, root, 1e-7)


def climb(fit: Fit, start: Floats, directions: Floats, tolerance: float = 1e-4) -> Point:
    """The highest point along some directions, each about a standard error long.

    By quasi-Newton steps: under separation the penalty curves as much as the likelihood, so that steps from
    the information alone go twice too far.
    """
    seen: dict[bytes, Point] = {}

    def depth(steps: Floats) -> tuple[float, Floats]:
        point = seen[steps.tobytes()] = penalized(fit, start + directions @ steps)
        return -point.value, -point.gradient @ directions

    steps = np.zeros(directions.shape[1])
    if not len(steps):
        return penalized(fit, start)
    with np.errstate(all="ignore"):
        found = scipy.optimize.minimize(depth, steps, jac=True, method="BFGS", options={"gtol": tolerance})
    if not (np.isfinite(found.fun) and np.abs(found.jac).max() < 1e-3):
        raise FitError("Firth's fit does not converge.")
    return seen[found.x.tobytes()]
