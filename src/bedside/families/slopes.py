"""Any family's regression on one covariate and an offset, with each row's influence on the slope.

Each stratum has its own intercept, thresholds or baseline. These are profiled out of each step, which so
stays quick with hundreds of them.
"""

from typing import NamedTuple

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.errors import FitError
from bedside.families.derivatives import Derivatives, PartDerivatives
from bedside.families.likelihood import Likelihood
from bedside.families.newton import maximize

_STRIDE = 5.0  # about the most that an intercept moves by itself in one step


class Slope(NamedTuple):
    value: float
    influence: Floats  # its derivative by the logarithm of each row's weight
    variance: float  # by the likelihood's own information


def fit_intercept(likelihood: Likelihood, offset: Floats) -> Slope:
    """For a family whose only own parameter it is."""

    def climb(at: Derivatives) -> tuple[Floats, float]:
        step = at.score.sum(keepdims=True) / at.curvature.sum()
        return step, float(step[0] * at.score.sum())

    (value,), at = maximize(np.zeros(1), lambda own: likelihood.derivatives(offset, own), climb)
    information = at.curvature.sum()
    return Slope(float(value + climb(at)[0][0]), at.score / information, float(1 / information))


def is_separated(likelihood: Likelihood, x: Floats) -> bool:
    """Whether x, or −x, puts every row in the order that its outcome asks for. Then the slope is infinite."""
    higher, lower = likelihood.orderings()
    is_cut = higher >= len(x)
    for sign in (1, -1):
        place = np.r_[sign * x, np.full(higher.max(initial=0) + 1, -np.inf)]
        np.maximum.at(place, higher[is_cut], place[lower[is_cut]])  # each cut as low as it can go
        if len(higher) and (place[higher] >= place[lower]).all():
            return True
    return False


def fit_slope(likelihood: Likelihood, x: Floats, offset: Floats) -> Slope:
    """x is centred in each stratum. Any θ is estimated anew, as by R's `glm.nb`.

    Where x and the offset have a row for each part, the parts have one slope in common.
    """
    moved = x if x.ndim == 1 else np.ones(x.shape[1])

    def evaluate(point: Floats) -> Derivatives:
        at = likelihood.derivatives(point[0] * x + offset, point[1:])
        return at.along(x) if isinstance(at, PartDerivatives) else at

    def profile(at: Derivatives) -> tuple[Floats, float, Floats, float]:
        """Newton's step and its gain; how the own parameters fall as the slope rises, and its information."""
        own_score = at.own_totals([each.score for each in at.own])
        cross = at.own_totals([each.cross * moved for each in at.own])
        # Undamped, a small stratum's intercept can leap to where its likelihood is flat, and never come back.
        drift, with_x = at.solve_own(np.column_stack([own_score, cross]), np.abs(own_score) / _STRIDE).T
        score, information = at.score @ moved - own_score @ with_x, float(at.gram(moved) - cross @ with_x)
        step = score / abs(information)  # far from its maximum the likelihood need not be concave in θ
        return np.append(step, drift - with_x * step), score * step + own_score @ drift, with_x, information

    try:
        start = np.append(0, likelihood.null_intercepts(offset))
        point, at = maximize(start, evaluate, lambda at: profile(at)[:2])
        if len(log_theta := likelihood.guess_log_theta(point[0] * x + offset, point[1:])):
            # Fresh intercepts: without θ, one may have run off to where the likelihood is flat.
            start = np.r_[point[0], log_theta, likelihood.null_intercepts(point[0] * x + offset)]
            point, at = maximize(start, evaluate, lambda at: profile(at)[:2])
        with np.errstate(all="ignore"):
            point = point + profile(at)[0]  # rounding would hide its gain, but the influences need its digits
            _, gain, with_x, information = profile(at := evaluate(point))
    except np.linalg.LinAlgError as error:
        raise FitError("the information is singular") from error
    if not (information > 0 and gain <= 1e-9 * max(1, abs(at.loglik))):
        raise FitError("the likelihood has no maximum")
    through_own = sum(each.score * np.append(with_x, 0)[each.which] for each in at.own)
    scores = at.coefficient_scores(moved) - through_own
    return Slope(float(point[0]), scores / information, 1 / information)
