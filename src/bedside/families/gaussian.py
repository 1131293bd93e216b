"""A measurement with normal errors."""

import numpy as np

from bedside.core.arrays import Floats
from bedside.core.compiling import entry
from bedside.families.base import Likelihood, NothingToFit
from bedside.families.contract import EVALUATE, Response


@entry(EVALUATE)
def _evaluate(response: Response, eta: Floats, own: Floats, score: Floats, own_score: Floats) -> float:
    y, weights, curvature, intercept = response.y, response.weights, response.memory[0], own[0]
    loss = total = 0.0
    for i in range(len(y)):
        residual = y[i] - intercept - eta[i]
        score[i], curvature[i] = weights[i] * residual, weights[i]
        loss += 0.5 * weights[i] * residual * residual
        total += weights[i] * residual
    own_score[0] = total
    return loss


class Gaussian(Likelihood):
    evaluate = _evaluate
    nuisance = 1

    def start(self, offset: Floats) -> Floats:
        net = self.y - offset
        if net.min() == net.max():
            raise NothingToFit("The outcome is the same in every row, so there is nothing to predict.")
        return np.array([self.shares @ net])

    def dispersion(self, own: Floats, loss: Floats) -> Floats:
        return np.maximum(2 * loss, np.finfo(float).tiny)

    def loglik(self, loss: Floats, dispersion: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return -self.total * (loss / dispersion + 0.5 * np.log(2 * np.pi * dispersion))
