"""One calibration slope for all the classes: the factor that every log odds between two of them needs."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from bedside.core.arrays import Floats, Ints
from bedside.core.errors import FitError
from bedside.core.sums import Groups
from bedside.evaluation.metrics.estimates import NotEstimable, Statistic
from bedside.families.newton import maximize
from bedside.families.outcomes import Outcome


class _At(NamedTuple):
    loglik: float
    step: Floats  # Newton's
    gain: float
    scores: Floats  # each row's, for the slope once the intercepts are profiled out
    information: float


def class_slope(outcome: Outcome, logs: Floats, folds: Ints) -> Statistic:
    """A multinomial regression on the logarithms of the chances. Each fold has its own intercepts."""
    names, fold = np.unique(folds, return_inverse=True)
    by_fold, w = Groups(fold, len(names)), outcome.weights[:, None]
    observed = outcome.indicators
    sizes = by_fold.sum(w * observed)
    absent = np.where(sizes > 0, 0, -np.inf)

    def evaluate(point: Floats) -> _At:
        fitted = log_softmax(point[0] * logs + (point[1:].reshape(sizes.shape) + absent)[fold], axis=1)
        p = np.exp(fitted)
        x, residuals = logs - (p * logs).sum(axis=1, keepdims=True), w * (observed - p)
        own = np.stack([by_fold.sum(w * p * (unit - p @ unit[:, None])) for unit in np.eye(p.shape[1])], 1)
        inverse, own_score = np.linalg.pinv(own, 1e-12, hermitian=True), by_fold.sum(residuals)
        drift, with_x = (np.einsum("gjk,gk->gj", inverse, v) for v in (own_score, by_fold.sum(w * p * x)))
        x = x - with_x[fold]
        scores, information = (
            (residuals * x).sum(axis=1),
            float((w * p * x * (x - (p * x).sum(1)[:, None])).sum()),
        )
        move = scores.sum() / information if information > 0 else 0.0
        gain = move * scores.sum() + (own_score * drift).sum()
        return _At(
            w[:, 0] @ fitted[observed], np.append(move, drift - move * with_x), gain, scores, information
        )

    start = np.append(0, np.log(np.where(sizes > 0, sizes, 1)))
    if (at_first := evaluate(start).information) <= 1e-18 * (w * logs**2).sum():
        raise NotEstimable(
            "The predictions, or the outcomes, are the same for everyone, so there is no slope."
        )
    point, at = maximize(start, evaluate, lambda at: (at.step, at.gain))
    if at.information < 1e-9 * at_first:
        raise FitError("the predictions separate the classes")
    at = evaluate(point := point + at.step)
    return Statistic(float(point[0]), at.scores / at.information, model_variance=1 / at.information)
