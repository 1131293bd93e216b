"""Maximum likelihood to full precision and from any start, which score tests and a stepwise search need."""

import numpy as np
from scipy.special import logit, logsumexp

from bedside.core.arrays import Floats, Ints
from bedside.core.choices import Family, Ties
from bedside.core.errors import FitError
from bedside.families.outcomes import Outcome
from bedside.models.inference.fit import Fit
from bedside.models.inference.likelihood import likelihood

MAX_STEPS = 100


def inverse_root(information: Floats) -> tuple[Floats, Floats]:
    """R such that R·Rᵀ is a generalized inverse, and the directions that it leaves undetermined.

    The columns must be standardized, so that only rounding makes an eigenvalue tiny.
    """
    values, vectors = np.linalg.eigh(information)
    size = np.abs(values)  # far from the maximum the likelihood need not be concave in θ
    known = size > 1e-14 * size.max(initial=0)
    return vectors[:, known] / np.sqrt(size[known]), vectors[:, ~known]


def null_fit(
    family: Family,
    X: Floats,
    outcome: Outcome,
    *,
    offset: Floats | None = None,
    strata: Ints | None = None,
    ties: Ties = "efron",
) -> Fit:
    """A place to start: no effects, and intercepts that about match the outcome's mean."""
    y, w = outcome.values, outcome.weights
    mean, shift = np.average(y, weights=w), np.zeros(len(y)) if offset is None else offset
    if family == "ordinal":
        totals = np.bincount(y.astype(np.int64), w)
        intercept = logit(np.cumsum(totals[totals > 0])[:-1] / w.sum()) + shift.mean()
    elif family in ("poisson", "negbin"):
        intercept = np.log(mean) - logsumexp(shift, b=w / w.sum())
    else:
        intercept = (logit(mean) if family == "binomial" else mean) - shift.mean()
    return Fit(family, X, outcome, np.zeros(X.shape[1]), intercept, 1.0, offset, strata, ties)


def refit(fit: Fit) -> Fit:
    """Newton's method with step halving, on standardized columns. Separated ones stop at a large value."""
    current = likelihood(fit)
    negligible = 1e-13 * abs(current.loglik)
    for _ in range(MAX_STEPS):
        gradient = current.gradient(fit.X)
        root = inverse_root(current.information(fit.X))[0]
        step = root @ (gradient @ root)
        if gradient @ step <= negligible:
            return fit
        for length in 0.5 ** np.arange(40):
            with np.errstate(all="ignore"):  # a step too far overflows, or puts thresholds out of order
                trial = fit.at(fit.parameters + length * step)
                reached = likelihood(trial)
            if reached.loglik > current.loglik:
                break
        else:
            return fit  # rounding hides any further gain
        fit, current = trial, reached
    raise FitError("the fit without a penalty does not converge")
