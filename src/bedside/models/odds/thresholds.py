"""The thresholds that suit a model's departures as it predicts with them."""

from collections.abc import Mapping

import numpy as np
from scipy.special import logit

from bedside.core.arrays import Floats, cached_rows
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Eta
from bedside.families.sides import SidedLikelihood
from bedside.models.odds.departures import present_cuts
from bedside.models.portable.build_model import all_thresholds
from bedside.models.portable.cuts import Held
from bedside.models.portable.model import Model

MOST_STEPS, SETTLED, STRIDE = 50, 1e-7, 1.0  # the last two in log odds
LEAST_WIDTH = 1e-6


def with_best_thresholds(model: Model, linear: Mapping[str, Eta], outcome: Outcome) -> tuple[Model, float]:
    """Given each part's η, those that make each level's mean chance its share; and the log-likelihood.

    The likelihood will not do. It would narrow a gap for the sake of the rows that lie outside it, and so
    hold back ever more of their departures.
    """
    common, cuts = linear[model.main.part], present_cuts(outcome)
    eta, shares = common.fitted + common.offset, outcome.weights / outcome.weights.sum()
    observed = np.bincount(outcome.values.astype(np.int64), shares).cumsum()[cuts]
    thresholds = np.array(model.main.thresholds)[cuts]
    for count in range(1, MOST_STEPS + 1):
        model = model.with_main(thresholds=tuple(all_thresholds(thresholds, outcome).tolist()))
        held = Held.of(model.linear_predictors, linear)
        below, slope = _mean_chances(eta, held.eta, held.shapes[:, cuts], thresholds, shares)
        step = (logit(observed) - logit(below)) * below * (1 - below) / slope
        if np.abs(step).max() < SETTLED or count == MOST_STEPS:
            break
        thresholds = _in_order(thresholds, step / max(1, np.abs(step).max() / STRIDE))
    likelihood = SidedLikelihood(outcome.values, outcome.weights)
    by_side = eta + (held.shapes.T[likelihood.sides] * held.eta).sum(axis=2)
    return model, likelihood.derivatives(by_side, thresholds).loglik


def _mean_chances(
    eta: Floats, departures: Floats, shapes: Floats, thresholds: Floats, shares: Floats
) -> Floats:
    """Of lying below each cut; and their slopes in its threshold."""
    sums = np.zeros((2, len(thresholds)))
    for rows in cached_rows(len(eta), len(thresholds)):
        log_odds = eta[rows, None] + departures[rows] @ shapes - thresholds
        below = 1 / (1 + np.exp(log_odds.clip(-30, 30)))
        sums += shares[rows] @ below, shares[rows] @ (below * (1 - below))
    return sums


def _in_order(thresholds: Floats, step: Floats) -> Floats:
    """After the step, but that no gap loses more than half."""
    moved = thresholds + step
    gaps = np.maximum(np.diff(moved), np.diff(thresholds) / 2).clip(LEAST_WIDTH)
    spaced = np.append(0, gaps.cumsum())
    return np.asarray(spaced + np.mean(moved - spaced))
