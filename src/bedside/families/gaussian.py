"""A measurement with normal errors."""

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.compiling import entry
from bedside.families.base import Family
from bedside.families.kernel_contract import EVALUATE, PackedOutcome
from bedside.families.kinds import Kind
from bedside.families.likelihood import Likelihood, NothingToFit
from bedside.families.links import IDENTITY


@entry(EVALUATE)
def _evaluate(response: PackedOutcome, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    y, weights, curvature, intercept = response.y, response.weights, response.memory[0], own[0]
    loss = total = 0.0
    for i in range(len(y)):
        residual = y[i] - intercept - eta[i]
        score[i], curvature[i] = weights[i] * residual, weights[i]
        loss += 0.5 * weights[i] * residual * residual
        total += weights[i] * residual
    own_score[0] = total
    return loss


class GaussianLikelihood(Likelihood):
    evaluate = _evaluate
    nuisance = 1

    def terms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """With σ² = 1."""
        return -0.5 * (self.y - eta) ** 2, self.y - eta, np.ones(len(eta))

    def null_intercepts(self, offset: Floats) -> Floats:
        return self._means(self.y - offset)

    def start(self, offset: Floats) -> Floats:
        if np.ptp(self.y - offset) == 0:
            raise NothingToFit("The outcome is the same in every row, so there is nothing to predict.")
        return super().start(offset)

    def dispersion(self, own: Floats, loss: Floats) -> Floats:
        return np.maximum(2 * loss, np.finfo(float).tiny)

    def loglik(self, loss: Floats, dispersion: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return -self.total * (loss / dispersion + 0.5 * np.log(2 * np.pi * dispersion))


class Gaussian(Family):
    name, kind, link, likelihood = "gaussian", Kind.CONTINUOUS, IDENTITY, GaussianLikelihood
    title, measure, exponentiated = "linear regression", "difference", False
    reading = "A difference above 0 means a higher outcome."
    dispersion = "variance"

    def log_density(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        return -(np.log(2 * np.pi * dispersion) + (y - predicted) ** 2 / dispersion) / 2

    def deviance(self, y: Floats, predicted: Floats, dispersion: Floats) -> Floats:
        return (y - predicted) ** 2
