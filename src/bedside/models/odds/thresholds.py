"""The thresholds that suit a model's departures as it predicts with them."""

from collections.abc import Mapping

import numpy as np

from bedside.core.arrays import Floats
from bedside.families.derivatives import Derivatives
from bedside.families.newton import maximize
from bedside.families.outcomes import Outcome
from bedside.families.predictions import Eta
from bedside.families.sides import SidedLikelihood
from bedside.models.odds.departures import present_cuts, require_order
from bedside.models.portable.build_model import all_thresholds
from bedside.models.portable.cuts import Held
from bedside.models.portable.model import Model

ROUNDS = 5  # since the thresholds settle how far a patient's departures are held back


def with_best_thresholds(model: Model, linear: Mapping[str, Eta], outcome: Outcome) -> tuple[Model, float]:
    """By maximum likelihood from the model's own, given each part's η; and the log-likelihood."""
    likelihood, common = SidedLikelihood(outcome.values, outcome.weights), linear[model.main.part]
    held = Held.of(model.linear_predictors, linear)
    for _ in range(ROUNDS):
        eta = common.fitted + common.offset + (held.shapes.T[likelihood.sides] * held.eta).sum(axis=2)
        thresholds, at = _best(likelihood, eta, np.array(model.main.thresholds)[present_cuts(outcome)])
        model = model.with_main(thresholds=tuple(all_thresholds(require_order(thresholds), outcome).tolist()))
        before, held = held, Held.of(model.linear_predictors, linear)
        if np.abs(held.share - before.share).max() < 1e-3:
            break
    return model, at.loglik


def _best(likelihood: SidedLikelihood, eta: Floats, start: Floats) -> tuple[Floats, Derivatives]:
    def climb(at: Derivatives) -> tuple[Floats, float]:
        score = at.own_totals([each.score for each in at.own])
        step = at.solve_own(score, np.zeros(len(score)))
        return step, float(step @ score)

    return maximize(start, lambda own: likelihood.derivatives(eta, own), climb)
